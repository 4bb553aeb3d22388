//! Where a run must end, and which subagents may and must begin.

use std::time::Duration;

use crate::laws::history::{Call, History, InForce, Origin};
use crate::laws::law::{Findings, Law};
use crate::types::{EventKind, Setting};

/// No target's default is lower.
const LEAST_DEPTH: u64 = 3;

/// So many spawns in a row are within the rate that a target may set (RFC 0009 §3.6).
const BURST: u64 = 8;

pub fn laws() -> Vec<Law> {
    vec![
        Law {
            id: "laws/run-ends-at-its-budget",
            requirement: "RELOAD-LIMITS",
            says: "No step begins once the steps or the tokens that its run began with are spent.",
            after: &[
                "limits/new-max-steps-binds-the-next-run",
                "limits/new-max-tokens-binds-the-next-run",
            ],
            judge: run_ends_at_its_budget,
        },
        Law {
            id: "laws/tree-ends-at-its-budget",
            requirement: "RELOAD-TREE-BUDGET",
            says: "No step begins once its tree has spent the budget that it began with, or a \
                   lower one that is in force.",
            after: &[
                "limits/tighter-tree-budget-bites-at-once",
                "limits/subagent-spends-the-trees-tokens",
            ],
            judge: tree_ends_at_its_budget,
        },
        Law {
            id: "laws/run-ends-at-its-deadline",
            requirement: "LIMIT-DEADLINE",
            says: "A call is given up at the deadline that its run began with, and at its root's.",
            after: &["limits/new-deadline-binds-the-next-run"],
            judge: run_ends_at_its_deadline,
        },
        Law {
            id: "laws/tree-keeps-its-bounds",
            requirement: "LIMIT-TREE",
            says: "No subagent begins beyond the depth or the count that is in force at its spawn.",
            after: &[
                "limits/max-depth-bounds-the-tree",
                "limits/new-subagent-limit-binds-the-next-run",
            ],
            judge: tree_keeps_its_bounds,
        },
        Law {
            id: "laws/subagent-is-spawned",
            requirement: "SUBAGENT-SPAWN",
            says: "A subagent that is asked for begins, unless a limit, a reload or a drain stands \
                   in its way.",
            after: &["limits/subagent-gets-its-instruction"],
            judge: |history, found| subagent_is_spawned(history, found, false),
        },
        Law {
            id: "laws/each-tree-counts-its-own-subagents",
            requirement: "LIMIT-PER-TREE",
            says: "The subagents of earlier runs stand in no spawn's way.",
            after: &["limits/subagent-gets-its-instruction"],
            judge: |history, found| subagent_is_spawned(history, found, true),
        },
    ]
}

fn run_ends_at_its_budget(history: &History, found: &mut Findings) {
    for call in history
        .calls
        .iter()
        .filter(|call| call.origin != Origin::Unknown)
    {
        let began_with = history.at_the_start_of(call).unwrap_or_default();
        let steps = call.sent.step() as u64 - 1;
        let tokens = history.spent(call.begun + 1, |own| own.run == call.run);
        for (limit, used) in [(Setting::MaxSteps, steps), (Setting::MaxTokens, tokens)] {
            if let Some(most) = highest(&began_with, limit).filter(|most| used >= *most) {
                found.breach(
                    call.at,
                    format!("the run to end at its {limit} of {most}"),
                    call.sent,
                );
            }
        }
    }
}

fn tree_ends_at_its_budget(history: &History, found: &mut Findings) {
    for call in history
        .calls
        .iter()
        .filter(|call| call.origin != Origin::Unknown)
    {
        let began_with = history.at_the_start_of(&history.calls[call.tree]);
        let in_force = history.possible_on_arrival(call.begun, call.at);
        let budgets = [began_with, in_force].into_iter().flatten();
        let lowest = budgets
            .filter_map(|all| highest(&all, Setting::TreeBudget))
            .min();
        let spent = history.spent(call.begun + 1, |own| own.tree == call.tree);
        if let Some(most) = lowest.filter(|most| spent >= *most) {
            found.breach(
                call.at,
                format!("the tree to end at its budget of {most}"),
                call.sent,
            );
        }
    }
}

