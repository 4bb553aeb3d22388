//! What the mocks need to speak HTTP: replies whole or streamed.

use futures_util::{Stream, StreamExt};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::{Bytes, Frame};
use hyper::header::{CONTENT_TYPE, HeaderValue};
use hyper::{HeaderMap, StatusCode};

/// Headers that say nothing about the config, left out of timelines.
const ROUTINE_HEADERS: [&str; 7] = [
    "host",
    "content-type",
    "content-length",
    "connection",
    "accept",
    "accept-encoding",
    "user-agent",
];

pub type Request = hyper::Request<Bytes>;

pub type Response = hyper::Response<UnsyncBoxBody<Bytes, std::convert::Infallible>>;

/// Each as `, name: "value"`, for a timeline.
pub fn notable_headers(headers: &HeaderMap) -> String {
    let is_routine = |name: &str| ROUTINE_HEADERS.contains(&name) || name.starts_with("mcp-");
    headers
        .iter()
        .filter(|(name, _)| !is_routine(name.as_str()))
        .map(|(name, value)| format!(", {name}: {value:?}"))
        .collect()
}

pub fn json(status: StatusCode, body: String) -> Response {
    typed(status, "application/json", Full::from(body).boxed_unsync())
}

pub fn stream(
    content_type: &'static str,
    chunks: impl Stream<Item = String> + Send + 'static,
) -> Response {
    let frames = chunks.map(|chunk| Ok(Frame::data(Bytes::from(chunk))));
    typed(
        StatusCode::OK,
        content_type,
        StreamBody::new(frames).boxed_unsync(),
    )
}

fn typed(
    status: StatusCode,
    content_type: &'static str,
    body: UnsyncBoxBody<Bytes, std::convert::Infallible>,
) -> Response {
    let mut response = Response::new(body);
    *response.status_mut() = status;
    response
        .headers_mut()
        .insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}
