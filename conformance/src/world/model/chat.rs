//! A reply in OpenAI's Chat Completions API.

use serde_json::{Value, json};

use super::call::ModelCall;
use super::turn::{ModelTurn, StopReason, merged, pieces};

pub fn whole(call: &ModelCall, turn: &ModelTurn) -> Value {
    let mut message =
        json!({"role": "assistant", "content": turn.content(), "refusal": turn.refusal()});
    if !turn.uses.is_empty() {
        let uses = turn.uses.iter().enumerate();
        message["tool_calls"] = uses
            .map(|(index, tool)| tool_call(call, index, &tool.name, &tool.arguments.to_string()))
            .collect();
    }
    let choice =
        json!({"index": 0, "message": message, "logprobs": null, "finish_reason": finish(turn)});
    let rest = json!({"choices": [choice], "usage": usage(turn)});
    merged(envelope(call, "chat.completion"), rest)
}

/// OpenAI reports a stream's usage only if it is asked to. With `volunteers_usage` the mock does as
/// some gateways do, and otherwise puts it beside the reason for finishing.
pub fn events(call: &ModelCall, turn: &ModelTurn, volunteers_usage: bool) -> Vec<String> {
    let opening = turn.content().map(|_| "");
    let mut deltas = vec![json!({"role": "assistant", "content": opening, "refusal": null})];
    let text = pieces(turn.content().unwrap_or_default());
    deltas.extend(text.iter().map(|piece| json!({"content": piece})));
    let refusal = pieces(turn.refusal().unwrap_or_default());
    deltas.extend(refusal.iter().map(|piece| json!({"refusal": piece})));
    for (index, tool) in turn.uses.iter().enumerate() {
        let delta = |part| json!({"tool_calls": [merged(json!({"index": index}), part)]});
        deltas.push(delta(tool_call(call, index, &tool.name, "")));
        for piece in pieces(&tool.arguments.to_string()) {
            deltas.push(delta(json!({"function": {"arguments": piece}})));
        }
    }

    let chunk = |rest| merged(envelope(call, "chat.completion.chunk"), rest);
    let with_choice = |delta: Value, finish: Option<&str>| {
        let choice = json!({"index": 0, "delta": delta, "logprobs": null, "finish_reason": finish});
        chunk(json!({"choices": [choice]}))
    };
    let mut chunks: Vec<Value> = (deltas.into_iter())
        .map(|delta| with_choice(delta, None))
        .collect();
    let mut last = with_choice(json!({}), Some(finish(turn)));
    if call.is_owed_usage() {
        chunks.push(last);
        chunks.iter_mut().for_each(|own| own["usage"] = Value::Null);
        last = chunk(json!({"choices": [], "usage": usage(turn)}));
    } else if volunteers_usage {
        last["usage"] = usage(turn);
    }
    let data = chunks.iter().chain([&last]).map(Value::to_string);
    data.chain(["[DONE]".into()])
        .map(|data| format!("data: {data}\n\n"))
        .collect()
}

/// The Responses API has the same errors.
pub fn error(status: u16, message: &str) -> Value {
    let (kind, code) = match status {
        401 => ("invalid_request_error", Some("invalid_api_key")),
        429 => ("requests", Some("rate_limit_exceeded")),
        500.. => ("server_error", None),
        _ => ("invalid_request_error", None),
    };
    json!({"error": {"message": message, "type": kind, "param": null, "code": code}})
}

fn envelope(call: &ModelCall, object: &str) -> Value {
    let id = format!("chatcmpl-{}", call.number);
    json!({"id": id, "object": object, "created": 0, "model": call.model()})
}

fn tool_call(call: &ModelCall, index: usize, name: &str, arguments: &str) -> Value {
    let function = json!({"name": name, "arguments": arguments});
    json!({"id": call.id_of_tool_use(index), "type": "function", "function": function})
}

fn finish(turn: &ModelTurn) -> &'static str {
    match turn.ending {
        StopReason::CutOff => "length",
        StopReason::Filtered => "content_filter",
        _ if turn.uses.is_empty() => "stop",
        _ => "tool_calls",
    }
}

fn usage(turn: &ModelTurn) -> Value {
    json!({
        "prompt_tokens": turn.input_tokens(),
        "completion_tokens": turn.output_tokens(),
        "total_tokens": turn.tokens,
    })
}
