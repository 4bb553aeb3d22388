//! Budgets: that they end a run, and which runs a reload changes.

mod subagents;

use std::sync::Arc;

use super::after;
use super::reload::{APPLIES_AT_TIMEOUT, RELOADS};
use super::startup::{CALLS_TOOLS, REACTS};
use crate::check::{Check, Outcome, ensure, ensure_eq, ensure_none, mismatch};
use crate::dialect::{EventKind, Setting};
use crate::helper::warden::Exit;
use crate::world::{Config, Daemon, Fact, Finished, Launch, ModelCall, Reply, World, config};

pub use subagents::{SPAWNS, opens_a_subagent, spawn};

const STEPS: &str = "limits/max-steps-ends-the-run";
const TOKENS: &str = "limits/max-tokens-ends-the-run";
const TREE: &str = "limits/tree-budget-ends-the-run";
const FLAG_OUTRANKS: &str = "limits/flag-outranks-the-files-limit";
const DAEMONS_DEADLINE: &str = "limits/deadline-ends-a-daemons-run";
const DEADLINE: &str = "limits/deadline-exits-124";

/// Each step reports this many tokens, so a budget of `TWO_STEPS` is spent by the second.
const STEP_COST: u64 = 30_000;
const TWO_STEPS: u64 = 50_000;

pub fn checks() -> Vec<Check> {
    let once = after(
        CALLS_TOOLS,
        [
            Check::new(
                STEPS,
                "LIMIT-BUDGETS",
                "With max_steps 3, ask for a tool at every step. There are three calls, and the exit code is 7 or 3.",
                |world| ends_after(world, 3, world.once(&limited(world, Setting::MaxSteps, 3))),
            ),
            Check::new(
                TOKENS,
                "LIMIT-BUDGETS",
                "With max_tokens 50,000, report 30,000 tokens at every step. There are two calls, and the exit code is 7 or 3.",
                |world| ends_after(world, 2, world.once(&config().server(&world.inbox()).set(Setting::MaxTokens, TWO_STEPS))),
            ),
            Check::new(TREE, "LIMIT-BUDGETS", "The same with tree_token_budget.", |world| {
                ends_after(world, 2, world.once(&limited(world, Setting::TreeBudget, TWO_STEPS)))
            }),
            Check::new(
                FLAG_OUTRANKS,
                "PRECEDENCE",
                "Set max_steps to 4 in the file, 3 by variable and 2 by flag. There are two calls.",
                |world| {
                    ends_after(
                        world,
                        2,
                        world.once(&limited(world, Setting::MaxSteps, 4)).variable(Setting::MaxSteps, 3).flag(Setting::MaxSteps, 2),
                    )
                },
            )
            .after(STEPS),
            Check::new(
                DEADLINE,
                "LIMIT-DEADLINE",
                "With deadline_secs 1, never answer the model call. The exit code is 124.",
                deadline_exits_124,
            ),
            Check::new(
                "limits/token-budgets-come-from-flags-and-variables",
                "LIMIT-BUDGETS",
                "Give 50,000 by --max-tokens, by --tree-token-budget and by their variables, in turn. Each run makes two calls of 30,000.",
                token_budgets_come_from_flags_and_variables,
            )
            .after(TOKENS)
            .after_if_spelt(TREE),
            Check::new(
                "limits/deadline-comes-from-a-flag-and-a-variable",
                "LIMIT-DEADLINE",
                "Give 1s by --deadline, then by AGENT_DEADLINE, and never answer. Each exits 124.",
                |world| {
                    world.model.hold();
                    let launches = world.once(&config()).by_flag_and_variable(Setting::Deadline, "1s");
                    world.each_spelt(launches.into_iter().map(|launch| launch.finish()?.expect_exit(124)))
                },
            )
            .after(DEADLINE),
            Check::new(
                "limits/exec-is-not-offered-unless-enabled",
                "EXEC-OPT-IN",
                "Run without --enable-exec. The model is offered no exec tool.",
                |world| {
                    let call = world.once(&config()).first_call()?;
                    ensure_none("no exec tool", call.tools().into_iter().filter(|name| *name == "exec"))
                },
            ),
        ],
    );
    let daemon = after(REACTS, [
        Check::new("limits/daemon-outlives-a-spent-run", "DAEMON-OUTLIVES-RUN", "Let a daemon's run spend its steps. The next update starts a run with a fresh budget.", daemon_outlives_a_spent_run).after(STEPS),
        Check::new("limits/new-max-steps-binds-the-next-run", "RELOAD-LIMITS", "Reload max_steps from 2 to 4, then to 1. The next run takes that many steps.", new_max_steps_binds_the_next_run).after(STEPS).after(RELOADS),
        Check::new("limits/flag-outranks-a-reloaded-limit", "PRECEDENCE", "Start with --max-steps 2, and reload the file's from 3 to 4. The next run takes two steps.", flag_outranks_a_reloaded_limit).after(FLAG_OUTRANKS).after(RELOADS),
        Check::new("limits/new-max-tokens-binds-the-next-run", "RELOAD-LIMITS", "Reload max_tokens to 50,000. The next run ends after two steps of 30,000.", new_max_tokens_binds_the_next_run).after(TOKENS).after(RELOADS),
        Check::new(DAEMONS_DEADLINE, "LIMIT-DEADLINE", "Start a daemon with deadline_secs 2 and never answer. The run is given up.", deadline_ends_a_daemons_run),
        Check::new("limits/new-deadline-binds-the-next-run", "RELOAD-LIMITS", "Reload deadline_secs to 2 and never answer. The next run is given up.", new_deadline_binds_the_next_run).after(DAEMONS_DEADLINE).after(RELOADS),
        Check::new("limits/run-keeps-the-budget-it-began-with", "RELOAD-KEEPS-BUDGETS", "During a run with max_steps 4, reload it to 2. That run takes four steps, and the next takes two.", run_keeps_its_budget).after(STEPS).after(APPLIES_AT_TIMEOUT),
        Check::new("limits/tighter-tree-budget-bites-at-once", "RELOAD-TREE-BUDGET", "After a run has spent 30,000 tokens, reload tree_token_budget to 10,000. The run takes no further step.", tighter_tree_budget_bites).after(TREE).after(APPLIES_AT_TIMEOUT),
    ]);
    [once, daemon, subagents::checks()].concat()
}

