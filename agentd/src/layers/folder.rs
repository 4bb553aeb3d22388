//! The runtime folder. Every path into it is made here, from fixed names and checked agent names.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::config::Diagnostic;
use crate::config::document::describe::{FromText, Textual};
use crate::config::document::{Place, Source};
use crate::config::problem::{Code, Problem};
use crate::util::text::Pipes;

const MAX_AGENT_NAME_CHARS: usize = 64;

#[derive(Debug)]
pub struct Folder(pub PathBuf);

/// A file of the folder, whichever its extension.
#[derive(Clone, Copy)]
pub enum RuntimeFile<'a> {
    Mcp,
    Cron,
    Hooks,
    AgentProfile(&'a AgentName),
    AgentHooks(&'a AgentName),
}

/// One plain path segment.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct AgentName(pub(super) String);

pub type FolderError = Box<Diagnostic>;

impl Folder {
    /// The entry's two possible paths: JSON, then YAML.
    pub fn paths(&self, entry: RuntimeFile<'_>) -> [PathBuf; 2] {
        let stem = match entry {
            RuntimeFile::Mcp => self.0.join("mcp"),
            RuntimeFile::Cron => self.0.join("cron"),
            RuntimeFile::Hooks => self.0.join("hooks"),
            RuntimeFile::AgentProfile(name) => self.agent_path(name).join("profile"),
            RuntimeFile::AgentHooks(name) => self.agent_path(name).join("hooks"),
        };
        ["json", "yaml"].map(|extension| stem.with_extension(extension))
    }

    /// The entry's path and text, or `None` if it is missing.
    pub fn read(&self, entry: RuntimeFile<'_>) -> Result<Option<(PathBuf, Source)>, FolderError> {
        let [json, yaml] = self.paths(entry);
        let path = match (self.holds(&json)?, self.holds(&yaml)?) {
            (false, false) => return Ok(None),
            (true, false) => json,
            (false, true) => yaml,
            (true, true) => {
                let problem = Problem::new(
                    Code::Conflict,
                    format!("{} is there as well", json.display()),
                );
                return Err(error_at(&yaml, problem.hint("keep one of the two")));
            }
        };
        let source = Source::read(&path.to_string_lossy(), Pipes::Refuse);
        Ok(Some((path, source)))
    }

    /// Whether the folder is there. One that is missing is empty.
    pub fn exists(&self) -> Result<bool, FolderError> {
        match fs::read_dir(&self.0) {
            Ok(_) => Ok(true),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
            Err(error) => Err(unreadable(&self.0, &error)),
        }
    }

    pub fn has_agent(&self, name: &AgentName) -> bool {
        let path = self.agent_path(name);
        self.holds(&path).is_ok() && path.is_dir()
    }

    /// The folders under `agents/`. One whose name no agent could have is passed over.
    pub fn agents(&self) -> Result<BTreeSet<AgentName>, FolderError> {
        let path = self.0.join("agents");
        if !self.holds(&path)? {
            return Ok(BTreeSet::new());
        }
        let entries = fs::read_dir(&path).map_err(|error| unreadable(&path, &error))?;
        let folders = entries.flatten().filter(|entry| entry.path().is_dir());
        Ok(folders
            .filter_map(|entry| AgentName::from_text(entry.file_name().to_str()?).ok())
            .collect())
    }

    fn agent_path(&self, name: &AgentName) -> PathBuf {
        self.0.join("agents").join(&name.0)
    }

    /// Whether `path` is there. Links may lead anywhere inside the folder, as the kubelet's do.
    fn holds(&self, path: &Path) -> Result<bool, FolderError> {
        let is_missing = |error: io::Error| {
            matches!(
                error.kind(),
                io::ErrorKind::NotFound | io::ErrorKind::NotADirectory
            )
        };
        if path.symlink_metadata().is_err_and(is_missing) {
            return Ok(false);
        }
        let [root, target] = [&self.0, path].map(|each| {
            each.canonicalize()
                .map_err(|error| unreadable(path, &error))
        });
        if !target?.starts_with(root?) {
            return Err(error_at(
                path,
                Problem::new(
                    Code::Unreadable,
                    "a symbolic link leads out of the runtime folder",
                ),
            ));
        }
        Ok(true)
    }
}

impl Textual for AgentName {}

impl FromText for AgentName {
    fn from_text(text: &str) -> Result<Self, Problem> {
        let is_plain = text
            .chars()
            .all(|c| c.is_alphanumeric() || matches!(c, '_' | '-' | '.'));
        if is_plain
            && !text.starts_with('.')
            && (1..=MAX_AGENT_NAME_CHARS).contains(&text.chars().count())
        {
            return Ok(Self(text.into()));
        }
        Err(Problem::invalid(format!(
            "an agent's name has 1 to {MAX_AGENT_NAME_CHARS} letters, digits, '_', '-' and \
             '.', and no '.' at its start"
        )))
    }
}

fn unreadable(path: &Path, error: &io::Error) -> FolderError {
    error_at(
        path,
        Problem::new(Code::Unreadable, format!("it cannot be read: {error}")),
    )
}

fn error_at(path: &Path, problem: Problem) -> FolderError {
    Diagnostic {
        file: Some(path.to_string_lossy().into()),
        ..Place::NOWHERE.diagnose(problem)
    }
    .into()
}
