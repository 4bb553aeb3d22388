//! The result of a suite run, in the shape that users store as JSON.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, ensure};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::coverage::Coverage;
use super::dialect::{DialectUsed, Unjudged};
use super::own_requirements::OwnRequirements;
use super::plural::counted;
use super::profiles::{Conformity, ProfileVerdict};
use super::row::{Row, Status, Tally};
use super::shard::ShardSummary;
use super::target::TargetSummary;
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
    /// To RFC 0017. The user's own requirements have no say in it.
    pub conforms: bool,
    /// Why `conforms` is false although nothing failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub no_verdict: Option<String>,
    /// Set if some checks were not run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub partial: Option<Partial>,
    /// A signal ended the suite run.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub interrupted: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub profiles: Vec<ProfileVerdict>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub own_requirements: Option<OwnRequirements>,
    pub strict: bool,
    pub seconds: f64,
    /// The command that reruns a check, up to its id.
    pub rerun: String,
    pub stale_known_failures: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub coverage: Vec<Coverage>,
    pub checks: Vec<Row>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shard: Option<ShardSummary>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Partial {
    pub checks: usize,
    pub of: usize,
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
        let not_a_report = || format!("{} is not a JSON report of a suite run", path.display());
        let json: serde_json::Value =
            serde_json::from_str(&read_text(path)?).with_context(not_a_report)?;
        let version = json["format_version"].as_u64().with_context(not_a_report)?;
        ensure!(
            version <= FORMAT_VERSION.into(),
            "{} has format {version}, from a newer suite",
            path.display()
        );
        let mut report: Report = serde_json::from_value(json).with_context(not_a_report)?;
        if let Some(dialect) = &report.dialect {
            dialect.restore_gaps(&mut report.checks);
        }
        Ok(report)
    }

    pub fn with_status(&self, status: Status) -> impl Iterator<Item = &Row> {
        self.checks.iter().filter(move |row| row.status == status)
    }

    /// The contract's requirements, and then the user's own.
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
        let own = (self.own_requirements.iter()).flat_map(|own| &own.requirements);
        let all = requirements::ALL.iter().chain(own.map(|own| own.0));
        all.filter_map(group).collect()
    }

    /// Whether the suite run ends with exit 0.
    pub fn succeeds(&self) -> bool {
        self.conforms && self.own_requirements.as_ref().is_none_or(|own| own.met)
    }

    pub fn is_own(&self, row: &Row) -> bool {
        (self.own_requirements.as_ref()).is_some_and(|own| own.covers(row))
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

    /// A line for each family of tables, and for each check that says what it has covered.
    pub fn covered(&self) -> Vec<String> {
        let summaries = self
            .with_status(Status::Pass)
            .filter(|row| !row.detail.is_empty());
        let summaries = summaries.map(|row| format!("{}: {}", row.id, row.detail));
        let families = self.coverage.chunk_by(Coverage::is_like);
        let lines = families.filter_map(Coverage::describe).chain(summaries);
        lines.map(|line| format!("covered by {line}")).collect()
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
        let step = row.step.as_ref();
        let step = step.map(|at| format!("at:       {}:{}  {}\n", at.file, at.line, at.text));
        let again = row
            .first_try
            .as_ref()
            .map(|why| format!("tried:    twice; first {why}\n"));
        let step = step.into_iter().chain(again).join("");
        format!(
            "{}\n{step}{heading}{timeline}rerun:    {}",
            row.detail,
            self.rerun_command(row)
        )
    }

    /// A line for the checks that a second try has changed, and one for each error of the suite's.
    pub fn mishaps(&self) -> Vec<String> {
        let is_mended = |row: &&Row| row.first_try.is_some() && row.status == Status::Pass;
        let mended: Vec<&String> = self
            .checks
            .iter()
            .filter(is_mended)
            .map(|own| &own.id)
            .collect();
        let mended = (!mended.is_empty()).then(|| {
            let count = counted(mended.len(), "check", "checks");
            format!(
                "{count} passed only at a second try: {}",
                mended.iter().join(", ")
            )
        });
        let errors = (self.with_status(Status::Error))
            .map(|row| format!("the suite itself failed in {}: {}", row.id, row.detail));
        mended.into_iter().chain(errors).collect()
    }

    pub(super) fn stale_lines(&self) -> impl Iterator<Item = String> {
        let stale = self.stale_known_failures.iter();
        stale.map(|why| format!("stale known failure, delete its line: {why}"))
    }

    fn limits_of_the_verdict(&self) -> Option<String> {
        if let Some(Partial { checks, of }) = self.partial {
            let shard = self.shard.as_ref();
            let shard = shard.map(|own| format!(", shard {}/{}", own.index, own.count));
            let why = shard.unwrap_or_default()
                + if self.interrupted {
                    ", interrupted"
                } else {
                    ""
                };
            return Some(format!("; a partial run, {checks} of {of} checks{why}"));
        }
        let open = (self.profiles.iter()).filter(|own| own.verdict == Conformity::NotJudged);
        let names = open.map(|own| own.name).join(", ");
        (self.conforms && !names.is_empty()).then(|| format!("; not judged: {names}"))
    }

    /// A verdict that fails the suite run comes first.
    pub fn closing_line(&self) -> String {
        let (own_rows, rows): (Vec<&Row>, _) = self.checks.iter().partition(|row| self.is_own(row));
        let has_known = rows.iter().any(|row| row.status == Status::Known);
        let verdict = match (self.conforms, has_known) {
            (false, _) if self.no_verdict.is_some() => "not judged",
            (false, _) => "does not conform",
            (true, false) => "conforms",
            (true, true) => "conforms but for known failures",
        };
        let says_nothing = rows.is_empty() && self.conforms;
        let (contract, own) = (
            format!("{verdict}: {}", Tally::of(rows)),
            Tally::of(own_rows),
        );
        let mut line = match (
            self.own_requirements.as_ref().map(|own| own.met),
            says_nothing,
        ) {
            (None, _) => contract,
            (Some(true), true) => format!("your own requirements: {own}"),
            (Some(true), false) => format!("{contract}; your own requirements: {own}"),
            (Some(false), true) => format!("fails your own requirements: {own}"),
            (Some(false), false) => format!("fails your own requirements: {own}; {contract}"),
        };
        let stale = self.stale_known_failures.len();
        if stale > 0 {
            line += &format!(
                "; {}",
                counted(stale, "stale known failure", "stale known failures")
            );
        }
        line.extend(self.limits_of_the_verdict());
        line.extend(
            self.dialect
                .as_ref()
                .filter(|dialect| dialect.respells)
                .map(DialectUsed::caveat),
        );
        line
    }
}
