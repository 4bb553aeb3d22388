//! The result of a suite run, in the shape that users store as JSON.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};

use super::dialect::{DialectUsed, Unjudged};
use super::row::{Row, Status};
use crate::requirements::{self, Requirement};
use crate::user_file::read_text;

/// Rises only with a change that an older reader would misread.
pub const FORMAT_VERSION: u32 = 1;

#[derive(Debug, Serialize, Deserialize)]
pub struct Report {
    pub format_version: u32,
    pub suite_version: String,
    pub target: TargetSummary,
    /// Absent from a report that is older than dialects.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dialect: Option<DialectUsed>,
    pub conforms: bool,
    pub strict: bool,
    pub seconds: f64,
    /// The command that reruns a check, up to its id.
    pub rerun: String,
    pub stale_known_failures: Vec<String>,
    pub checks: Vec<Row>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct TargetSummary {
    pub path: String,
    pub sha256: String,
    pub version: String,
    pub capabilities: Vec<String>,
}

/// A requirement with the checks that ran for it.
#[derive(Serialize)]
pub struct Group<'r> {
    pub requirement: &'static Requirement,
    pub status: Status,
    pub rows: Vec<&'r Row>,
}

impl Report {
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let not_a_report = || format!("{} is not a JSON report", path.display());
        let json: serde_json::Value =
            serde_json::from_str(&read_text(path)?).with_context(not_a_report)?;
        let version = json["format_version"].as_u64().with_context(not_a_report)?;
        ensure!(
            version <= FORMAT_VERSION.into(),
            "{} has format {version}, from a newer suite",
            path.display()
        );
        serde_json::from_value(json).with_context(not_a_report)
    }

    pub fn with_status(&self, status: Status) -> impl Iterator<Item = &Row> {
        self.checks.iter().filter(move |row| row.status == status)
    }

    pub fn groups(&self) -> Vec<Group<'_>> {
        let group = |requirement: &'static Requirement| {
            let rows: Vec<&Row> = self
                .checks
                .iter()
                .filter(|row| row.requirement == requirement.id)
                .collect();
            Some(Group {
                requirement,
                status: rows.iter().map(|row| row.status).min()?,
                rows,
            })
        };
        requirements::ALL.iter().filter_map(group).collect()
    }

    /// How many checks have each detail, among those that did not run. What the dialect left
    /// unjudged is listed apart.
    pub fn reasons(&self, status: Status) -> BTreeMap<&str, usize> {
        let mut reasons = BTreeMap::new();
        self.with_status(status)
            .filter(|row| row.gaps.is_empty())
            .for_each(|row| *reasons.entry(row.detail.as_str()).or_default() += 1);
        reasons
    }

    pub fn unjudged(&self) -> impl Iterator<Item = &Unjudged> {
        self.dialect.iter().flat_map(|dialect| &dialect.unjudged)
    }

    pub fn rerun_command(&self, row: &Row) -> String {
        let ids = [Some(&row.id), row.seen_in.as_ref()].into_iter().flatten();
        ids.fold(self.rerun.clone(), |command, id| format!("{command} {id}"))
    }

    /// Expected against seen, the timeline, and the way to see it again.
    pub fn evidence(&self, row: &Row) -> String {
        let timeline: String = row
            .timeline
            .iter()
            .map(|entry| format!("{entry}\n"))
            .collect();
        let heading = if timeline.is_empty() {
            ""
        } else {
            "timeline:\n"
        };
        format!(
            "{}\n{heading}{timeline}rerun:    {}",
            row.detail,
            self.rerun_command(row)
        )
    }

    pub fn closing_line(&self) -> String {
        let count = |status| self.with_status(status).count();
        let verdict = match (self.conforms, count(Status::Known)) {
            (false, _) => "does not conform",
            (true, 0) => "conforms",
            (true, _) => "conforms but for known failures",
        };
        let mut line = format!(
            "{verdict}: {} passed, {} failed",
            count(Status::Pass),
            count(Status::Fail)
        );
        let rare = [
            (Status::Warn, "warned"),
            (Status::Known, "known"),
            (Status::Blocked, "blocked"),
            (Status::Skip, "skipped"),
        ];
        line.extend(
            rare.into_iter()
                .filter(|(status, _)| count(*status) > 0)
                .map(|(status, word)| format!(", {} {word}", count(status))),
        );
        line.extend(
            self.dialect
                .as_ref()
                .filter(|dialect| dialect.respells)
                .map(DialectUsed::caveat),
        );
        line
    }
}
