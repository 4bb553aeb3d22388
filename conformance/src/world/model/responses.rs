//! A reply in OpenAI's Responses API.

use serde_json::{Value, json};

use super::call::ModelCall;
use super::conversation::list;
use super::turn::{ModelTurn, StopReason, merged, named_event, pieces};

pub fn whole(call: &ModelCall, turn: &ModelTurn) -> Value {
    let echo = |key: &str, default: Value| call.body.get(key).cloned().unwrap_or(default);
    json!({
        "id": id(call),
        "object": "response",
        "created_at": 0,
        "status": status(turn),
        "error": null,
        "incomplete_details": why_incomplete(turn).map(|reason| json!({"reason": reason})),
        "model": call.model(),
        "instructions": call.body["instructions"],
        "previous_response_id": call.body["previous_response_id"],
        "store": echo("store", json!(true)),
        "parallel_tool_calls": call.allows_several_tools(),
        "tool_choice": echo("tool_choice", json!("auto")),
        "tools": echo("tools", json!([])),
        "output": output(call, turn),
        "usage": {
            "input_tokens": turn.input_tokens(),
            "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
            "output_tokens": turn.output_tokens(),
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": turn.tokens,
        },
    })
}

pub fn events(call: &ModelCall, turn: &ModelTurn) -> Vec<String> {
    let response = whole(call, turn);
    let empty =
        json!({"status": "in_progress", "incomplete_details": null, "output": [], "usage": null});
    let begun = json!({"response": merged(response.clone(), empty)});
    let mut events = vec![("created", begun.clone()), ("in_progress", begun)];
    for (index, item) in output(call, turn).iter().enumerate() {
        let place = json!({"output_index": index});
        let placed = |(kind, data)| (kind, merged(data, place.clone()));
        events.extend(item_events(item).into_iter().map(placed));
    }
    events.push((status(turn), json!({"response": response})));
    let numbered = events
        .into_iter()
        .enumerate()
        .map(|(number, (kind, data))| {
            let head = json!({"type": format!("response.{kind}"), "sequence_number": number});
            named_event(&merged(head, data))
        });
    numbered.collect()
}

pub fn id(call: &ModelCall) -> String {
    format!("resp_{}", call.number)
}

pub fn output(call: &ModelCall, turn: &ModelTurn) -> Vec<Value> {
    let text = (turn.content()).map(
        |text| json!({"type": "output_text", "text": text, "annotations": [], "logprobs": []}),
    );
    let refusal = (turn.refusal()).map(|words| json!({"type": "refusal", "refusal": words}));
    let parts = Vec::from_iter(text.into_iter().chain(refusal));
    let message = (!parts.is_empty()).then(|| {
        json!({
            "id": format!("msg_{}", call.number),
            "type": "message",
            "status": status(turn),
            "role": "assistant",
            "content": parts,
        })
    });
    // An item's own id is not the one under which it is answered.
    let uses = turn.uses.iter().enumerate().map(|(index, tool)| {
        json!({
            "id": format!("fc_{}_{index}", call.number),
            "type": "function_call",
            "status": status(turn),
            "call_id": call.id_of_tool_use(index),
            "name": tool.name,
            "arguments": tool.arguments.to_string(),
        })
    });
    message.into_iter().chain(uses).collect()
}

fn why_incomplete(turn: &ModelTurn) -> Option<&'static str> {
    match turn.ending {
        StopReason::CutOff => Some("max_output_tokens"),
        StopReason::Filtered => Some("content_filter"),
        _ => None,
    }
}

fn status(turn: &ModelTurn) -> &'static str {
    why_incomplete(turn).map_or("completed", |_| "incomplete")
}

fn item_events(item: &Value) -> Vec<(&'static str, Value)> {
    let added = |empty| {
        let begun = merged(
            merged(item.clone(), json!({"status": "in_progress"})),
            empty,
        );
        ("output_item.added", json!({"item": begun}))
    };
    let of_item = |data| merged(json!({"item_id": item["id"]}), data);
    let mut events = Vec::new();
    if let Some(arguments) = item["arguments"].as_str() {
        events.push(added(json!({"arguments": ""})));
        for piece in pieces(arguments) {
            let delta = of_item(json!({"delta": piece}));
            events.push(("function_call_arguments.delta", delta));
        }
        let done = of_item(json!({"name": item["name"], "arguments": arguments}));
        events.push(("function_call_arguments.done", done));
    } else {
        events.push(added(json!({"content": []})));
        for (index, part) in list(&item["content"]).iter().enumerate() {
            let place = of_item(json!({"content_index": index}));
            let placed = |(kind, data)| (kind, merged(place.clone(), data));
            events.extend(part_events(part).into_iter().map(placed));
        }
    }
    events.push(("output_item.done", json!({"item": item})));
    events
}

fn part_events(part: &Value) -> Vec<(&'static str, Value)> {
    let (key, delta, done, rest) = match part["type"].as_str() {
        Some("refusal") => ("refusal", "refusal.delta", "refusal.done", json!({})),
        _ => (
            "text",
            "output_text.delta",
            "output_text.done",
            json!({"logprobs": []}),
        ),
    };
    let empty = merged(part.clone(), json!({key: ""}));
    let mut events = vec![("content_part.added", json!({"part": empty}))];
    for piece in pieces(part[key].as_str().unwrap_or_default()) {
        events.push((delta, merged(json!({"delta": piece}), rest.clone())));
    }
    events.push((done, merged(json!({key: part[key]}), rest)));
    events.push(("content_part.done", json!({"part": part})));
    events
}
