//! What became of one check, and its row in the report.

use std::time::Duration;

use crate::check::Check;
use crate::escape::printable;
use crate::laws::Finding;
use crate::report::{Row, Status, TimelineRow};
use crate::types::NOTHING;
use crate::world::{Invariant, StepPlace};

/// What became of a check, before its level and the known failures decide its status.
pub struct Execution {
    pub(super) ending: Ending,
    pub(super) took: Duration,
    pub(super) timeline: Vec<TimelineRow>,
    /// The step of a scenario at which it failed.
    pub(super) step: Option<StepPlace>,
    pub(super) seen_in: Option<String>,
    /// Why parts of it were left unjudged.
    pub(super) gaps: Vec<String>,
    /// What a check that has passed says that it covered.
    pub(super) summary: String,
    pub violations: Vec<Violation>,
    /// The first finding of each law, earliest first.
    pub(super) findings: Vec<Finding>,
    /// A law that is in force saw a wrong value.
    pub(super) has_a_breach: bool,
    pub was_short_of_cpu: bool,
    /// What went wrong in the first try, if this is the second.
    pub(super) first_try: Option<String>,
}

pub(super) enum Ending {
    Passed,
    Failed {
        expected: String,
        seen: String,
    },
    Skipped(String),
    Inexpressible(String),
    Blocked(String),
    /// The suite's own trouble, which says nothing of the target.
    Erred(String),
}

/// An invariant broken in the sandbox of some other check.
pub struct Violation {
    pub(super) invariant: Invariant,
    pub(super) check: String,
    pub(super) expected: String,
    pub(super) seen: String,
    pub(super) timeline: Vec<TimelineRow>,
}

/// The failure of an invariant's check, if any sandbox saw a violation.
pub fn invariant_failure(check: &Check, violations: &[Violation]) -> Option<Execution> {
    let own: Vec<&Violation> = violations
        .iter()
        .filter(|violation| Some(violation.invariant) == check.invariant)
        .collect();
    let first = own.iter().min_by_key(|violation| &violation.check)?;
    let seen = format!(
        "in {} and {} other sandboxes:\n{}",
        first.check,
        own.len() - 1,
        first.seen
    );
    let mut execution = Execution::without_running(Ending::Failed {
        expected: first.expected.clone(),
        seen,
    });
    execution.timeline = first.timeline.clone();
    execution.seen_in = Some(first.check.clone());
    Some(execution)
}

impl Execution {
    pub fn skipped(why: String) -> Self {
        Execution::without_running(Ending::Skipped(why))
    }

    pub fn inexpressible(why: String) -> Self {
        Execution::without_running(Ending::Inexpressible(why))
    }

    pub fn blocked(by: &str) -> Self {
        Execution::without_running(Ending::Blocked(by.into()))
    }

    /// For a law, until the sandboxes say otherwise.
    pub fn passed() -> Self {
        Execution::without_running(Ending::Passed)
    }

    pub fn of_finding(finding: &Finding) -> Self {
        Execution::failed(finding.expected.clone(), finding.seen())
    }

    pub fn failed(expected: String, seen: String) -> Self {
        Execution::without_running(Ending::Failed { expected, seen })
    }

    pub fn has_failed(&self) -> bool {
        matches!(self.ending, Ending::Failed { .. })
    }

    pub fn has_erred(&self) -> bool {
        matches!(self.ending, Ending::Erred(_))
    }

    /// Why the dialect cannot express it, if that is so.
    pub fn gap(&self) -> Option<&str> {
        match &self.ending {
            Ending::Inexpressible(why) => Some(why),
            _ => None,
        }
    }

    /// What it was waiting for, if it failed for no other reason than that time ran out.
    pub fn only_missed(&self) -> Option<&str> {
        let Ending::Failed { expected, seen } = &self.ending else {
            return None;
        };
        // The second wording is the HTTP client's.
        let seen = seen.lines().next()?;
        let has_timed_out = seen.contains(NOTHING) || seen.starts_with("timeout: ");
        (has_timed_out && !self.has_a_breach).then_some(expected)
    }

