//! Streamable HTTP: sessions and a GET stream in the old era, a stream per request in the new.

use std::sync::Arc;

use futures_util::stream;
use hyper::{Method, StatusCode};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use super::protocol::Mock;
use super::registry::Servers;
use crate::process::relay::ToRelay;
use crate::types::Era;
use crate::world::fact::{SessionId, Traffic};
use crate::world::http::{self, Request, Response};

const SESSION_HEADER: &str = "mcp-session-id";

type SharedMock = Arc<Mutex<Mock>>;

impl Servers {
    pub async fn serve_http(&self, name: &str, request: &Request) -> Response {
        let Some(mock) = self.at(name) else {
            return refusal(StatusCode::NOT_FOUND);
        };
        if mock.lock().behaviour.down {
            return refusal(StatusCode::SERVICE_UNAVAILABLE);
        }
        let message: Value = serde_json::from_slice(request.body()).unwrap_or_default();
        let era = mock.lock().era;
        match era {
            Era::Old => with_sessions(mock, request, &message).await,
            Era::New if request.method() == Method::POST => {
                sessionless(mock, request, &message).await
            }
            Era::New => refusal(StatusCode::METHOD_NOT_ALLOWED),
        }
    }
}

async fn with_sessions(mock: SharedMock, request: &Request, message: &Value) -> Response {
    let named = request
        .headers()
        .get(SESSION_HEADER)
        .and_then(|id| id.to_str().ok()?.parse().ok());
    let session = match named {
        _ if message["method"] == "initialize" => {
            let mut mock = mock.lock();
            let (session, _, notifications) = mock.open();
            mock.backlog.insert(session, notifications);
            session
        }
        Some(session) if mock.lock().sessions.contains_key(&session) => session,
        Some(_) => return refusal(StatusCode::NOT_FOUND),
        None => {
            // Recorded, so that a probe for the new era shows on the timeline.
            let method = message["method"].as_str();
            let method = method.unwrap_or(request.method().as_str());
            (mock.lock()).record_request(0, method, &message["params"], Some(request));
            return refusal(StatusCode::BAD_REQUEST);
        }
    };
    let mut response = match *request.method() {
        Method::GET => events(reopen_stream(&mock, session), StreamGuard(mock, session)),
        Method::DELETE => {
            mock.lock().close(session);
            http::json(StatusCode::OK, String::new())
        }
        _ => {
            let (outbox, replies) = unbounded_channel();
            mock.lock()
                .receive(session, message, Some(request), &outbox);
            drop(outbox);
            single_reply(replies).await
        }
    };
    response
        .headers_mut()
        .insert(SESSION_HEADER, session.into());
    response
}

async fn sessionless(mock: SharedMock, request: &Request, message: &Value) -> Response {
    let (session, outbox, replies) = mock.lock().open();
    mock.lock()
        .receive(session, message, Some(request), &outbox);
    drop(outbox);
    if message["method"] == "subscriptions/listen" {
        return events(replies, StreamGuard(mock, session));
    }
    mock.lock().sessions.remove(&session);
    single_reply(replies).await
}

/// The first stream gets what was sent before it opened; a later one replaces it.
fn reopen_stream(mock: &SharedMock, session: SessionId) -> UnboundedReceiver<ToRelay> {
    let mut mock = mock.lock();
    mock.backlog.remove(&session).unwrap_or_else(|| {
        let (outbox, notifications) = unbounded_channel();
        mock.sessions.insert(session, outbox);
        notifications
    })
}

async fn single_reply(mut replies: UnboundedReceiver<ToRelay>) -> Response {
    let Some(ToRelay::Stdout(reply)) = replies.recv().await else {
        return http::json(StatusCode::ACCEPTED, String::new());
    };
    let wrong_version =
        serde_json::from_str(&reply).is_ok_and(|r: Value| r["error"]["code"] == -32022);
    http::json(
        if wrong_version {
            StatusCode::BAD_REQUEST
        } else {
            StatusCode::OK
        },
        reply,
    )
}

/// CRLF, as the Python SDK sends it.
fn events(messages: UnboundedReceiver<ToRelay>, guard: StreamGuard) -> Response {
    let events = stream::unfold((messages, guard), |(mut messages, guard)| async move {
        let ToRelay::Stdout(message) = messages.recv().await? else {
            return None;
        };
        Some((
            format!("event: message\r\ndata: {message}\r\n\r\n"),
            (messages, guard),
        ))
    });
    http::stream("text/event-stream", events)
}

fn refusal(status: StatusCode) -> Response {
    let error = json!({"code": -32000, "message": status.canonical_reason()});
    http::json(
        status,
        json!({"jsonrpc": "2.0", "id": null, "error": error}).to_string(),
    )
}

/// Notes the end of a stream. In the new era, that is also the end of its subscription.
struct StreamGuard(SharedMock, SessionId);

impl Drop for StreamGuard {
    fn drop(&mut self) {
        let mut mock = self.0.lock();
        match mock.era {
            Era::Old => mock.record(self.1, Traffic::StreamClosed),
            Era::New => mock.close(self.1),
        }
    }
}
