//! The result of one check.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::escape::shorten;
use crate::requirements::Level;
use crate::world::{Lane, StepPlace};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Row {
    pub id: String,
    pub requirement: String,
    pub level: Level,
    pub status: Status,
    pub detail: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub blocked_by: Option<String>,
    /// For an invariant or a law, the check in whose sandbox it was broken. For a case that is
    /// blocked by another that failed in the same way, its own id.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seen_in: Option<String>,
    /// The other checks in which the same went wrong.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub also_seen_in: Vec<String>,
    /// What went wrong the first time, if the check was run twice.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub first_try: Option<String>,
    /// The step of a scenario at which it failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub step: Option<StepPlace>,
    pub seconds: f64,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub timeline: Vec<TimelineRow>,
    /// Why the dialect left it unjudged, whole or in part. A report stores these under its
    /// `dialect`.
    #[serde(skip)]
    pub gaps: Vec<String>,
}

impl Row {
    /// Puts what became of it down to that check's failure.
    pub fn block(&mut self, by: &str) {
        (self.status, self.detail) = (Status::Blocked, format!("blocked by {by}"));
        (self.blocked_by, self.step) = (Some(by.into()), None);
        self.timeline.clear();
    }

    /// The two parts of a failure's detail.
    pub fn expected_and_seen(&self) -> Option<(&str, &str)> {
        let (expected, seen) = self
            .detail
            .strip_prefix("expected:")?
            .split_once("\nseen:")?;
        Some((expected.trim(), seen.trim()))
    }

    /// Expected and seen, on one line.
    pub fn headline(&self) -> String {
        let words: Vec<&str> = self.detail.split_whitespace().collect();
        shorten(&words.join(" ").replacen(" seen:", "; seen:", 1), 200)
    }
}

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Status {
    // Worst first: a requirement takes the status of its worst check.
    Fail,
    Warn,
    Known,
    /// The suite itself failed in this check.
    Error,
    Blocked,
    Pass,
    Skip,
}

impl Status {
    /// The check ran, and the target did the wrong thing.
    pub fn is_defect(self) -> bool {
        matches!(self, Status::Fail | Status::Warn | Status::Known)
    }
}

/// How many checks have each status.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Tally(BTreeMap<Status, usize>);

impl Tally {
    pub fn of<'r>(rows: impl IntoIterator<Item = &'r Row>) -> Self {
        let mut counts = BTreeMap::new();
        rows.into_iter()
            .for_each(|row| *counts.entry(row.status).or_default() += 1);
        Tally(counts)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let count = |status| self.0.get(&status).copied().unwrap_or(0);
        write!(
            f,
            "{} passed, {} failed",
            count(Status::Pass),
            count(Status::Fail)
        )?;
        let rare = [
            (Status::Warn, "warned"),
            (Status::Known, "known"),
            (Status::Error, "lost to an error of the suite's"),
            (Status::Blocked, "blocked"),
            (Status::Skip, "skipped"),
        ];
        let mut present = rare.into_iter().filter(|(status, _)| count(*status) > 0);
        present.try_for_each(|(status, word)| write!(f, ", {} {word}", count(status)))
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct TimelineRow {
    pub ms: u64,
    pub lane: Lane,
    pub text: String,
}

impl fmt::Display for TimelineRow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:>6} ms  {:<7}  {}", self.ms, self.lane, self.text)
    }
}
