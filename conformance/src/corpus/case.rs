//! A fixture that is defined by config files: those files, and what `case.toml` expects of them.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use anyhow::{Context, ensure};
use serde::Deserialize;

use super::folders::CaseFolder;
use super::own_requirements::RequirementList;
use super::twin::Repair;
use crate::escape::printable;
use crate::mistake::TomlFile;
use crate::requirements::Level;
use crate::types::{Capability, Outcome};
use crate::world::{Finished, World};

pub const CASE_FILE: &str = "case.toml";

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
    /// Of an invalid case: the same without its fault.
    pub twin: Option<Arc<Case>>,
    /// What the target's validator said of it, for the checks that go through every case.
    pub validated: OnceLock<Outcome<Finished>>,
    /// Likewise, whether a start with it was refused.
    pub refused_at_startup: OnceLock<Outcome<bool>>,
    pub(super) source: Arc<TomlFile>,
}

/// The contents of `case.toml`; `fixtures/README.md` describes each key.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Expectation {
    pub requirement: String,
    pub about: String,
    pub base: Option<String>,
    pub twin: Option<Repair>,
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

#[derive(Debug, Clone, Deserialize)]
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
#[derive(Debug, Clone, Deserialize)]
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
    pub(super) fn new(
        id: String,
        kind: Kind,
        folder: CaseFolder,
        requirements: &RequirementList,
    ) -> anyhow::Result<Self> {
        let source = TomlFile::new(folder.place_of(CASE_FILE), folder.case_file()?)?;
        let expect: Expectation = source.parse()?;
        let cited = || source.span_of("requirement");
        let level = requirements
            .cited(&expect.requirement, &source, cited)?
            .level;
        folder.check_placeholders()?;
        let case = Case {
            id,
            kind,
            level,
            expect,
            files: folder.files,
            twin: None,
            validated: OnceLock::new(),
            refused_at_startup: OnceLock::new(),
            source: source.into(),
        };
        case.check_its_parts()
            .with_context(|| format!("in {}", folder.path.display()))?;
        Ok(case)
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

    /// The id of the valid case that this one is a variation of.
    pub fn base(&self) -> String {
        let name = self.expect.base.as_deref();
        format!("validate/accepts-{}", name.unwrap_or("the-smallest-config"))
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

    fn check_its_parts(&self) -> anyhow::Result<()> {
        let is_reload = matches!(self.kind, Kind::Reload | Kind::Restart);
        for stem in if is_reload {
            &["before", "after"][..]
        } else {
            &["config"]
        } {
            ensure!(self.file(stem).is_some(), "no {stem}.json");
        }
        ensure!(
            self.kind == Kind::Invalid || self.expect.base.is_none(),
            "only an invalid case has a `base`"
        );
        ensure!(
            self.kind == Kind::Invalid || self.expect.twin.is_none(),
            "only an invalid case has a `twin`"
        );
        let judges_reload = [self.expect.outcome.is_some(), self.expect.wire.is_some()];
        ensure!(
            judges_reload == [is_reload; 2],
            "`outcome` and `wire` belong in every reload or restart case, and in no other"
        );
        Ok(())
    }
}
