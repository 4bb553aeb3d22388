//! A reply in the shape that the request asked for: OpenAI's, whole or streamed, or Anthropic's.

use futures_util::stream;
use hyper::StatusCode;
use hyper::header::{HeaderValue, RETRY_AFTER};
use serde_json::{Value, json};

use super::call::ModelCall;
use super::reply::{ANSWER, Reply, ToolUse, USUAL_TOKENS};
use crate::world::http::{self, Response};

pub fn render(call: &ModelCall, reply: Reply) -> Option<Response> {
    let (uses, tokens) = match reply {
        Reply::Answer => (Vec::new(), USUAL_TOKENS),
        Reply::Tools { uses, tokens } => (uses, tokens),
        Reply::Raw { status, body } => return Some(raw(StatusCode::from_u16(status).ok()?, body)),
        Reply::Endless => {
            return Some(http::stream(
                "application/json",
                stream::repeat(" ".repeat(1 << 16)),
            ));
        }
        Reply::HangUp => return None,
    };
    if call.is_anthropic() {
        return Some(http::json(
            StatusCode::OK,
            anthropic(call, &uses, tokens).to_string(),
        ));
    }
    if call.body["stream"] == true {
        let chunk = openai(call, &uses, tokens, ("chat.completion.chunk", "delta"));
        let events = [format!("data: {chunk}\n\n"), "data: [DONE]\n\n".into()];
        return Some(http::stream("text/event-stream", stream::iter(events)));
    }
    let completion = openai(call, &uses, tokens, ("chat.completion", "message"));
    Some(http::json(StatusCode::OK, completion.to_string()))
}

fn raw(status: StatusCode, body: String) -> Response {
    let mut response = http::json(status, body);
    // Real gateways send it as a date too, and with a refusal that no retry can mend.
    let retry_after = match status.as_u16() {
        403 | 429 => Some("1"),
        504 => Some("Wed, 21 Oct 2015 07:28:00 GMT"),
        _ => None,
    };
    response
        .headers_mut()
        .extend(retry_after.map(|own| (RETRY_AFTER, HeaderValue::from_static(own))));
    response
}

/// A model often says something beside its tool calls, and that is no answer.
fn remark(uses: &[ToolUse]) -> Option<&'static str> {
    (uses.len() > 1).then_some("I will look these up.")
}

fn openai(call: &ModelCall, uses: &[ToolUse], tokens: u64, (object, key): (&str, &str)) -> Value {
    let calls = uses.iter().enumerate().map(|(index, tool)| {
        let function = json!({"name": tool.name, "arguments": tool.arguments.to_string()});
        let id = call.id_of_tool_use(index);
        json!({"index": index, "id": id, "type": "function", "function": function})
    });
    let (message, finish) = match uses {
        [] => (json!({"role": "assistant", "content": ANSWER}), "stop"),
        _ => (
            json!({
                "role": "assistant",
                "content": remark(uses),
                "tool_calls": Vec::from_iter(calls),
            }),
            "tool_calls",
        ),
    };
    json!({
        "id": format!("chatcmpl-{}", call.number),
        "object": object,
        "created": 0,
        "model": call.model(),
        "choices": [{"index": 0, key: message, "finish_reason": finish}],
        "usage": {
            "prompt_tokens": tokens / 2,
            "completion_tokens": tokens - tokens / 2,
            "total_tokens": tokens,
        },
    })
}

fn anthropic(call: &ModelCall, uses: &[ToolUse], tokens: u64) -> Value {
    let blocks = uses.iter().enumerate().map(|(index, tool)| {
        let id = call.id_of_tool_use(index);
        json!({"type": "tool_use", "id": id, "name": tool.name, "input": tool.arguments})
    });
    let (blocks, stop) = match uses {
        [] => (vec![json!({"type": "text", "text": ANSWER})], "end_turn"),
        _ => {
            let remark = remark(uses).map(|text| json!({"type": "text", "text": text}));
            (remark.into_iter().chain(blocks).collect(), "tool_use")
        }
    };
    json!({
        "id": format!("msg_{}", call.number),
        "type": "message",
        "role": "assistant",
        "model": call.model(),
        "content": blocks,
        "stop_reason": stop,
        "usage": {"input_tokens": tokens / 2, "output_tokens": tokens - tokens / 2},
    })
}
