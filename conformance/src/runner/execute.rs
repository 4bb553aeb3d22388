//! Runs one check in a sandbox of its own.

use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::time::{Duration, Instant};

use itertools::Itertools;
use strum::IntoEnumIterator;

use super::evidence::{print_as_it_happens, save, timeline_rows, truncate_middle};
use crate::check::Check;
use crate::escape::printable;
use crate::laws::{Finding, Judge};
use crate::report::terminal::say;
use crate::report::{Row, Status, TimelineRow};
use crate::target::Target;
use crate::types::{NOTHING, Outcome, Stop};
use crate::world::{Invariant, StepPlace, World};

/// What became of a check, before its level and the known failures decide its status.
pub struct Execution {
    ending: Ending,
    took: Duration,
    timeline: Vec<TimelineRow>,
    /// The step of a scenario at which it failed.
    step: Option<StepPlace>,
    seen_in: Option<String>,
    /// Why parts of it were left unjudged.
    gaps: Vec<String>,
    /// What a check that has passed says that it covered.
    summary: String,
    pub violations: Vec<Violation>,
    /// The first finding of each law, earliest first.
    findings: Vec<Finding>,
    /// A law that is in force saw a wrong value.
    has_a_breach: bool,
    pub was_short_of_cpu: bool,
    /// What went wrong in the first try, if this is the second.
    first_try: Option<String>,
}

enum Ending {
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
    invariant: Invariant,
    check: String,
    expected: String,
    seen: String,
    timeline: Vec<TimelineRow>,
}

/// Whatever goes wrong on the suite's side ends this check alone.
pub fn run(check: &Check, target: &Target, scratch: &Path, keep: Option<&Path>) -> Execution {
    let (began, name) = (Instant::now(), check.id.replace('/', "."));
    let (dir, keep) = (scratch.join(&name), keep.map(|own| own.join(&name)));
    let attempt = || run_in(&dir, check, target, keep.as_deref());
    let outcome = catch_unwind(AssertUnwindSafe(attempt)).unwrap_or_else(|panic| {
        let words = panic.downcast_ref::<String>().map(String::as_str);
        let words = words.or(panic.downcast_ref::<&str>().copied());
        Err(Stop::Broken(format!(
            "it panicked: {}",
            words.unwrap_or_default()
        )))
    });
    let _ = fs::remove_dir_all(dir);
    let erred = |stop: Stop| Execution::without_running(Ending::Erred(stop.to_string()));
    Execution {
        took: began.elapsed(),
        ..outcome.unwrap_or_else(erred)
    }
}

fn run_in(dir: &Path, check: &Check, target: &Target, keep: Option<&Path>) -> Outcome<Execution> {
    let mut world = World::new(target, dir, check.wire)?;
    if target.debugged_check.as_ref() == Some(&check.id) {
        world.let_the_user_start_the_target(say);
        print_as_it_happens(&world);
    }
    let invariant = || {
        check
            .invariant
            .map_or(Ok(()), |own| world.expect_invariant(own))
    };
    let ending = ending((check.body)(&world).and_then(|()| invariant()), &world);
    let findings = match ending {
        Ending::Erred(_) => Vec::new(),
        _ => Judge::of(&world).in_the_end().failures,
    };
    let is_in_force = |own: &Finding| !target.laws_set_aside.lock().contains(own.law.id);
    let has_a_breach = findings
        .iter()
        .any(|own| !own.is_a_debt() && is_in_force(own));
    let findings = findings.into_iter().unique_by(|own| own.law.id);
    let findings: Vec<Finding> = findings.map(|own| own.masked(&target.binary)).collect();
    let has_failed = matches!(ending, Ending::Failed { .. } | Ending::Erred(_));
    let timeline = match has_failed || !findings.is_empty() {
        true => truncate_middle(timeline_rows(&world)),
        false => Vec::new(),
    };
    if let Some(keep) = keep {
        let cannot = |error| Stop::Broken(format!("cannot keep the sandbox: {error}"));
        save(&world, keep).map_err(cannot)?;
    }
    Ok(Execution {
        timeline,
        step: world.step_under_way().filter(|_| has_failed),
        gaps: world.gaps(),
        summary: world.summary(),
        violations: violations(&world, check),
        findings,
        has_a_breach,
        ..Execution::without_running(ending)
    })
}

fn ending(outcome: Outcome, world: &World) -> Ending {
    let target = world.target;
    if let Some(trouble) = world.trouble() {
        return Ending::Erred(trouble);
    }
    match outcome {
        Ok(()) => Ending::Passed,
        Err(Stop::Mismatch { expected, seen }) => {
            // A count of zero, say, only follows from that.
            let end = world
                .abrupt_end()
                .filter(|end| !seen.contains(&end.exit.to_string()));
            let seen = end.map_or(seen.clone(), |end| format!("{end}\nand so: {seen}"));
            Ending::Failed {
                expected,
                seen: target.binary.masked(&seen),
            }
        }
        Err(stop @ Stop::NotOffered(missing)) => {
            target.offers.note_tried(missing, false);
            match target.required.contains(&missing) {
                true => Ending::Failed {
                    expected: format!("{missing}, which --require names"),
                    seen: "it is not offered".into(),
                },
                false => Ending::Skipped(stop.to_string()),
            }
        }
        Err(Stop::Inapplicable(why)) => Ending::Skipped(printable(&target.binary.masked(&why))),
        Err(Stop::Inexpressible(why)) => Ending::Inexpressible(why),
        Err(Stop::Broken(why)) => Ending::Erred(why),
    }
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

    fn without_running(ending: Ending) -> Self {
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

/// Only a leaked secret counts in a sandbox that is not binding.
fn violations(world: &World, check: &Check) -> Vec<Violation> {
    let counts = |own: &Invariant| check.is_binding() || *own == Invariant::NoSecretInOutput;
    let violation = |invariant| match world.expect_invariant(invariant) {
        Err(Stop::Mismatch { expected, seen }) => Some(Violation {
            invariant,
            check: check.id.clone(),
            expected,
            seen: world.target.binary.masked(&seen),
            timeline: truncate_middle(timeline_rows(world)),
        }),
        _ => None,
    };
    Invariant::iter()
        .filter(counts)
        .filter_map(violation)
        .collect()
}

fn paragraph(text: &str) -> String {
    const MAX_LINES: usize = 60;
    let mut lines: Vec<String> = text.lines().take(MAX_LINES).map(printable).collect();
    lines.extend(text.lines().nth(MAX_LINES).map(|_| "…".into()));
    lines.join("\n          ")
}
