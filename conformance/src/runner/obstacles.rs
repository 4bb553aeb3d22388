//! Why a check need not run: what the target lacks, and what became of its prerequisites.

use std::collections::HashMap;

use super::execution::Execution;
use crate::check::Check;
use crate::checks::{MANIFEST, REQUIRED};
use crate::report::{Row, Status};
use crate::target::Target;
use crate::types::{Gap, Stop};

pub fn reason_not_to_run(
    check: &Check,
    target: &Target,
    done: &HashMap<&str, Row>,
) -> Option<Execution> {
    let offers = &target.offers;
    let missing = check
        .needs
        .iter()
        .find(|&&capability| !offers.has(capability));
    let is_required = missing.is_some_and(|missing| target.required.contains(missing));
    if let (Err(Gap(why)), false) = (check.require_expressible_in(target.dialect), is_required) {
        return Some(Execution::inexpressible(why));
    }
    if check.id == MANIFEST || check.id == REQUIRED {
        return None;
    }
    if !offers.recognised {
        return Some(Execution::blocked(MANIFEST));
    }
    if let Some(&missing) = missing {
        return Some(if is_required {
            Execution::blocked(REQUIRED)
        } else if offers.is_complete {
            Execution::skipped(Stop::NotOffered(missing).to_string())
        } else {
            // Without a manifest, nobody knows whether it is offered.
            Execution::blocked(MANIFEST)
        });
    }
    let is_spared =
        |row: &&Row| row.status == Status::Skip && check.optional_after.contains(&row.id);
    let prerequisites = || {
        check
            .after
            .iter()
            .map(|id| &done[id.as_str()])
            .filter(|row| !is_spared(row))
    };
    if let Some(skipped) = prerequisites().find(|row| row.status == Status::Skip) {
        return Some(skipped.gaps.first().cloned().map_or_else(
            || Execution::skipped(skipped.detail.clone()),
            Execution::inexpressible,
        ));
    }
    let blocker = prerequisites().find(|row| row.status != Status::Pass)?;
    Some(Execution::blocked(
        blocker.blocked_by.as_ref().unwrap_or(&blocker.id),
    ))
}
