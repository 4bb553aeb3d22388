//! What the mock model answers.

use serde_json::{Value, json};

use super::mcp::TOOL;

pub fn reply(request: &Value, calls_tool: bool) -> String {
    let offered = request["tools"].as_array().into_iter().flatten();
    let tool = offered
        .filter_map(|tool| tool["function"]["name"].as_str())
        .find(|name| calls_tool && name.ends_with(TOOL));
    let choice = match tool {
        Some(name) => {
            let function = json!({"name": name, "arguments": "{}"});
            let call = json!({"id": "call", "type": "function", "function": function});
            let message = json!({"role": "assistant", "tool_calls": [call]});
            json!({"index": 0, "message": message, "finish_reason": "tool_calls"})
        }
        None => {
            let message = json!({"role": "assistant", "content": "done"});
            json!({"index": 0, "message": message, "finish_reason": "stop"})
        }
    };
    let usage = json!({"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2});
    json!({"choices": [choice], "usage": usage}).to_string()
}
