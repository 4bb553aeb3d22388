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
    let parameters = parameters_of(&call.body["tools"], name);
    let names = ["instruction", "task", "prompt"];
    let key = names.into_iter().find(|key| parameters.get(key).is_some());
    let mut arguments = json!({key.unwrap_or(names[0]): task});
    // RFC 0009 §3.2 refuses a bare instruction, and leaves the form of this argument open.
    let contract = &parameters["output_contract"];
    if contract["type"] == "string" {
        arguments["output_contract"] = task.into();
    } else if contract["properties"].get("objective").is_some() {
        arguments["output_contract"] = json!({"objective": task});
    }
    Some(Reply::tool(name, arguments))
}

/// Each API has its own place for a tool's name and its schema.
fn parameters_of<'t>(tools: &'t Value, tool: &str) -> &'t Value {
    let tools = tools.as_array().into_iter().flatten();
    let mut tools = tools.map(|own| own.get("function").unwrap_or(own));
    let own = tools
        .find(|own| own["name"] == tool)
        .unwrap_or(&Value::Null);
    &own.get("parameters").unwrap_or(&own["input_schema"])["properties"]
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
