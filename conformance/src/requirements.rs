//! The requirements, read from the tables of `docs/contract.md` so that each is written once.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

#[derive(
    Debug, Clone, Copy, PartialEq, Serialize, Deserialize, strum::Display, strum::EnumString,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Level {
    Must,
    Should,
}

#[derive(Debug, Clone, Serialize)]
pub struct Requirement {
    pub id: &'static str,
    pub level: Level,
    /// Of RFC 0017. It is empty in a requirement of the user's own.
    pub section: &'static str,
    pub text: &'static str,
}

pub static ALL: LazyLock<Vec<Requirement>> = LazyLock::new(|| {
    include_str!("../contract.md")
        .lines()
        .filter_map(from_row)
        .collect()
});

pub fn find(id: &str) -> Option<&'static Requirement> {
    ALL.iter().find(|requirement| requirement.id == id)
}

fn from_row(row: &'static str) -> Option<Requirement> {
    let mut cells = row
        .strip_prefix('|')?
        .strip_suffix('|')?
        .splitn(4, '|')
        .map(str::trim);
    Some(Requirement {
        id: cells.next()?.trim_matches('`'),
        level: cells.next()?.parse().ok()?,
        section: cells.next().filter(|section| !section.is_empty())?,
        text: cells.next()?,
    })
}

impl Requirement {
    /// One of the user's. It lives as long as the contract's do, so that both have one type.
    pub fn own(id: &str, level: Level, text: &str) -> &'static Self {
        Box::leak(Box::new(Requirement {
            id: String::leak(id.into()),
            level,
            section: "",
            text: String::leak(text.into()),
        }))
    }

    pub fn is_own(&self) -> bool {
        self.section.is_empty()
    }
}

impl std::fmt::Display for Requirement {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.is_own() {
            return write!(f, "{} ({}, your own): {}", self.id, self.level, self.text);
        }
        write!(
            f,
            "{} ({}, RFC 0017 {}): {}",
            self.id, self.level, self.section, self.text
        )
    }
}
