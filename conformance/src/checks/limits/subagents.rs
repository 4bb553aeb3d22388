//! The tree: the model's spawn tool and what bounds it.

use super::support::{TWO_STEPS, with_limit};
use crate::check::Check;
use crate::types::{Name, Outcome, Setting, ensure, ensure_eq};
use crate::world::{Launch, ModelCall, Reply, STEP_COST, World, config, opens_a_subagent, spawn};

pub fn checks() -> Vec<Check> {
    vec![
        subagent_gets_its_instruction(),
        max_depth_bounds_the_tree(),
        max_depth_comes_from_a_flag_and_a_variable(),
        max_total_subagents_bounds_the_tree(),
        subagent_spends_the_trees_tokens(),
        new_subagent_limit_binds_the_next_run(),
        spawn_is_refused_during_a_reload(),
    ]
}

fn subagent_gets_its_instruction() -> Check {
    Check::with_id("limits/subagent-gets-its-instruction")
        .requirement("SUBAGENT-SPAWN")
        .description(
            "If the model is offered a spawn tool, call it. A new conversation begins with that \
             instruction, and the parent goes on.",
        )
        .after("startup/once-calls-the-model")
        .uses(Name::SpawnTool)
        .body(|world| {
            spawn_when(world, |call| call.number == 1);
            let subagents = count_subagents(world, world.once(&config()))?;
            world.ask_for_a_subagent(&*world.step(1)?)?;
            ensure_eq("the number of subagents", 1, subagents)?;
            world.step(2).map(drop)
        })
}

fn max_depth_bounds_the_tree() -> Check {
    Check::with_id("limits/max-depth-bounds-the-tree")
        .requirement("LIMIT-TREE")
        .description(
            "With max_depth 2, let every agent spawn another. At most two levels appear below the \
             root.",
        )
        .after("limits/subagent-gets-its-instruction")
        .body(|world| {
            expect_two_levels(
                world,
                world.once(&with_limit(world, &config(), Setting::MaxDepth, 2)),
            )
        })
}

fn max_depth_comes_from_a_flag_and_a_variable() -> Check {
    Check::with_id("limits/max-depth-comes-from-a-flag-and-a-variable")
        .requirement("LIMIT-TREE")
        .description(
            "Set a depth of 2 by --max-depth, then by AGENT_MAX_DEPTH, and let every agent spawn \
             another. At most two levels appear below the root.",
        )
        .after("limits/max-depth-bounds-the-tree")
        .after("limits/subagent-gets-its-instruction")
        .body(|world| {
            let launch = world.once(&config());
            world.judge_by_flag_and_variable(&launch, &[Setting::MaxDepth], 2, |launch| {
                expect_two_levels(world, launch)
            })
        })
}

fn max_total_subagents_bounds_the_tree() -> Check {
    Check::with_id("limits/max-total-subagents-bounds-the-tree")
        .requirement("LIMIT-TREE")
        .description(
            "With max_total_subagents 2, let the root agent spawn four times. Two subagents run.",
        )
        .after("limits/subagent-gets-its-instruction")
        .body(|world| {
            spawn_when(world, |call| !opens_a_subagent(call) && call.step() <= 4);
            let launch = world.once(&with_limit(world, &config(), Setting::MaxSubagents, 2));
            ensure_eq(
                "the number of subagents",
                2,
                count_subagents(world, launch)?,
            )
        })
}

fn subagent_spends_the_trees_tokens() -> Check {
    Check::with_id("limits/subagent-spends-the-trees-tokens")
        .requirement("LIMIT-TREE")
        .description(
            "With a tree_token_budget of 50,000, let the root agent and its subagent each report \
             30,000 tokens. Neither takes another step.",
        )
        .after("limits/tree-budget-ends-the-run")
        .following("limits/spent-budget-exits-7")
        .after("limits/subagent-gets-its-instruction")
        .body(|world| {
            let (tool, dialect) = (world.inbox().tool(), world.dialect());
            world.model.reply_with(move |call| {
                let reply = match call.number {
                    1 => spawn(dialect, call),
                    2 => Some(call.tool_request(call.tool(&tool).unwrap_or(&tool))),
                    _ => None,
                };
                Some(reply.unwrap_or(Reply::Answer).costing(STEP_COST))
            });
            let with_a_tool = config().server(&world.inbox());
            let process = world
                .once(&with_limit(
                    world,
                    &with_a_tool,
                    Setting::TreeBudget,
                    TWO_STEPS,
                ))
                .spawn()?;
            let finished = process.finish()?;
            ensure_eq(
                "the number of model calls in the tree",
                2,
                world.calls(process.started).len(),
            )?;
            match world.target.has_passed("limits/spent-budget-exits-7") {
                true => finished.expect_spent(),
                false => Ok(()),
            }
        })
}

