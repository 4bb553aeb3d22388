//! Streamable HTTP: sessions and a GET stream in the old era, a stream per request in the new.

use std::sync::Arc;

use futures_util::stream;
use hyper::{Method, StatusCode};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use super::objections::{self, header};
use super::protocol::Mock;
use super::registry::Servers;
use super::scrutiny::Greeting;
use super::versions::{OLD_VERSION, VERSION_HEADER};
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
    let subject = message["method"]
        .as_str()
        .unwrap_or(request.method().as_str());
    let session = session_of(&mut mock.lock(), subject, request, message);
    let session = match session {
        Ok(session) => session,
        Err(status) => return refusal(status),
    };
    {
        let mock = mock.lock();
        // A client that gives its handshake up may never have read the version.
        let is_bound = |own: &&Greeting| own.is_finished || request.method() != Method::DELETE;
        let agreed = mock
            .greetings
            .get(&session)
            .filter(is_bound)
            .map(|own| own.version);
        let to_version = agreed.and_then(|own| objections::to_version_header(request, own));
        mock.complain(session, subject, objections::to_media_types(request));
        mock.complain(session, subject, to_version);
    }
    let last_event = header(request, "last-event-id").filter(|_| request.method() == Method::GET);
    let unsent = last_event.and_then(|id| mock.lock().unsent.remove(&(session, id.into())));
    let is_put_off = subject == "tools/call"
        && header(request, VERSION_HEADER) == Some(OLD_VERSION)
        && mock.lock().behaviour.replies_on_resumption;
    let mut response = match *request.method() {
        Method::GET if unsent.is_some() => {
            let event = |reply| format!("id: {}\ndata: {reply}\n\n", fastrand::u64(..));
            http::stream("text/event-stream", stream::iter(unsent.map(event)))
        }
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
            match is_put_off {
                true => put_off(&mock, session, replies).await,
                false => single_reply(&mock, request, replies).await,
            }
        }
    };
    response
        .headers_mut()
        .insert(SESSION_HEADER, session.into());
    response
}

fn session_of(
    mock: &mut Mock,
    subject: &str,
    request: &Request,
    message: &Value,
) -> Result<SessionId, StatusCode> {
    let named = header(request, SESSION_HEADER);
    if subject == "initialize" {
        let (session, _, notifications) = mock.open();
        mock.backlog.insert(session, notifications);
        let objection = named.map(|_| format!("it has an {SESSION_HEADER} header"));
        mock.complain(session, subject, objection);
        return Ok(session);
    }
    if let Some(named) = named {
        let known = named
            .parse()
            .ok()
            .filter(|id| mock.sessions.contains_key(id));
        return known.ok_or(StatusCode::NOT_FOUND);
    }
    // A client may look for the new era, for the transport before this one, or for a sign of life.
    let is_a_probe = match *request.method() {
        Method::POST => subject == "ping" || objections::is_of_the_new_era(message, Some(request)),
        _ => header(request, VERSION_HEADER).is_none() || mock.sessions.is_empty(),
    };
    // What is no probe goes on in the newest session.
    let newest = mock
        .sessions
        .keys()
        .next_back()
        .copied()
        .filter(|_| !is_a_probe);
    if newest.is_none() {
        mock.record_request(0, subject, &message["params"], Some(request));
    }
    let objection = (!is_a_probe).then(|| format!("it has no {SESSION_HEADER} header"));
    mock.complain(newest.unwrap_or(0), subject, objection);
    newest.ok_or(StatusCode::BAD_REQUEST)
}

async fn sessionless(mock: SharedMock, request: &Request, message: &Value) -> Response {
    let (session, outbox, replies) = mock.lock().open();
    let subject = message["method"].as_str().unwrap_or("a message");
    (mock.lock()).complain(session, subject, objections::to_media_types(request));
    mock.lock()
        .receive(session, message, Some(request), &outbox);
    drop(outbox);
    if message["method"] == "subscriptions/listen" {
        return events(replies, StreamGuard(mock, session));
    }
    mock.lock().sessions.remove(&session);
    single_reply(&mock, request, replies).await
}

/// The first stream gets what was sent before it opened; a later one replaces it.
fn reopen_stream(mock: &SharedMock, session: SessionId) -> UnboundedReceiver<ToRelay> {
    let mut mock = mock.lock();
    mock.backlog.remove(&session).unwrap_or_else(|| {
        let (outbox, notifications) = unbounded_channel();
        mock.sessions.insert(session, outbox);
        mock.record(session, Traffic::StreamReopened);
        notifications
    })
}

/// Ends the stream after an event from which to resume, as MCP 2025-11-25 lets a server do.
async fn put_off(
    mock: &SharedMock,
    session: SessionId,
    mut replies: UnboundedReceiver<ToRelay>,
) -> Response {
    let id = fastrand::u64(..).to_string();
    let priming = format!("id: {id}\nretry: 100\ndata: \n\n");
    if let Some(ToRelay::Stdout(reply)) = replies.recv().await {
        mock.lock().unsent.insert((session, id), reply);
    }
    http::stream("text/event-stream", stream::iter([priming]))
}

async fn single_reply(
    mock: &SharedMock,
    request: &Request,
    mut replies: UnboundedReceiver<ToRelay>,
) -> Response {
    let Some(ToRelay::Stdout(reply)) = replies.recv().await else {
        return http::json(StatusCode::ACCEPTED, String::new());
    };
    let wrong_version =
        serde_json::from_str(&reply).is_ok_and(|r: Value| r["error"]["code"] == -32022);
    if wrong_version {
        return http::json(StatusCode::BAD_REQUEST, reply);
    }
    if !mock.lock().behaviour.streams_replies {
        return http::json(StatusCode::OK, reply);
    }
    // As the TypeScript SDK sends it. Only this version has an empty event from which to resume.
    let is_primed = header(request, VERSION_HEADER) == Some(OLD_VERSION);
    let priming = is_primed.then(|| format!("id: {}\ndata: \n\n", fastrand::u64(..)));
    let rest = [
        ": keepalive\n\n".into(),
        format!("event: message\ndata: {reply}\n\n"),
    ];
    http::stream(
        "text/event-stream",
        stream::iter(priming.into_iter().chain(rest)),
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
