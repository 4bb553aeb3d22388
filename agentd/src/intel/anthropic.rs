//! The Anthropic Messages dialect.

use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::{Api, Ending, Exchange, ModelReply, Prompt, ToolCall, ToolOffer, sum_of};
use crate::config::Config;
use crate::secret::Redactor;
use crate::tool::schema::SchemaText;
use crate::tool::{Arguments, ToolResult};
use crate::util::json::Members;

const DEFAULT_MAX_OUTPUT_TOKENS: u64 = 4096;

pub(super) const API: Api = Api {
    path: "/messages",
    credential: ("x-api-key", ""),
    fixed_headers: &[("anthropic-version", "2023-06-01")],
    max_tools: usize::MAX,
    objection,
    encode,
    decode,
};

fn objection(schema: &SchemaText) -> Option<&'static str> {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte);
    let is_refused =
        |name: &String| !(1..=64).contains(&name.len()) || !name.bytes().all(is_allowed);
    let schema = schema.to_value();
    let mut names = schema["properties"].as_object()?.keys();
    names
        .any(is_refused)
        .then_some("the endpoint takes only arguments whose names match [a-zA-Z0-9_.-]{1,64}")
}

fn encode(prompt: &Prompt<'_>, config: &Config) -> Value {
    let block = |(call, result): (&ToolCall, &ToolResult)| {
        // The API refuses a block of text that is blank.
        let is_blank = result.text.trim().is_empty();
        json!({
            "type": "tool_result",
            "tool_use_id": call.id,
            "content": if is_blank { "[no output]" } else { &result.text },
            "is_error": result.is_error,
        })
    };
    let mut messages = vec![json!({"role": "user", "content": prompt.task})];
    for Exchange { reply, results } in prompt.history {
        messages.push(reply.message.clone());
        let blocks: Value = reply.calls.iter().zip(results).map(block).collect();
        messages.push(json!({"role": "user", "content": blocks}));
    }
    let tool = |tool: &ToolOffer<'_>| {
        json!({
            "name": tool.name,
            "description": tool.description,
            "input_schema": tool.input_schema,
        })
    };
    json!({
        "max_tokens": config.pod.max_output_tokens.unwrap_or(DEFAULT_MAX_OUTPUT_TOKENS),
        "messages": messages,
        "tools": prompt.tools.iter().map(tool).collect::<Value>(),
    })
}

fn decode(document: &Value, text: &str) -> Option<ModelReply> {
    let blocks = document["content"].as_array()?;
    let call = |block: Members<'_>| {
        Some(ToolCall {
            id: block.text("id")?,
            name: block.text("name")?,
            arguments: Arguments::parse(block.raw("input").map_or("", RawValue::get)),
        })
    };
    let calls: Vec<_> = Members::of(serde_json::from_str(text).ok()?)
        .objects("content")
        .filter(|block| block.text("type").as_deref() == Some("tool_use"))
        .map(call)
        .collect::<Option<_>>()?;
    let reason = document["stop_reason"].as_str().unwrap_or_default();
    let counts = [
        "input_tokens",
        "cache_creation_input_tokens",
        "cache_read_input_tokens",
        "output_tokens",
    ];
    // The API may send a blank block of text, but does not take one back.
    let is_blank = |block: &Value| {
        block["text"]
            .as_str()
            .is_some_and(|text| text.trim().is_empty())
    };
    let kept: Vec<_> = blocks.iter().filter(|block| !is_blank(block)).collect();
    Some(ModelReply {
        text: (blocks.iter())
            .filter(|block| block["type"] == "text")
            .filter_map(|block| block["text"].as_str())
            .collect(),
        tokens: sum_of(&document["usage"], &counts),
        ending: Ending::of(reason, !calls.is_empty()),
        reason: reason.into(),
        calls,
        redactor: Redactor::default(),
        message: json!({"role": "assistant", "content": kept}),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn all_results_of_a_step_go_back_in_one_user_message() {
        let call = |id| json!({"type": "tool_use", "id": id, "name": "echo", "input": {}});
        let content =
            json!([{"type": "thinking", "thinking": "hm", "signature": "s"}, call("a"), call("b")]);
        let document =
            json!({"content": content, "usage": {"input_tokens": 3, "output_tokens": 4}});
        let reply = decode(&document, &document.to_string()).unwrap();
        assert_eq!((reply.text.as_str(), reply.tokens), ("", 7));

        let results = [false, true]
            .map(|is_error| ToolResult {
                text: "r".into(),
                is_error,
            })
            .into();
        let body = encode(
            &Prompt {
                task: "go",
                history: &[Exchange { reply, results }],
                tools: &[],
            },
            &Config::default(),
        );
        assert_eq!(body["messages"][1]["content"], content);
        assert_eq!(
            body["messages"][2]["content"][1],
            json!({"type": "tool_result", "tool_use_id": "b", "content": "r", "is_error": true})
        );
        assert_eq!(body["max_tokens"], 4096);
    }
}
