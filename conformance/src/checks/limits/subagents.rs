//! The tree: the model's spawn tool and what bounds it.

use serde_json::json;

use super::{STEP_COST, TREE, TWO_STEPS, expect_spent, limited, with_limit};
use crate::check::{Check, Outcome, Stop, ensure, ensure_eq};
use crate::checks::after;
use crate::checks::reload::{RELOADS, WAITS_FOR_THE_STEP};
use crate::checks::secrets::{ROTATES, put_token, with_token_file};
use crate::checks::startup::RUNS;
use crate::dialect::{Dialect, Name, Setting};
use crate::target::Capability::Subagents;
use crate::world::{Launch, ModelCall, Reply, World, config};

pub const SPAWNS: &str = "limits/subagent-gets-its-instruction";
const DEPTH: &str = "limits/max-depth-bounds-the-tree";
const TOTAL: &str = "limits/max-total-subagents-bounds-the-tree";
const ERRAND: &str = "Count the jars in the cellar.";

pub fn checks() -> Vec<Check> {
    let root = Check::new(
        SPAWNS,
        "SUBAGENT-SPAWN",
        "If the model is offered a spawn tool, call it. A new conversation begins with that instruction, and the parent goes on.",
        subagent_gets_its_instruction,
    );
    let rest = after(SPAWNS, [
        Check::new(DEPTH, "LIMIT-TREE", "With max_depth 2, let every agent spawn another. At most two levels appear below the root.", |world| expect_two_levels(world, world.once(&with_limit(world, &config(), Setting::MaxDepth, 2)))),
        Check::new("limits/max-depth-comes-from-a-flag-and-a-variable", "LIMIT-TREE", "The same by --max-depth, then by AGENT_MAX_DEPTH.", |world| world.each_spelt(world.once(&config()).by_flag_and_variable(Setting::MaxDepth, 2).into_iter().map(|launch| expect_two_levels(world, launch)))).after(DEPTH),
        Check::new("limits/subagent-has-the-new-model-and-token", "RELOAD-SNAPSHOT", "Reload the model and rotate the token, then ask for a spawn. The subagent's call has both.", subagent_has_the_new_model_and_token).after(RELOADS).after(ROTATES),
        Check::new(TOTAL, "LIMIT-TREE", "With max_total_subagents 2, let the root spawn four times. Two subagents run.", max_total_bounds_the_tree),
        Check::new("limits/subagent-spends-the-trees-tokens", "LIMIT-TREE", "Let the root and its subagent each report 30,000 of a tree budget of 50,000. Neither takes another step.", subagent_spends_the_trees_tokens).after(TREE),
        Check::new("limits/new-subagent-limit-binds-the-next-run", "RELOAD-LIMITS", "Reload max_total_subagents to 1. The next run gets one subagent of the two it asks for.", new_limit_binds_the_next_run).after(TOTAL).after(RELOADS),
        Check::new("limits/spawn-is-refused-during-a-reload", "RELOAD-REFUSES-SPAWN", "Hold a model call, send SIGHUP, then ask for a spawn. The model is told \"reload in progress\"; after the reload a spawn works.", spawn_is_refused_during_a_reload).after(WAITS_FOR_THE_STEP),
    ]);
    [root.uses(Name::SpawnTool).after(RUNS)]
        .into_iter()
        .chain(rest)
        .collect()
}

/// The reply that asks for a subagent, if this agent is offered the tool.
pub fn spawn(dialect: &Dialect, call: &ModelCall) -> Option<Reply> {
    let name = call
        .tools()
        .into_iter()
        .find(|name| dialect.is_the_spawn_tool(name))?;
    Some(Reply::tool(
        name,
        json!({"instruction": format!("{ERRAND} ({})", call.number)}),
    ))
}

/// A parent's conversation holds the errand too, but only from its second step on.
pub fn opens_a_subagent(call: &ModelCall) -> bool {
    call.step() == 1 && call.text().contains(ERRAND)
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
    process.finish_within(world.patience() * 2)?;
    Ok(world
        .calls(process.born)
        .iter()
        .filter(|call| opens_a_subagent(call))
        .count())
}

fn subagent_gets_its_instruction(world: &World) -> Outcome {
    spawn_when(world, |call| call.number == 1);
    let subagents = count_subagents(world, world.once(&config()))?;
    spawn(world.dialect(), &*world.step(1)?).ok_or(Stop::NotOffered(Subagents))?;
    ensure_eq("the number of subagents", 1, subagents)?;
    world.step(2).map(drop)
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

fn max_total_bounds_the_tree(world: &World) -> Outcome {
    spawn_when(world, |call| !opens_a_subagent(call) && call.step() <= 4);
    let launch = world.once(&with_limit(world, &config(), Setting::MaxSubagents, 2));
    ensure_eq(
        "the number of subagents",
        2,
        count_subagents(world, launch)?,
    )
}

fn subagent_spends_the_trees_tokens(world: &World) -> Outcome {
    let (tool, dialect) = (world.inbox().tool(), world.dialect());
    world.model.reply_with(move |call| {
        let reply = match call.number {
            1 => spawn(dialect, call),
            2 => Some(call.lookup(call.tool(&tool).unwrap_or(&tool))),
            _ => None,
        };
        Some(reply.unwrap_or(Reply::Answer).costing(STEP_COST))
    });
    let process = world
        .once(&limited(world, Setting::TreeBudget, TWO_STEPS))
        .spawn()?;
    let finished = process.finish()?;
    ensure_eq(
        "the number of model calls in the tree",
        2,
        world.calls(process.born).len(),
    )?;
    expect_spent(&finished)
}

fn new_limit_binds_the_next_run(world: &World) -> Outcome {
    let daemon = world.reactive(&world.inbox_config()).start()?;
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
    ensure_eq(
        "the number of subagents",
        1,
        world
            .calls(since)
            .iter()
            .filter(|call| opens_a_subagent(call))
            .count(),
    )
}

fn spawn_is_refused_during_a_reload(world: &World) -> Outcome {
    let daemon = world.reactive(&world.inbox_config()).unhurried().start()?;
    let ask = |call: &ModelCall| {
        daemon.expect_call(
            call.reply(spawn(world.dialect(), call).ok_or(Stop::NotOffered(Subagents))?),
        )
    };
    let call = daemon.hold_next_call()?;
    let since = daemon.begin_reload(&world.inbox_config().model("new"))?;
    // The event comes before the file is validated, and the refusals begin after that.
    daemon.expect_to_linger()?;
    let refused = ask(&call)?.last_message();
    ensure(
        refused.to_lowercase().contains("reload in progress"),
        "the spawn to be refused with \"reload in progress\"",
        refused,
    )?;
    world.model.release();
    daemon.expect_applied(since)?;
    let next = ask(&*daemon.hold_next_call()?)?;
    ensure(
        opens_a_subagent(&next),
        "a spawn to work after the reload",
        next.last_message(),
    )
}

fn subagent_has_the_new_model_and_token(world: &World) -> Outcome {
    let daemon = with_token_file(world, world.reactive(&world.inbox_config()))?.start()?;
    daemon.reload(&world.inbox_config().model("new"))?;
    let parent = daemon.hold_next_call()?;
    put_token(world, "second")?;
    let call = daemon.expect_call(
        parent.reply(spawn(world.dialect(), &parent).ok_or(Stop::NotOffered(Subagents))?),
    )?;
    ensure(
        opens_a_subagent(&call),
        "a subagent to start",
        call.last_message(),
    )?;
    call.expect_model("new")?;
    call.expect_bearer(&world.secret("second"))
}
