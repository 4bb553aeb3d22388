//! Runs one check in a sandbox of its own.

use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::time::{Duration, Instant};

use itertools::Itertools;
use strum::IntoEnumIterator;

use super::evidence::{print_as_it_happens, save, timeline_rows, truncate_middle};
use crate::check::Check;
use crate::checks::ESSENTIAL;
use crate::escape::printable;
use crate::laws::{Finding, Judge};
use crate::report::terminal::say;
use crate::report::{Row, Status, TimelineRow};
use crate::target::Target;
use crate::types::Stop;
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
}

enum Ending {
    Passed,
    Failed { expected: String, seen: String },
    Skipped(String),
    Inexpressible(String),
    Blocked(String),
}

/// An invariant broken in the sandbox of some other check.
pub struct Violation {
    invariant: Invariant,
    check: String,
    expected: String,
    seen: String,
    timeline: Vec<TimelineRow>,
}

pub fn run(
    check: &Check,
    target: &Target,
    scratch: &Path,
    keep: Option<&Path>,
) -> Result<Execution, String> {
    let began = Instant::now();
    let name = check.id.replace('/', ".");
    let dir = scratch.join(&name);
    let mut world = World::new(target, &dir, check.wire).map_err(|stop| stop.to_string())?;
    if target.debugged_check.as_ref() == Some(&check.id) {
        world.let_the_user_start_the_target(say);
        print_as_it_happens(&world);
    }
    let outcome = catch_unwind(AssertUnwindSafe(|| (check.body)(&world)))
        .map_err(|_| "the check panicked")?;
    let outcome = outcome.and_then(|()| {
        check
            .invariant
            .map_or(Ok(()), |own| world.expect_invariant(own))
    });
    let ending = match outcome {
        Ok(()) => Ending::Passed,
        Err(Stop::Mismatch { expected, seen }) => Ending::Failed { expected, seen },
        Err(Stop::NotOffered(missing)) if target.required.contains(&missing) => Ending::Failed {
            expected: format!("{missing}, which --require names"),
            seen: "it is not offered".into(),
        },
        Err(stop @ (Stop::NotOffered(_) | Stop::Inapplicable(_))) => {
            Ending::Skipped(stop.to_string())
        }
        Err(Stop::Inexpressible(why)) if ESSENTIAL.contains(&check.id.as_str()) => {
            return Err(format!(
                "no verdict is possible without this check, and the dialect {} cannot express it: \
                 {why}",
                target.dialect.name
            ));
        }
        Err(Stop::Inexpressible(why)) => Ending::Inexpressible(why),
        Err(Stop::Broken(why)) => return Err(why),
    };
    let violations = violations(&world, check);
    let findings = Judge::of(&world).in_the_end().failures.into_iter();
    let findings: Vec<Finding> = findings.unique_by(|own| own.law.id).collect();
    let has_failed = matches!(ending, Ending::Failed { .. });
    let timeline = match has_failed || !findings.is_empty() {
        true => truncate_middle(timeline_rows(&world)),
        false => Vec::new(),
    };
    let step = world.step_under_way().filter(|_| has_failed);
    if let Some(keep) = keep {
        save(&world, &keep.join(name))
            .map_err(|error| format!("cannot keep the sandbox: {error}"))?;
    }
    let _ = fs::remove_dir_all(dir);
    Ok(Execution {
        ending,
        took: began.elapsed(),
        timeline,
        step,
        seen_in: None,
        gaps: world.gaps(),
        summary: world.summary(),
        violations,
        findings,
    })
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
        let (expected, seen) = (finding.expected.clone(), finding.seen().into());
        Execution::without_running(Ending::Failed { expected, seen })
    }

    pub fn has_failed(&self) -> bool {
        matches!(self.ending, Ending::Failed { .. })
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
            seen,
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
