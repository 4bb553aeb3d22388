//! The budgets of a daemon's runs, and which runs a reload changes.

use std::sync::Arc;

use super::support::{STEP_COST, TWO_STEPS, expect_spent, with_limit};
use crate::check::Check;
use crate::types::{EventKind, Outcome, Setting, ensure_eq, mismatch};
use crate::world::{Config, Daemon, Fact, ModelCall, World};

pub fn checks() -> Vec<Check> {
    vec![
        daemon_outlives_a_spent_run(),
        new_max_steps_binds_the_next_run(),
        flag_outranks_a_reloaded_limit(),
        new_max_tokens_binds_the_next_run(),
        deadline_ends_a_daemons_run(),
        new_deadline_binds_the_next_run(),
        run_keeps_the_budget_it_began_with(),
        tighter_tree_budget_bites_at_once(),
    ]
}

fn daemon_outlives_a_spent_run() -> Check {
    Check::with_id("limits/daemon-outlives-a-spent-run")
        .requirement("DAEMON-OUTLIVES-RUN")
        .description(
            "Let a daemon's run use up max_steps. The next update starts a run with a fresh \
             budget.",
        )
        .after("limits/max-steps-ends-the-run")
        .after("startup/reactive-runs-on-an-update")
        .body(|world| {
            let daemon = world.reactive(&with_steps(world, 2)).start()?;
            (0..2).try_for_each(|_| expect_run_of(world, &daemon, 2))
        })
}

fn new_max_steps_binds_the_next_run() -> Check {
    Check::with_id("limits/new-max-steps-binds-the-next-run")
        .requirement("RELOAD-LIMITS")
        .description("Reload max_steps from 2 to 4, then to 1. The next run takes that many steps.")
        .after("limits/max-steps-ends-the-run")
        .after("reload/sighup-applies-a-new-model")
        .after("startup/reactive-runs-on-an-update")
        .body(|world| {
            let daemon = world.reactive(&with_steps(world, 2)).start()?;
            [4, 1].into_iter().try_for_each(|steps| {
                daemon.reload(&with_steps(world, steps))?;
                expect_run_of(world, &daemon, usize::try_from(steps)?)
            })
        })
}

fn flag_outranks_a_reloaded_limit() -> Check {
    Check::with_id("limits/flag-outranks-a-reloaded-limit")
        .requirement("PRECEDENCE")
        .description(
            "Start with --max-steps 2, and reload max_steps in the file from 3 to 4. The next run \
             takes two steps.",
        )
        .after("limits/flag-outranks-the-files-limit")
        .after("reload/sighup-applies-a-new-model")
        .after("startup/reactive-runs-on-an-update")
        .body(|world| {
            let daemon = world
                .reactive(&with_steps(world, 3))
                .flag(Setting::MaxSteps, 2)
                .start()?;
            daemon.reload(&with_steps(world, 4))?;
            expect_run_of(world, &daemon, 2)
        })
}

fn new_max_tokens_binds_the_next_run() -> Check {
    Check::with_id("limits/new-max-tokens-binds-the-next-run")
        .requirement("RELOAD-LIMITS")
        .description(
            "Reload max_tokens to 50,000. The next run ends after two steps of 30,000 tokens each.",
        )
        .after("limits/max-tokens-ends-the-run")
        .after("reload/sighup-applies-a-new-model")
        .after("startup/reactive-runs-on-an-update")
        .body(|world| {
            let daemon = world.inbox_launch().start()?;
            daemon.reload(&world.inbox_config().set(Setting::MaxTokens, TWO_STEPS))?;
            expect_run_of(world, &daemon, 2)
        })
}

fn deadline_ends_a_daemons_run() -> Check {
    Check::with_id("limits/deadline-ends-a-daemons-run")
        .requirement("LIMIT-DEADLINE")
        .description(
            "Start a daemon with deadline_secs 2 and never answer the model call. The daemon \
             abandons the run.",
        )
        .after("startup/reactive-runs-on-an-update")
        .body(|world| {
            expect_a_run_to_be_given_up(
                world,
                &world.reactive(&with_a_short_deadline(world)).start()?,
            )
        })
}

fn new_deadline_binds_the_next_run() -> Check {
    Check::with_id("limits/new-deadline-binds-the-next-run")
        .requirement("RELOAD-LIMITS")
        .description(
            "Reload deadline_secs to 2 and never answer the model call. The daemon abandons the \
             next run.",
        )
        .after("limits/deadline-ends-a-daemons-run")
        .after("reload/sighup-applies-a-new-model")
        .after("startup/reactive-runs-on-an-update")
        .body(|world| {
            let daemon = world.inbox_launch().start()?;
            daemon.reload(&with_a_short_deadline(world))?;
            expect_a_run_to_be_given_up(world, &daemon)
        })
}

