//! The OpenAI Chat Completions dialect.

use serde_json::{Value, json};

use super::{Api, Exchange, ModelReply, Prompt, ToolCall, ToolOffer, sum_of};
use crate::config::Config;

pub(super) const API: Api = Api {
    path: "/chat/completions",
    credential: ("authorization", "Bearer "),
    fixed_headers: &[],
    encode,
    decode,
};

fn encode(prompt: &Prompt<'_>, config: &Config) -> Value {
    let mut messages = vec![json!({"role": "user", "content": prompt.task})];
    for Exchange { reply, results } in prompt.history {
        messages.push(reply.message.clone());
        for (call, result) in reply.calls.iter().zip(results) {
            // This dialect has no flag for a failed call.
            let content = if result.is_error {
                format!("error: {}", result.text)
            } else {
                result.text.clone()
            };
            messages.push(json!({"role": "tool", "tool_call_id": call.id, "content": content}));
        }
    }
    let function = |tool: &ToolOffer<'_>| {
        json!({
            "type": "function",
            "function": {
                "name": tool.name,
                "description": tool.description,
                "parameters": tool.input_schema,
            },
        })
    };
    let mut body = json!({"messages": messages});
    // An empty list is refused.
    if !prompt.tools.is_empty() {
        body["tools"] = prompt.tools.iter().map(function).collect();
    }
    if let Some(limit) = config.pod.max_output_tokens {
        body["max_completion_tokens"] = limit.into();
    }
    body
}

fn decode(document: Value) -> Option<ModelReply> {
    let message = document
        .pointer("/choices/0/message")
        .filter(|message| message.is_object())?;
    let text = match &message["content"] {
        Value::Array(parts) => parts
            .iter()
            .filter_map(|part| part["text"].as_str())
            .collect(),
        content => content
            .as_str()
            .or(message["refusal"].as_str())
            .unwrap_or_default()
            .to_owned(),
    };
    let calls = message["tool_calls"]
        .as_array()
        .into_iter()
        .flatten()
        .map(decode_call)
        .collect::<Option<_>>()?;
    let usage = &document["usage"];
    Some(ModelReply {
        text,
        calls,
        tokens: sum_of(usage, &["prompt_tokens", "completion_tokens"])
            .max(sum_of(usage, &["total_tokens"])),
        message: json!({
            "role": "assistant",
            "content": message["content"],
            "tool_calls": message["tool_calls"],
        }),
    })
}

fn decode_call(call: &Value) -> Option<ToolCall> {
    let arguments = match &call["function"]["arguments"] {
        Value::String(text) if text.trim().is_empty() => json!({}),
        Value::String(text) => serde_json::from_str(text).unwrap_or_default(),
        other => other.clone(),
    };
    Some(ToolCall {
        id: call["id"].as_str()?.into(),
        name: call["function"]["name"].as_str()?.into(),
        arguments,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tool::ToolResult;

    #[test]
    fn a_tool_call_and_its_result_go_back_under_one_id() {
        let call = json!({
            "id": "c1",
            "type": "function",
            "function": {"name": "echo", "arguments": "{\"a\":1}"},
        });
        let usage = json!({"prompt_tokens": 3, "completion_tokens": 4});
        let message = json!({"content": null, "tool_calls": [call]});
        let reply = decode(json!({"choices": [{"message": message}], "usage": usage})).unwrap();
        assert_eq!(
            (&reply.calls[0].arguments, reply.tokens),
            (&json!({"a": 1}), 7)
        );

        let history = [Exchange {
            reply,
            results: vec![ToolResult {
                text: "no".into(),
                is_error: true,
            }],
        }];
        let body = encode(
            &Prompt {
                task: "go",
                history: &history,
                tools: &[],
            },
            &Config::default(),
        );
        assert_eq!(body["messages"][1]["tool_calls"][0], call);
        assert_eq!(
            body["messages"][2],
            json!({"role": "tool", "tool_call_id": "c1", "content": "error: no"})
        );
        assert_eq!((body.get("max_tokens"), body.get("tools")), (None, None));
    }
}
