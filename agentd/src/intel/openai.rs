//! The OpenAI Chat Completions dialect.

use serde_json::{Value, json};

use super::{Api, Ending, Exchange, ModelReply, Prompt, ToolCall, ToolOffer, sum_of};
use crate::config::Config;
use crate::secret::Redactor;
use crate::tool::Arguments;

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

fn decode(document: &Value, _text: &str) -> Option<ModelReply> {
    let choice = &document["choices"][0];
    let message = &choice["message"];
    let parts = || message["content"].as_array().into_iter().flatten();
    let refusal = (parts().chain([message]))
        .find_map(|part| part["refusal"].as_str().filter(|words| !words.is_empty()));
    let listed = message["tool_calls"]
        .as_array()
        .map_or(&[][..], Vec::as_slice);
    let reason = refusal.map_or(choice["finish_reason"].as_str(), |_| Some("refusal"));
    let ending = Ending::of(reason.unwrap_or_default(), !listed.is_empty());
    // A reply that was filtered, or spent on reasoning, may have no message at all.
    if !message.is_object() && ending.is_whole() {
        return None;
    }
    let text = parts().filter_map(|part| part["text"].as_str());
    let text = text
        .chain(message["content"].as_str())
        .chain(refusal)
        .collect();
    let calls = (listed.iter())
        .filter(|_| ending.is_whole())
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
        reason: reason.unwrap_or_default().into(),
        redactor: Redactor::default(),
        message: message.into(),
    })
}

fn decode_call(call: &Value) -> Option<ToolCall> {
    let arguments = match &call["function"]["arguments"] {
        Value::String(text) => Arguments::parse(text),
        Value::Null => Arguments::parse(""),
        other => Arguments::parse(&other.to_string()),
    };
    Some(ToolCall {
        id: call["id"].as_str().unwrap_or_default().into(),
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
        let reply = decode(
            &json!({"choices": [{"message": message}], "usage": usage}),
            "",
        )
        .unwrap();
        assert_eq!(
            (&*reply.calls[0].arguments, reply.tokens),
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
            (cut_call, "length", Ending::CutOff),
            (json!({"refusal": "no"}), "stop", Ending::Refused),
            (
                json!({"content": [{"refusal": "no"}]}),
                "stop",
                Ending::Refused,
            ),
            (Value::Null, "content_filter: SAFETY", Ending::Refused),
        ] {
            let choice = json!({"message": message, "finish_reason": reason});
            let reply = decode(&json!({"choices": [choice]}), "").unwrap();
            assert_eq!((reply.ending, reply.calls.len()), (expected, 0));
        }
    }
}