    /// Whether the first law that it broke is such a one.
    pub fn is_owed_to(&self, is_such: impl Fn(&str) -> bool) -> bool {
        self.findings.first().is_some_and(|own| is_such(own.law.id))
    }

    /// Makes this the second try. What the invariants saw in the first still counts.
    pub fn following(mut self, mut first: Execution) -> Self {
        self.first_try = match &first.ending {
            Ending::Erred(why) => Some(format!("the suite itself failed: {why}")),
            _ => (first.only_missed())
                .map(|own| format!("on a busy machine, it timed out waiting for {own}")),
        }
        .map(|own| printable(&own));
        first.violations.retain(|own| {
            self.violations
                .iter()
                .all(|other| other.invariant != own.invariant)
        });
        self.violations.append(&mut first.violations);
        self
    }

    pub fn with_timeline(self, timeline: Vec<TimelineRow>) -> Self {
        Execution { timeline, ..self }
    }

    /// Adds lines to what a failure has seen.
    pub fn with_remark(mut self, remark: &str) -> Self {
        if let Ending::Failed { seen, .. } = &mut self.ending {
            *seen += &format!("\n{remark}");
        }
        self
    }

    /// What the laws have found, with the timeline. Only a failure keeps that for its own row.
    pub fn take_findings(&mut self) -> (Vec<Finding>, Vec<TimelineRow>) {
        let timeline = match self.ending {
            Ending::Failed { .. } if self.findings.is_empty() => Vec::new(),
            Ending::Failed { .. } => self.timeline.clone(),
            _ => std::mem::take(&mut self.timeline),
        };
        (std::mem::take(&mut self.findings), timeline)
    }

    pub fn into_row(self, check: &Check) -> Row {
        let mut row = Row {
            id: check.id.clone(),
            requirement: check.requirement.clone(),
            level: check.level(),
            status: Status::Pass,
            detail: String::new(),
            blocked_by: None,
            seen_in: self.seen_in,
            also_seen_in: Vec::new(),
            first_try: self.first_try,
            step: self.step,
            seconds: (self.took.as_secs_f64() * 1000.0).round() / 1000.0,
            timeline: self.timeline,
            gaps: self.gaps,
        };
        match self.ending {
            Ending::Passed => row.detail = self.summary,
            Ending::Failed { expected, seen } => {
                row.status = Status::Fail;
                row.detail = format!(
                    "expected: {}\nseen:     {}",
                    paragraph(&expected),
                    paragraph(&seen)
                );
            }
            Ending::Skipped(why) => {
                (row.status, row.detail, row.gaps) = (Status::Skip, why, Vec::new())
            }
            Ending::Inexpressible(why) => {
                (row.status, row.detail) = (Status::Skip, printable(&why));
                row.gaps = vec![why];
            }
            Ending::Blocked(by) => row.block(&by),
            Ending::Erred(why) => (row.status, row.detail) = (Status::Error, printable(&why)),
        }
        row
    }

    pub(super) fn without_running(ending: Ending) -> Self {
        Execution {
            ending,
            took: Duration::ZERO,
            timeline: Vec::new(),
            step: None,
            seen_in: None,
            gaps: Vec::new(),
            summary: String::new(),
            violations: Vec::new(),
            findings: Vec::new(),
            has_a_breach: false,
            was_short_of_cpu: false,
            first_try: None,
        }
    }
}

fn paragraph(text: &str) -> String {
    const MAX_LINES: usize = 60;
    let mut lines: Vec<String> = text.lines().take(MAX_LINES).map(printable).collect();
    lines.extend(text.lines().nth(MAX_LINES).map(|_| "…".into()));
    lines.join("\n          ")
}
