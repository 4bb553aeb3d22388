//! What a report says of the target: which program it was, and what the suite found out about it.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::Context;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::escape::printable;
use crate::target::Target;

#[derive(Debug, Serialize, Deserialize)]
pub struct TargetSummary {
    pub path: String,
    pub sha256: String,
    /// The files that `--arg` names, such as an interpreter's script.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<HashedFile>,
    pub version: String,
    pub capabilities: Vec<String>,
    /// Capabilities and lawful choices that showed only when they were tried.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub learned: BTreeMap<String, bool>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pace: Option<PaceSummary>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct HashedFile {
    pub path: String,
    pub sha256: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct PaceSummary {
    pub start_ms: u128,
    pub start_cpu_ms: u128,
    /// Zero if no check needed a server.
    pub reaction_ms: u128,
    pub timeout_ms: u128,
    pub jobs: usize,
}

impl TargetSummary {
    /// What is known before the checks.
    pub fn new(target: &Target, version: &str) -> anyhow::Result<Self> {
        let HashedFile { path, sha256 } = HashedFile::read(&target.binary.path)?;
        Ok(TargetSummary {
            path,
            sha256,
            files: target.binary.files().map(HashedFile::read).try_collect()?,
            version: printable(version),
            capabilities: target.offers.names(),
            learned: BTreeMap::new(),
            pace: None,
        })
    }

    /// Adds what the checks have shown.
    pub fn complete(&mut self, target: &Target, jobs: usize) {
        let found = target
            .offers
            .tried()
            .into_iter()
            .filter(|(_, found)| *found);
        let names = self
            .capabilities
            .drain(..)
            .chain(found.map(|(own, _)| own.to_string()));
        self.capabilities = names.unique().collect();
        self.learned = target.learned();
        let pace = target.pace();
        self.pace = Some(PaceSummary {
            start_ms: pace.start.as_millis(),
            start_cpu_ms: pace.cpu.as_millis(),
            reaction_ms: pace.reaction.as_micros().div_ceil(1000),
            timeout_ms: target.binary.scaled(pace.timeout()).as_millis(),
            jobs,
        });
    }

    /// Adds what another shard has learned by trying.
    pub fn absorb(&mut self, other: TargetSummary) {
        let names = self.capabilities.drain(..).chain(other.capabilities);
        self.capabilities = names.unique().collect();
        for (name, found) in other.learned {
            *self.learned.entry(name).or_default() |= found;
        }
    }

    /// The program, with its script if it has one.
    pub fn command(&self) -> String {
        let files = self.files.iter().map(|own| &own.path);
        [&self.path].into_iter().chain(files).join(" ")
    }

    /// What `complete` has added, a line for each kind.
    pub fn findings(&self) -> Vec<String> {
        let yes_or_no = |(name, &found): (&String, &bool)| {
            format!("{name} {}", if found { "yes" } else { "no" })
        };
        let learned = self.learned.iter().map(yes_or_no).join(", ");
        let learned = (!learned.is_empty()).then(|| format!("learned by trying: {learned}"));
        learned
            .into_iter()
            .chain(self.pace.iter().map(PaceSummary::describe))
            .collect()
    }
}

impl HashedFile {
    fn read(path: &Path) -> anyhow::Result<Self> {
        let bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
        Ok(HashedFile {
            path: printable(&path.to_string_lossy()),
            sha256: hex::encode(Sha256::digest(bytes)),
        })
    }
}

impl PaceSummary {
    fn describe(&self) -> String {
        let reaction = match self.reaction_ms {
            0 => String::new(),
            ms => format!(" and reacts in {ms} ms"),
        };
        format!(
            "pace: it starts in {} ms ({} ms of CPU){reaction}; timeout {:.1} s, jobs {}",
            self.start_ms,
            self.start_cpu_ms,
            self.timeout_ms as f64 / 1000.0,
            self.jobs
        )
    }
}