fn run_keeps_the_budget_it_began_with() -> Check {
    Check::with_id("limits/run-keeps-the-budget-it-began-with")
        .requirement("RELOAD-KEEPS-BUDGETS")
        .description(
            "During a run with max_steps 4, reload max_steps to 2. That run takes four steps, and \
             the next takes two.",
        )
        .after("limits/max-steps-ends-the-run")
        .after("reload/applies-at-the-quiesce-timeout")
        .after("startup/reactive-runs-on-an-update")
        .body(|world| {
            let daemon = world
                .reactive(&with_steps(world, 4))
                .short_quiesce()
                .start()?;
            let call = daemon.hold_next_call()?;
            daemon.reload(&with_steps(world, 2))?;
            expect_last_step(world, &daemon, call, 4)?;
            expect_run_of(world, &daemon, 2)
        })
}

fn tighter_tree_budget_bites_at_once() -> Check {
    Check::with_id("limits/tighter-tree-budget-bites-at-once")
        .requirement("RELOAD-TREE-BUDGET")
        .description(
            "After a run has spent 30,000 tokens, reload tree_token_budget to 10,000. The run \
             takes no further step.",
        )
        .after("limits/tree-budget-ends-the-run")
        .after("reload/applies-at-the-quiesce-timeout")
        .after("startup/reactive-runs-on-an-update")
        .body(|world| {
            let with_budget =
                |tokens| with_limit(world, &world.inbox_config(), Setting::TreeBudget, tokens);
            let daemon = world
                .reactive(&with_budget(1_000_000))
                .short_quiesce()
                .start()?;
            let first = daemon.hold_next_call()?;
            let since = first.reply(
                first
                    .tool_request(first.expect_tool(&world.inbox().tool())?)
                    .costing(STEP_COST),
            );
            let second = daemon.expect_step(since, 2)?;
            daemon.reload(&with_budget(10_000))?;
            expect_last_step(world, &daemon, second, 2)
        })
}

fn is_limit(fact: &Fact) -> bool {
    fact.event()
        .is_some_and(|event| event.is(EventKind::LimitReached))
}

/// Asks for a tool at every step, and expects the held run to end after step `last`.
fn expect_last_step(
    world: &World,
    daemon: &Daemon,
    mut call: Arc<ModelCall>,
    last: usize,
) -> Outcome {
    let ask = |call: &ModelCall| {
        Outcome::Ok(
            call.reply(
                call.tool_request(call.expect_tool(&world.inbox().tool())?)
                    .costing(STEP_COST),
            ),
        )
    };
    while call.step() < last {
        call = daemon.expect_step(ask(&call)?, call.step() + 1)?;
    }
    // A daemon may exit on a spent tree budget, and need not log the end of a run.
    let went_on = world
        .timeline
        .find(ask(&call)?, world.short_timeout(), |fact| {
            let ended = daemon.exit_in(fact).is_some() || is_limit(fact);
            fact.call()
                .filter(|next| next.step() > last)
                .map(Some)
                .or(ended.then_some(None))
        })?;
    // A crash also ends a run.
    if daemon.exit().is_some() {
        expect_spent(&daemon.finish()?)?;
    }
    went_on.flatten().map_or(Ok(()), |next| {
        Err(mismatch(format!("the run to end after step {last}"), next))
    })
}

fn expect_run_of(world: &World, daemon: &Daemon, steps: usize) -> Outcome {
    let first = daemon.hold_next_call()?;
    ensure_eq("the step that follows an update", 1, first.step())?;
    expect_last_step(world, daemon, first, steps)
}

fn with_steps(world: &World, steps: u64) -> Config {
    with_limit(world, &world.inbox_config(), Setting::MaxSteps, steps)
}

fn with_a_short_deadline(world: &World) -> Config {
    world
        .inbox_config()
        .set(Setting::Deadline, world.short_timeout().as_secs().max(1))
}

fn expect_a_run_to_be_given_up(world: &World, daemon: &Daemon) -> Outcome {
    let since = world.mark();
    let call = daemon.hold_next_call()?;
    daemon.expect(since, "the run to be abandoned at its deadline", |fact| {
        (is_limit(fact) || call.expect_still_awaited().is_err()).then_some(())
    })
}
