//! Runs one check in a sandbox of its own.

use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::time::Instant;

use itertools::Itertools;
use strum::IntoEnumIterator;

use super::evidence::{for_a_report, print_as_it_happens, save, timeline_rows, truncate_middle};
use super::execution::{Ending, Execution, Violation};
use crate::check::Check;
use crate::escape::printable;
use crate::laws::{Finding, Judge};
use crate::report::terminal::say;
use crate::target::Target;
use crate::types::{Outcome, Stop};
use crate::world::{Invariant, World};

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
                seen: for_a_report(&seen, world),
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

/// Only a leaked secret counts in a sandbox that is not binding.
fn violations(world: &World, check: &Check) -> Vec<Violation> {
    let counts = |own: &Invariant| check.is_binding() || *own == Invariant::NoSecretInOutput;
    let violation = |invariant| match world.expect_invariant(invariant) {
        Err(Stop::Mismatch { expected, seen }) => Some(Violation {
            invariant,
            check: check.id.clone(),
            expected,
            seen: for_a_report(&seen, world),
            timeline: truncate_middle(timeline_rows(world)),
        }),
        _ => None,
    };
    Invariant::iter()
        .filter(counts)
        .filter_map(violation)
        .collect()
}
