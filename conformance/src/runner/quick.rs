//! The checks of `--quick`: for each `must`, the one that stands for it best.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use itertools::Itertools;

use crate::check::Check;
use crate::laws;
use crate::requirements::Level;
use crate::target::Target;

/// That is the check on which most others rest, among those that the target can run and that wait
/// out no timeout. Without a target, every check counts as one that can run.
pub fn one_for_each_must<'c>(
    chosen: &[&'c Check],
    all: &[Check],
    target: Option<&Target>,
) -> Vec<&'c Check> {
    let by_id: HashMap<&String, &Check> = all.iter().map(|own| (&own.id, own)).collect();
    let dependants = all.iter().flat_map(|own| &own.after).counts();
    let cannot_run = |check: &&Check| {
        target.is_some_and(|target| {
            check.require_expressible_in(target.dialect).is_err()
                || check.needs.iter().any(|own| !target.offers.has(*own))
        })
    };
    let rank = |check: &&&Check| {
        let needed = with_prerequisites(check, &by_id, Check::required);
        let awaited = with_prerequisites(check, &by_id, |own| own.awaited().collect());
        (
            // A law has no sandbox, while an invariant has one and watches all others too.
            laws::find(&check.id).is_some(),
            needed.iter().any(cannot_run),
            awaited.iter().any(|own| own.slow),
            check.invariant.is_none(),
            Reverse(dependants.get(&check.id).copied().unwrap_or(0)),
            check.simpler.is_some(),
            awaited.len(),
        )
    };
    let musts = chosen.iter().filter(|own| own.level() == Level::Must);
    let groups = musts
        .into_group_map_by(|own| &own.requirement)
        .into_values();
    let best = groups.filter_map(|group| group.into_iter().min_by_key(rank));
    let best: HashSet<&String> = best.map(|own| &own.id).collect();
    let kept = chosen.iter().filter(|own| best.contains(&own.id));
    kept.copied().collect()
}

fn with_prerequisites<'c>(
    check: &'c Check,
    by_id: &HashMap<&String, &'c Check>,
    prerequisites: fn(&Check) -> Vec<&String>,
) -> Vec<&'c Check> {
    let (mut found, mut seen, mut next) = (vec![check], HashSet::new(), 0);
    while let Some(&own) = found.get(next) {
        let new = prerequisites(own).into_iter().filter(|id| seen.insert(*id));
        found.extend(new.filter_map(|id| by_id.get(id)));
        next += 1;
    }
    found
}
