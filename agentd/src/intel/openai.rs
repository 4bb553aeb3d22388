//! The OpenAI Chat Completions dialect.

use serde_json::{Value, json};

use super::{Api, Ending, Exchange, ModelReply, Prompt, ToolCall, ToolOffer, ending, sum_of};
use crate::config::Config;
use crate::secret::Redactor;

/// OpenAI's word, and those of other servers of this API.
const CUT_OFF: [&str; 6] = [
    "length",
    "max_tokens",
    "model_length",
    "insufficient_system_resource",
    "abort",
    "error",
];

pub(super) const API: Api = Api {
    path: "/chat/completions",
    credential: ("authorization", "Bearer "),
    fixed_headers: &[],
    max_tools: 128,
    objection: |_| None,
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
    let choice = &document["choices"][0];
    let message = &choice["message"];
    let parts = || message["content"].as_array().into_iter().flatten();
    let refusal = (parts().chain([message]))
        .find_map(|part| part["refusal"].as_str().filter(|words| !words.is_empty()));
    let ending = match refusal {
        Some(_) => Ending::Refused("refusal"),
        None => ending(
            &choice["finish_reason"],
            &CUT_OFF,
            &["content_filter", "refusal"],
        ),
    };
    // A reply that was filtered, or spent on reasoning, may have no message at all.
    if !message.is_object() && ending == Ending::Complete {
        return None;
    }
    let text = parts().filter_map(|part| part["text"].as_str());
    let text = text
        .chain(message["content"].as_str())
        .chain(refusal)
        .collect();
    let listed = message["tool_calls"].as_array().into_iter().flatten();
    let calls = listed
        .filter(|_| ending == Ending::Complete)
        .map(decode_call)
        .collect::<Option<_>>()?;
    // Reasoning and its signatures stand beside the content, and providers demand them back.
    let mut message = message.as_object().cloned().unwrap_or_default();
    message.insert("role".into(), "assistant".into());
    let usage = &document["usage"];
    Some(ModelReply {
        text,
        calls,
        tokens: sum_of(usage, &["prompt_tokens", "completion_tokens"])
            .max(sum_of(usage, &["total_tokens"])),
        ending,
        redactor: Redactor::default(),
        message: message.into(),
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
        let message = json!({"role": "assistant", "reasoning_content": "hm", "tool_calls": [call]});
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
        assert_eq!(body["messages"][1], message);
        assert_eq!(
            body["messages"][2],
            json!({"role": "tool", "tool_call_id": "c1", "content": "error: no"})
        );
        assert_eq!((body.get("max_tokens"), body.get("tools")), (None, None));
    }

    #[test]
    fn the_reason_for_stopping_is_read_with_or_without_a_message() {
        let cut_call = json!({"tool_calls": [{"function": {"arguments": "{"}}]});
        for (message, reason, expected) in [
            (
                json!({"content": "a", "refusal": ""}),
                "stop",
                Ending::Complete,
            ),
            (cut_call, "length", Ending::CutOff("length")),
            (json!({"refusal": "no"}), "stop", Ending::Refused("refusal")),
            (
                json!({"content": [{"refusal": "no"}]}),
                "stop",
                Ending::Refused("refusal"),
            ),
            (
                Value::Null,
                "content_filter: SAFETY",
                Ending::Refused("content_filter"),
            ),
        ] {
            let choice = json!({"message": message, "finish_reason": reason});
            let reply = decode(json!({"choices": [choice]})).unwrap();
            assert_eq!((reply.ending, reply.calls.len()), (expected, 0));
        }
    }
}
