//! Has the mock model ask for a subagent, and tells a subagent's calls from its parent's.

use std::collections::HashMap;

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

/// How deep in one tree each of its calls is, with the root's at 0.
#[derive(Default)]
pub struct Lineage(HashMap<usize, usize>);

impl Lineage {
    /// For a tree that is met at this call: its root's, or the first of the root's subagent.
    pub fn from(call: &ModelCall) -> Self {
        let parent = call.follows.filter(|_| opens_a_subagent(call));
        let own = (call.number, usize::from(parent.is_some()));
        Lineage(
            parent
                .map(|number| (number, 0))
                .into_iter()
                .chain([own])
                .collect(),
        )
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Takes note of a call, and gives its depth if it is of this tree.
    pub fn depth_of(&mut self, call: &ModelCall) -> Option<usize> {
        let known = self.0.get(&call.number).copied();
        let depth =
            known.or_else(|| Some(self.0.get(&call.follows?)? + usize::from(call.step() == 1)))?;
        self.0.insert(call.number, depth);
        Some(depth)
    }
}
