//! Runs one check in a sandbox of its own.

use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::time::{Duration, Instant};

use strum::IntoEnumIterator;

use super::evidence::{abridge, moments, save};
use crate::check::Check;
use crate::checks::ESSENTIAL;
use crate::escape::printable;
use crate::report::{Moment, Row, Status};
use crate::requirements::{self, Level};
use crate::target::Target;
use crate::types::Stop;
use crate::world::{Invariant, World};

/// What became of a check, before levels and baselines have their say.
pub struct Ran {
    ending: Ending,
    took: Duration,
    timeline: Vec<Moment>,
    seen_in: Option<String>,
    /// Why parts of it were left unjudged.
    gaps: Vec<String>,
    pub breaches: Vec<Breach>,
}

enum Ending {
    Passed,
    Failed { expected: String, seen: String },
    Skipped(String),
    Unspelt(String),
    Blocked(String),
}

/// An invariant broken in the sandbox of some other check.
pub struct Breach {
    invariant: Invariant,
    check: String,
    expected: String,
    seen: String,
    timeline: Vec<Moment>,
}

pub fn run(
    check: &Check,
    target: &Target,
    scratch: &Path,
    keep: Option<&Path>,
) -> Result<Ran, String> {
    let began = Instant::now();
    let name = check.id.replace('/', ".");
    let dir = scratch.join(&name);
    let world = World::new(target, &dir, check.wire).map_err(|stop| stop.to_string())?;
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
        Err(Stop::Unspelt(why)) if ESSENTIAL.contains(&check.id.as_str()) => {
            return Err(format!(
                "no verdict is possible without this check, and {} cannot spell it: {why}",
                target.dialect.name
            ));
        }
        Err(Stop::Unspelt(why)) => Ending::Unspelt(why),
        Err(Stop::Broken(why)) => return Err(why),
    };
    let breaches = breaches(&world, check);
    let timeline = if matches!(ending, Ending::Failed { .. }) {
        abridge(moments(&world))
    } else {
        Vec::new()
    };
    if let Some(keep) = keep {
        save(&world, &keep.join(name))
            .map_err(|error| format!("cannot keep the sandbox: {error}"))?;
    }
    let _ = fs::remove_dir_all(dir);
    Ok(Ran {
        ending,
        took: began.elapsed(),
        timeline,
        seen_in: None,
        gaps: world.gaps(),
        breaches,
    })
}

/// The failure of an invariant's check, if any sandbox saw a breach.
pub fn charge(check: &Check, breaches: &[Breach]) -> Option<Ran> {
    let own: Vec<&Breach> = breaches
        .iter()
        .filter(|breach| Some(breach.invariant) == check.invariant)
        .collect();
    let first = own.iter().min_by_key(|breach| &breach.check)?;
    let seen = format!(
        "in {} and {} other sandboxes:\n{}",
        first.check,
        own.len() - 1,
        first.seen
    );
    let mut ran = Ran::without_running(Ending::Failed {
        expected: first.expected.clone(),
        seen,
    });
    ran.timeline = first.timeline.clone();
    ran.seen_in = Some(first.check.clone());
    Some(ran)
}

impl Ran {
    pub fn skipped(why: String) -> Self {
        Ran::without_running(Ending::Skipped(why))
    }

    pub fn unspelt(why: String) -> Self {
        Ran::without_running(Ending::Unspelt(why))
    }

    pub fn blocked(by: &str) -> Self {
        Ran::without_running(Ending::Blocked(by.into()))
    }

    pub fn into_row(self, check: &Check) -> Row {
        let mut row = Row {
            id: check.id.clone(),
            requirement: check.requirement.clone(),
            level: level(check),
            status: Status::Pass,
            detail: String::new(),
            blocked_by: None,
            seen_in: self.seen_in,
            seconds: (self.took.as_secs_f64() * 1000.0).round() / 1000.0,
            timeline: self.timeline,
            gaps: self.gaps,
        };
        match self.ending {
            Ending::Passed => {}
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
            Ending::Unspelt(why) => {
                (row.status, row.detail) = (Status::Skip, printable(&why));
                row.gaps = vec![why];
            }
            Ending::Blocked(by) => {
                (row.status, row.detail) = (Status::Blocked, format!("blocked by {by}"));
                row.blocked_by = Some(by);
            }
        }
        row
    }

    fn without_running(ending: Ending) -> Self {
        Ran {
            ending,
            took: Duration::ZERO,
            timeline: Vec::new(),
            seen_in: None,
            gaps: Vec::new(),
            breaches: Vec::new(),
        }
    }
}

fn level(check: &Check) -> Level {
    requirements::find(&check.requirement).map_or(Level::Must, |requirement| requirement.level)
}

/// A `should` check may provoke what no target is bound to survive, so only a leaked secret counts
/// there.
fn breaches(world: &World, check: &Check) -> Vec<Breach> {
    let counts = |invariant: &Invariant| {
        level(check) == Level::Must || *invariant == Invariant::NoSecretInOutput
    };
    let breach = |invariant| match world.expect_invariant(invariant) {
        Err(Stop::Mismatch { expected, seen }) => Some(Breach {
            invariant,
            check: check.id.clone(),
            expected,
            seen,
            timeline: abridge(moments(world)),
        }),
        _ => None,
    };
    Invariant::iter()
        .filter(counts)
        .filter_map(breach)
        .collect()
}

fn paragraph(text: &str) -> String {
    const MAX_LINES: usize = 60;
    let mut lines: Vec<String> = text.lines().take(MAX_LINES).map(printable).collect();
    lines.extend(text.lines().nth(MAX_LINES).map(|_| "…".into()));
    lines.join("\n          ")
}
