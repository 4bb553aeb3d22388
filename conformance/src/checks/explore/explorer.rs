//! Takes random operator actions, and shrinks a failure to a few of them.

use std::time::Instant;

use super::action::{self, Action};
use super::operator;
use crate::check::Check;
use crate::types::{Outcome, Setting, Stop, mismatch};
use crate::world::World;

pub fn exploration(id: &str, seed: u64, steps: usize) -> Check {
    Check::with_id(id)
        .requirement("ANY-ORDER")
        .description(format!(
            "From seed {seed}, take {steps} random actions (config edits, signals, secret \
             rotations, resource updates, held model calls and killed servers), and then send \
             SIGTERM. Each model call matches one accepted config, the last valid config wins, no \
             update is lost, no secret leaks and nothing is left running. A failing sequence is \
             shrunk to a few actions."
        ))
        .after("reload/invalid-file-changes-nothing")
        .after("drain/sigterm-exits-0-when-idle")
        .after("startup/a-run-calls-a-tool")
        .after("startup/declared-header-is-sent")
        .after("secrets/token-file-is-sent")
        .slow()
        .body(move |world| {
            // Each attempt has a sandbox of its own, so the gap that they may meet is noted here.
            world.if_expressible(world.dialect().key(Setting::RunId))?;
            let mut attempts = 0;
            let mut attempt = |actions: &[Action]| {
                attempts += 1;
                let dir = world.dir().join(format!("attempt-{attempts}"));
                operator::perform(&World::new(world.target, &dir, None)?, actions)
            };
            let actions = action::generate(seed, steps);
            let Some(mut failure) = mismatch_of(attempt(&actions))? else {
                return Ok(());
            };

            let deadline = Instant::now() + world.timeout() * 4;
            let actions = shrink(actions, |fewer| {
                let found = if Instant::now() < deadline {
                    mismatch_of(attempt(fewer))?
                } else {
                    None
                };
                Ok(found.map(|found| failure = found).is_some())
            })?;
            // Once more in this sandbox, whose timeline the report shows. A race may not repeat.
            let (expected, seen) =
                mismatch_of(operator::perform(world, &actions))?.unwrap_or(failure);
            let listing: Vec<String> = actions
                .iter()
                .map(Action::to_string)
                .chain(["send SIGTERM".into()])
                .collect();
            let seen = format!(
                "{seen}\nwith seed {seed}, shrunk from {steps} actions to:\n{}",
                listing.join("\n")
            );
            Err(mismatch(expected, seen))
        })
}

fn mismatch_of(outcome: Outcome) -> Outcome<Option<(String, String)>> {
    match outcome {
        Err(Stop::Mismatch { expected, seen }) => Ok(Some((expected, seen))),
        other => other.map(|()| None),
    }
}

/// Drops ever smaller stretches for as long as what is left still fails.
fn shrink(
    mut actions: Vec<Action>,
    mut fails: impl FnMut(&[Action]) -> Outcome<bool>,
) -> Outcome<Vec<Action>> {
    let mut stretch = actions.len();
    while stretch > 0 {
        // From the end, since whatever follows the failure is surely needless.
        let mut end = actions.len();
        while end > 0 {
            let start = end.saturating_sub(stretch);
            let fewer = [&actions[..start], &actions[end..]].concat();
            if fails(&fewer)? {
                actions = fewer;
            }
            end = start;
        }
        stretch /= 2;
    }
    Ok(actions)
}
