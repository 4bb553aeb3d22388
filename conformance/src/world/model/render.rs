//! Turns a reply into an HTTP response, in the API of the request, whole or streamed.

use futures_util::stream;
use hyper::StatusCode;
use hyper::header::{HeaderValue, RETRY_AFTER};
use serde_json::{Value, json};

use super::api::ModelApi;
use super::call::ModelCall;
use super::reply::Reply;
use super::turn::{ModelTurn, StopReason};
use super::{anthropic, chat, responses};
use crate::world::http::{self, Response};

const EVENT_STREAM: &str = "text/event-stream";

/// How much of an endless reply is sent at a time.
const BLOCK: usize = 1 << 16;

/// `None` hangs up.
pub fn render(call: &ModelCall, reply: &Reply, volunteers_usage: bool) -> Option<Response> {
    let turn = match reply {
        Reply::Raw { status, body } => return raw(call, *status, body),
        Reply::BusyUntil(date) => return busy_until(call, date),
        Reply::Endless => return Some(endless(call)),
        _ => reply.turn()?,
    };
    if call.streams() {
        let events = events(call, &turn, volunteers_usage);
        return Some(http::stream(EVENT_STREAM, stream::iter(events)));
    }
    let body = match call.api {
        ModelApi::Chat => chat::whole(call, &turn),
        ModelApi::Responses => responses::whole(call, &turn),
        ModelApi::Anthropic => anthropic::whole(call, &turn),
    };
    Some(http::json(StatusCode::OK, body.to_string()))
}

fn events(call: &ModelCall, turn: &ModelTurn, volunteers_usage: bool) -> Vec<String> {
    match call.api {
        ModelApi::Chat => chat::events(call, turn, volunteers_usage),
        ModelApi::Responses => responses::events(call, turn),
        ModelApi::Anthropic => anthropic::events(call, turn),
    }
}

/// A stream opens as usual, and then repeats its first piece of text.
fn endless(call: &ModelCall) -> Response {
    if !call.streams() {
        return http::stream("application/json", stream::repeat(" ".repeat(BLOCK)));
    }
    const WORDS: &str = "and on, ";
    let turn = ModelTurn {
        text: Some(WORDS.repeat(3 * BLOCK / WORDS.len())),
        uses: Vec::new(),
        tokens: 0,
        ending: StopReason::Complete,
    };
    let mut opening = events(call, &turn, false);
    let text_begins = opening.iter().position(|event| event.contains(WORDS));
    let piece = opening.drain(text_begins.unwrap_or(0)..).next();
    let events = opening.into_iter().chain(piece.into_iter().cycle());
    http::stream(EVENT_STREAM, stream::iter(events))
}

fn raw(call: &ModelCall, status: u16, body: &str) -> Option<Response> {
    if status == 200 && call.streams() {
        // A reader of events would skip a body that is not one.
        let name = match call.api {
            ModelApi::Chat => "",
            ModelApi::Responses => "event: response.created\n",
            ModelApi::Anthropic => "event: message_start\n",
        };
        let event = format!("{name}data: {}\n\n", body.replace('\n', "\ndata: "));
        return Some(http::stream(EVENT_STREAM, stream::iter([event])));
    }
    let body = full_error(call.api, status, body).map_or(body.into(), |own| own.to_string());
    let mut response = http::json(StatusCode::from_u16(status).ok()?, body);
    // Real gateways send it as a date too, and with a refusal that no retry can mend.
    let retry_after = match status {
        403 | 429 => Some("1"),
        504 => Some("Wed, 21 Oct 2015 07:28:00 GMT"),
        _ => None,
    };
    response
        .headers_mut()
        .extend(retry_after.map(|own| (RETRY_AFTER, HeaderValue::from_static(own))));
    Some(response)
}

fn busy_until(call: &ModelCall, date: &str) -> Option<Response> {
    let body = json!({"error": {"message": "try again"}});
    let mut response = raw(call, 429, &body.to_string())?;
    (response.headers_mut()).insert(RETRY_AFTER, date.parse().ok()?);
    Some(response)
}

/// The API's own form of an error that has nothing but a message.
fn full_error(api: ModelApi, status: u16, body: &str) -> Option<Value> {
    let body: Value = serde_json::from_str(body).ok()?;
    let message = body["error"]["message"].as_str()?;
    (body == json!({"error": {"message": message}})).then(|| match api {
        ModelApi::Chat | ModelApi::Responses => chat::error(status, message),
        ModelApi::Anthropic => anthropic::error(status, message),
    })
}
