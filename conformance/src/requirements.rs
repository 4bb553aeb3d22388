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

/// A part of the contract that gets a verdict of its own.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::EnumIter,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Profile {
    Core,
    Admission,
    Reload,
    Secrets,
    Control,
    /// What this project adds to the RFC.
    Extensions,
}

impl Profile {
    /// The requirement without which the profile is not judged at all.
    pub fn foundation(self) -> &'static str {
        match self {
            Profile::Core => "MODE-ONCE",
            Profile::Admission => "VALIDATE-SAYS-VALID",
            Profile::Reload => "RELOAD-APPLIES",
            Profile::Secrets => "SECRET-SOURCES",
            Profile::Control => "CONTROL-EFFECTIVE",
            Profile::Extensions => "LAYERS-RELOAD",
        }
    }
}

#[derive(Debug, Clone, Serialize)]
pub struct Requirement {
    pub id: &'static str,
    pub level: Level,
    /// `None` in a requirement of the user's own.
    pub profile: Option<Profile>,
    /// The documents and sections that state it.
    pub source: &'static str,
    pub text: &'static str,
    #[deprecated = "use `source`"]
    #[serde(skip)]
    pub section: &'static str,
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
        .splitn(5, '|')
        .map(str::trim);
    let (id, level) = (cells.next()?.trim_matches('`'), cells.next()?.parse().ok()?);
    let profile = Some(cells.next()?.parse().ok()?);
    let source = cells.next().filter(|source| !source.is_empty())?;
    Some(Requirement::new(id, level, profile, source, cells.next()?))
}

impl Requirement {
    fn new(
        id: &'static str,
        level: Level,
        profile: Option<Profile>,
        source: &'static str,
        text: &'static str,
    ) -> Self {
        Requirement {
            id,
            level,
            profile,
            source,
            text,
            #[expect(deprecated, reason = "the field must hold a copy")]
            section: source,
        }
    }

    /// One of the user's. It lives as long as the contract's do, so that both have one type.
    pub fn own(id: &str, level: Level, text: &str) -> &'static Self {
        let (id, text) = (String::leak(id.into()), String::leak(text.into()));
        Box::leak(Box::new(Requirement::new(
            id, level, None, "your own", text,
        )))
    }

    pub fn is_own(&self) -> bool {
        self.profile.is_none()
    }
}

impl std::fmt::Display for Requirement {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "{} ({}, {}): {}",
            self.id, self.level, self.source, self.text
        )
    }
}
