//! Has the mock model ask for a subagent, and tells a subagent's calls from its parent's.

use serde_json::json;

use super::model::{ModelCall, Reply};
use crate::dialect::Dialect;

/// The number of the model call that asked for the subagent follows it, in brackets.
pub const TASK: &str = "Count the jars in the cellar.";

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
