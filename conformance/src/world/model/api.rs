//! A reply in the shape that the request asked for: OpenAI's, whole or streamed, or Anthropic's.

use futures_util::stream;
use hyper::StatusCode;
use hyper::header::{HeaderValue, RETRY_AFTER};
use serde_json::{Value, json};

use super::call::ModelCall;
use super::reply::{ANSWER, Reply, USUAL_TOKENS};
use crate::world::http::{self, Response};

/// A tool's name and arguments; none in a final answer.
type ToolUse = Option<(String, Value)>;

pub fn render(call: &ModelCall, reply: Reply) -> Option<Response> {
    let (tool, tokens) = match reply {
        Reply::Answer => (None, USUAL_TOKENS),
        Reply::Tool {
            name,
            arguments,
            tokens,
        } => (Some((name, arguments)), tokens),
        Reply::Raw { status, body } => return Some(raw(StatusCode::from_u16(status).ok()?, body)),
        Reply::Endless => {
            return Some(http::stream(
                "application/json",
                stream::repeat(" ".repeat(1 << 16)),
            ));
        }
        Reply::HangUp => return None,
    };
    if call.path.ends_with("/messages") {
        return Some(http::json(
            StatusCode::OK,
            anthropic(call, tool, tokens).to_string(),
        ));
    }
    if call.body["stream"] == true {
        let chunk = openai(call, tool, tokens, ("chat.completion.chunk", "delta"));
        let events = [format!("data: {chunk}\n\n"), "data: [DONE]\n\n".into()];
        return Some(http::stream("text/event-stream", stream::iter(events)));
    }
    let completion = openai(call, tool, tokens, ("chat.completion", "message"));
    Some(http::json(StatusCode::OK, completion.to_string()))
}

fn raw(status: StatusCode, body: String) -> Response {
    let mut response = http::json(status, body);
    if status == StatusCode::TOO_MANY_REQUESTS {
        response
            .headers_mut()
            .insert(RETRY_AFTER, HeaderValue::from(1));
    }
    response
}

fn openai(call: &ModelCall, tool: ToolUse, tokens: u64, (object, key): (&str, &str)) -> Value {
    let (message, finish) = match tool {
        None => (json!({"role": "assistant", "content": ANSWER}), "stop"),
        Some((name, arguments)) => {
            let function = json!({"name": name, "arguments": arguments.to_string()});
            let id = format!("call_{}", call.number);
            let calls = json!([{"index": 0, "id": id, "type": "function", "function": function}]);
            (
                json!({"role": "assistant", "content": null, "tool_calls": calls}),
                "tool_calls",
            )
        }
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

fn anthropic(call: &ModelCall, tool: ToolUse, tokens: u64) -> Value {
    let (block, stop) = match tool {
        None => (json!({"type": "text", "text": ANSWER}), "end_turn"),
        Some((name, input)) => {
            let id = format!("toolu_{}", call.number);
            (
                json!({"type": "tool_use", "id": id, "name": name, "input": input}),
                "tool_use",
            )
        }
    };
    json!({
        "id": format!("msg_{}", call.number),
        "type": "message",
        "role": "assistant",
        "model": call.model(),
        "content": [block],
        "stop_reason": stop,
        "usage": {"input_tokens": tokens / 2, "output_tokens": tokens - tokens / 2},
    })
}
