//! A reply in Anthropic's Messages API.

use serde_json::{Value, json};

use super::call::ModelCall;
use super::turn::{ModelTurn, StopReason, merged, named_event, pieces};

pub fn whole(call: &ModelCall, turn: &ModelTurn) -> Value {
    json!({
        "id": format!("msg_{}", call.number),
        "type": "message",
        "role": "assistant",
        "model": call.model(),
        "content": blocks(call, turn),
        "stop_reason": stop_reason(turn),
        "stop_sequence": null,
        "usage": usage(turn, turn.output_tokens()),
    })
}

/// The usage comes twice, and the second count includes the first.
pub fn events(call: &ModelCall, turn: &ModelTurn) -> Vec<String> {
    let message = whole(call, turn);
    let so_far = usage(turn, turn.output_tokens().min(1));
    let empty = json!({"content": [], "stop_reason": null, "usage": so_far});
    let mut events = vec![
        json!({"type": "message_start", "message": merged(message.clone(), empty)}),
        json!({"type": "ping"}),
    ];
    for (index, block) in blocks(call, turn).into_iter().enumerate() {
        let (empty, kind, key, text) = match block["text"].as_str() {
            Some(text) => (json!({"text": ""}), "text_delta", "text", text.into()),
            None => {
                let input = block["input"].to_string();
                let empty = json!({"input": {}});
                (empty, "input_json_delta", "partial_json", input)
            }
        };
        let empty = merged(block, empty);
        events.push(json!({"type": "content_block_start", "index": index, "content_block": empty}));
        for piece in pieces(&text) {
            let delta = json!({"type": kind, key: piece});
            events.push(json!({"type": "content_block_delta", "index": index, "delta": delta}));
        }
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    let delta = json!({"stop_reason": message["stop_reason"], "stop_sequence": null});
    events.push(json!({"type": "message_delta", "delta": delta, "usage": message["usage"]}));
    events.push(json!({"type": "message_stop"}));
    events.iter().map(named_event).collect()
}

pub fn error(status: u16, message: &str) -> Value {
    let kind = match status {
        401 => "authentication_error",
        403 => "permission_error",
        404 => "not_found_error",
        413 => "request_too_large",
        429 => "rate_limit_error",
        529 => "overloaded_error",
        500.. => "api_error",
        _ => "invalid_request_error",
    };
    json!({"type": "error", "error": {"type": kind, "message": message}})
}

fn stop_reason(turn: &ModelTurn) -> &'static str {
    match turn.ending {
        StopReason::Complete if turn.uses.is_empty() => "end_turn",
        StopReason::Complete => "tool_use",
        StopReason::CutOff => "max_tokens",
        StopReason::Filtered | StopReason::Declined | StopReason::Refused => "refusal",
    }
}

fn blocks(call: &ModelCall, turn: &ModelTurn) -> Vec<Value> {
    let text = (turn.text.iter()).map(|text| json!({"type": "text", "text": text}));
    let uses = turn.uses.iter().enumerate().map(|(index, tool)| {
        let id = call.id_of_tool_use(index);
        json!({"type": "tool_use", "id": id, "name": tool.name, "input": tool.arguments})
    });
    text.chain(uses).collect()
}

fn usage(turn: &ModelTurn, output_tokens: u64) -> Value {
    json!({
        "input_tokens": turn.input_tokens(),
        "cache_creation_input_tokens": 0,
        "cache_read_input_tokens": 0,
        "output_tokens": output_tokens,
    })
}