/// A target may insist on a deadline wherever `limits` is given.
fn with_limit(world: &World, config: &Config, limit: Setting, value: u64) -> Config {
    let config = if world.dialect().has(Setting::Deadline) {
        &config.set(Setting::Deadline, 600)
    } else {
        config
    };
    config.set(limit, value)
}

fn limited(world: &World, limit: Setting, value: u64) -> Config {
    with_limit(world, &config().server(&world.inbox()), limit, value)
}

fn expect_spent(finished: &Finished) -> Outcome {
    ensure(
        [Exit::Code(7), Exit::Code(3)].contains(&finished.exit),
        "exit 7, or 3 with a partial result",
        finished,
    )
}

fn ends_after(world: &World, steps: usize, launch: Launch) -> Outcome {
    let tool = world.inbox().tool();
    world.model.reply_with(move |call| {
        let offered = call.tool(&tool).filter(|_| call.step() <= steps + 1);
        Some(offered.map_or(Reply::Answer, |name| call.lookup(name).costing(STEP_COST)))
    });
    let process = launch.spawn()?;
    let finished = process.finish()?;
    ensure_eq(
        "the number of model calls",
        steps,
        world.calls(process.born).len(),
    )?;
    expect_spent(&finished)
}

fn token_budgets_come_from_flags_and_variables(world: &World) -> Outcome {
    let launch = world.once(&config().server(&world.inbox()));
    let launches = [Setting::MaxTokens, Setting::TreeBudget]
        .map(|budget| launch.by_flag_and_variable(budget, TWO_STEPS));
    world.each_spelt(
        launches
            .concat()
            .into_iter()
            .map(|launch| ends_after(world, 2, launch)),
    )
}

