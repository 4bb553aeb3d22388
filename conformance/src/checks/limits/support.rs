//! Configs with a limit, and replies that ask for a subagent.

use serde_json::json;

use crate::dialect::Dialect;
use crate::process::Exit;
use crate::types::{Outcome, Setting, ensure};
use crate::world::{Config, Finished, ModelCall, Reply, World, config};

/// Each step reports this many tokens, so a budget of `TWO_STEPS` is spent by the second.
pub const STEP_COST: u64 = 30_000;
pub const TWO_STEPS: u64 = 50_000;

const TASK: &str = "Count the jars in the cellar.";

/// A target may insist on a deadline wherever `limits` is given.
pub fn with_limit(world: &World, config: &Config, limit: Setting, value: u64) -> Config {
    let config = if world.dialect().has(Setting::Deadline) {
        &config.set(Setting::Deadline, 600)
    } else {
        config
    };
    config.set(limit, value)
}

pub fn limited(world: &World, limit: Setting, value: u64) -> Config {
    with_limit(world, &config().server(&world.inbox()), limit, value)
}

pub fn expect_spent(finished: &Finished) -> Outcome {
    ensure(
        [Exit::Code(7), Exit::Code(3)].contains(&finished.exit),
        "exit 7, or 3 with a partial result",
        finished,
    )
}

/// The reply that asks for a subagent, if this agent is offered the tool.
pub fn spawn(dialect: &Dialect, call: &ModelCall) -> Option<Reply> {
    let name = call
        .tools()
        .into_iter()
        .find(|name| dialect.is_the_spawn_tool(name))?;
    Some(Reply::tool(
        name,
        json!({"instruction": format!("{TASK} ({})", call.number)}),
    ))
}

/// A parent's conversation holds the task too, but only from its second step on.
pub fn opens_a_subagent(call: &ModelCall) -> bool {
    call.step() == 1 && call.text().contains(TASK)
}
