//! One fixture: its files, and what `case.toml` expects of them.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::OnceLock;

use anyhow::{Context, ensure};
use serde::Deserialize;

use super::placeholders;
use crate::escape::printable;
use crate::requirements::{self, Level};
use crate::types::{Capability, Outcome};
use crate::world::{Finished, World};

/// A case's files by name.
pub type Files = BTreeMap<String, Vec<u8>>;

#[derive(Debug, Clone, Copy, PartialEq, strum::Display, strum::EnumIter)]
#[strum(serialize_all = "lowercase")]
pub enum Kind {
    Valid,
    Invalid,
    Reload,
    Restart,
}

pub struct Case {
    pub id: String,
    pub kind: Kind,
    pub level: Level,
    pub expect: Expectation,
    pub files: Files,
    /// What the target's validator said of it, for the checks that go through every case.
    pub validated: OnceLock<Outcome<Finished>>,
}

/// The contents of `case.toml`; `fixtures/README.md` describes each key.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Expectation {
    pub requirement: String,
    pub about: String,
    pub base: Option<String>,
    #[serde(default)]
    pub needs: Vec<Capability>,
    #[serde(default)]
    pub args: Vec<String>,
    #[serde(default)]
    pub omit: Vec<String>,
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    #[serde(default)]
    pub rewrite: BTreeMap<String, String>,
    #[serde(default)]
    pub validate_only: bool,
    #[serde(default)]
    pub errors: Vec<ExpectedError>,
    #[serde(default)]
    pub warnings: Vec<String>,
    pub outcome: Option<Verdict>,
    pub field: Option<String>,
    #[serde(default)]
    pub changed: Vec<String>,
    pub wire: Option<ExpectedCall>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ExpectedError {
    pub path: String,
    pub code: Option<String>,
    /// A word that the diagnostic must hold, for when its path is only an ancestor.
    pub names: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Verdict {
    Applied,
    Invalid,
    RestartRequired,
}

/// What the first model call after the reload must show.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ExpectedCall {
    pub model: String,
    #[serde(default)]
    pub headers: BTreeMap<String, String>,
    #[serde(default)]
    pub absent_headers: Vec<String>,
    #[serde(default)]
    pub servers: Vec<String>,
    #[serde(default)]
    pub absent_servers: Vec<String>,
}

impl Case {
    pub(super) fn new(kind: Kind, folder: &Path, files: Files) -> anyhow::Result<Self> {
        Case::checked(kind, &file_name(folder), files)
            .with_context(|| format!("in {}", folder.display()))
    }

    /// The description of this case's check: what it is about, the `procedure`, and its files.
    pub fn describe(&self, procedure: &str) -> String {
        let mut description = format!("{} {procedure}", self.expect.about);
        for (name, bytes) in &self.files {
            let lines = String::from_utf8_lossy(bytes)
                .lines()
                .map(|line| format!("\n  {}", printable(line)))
                .collect::<String>();
            description.extend(["\n", name, ":", &lines]);
        }
        description
    }

    pub fn suits(&self, world: &World) -> bool {
        self.expect.needs.iter().all(|&need| world.offers(need))
    }

    pub fn mentions(&self, text: &str) -> bool {
        self.files
            .values()
            .any(|bytes| String::from_utf8_lossy(bytes).contains(text))
    }

    /// The file with this stem, whatever its extension.
    pub fn file(&self, stem: &str) -> Option<&str> {
        self.files
            .keys()
            .map(String::as_str)
            .find(|name| name.split('.').next() == Some(stem))
    }

    /// Whether the file alone decides the case, so that a running daemon can reload it.
    pub fn is_self_contained(&self) -> bool {
        let Expectation {
            args,
            omit,
            env,
            validate_only,
            ..
        } = &self.expect;
        args.is_empty()
            && omit.is_empty()
            && env.is_empty()
            && !validate_only
            && self.files.contains_key("config.json")
    }

    fn checked(kind: Kind, name: &str, files: Files) -> anyhow::Result<Self> {
        let is_plain = name
            .chars()
            .all(|c| c.is_alphanumeric() || "-_.".contains(c));
        ensure!(
            is_plain,
            "a case's name becomes a check id, so it takes only letters, digits, - _ and ."
        );
        let expect: Expectation =
            toml::from_slice(files.get("case.toml").context("no case.toml")?)?;
        let requirement = requirements::find(&expect.requirement)
            .with_context(|| format!("no requirement has the id {:?}", expect.requirement))?;
        placeholders::check(&files)?;
        let id = match kind {
            Kind::Valid => format!("validate/accepts-{name}"),
            Kind::Invalid => format!("validate/rejects-{name}"),
            Kind::Reload | Kind::Restart => format!("{kind}/{name}"),
        };
        let case = Case {
            id,
            kind,
            level: requirement.level,
            expect,
            files,
            validated: OnceLock::new(),
        };
        let is_reload = matches!(kind, Kind::Reload | Kind::Restart);
        for stem in if is_reload {
            &["before", "after"][..]
        } else {
            &["config"]
        } {
            ensure!(case.file(stem).is_some(), "no {stem}.json");
        }
        ensure!(
            kind == Kind::Invalid || case.expect.base.is_none(),
            "only an invalid case has a `base`"
        );
        let judges_reload = [case.expect.outcome.is_some(), case.expect.wire.is_some()];
        ensure!(
            judges_reload == [is_reload; 2],
            "`outcome` and `wire` belong in every reload or restart case, and in no other"
        );
        Ok(case)
    }
}

pub(super) fn file_name(path: &Path) -> String {
    path.file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into()
}