fn run_ends_at_its_deadline(history: &History, found: &mut Findings) {
    for call in history
        .calls
        .iter()
        .filter(|call| call.end.is_none() && history.exit.is_none())
    {
        let root = &history.calls[call.tree];
        let is_over = history
            .events_of(EventKind::LimitReached)
            .any(|at| at > root.at);
        let passed = |first: &Call| {
            let deadline = Duration::from_secs(highest(
                &history.at_the_start_of(first)?,
                Setting::Deadline,
            )?);
            (deadline <= history.between(first.at, history.end) && !is_over).then_some(deadline)
        };
        if let Some(deadline) = passed(root).or_else(|| passed(&history.calls[call.run])) {
            let expected = format!(
                "call {} to be given up at the deadline of {deadline:?}",
                call.sent.number
            );
            found.owes(call.at, expected).even_if_held_up();
        }
    }
}

fn tree_keeps_its_bounds(history: &History, found: &mut Findings) {
    for (index, call) in history
        .calls
        .iter()
        .enumerate()
        .filter(|(_, call)| opens_a_subagent(call))
    {
        let in_force = history.possible(call.begun, call.at).unwrap_or_default();
        let count = history
            .tree_before(call.tree, index)
            .filter(|own| opens_a_subagent(own))
            .count();
        for (limit, reached) in [
            (Setting::MaxDepth, call.depth),
            (Setting::MaxSubagents, count as u64 + 1),
        ] {
            if let Some(most) = highest(&in_force, limit).filter(|most| reached > *most) {
                found.breach(
                    call.at,
                    format!("no subagent beyond the {limit} of {most}"),
                    call.sent,
                );
            }
        }
    }
}

/// A spawn that only the subagents of other trees can have stopped is for a law of its own.
fn subagent_is_spawned(history: &History, found: &mut Findings, is_about_others: bool) {
    for (index, call) in history.calls.iter().enumerate() {
        let Some((asked, reply)) = call.reply() else {
            continue;
        };
        let is_asked = (reply.uses().iter()).any(|own| own.arguments.get("instruction").is_some());
        let has_begun = history
            .calls
            .iter()
            .any(|own| own.origin == Origin::Subagent { of: index });
        if !is_asked || has_begun {
            continue;
        }
        let all = history.calls.iter().filter(|own| opens_a_subagent(own));
        let has_room_beside = |count: usize| {
            // A target may count the root as a level.
            history.surely(history.calls[call.tree].begun, history.end, |own| {
                call.depth + 1 < own.number(Setting::MaxDepth).unwrap_or(LEAST_DEPTH)
                    && (count as u64)
                        < own
                            .number(Setting::MaxSubagents)
                            .unwrap_or(BURST)
                            .min(BURST)
            })
        };
        let since = history.settled_before(asked);
        let may_be_reloading = history.reloads.triggers.iter().any(|own| own.at > since);
        let is_allowed = match is_about_others {
            false => has_room_beside(all.count()),
            true => {
                let own = all.clone().filter(|own| own.tree == call.tree).count();
                let count = all.count();
                has_room_beside(own) && !has_room_beside(count) && (count as u64) < BURST
            }
        };
        if is_allowed
            && !may_be_reloading
            && history.must_go_on(call)
            && !history.may_lack_a_server(asked)
        {
            found.owes(
                asked,
                format!("the subagent that call {} asked for", call.sent.number),
            );
        }
    }
}

fn opens_a_subagent(call: &Call) -> bool {
    matches!(call.origin, Origin::Subagent { .. }) && call.retries.is_none()
}

/// `None` if any of them leaves the limit to its default.
fn highest(possible: &[&InForce], limit: Setting) -> Option<u64> {
    let limits = possible.iter().map(|own| own.number(limit));
    limits.collect::<Option<Vec<u64>>>()?.into_iter().max()
}