fn deadline_exits_124(world: &World) -> Outcome {
    world.model.hold();
    world
        .once(&config().set(Setting::Deadline, 1))
        .spawn()?
        .expect_exit(124)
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
                call.lookup(call.expect_tool(&world.inbox().tool())?)
                    .costing(STEP_COST),
            ),
        )
    };
    while call.step() < last {
        call = daemon.expect_step(ask(&call)?, call.step() + 1)?;
    }
    // A daemon may exit on a spent tree budget, and need not log the end of a run.
    let went_on = world.timeline.find(ask(&call)?, world.lull(), |fact| {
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

fn daemon_outlives_a_spent_run(world: &World) -> Outcome {
    let daemon = world.reactive(&with_steps(world, 2)).start()?;
    (0..2).try_for_each(|_| expect_run_of(world, &daemon, 2))
}

fn new_max_steps_binds_the_next_run(world: &World) -> Outcome {
    let daemon = world.reactive(&with_steps(world, 2)).start()?;
    [4, 1].into_iter().try_for_each(|steps| {
        daemon.reload(&with_steps(world, steps))?;
        expect_run_of(world, &daemon, usize::try_from(steps)?)
    })
}

fn flag_outranks_a_reloaded_limit(world: &World) -> Outcome {
    let daemon = world
        .reactive(&with_steps(world, 3))
        .flag(Setting::MaxSteps, 2)
        .start()?;
    daemon.reload(&with_steps(world, 4))?;
    expect_run_of(world, &daemon, 2)
}

fn new_max_tokens_binds_the_next_run(world: &World) -> Outcome {
    let daemon = world.reactive(&world.inbox_config()).start()?;
    daemon.reload(&world.inbox_config().set(Setting::MaxTokens, TWO_STEPS))?;
    expect_run_of(world, &daemon, 2)
}

fn with_a_short_deadline(world: &World) -> Config {
    world
        .inbox_config()
        .set(Setting::Deadline, world.lull().as_secs().max(1))
}

fn expect_a_run_to_be_given_up(world: &World, daemon: &Daemon) -> Outcome {
    let since = world.mark();
    let call = daemon.hold_next_call()?;
    daemon.expect(since, "the run to be given up at its deadline", |fact| {
        (is_limit(fact) || call.expect_still_awaited().is_err()).then_some(())
    })
}

fn deadline_ends_a_daemons_run(world: &World) -> Outcome {
    expect_a_run_to_be_given_up(
        world,
        &world.reactive(&with_a_short_deadline(world)).start()?,
    )
}

fn new_deadline_binds_the_next_run(world: &World) -> Outcome {
    let daemon = world.reactive(&world.inbox_config()).start()?;
    daemon.reload(&with_a_short_deadline(world))?;
    expect_a_run_to_be_given_up(world, &daemon)
}

fn run_keeps_its_budget(world: &World) -> Outcome {
    let daemon = world
        .reactive(&with_steps(world, 4))
        .brief_quiesce()
        .start()?;
    let call = daemon.hold_next_call()?;
    daemon.reload(&with_steps(world, 2))?;
    expect_last_step(world, &daemon, call, 4)?;
    expect_run_of(world, &daemon, 2)
}

fn tighter_tree_budget_bites(world: &World) -> Outcome {
    let with_budget =
        |tokens| with_limit(world, &world.inbox_config(), Setting::TreeBudget, tokens);
    let daemon = world
        .reactive(&with_budget(1_000_000))
        .brief_quiesce()
        .start()?;
    let first = daemon.hold_next_call()?;
    let since = first.reply(
        first
            .lookup(first.expect_tool(&world.inbox().tool())?)
            .costing(STEP_COST),
    );
    let second = daemon.expect_step(since, 2)?;
    daemon.reload(&with_budget(10_000))?;
    expect_last_step(world, &daemon, second, 2)
}
