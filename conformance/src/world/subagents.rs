//! Has the mock model ask for a subagent, and tells a subagent's calls from its parent's.

use serde_json::{Value, json};

use super::model::{ModelCall, Reply, TASK};
use crate::dialect::Dialect;

/// The instruction of a run that is started through the control surface.
pub const OPERATORS_TASK: &str = "Label the new jars.";

/// The parameters of the `tools/call` with which an operator starts a run.
pub fn spawn_params() -> Value {
    json!({"name": "subagent.spawn", "arguments": {"instruction": OPERATORS_TASK}})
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
