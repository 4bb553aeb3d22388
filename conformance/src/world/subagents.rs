//! Has the mock model ask for a subagent, and tells a subagent's calls from its parent's.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::model::{ModelCall, Reply, TASK};
use super::sandbox::World;
use crate::dialect::Dialect;
use crate::types::{Capability, Outcome, Stop};

/// The instruction of a run that is started through the control surface.
pub const OPERATORS_TASK: &str = "Label the new jars.";

/// The parameters of the `tools/call` with which an operator starts a run.
pub fn spawn_params() -> Value {
    json!({"name": "subagent.spawn", "arguments": {"instruction": OPERATORS_TASK}})
}

impl World<'_> {
    /// The reply that asks for a subagent. The check is skipped if no tool looks like the one.
    pub fn ask_for_a_subagent(&self, call: &ModelCall) -> Outcome<Reply> {
        let reply = spawn(self.dialect(), call);
        (self.target.offers).note_tried(Capability::Subagents, reply.is_some());
        reply.ok_or_else(|| {
            let missing = Stop::NotOffered(Capability::Subagents);
            if self.target.required.contains(&Capability::Subagents) {
                return missing;
            }
            Stop::Inapplicable(format!(
                "{missing}: none of the model's tools {:?} looks like a spawn tool; a dialect can \
                 name it in names.spawn-tool",
                call.tools()
            ))
        })
    }
}

/// The reply that asks for a subagent, if this agent is offered the tool.
pub fn spawn(dialect: &Dialect, call: &ModelCall) -> Option<Reply> {
    let name = dialect.spawn_tool_among(&call.tools())?;
    let task = format!("{TASK} ({})", call.number);
    let mut arguments = json!({"instruction": task});
    // RFC 0009 §3.2 refuses a bare instruction.
    if has_a_parameter(&call.body["tools"], name, "output_contract") {
        arguments["output_contract"] = json!({"objective": task});
    }
    Some(Reply::tool(name, arguments))
}

/// Each API has its own place for a tool's name and its schema.
fn has_a_parameter(tools: &Value, tool: &str, parameter: &str) -> bool {
    let tools = tools.as_array().into_iter().flatten();
    let mut tools = tools.map(|own| own.get("function").unwrap_or(own));
    tools.find(|own| own["name"] == tool).is_some_and(|own| {
        let schema = own.get("parameters").unwrap_or(&own["input_schema"]);
        schema["properties"].get(parameter).is_some()
    })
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