fn new_subagent_limit_binds_the_next_run() -> Check {
    Check::with_id("limits/new-subagent-limit-binds-the-next-run")
        .requirement("RELOAD-LIMITS")
        .description(
            "Reload max_total_subagents to 1. The next run gets one subagent of the two it asks \
             for.",
        )
        .after("limits/max-total-subagents-bounds-the-tree")
        .after("reload/sighup-applies-a-new-model")
        .after("limits/subagent-gets-its-instruction")
        .body(|world| {
            let daemon = world.inbox_launch().start()?;
            daemon.reload(&with_limit(
                world,
                &world.inbox_config(),
                Setting::MaxSubagents,
                1,
            ))?;
            spawn_when(world, |call| !opens_a_subagent(call) && call.step() <= 2);
            let since = world.mark();
            daemon.next_call()?;
            // The root ends early if the spent tool is withdrawn rather than refused.
            daemon.expect(since, "the root's last step", |fact| {
                fact.call().filter(|call| {
                    call.step() == 3 || (call.step() == 2 && spawn(world.dialect(), call).is_none())
                })
            })?;
            let subagents = world
                .calls(since)
                .iter()
                .filter(|call| opens_a_subagent(call))
                .count();
            ensure_eq("the number of subagents", 1, subagents)
        })
}

fn spawn_is_refused_during_a_reload() -> Check {
    Check::with_id("limits/spawn-is-refused-during-a-reload")
        .requirement("RELOAD-REFUSES-SPAWN")
        .description(
            "Hold a model call, send SIGHUP, then have the model ask for a subagent. The model is \
             told \"reload in progress\", and after the reload a spawn works.",
        )
        .after("reload/waits-for-the-step-in-flight")
        .after("limits/subagent-gets-its-instruction")
        .body(|world| {
            world.with_growing_patience(|patience| {
                let daemon = world.inbox_launch().long_timeouts().start()?;
                let ask = |call: &ModelCall| {
                    daemon.expect_call(call.reply(world.ask_for_a_subagent(call)?))
                };
                let (call, since) = (daemon.hold_next_call()?, world.mark());
                daemon.within_a_reload(patience, || {
                    let refused = ask(&call)?.last_message();
                    ensure(
                        refused.to_lowercase().contains("reload in progress"),
                        "the spawn to be refused with \"reload in progress\"",
                        refused,
                    )
                })?;
                world.model.release();
                daemon.expect_applied(since)?;
                let next = ask(&*daemon.hold_a_new_run()?)?;
                ensure(
                    opens_a_subagent(&next),
                    "a spawn to work after the reload",
                    next.last_message(),
                )
            })
        })
}

/// Lets the model spawn whenever `wants` says so, and otherwise answer.
fn spawn_when(world: &World, wants: impl Fn(&ModelCall) -> bool + Send + 'static) {
    let dialect = world.dialect();
    world.model.reply_with(move |call| {
        Some(
            spawn(dialect, call)
                .filter(|_| wants(call))
                .unwrap_or(Reply::Answer),
        )
    });
}

fn count_subagents(world: &World, launch: Launch) -> Outcome<usize> {
    let process = launch.spawn()?;
    process.finish_within(world.timeout() * 2)?;
    Ok(world
        .calls(process.started)
        .iter()
        .filter(|call| opens_a_subagent(call))
        .count())
}

fn expect_two_levels(world: &World, launch: Launch) -> Outcome {
    let last = world.calls(Default::default()).len() + 5;
    spawn_when(world, move |call| call.step() == 1 && call.number <= last);
    let levels = count_subagents(world, launch)?;
    // One is lawful too, for a target that counts the root as a level.
    ensure(
        (1..=2).contains(&levels),
        "two levels of subagents at most",
        format!("{levels} levels"),
    )
}
