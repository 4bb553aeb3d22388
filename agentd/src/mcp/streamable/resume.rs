//! A closed connection is not a lost session: the stream is opened again, from its last event if
//! that had an id (MCP 2025-11-25, Transports).

use std::time::{Duration, Instant};

use super::endpoint::{HttpEndpoint, is_stream};
use super::is_fatal;
use crate::http::{Cursor, HttpError};
use crate::mcp::McpError;
use crate::mcp::transport::Outgoing;
use crate::util::clock;
use crate::util::wait::{Deadline, Reply};

/// Attempts in a row that may fail, as they do while a proxy restarts.
const MAX_FAILURES: u32 = 3;
/// The same in an outage, for a call whose tool has run. It comes to half a minute.
const MAX_RESUMES: u32 = 8;
/// A stream that is closed sooner than this is reopened with backoff.
const STEADY_AFTER: Duration = Duration::from_millis(250);
/// However short a `retry` the server asks for.
const MIN_PAUSE: Duration = Duration::from_millis(50);

impl HttpEndpoint {
    /// Sends a message, and returns when its reply is in the inbox. It is never sent twice.
    pub fn exchange(&self, message: &Outgoing, deadline: &Deadline) -> Result<(), McpError> {
        let is_awaited = || message.id().is_some_and(|id| self.inbox.is_awaited(id));
        let (mut cursor, mut failures) = (Cursor::default(), 0);
        let response = self.open("POST", message, deadline)?;
        let mut ended = self.receive(response, message, &mut cursor, is_awaited);
        while is_awaited()
            && cursor.last_id.is_some()
            && failures < patience(&ended)
            && !is_unreadable(&ended)
        {
            let asked = ended.as_ref().err().map(McpError::asked_wait);
            deadline.sleep(pause(&cursor, failures).max(asked.unwrap_or_default()))?;
            let resume = from_cursor(message.in_same_version(None), &cursor);
            failures += 1;
            ended = self.open("GET", &resume, deadline).and_then(|response| {
                if is_stream(&response) {
                    failures = 0;
                }
                self.receive(response, &resume, &mut cursor, is_awaited)
            });
        }
        match ended {
            Ok(()) if is_awaited() => {
                Err(McpError::Violation("ended its response without a reply"))
            }
            ended => ended,
        }
    }

    /// Keeps a stream of notifications open until `deadline`, or else loses the connection.
    /// `opened` is dropped when its first head arrives.
    pub fn follow(&self, message: &Outgoing, deadline: &Deadline, opened: Reply<()>) {
        let listen_id = message.id();
        let method = if listen_id.is_some() { "POST" } else { "GET" };
        let (mut opened, mut cursor) = (Some(opened), Cursor::default());
        let (mut failures, mut short_attempts) = (0, 0_u32);
        loop {
            let (began, is_first) = (Instant::now(), opened.is_some());
            let request = from_cursor(message.clone(), &cursor);
            let response = self.open(method, &request, deadline);
            opened = None;
            let is_open = response.as_ref().is_ok_and(is_stream);
            if is_open && !is_first {
                self.inbox.note_gap(listen_id);
            }
            let ended = response.and_then(|response| {
                self.receive(response, &request, &mut cursor, || {
                    !self.closed.is_cancelled()
                })
            });
            if deadline.remaining().is_err() || self.inbox.loss().is_some() {
                return;
            }
            // Neither an id that the server refuses nor an event that is too large is met again.
            let status = ended.as_ref().err().and_then(McpError::status);
            if is_unreadable(&ended) || matches!(status, Some(400..429)) {
                cursor.last_id = None;
            }
            failures = if is_open { 0 } else { failures + 1 };
            let error = ended
                .err()
                .unwrap_or(McpError::Violation("ended its event stream"));
            match (listen_id, status) {
                (Some(id), _) if !self.inbox.is_listening(id) => {
                    return self.inbox.resolve(id, Err(error));
                }
                // This server offers no stream, which it may.
                (None, Some(200..300 | 400 | 404..=406 | 501)) if is_first => {
                    return self.inbox.note_no_stream();
                }
                _ if is_open => {}
                _ if is_fatal(&error) || failures >= MAX_FAILURES || status == Some(404) => {
                    let reason = format!("the event stream failed: {}", error.for_log());
                    return self.inbox.lose_to(reason, error.is_outage());
                }
                _ => {}
            }
            let was_steady = began.elapsed() >= STEADY_AFTER || (is_open && cursor.retry.is_some());
            short_attempts = if was_steady {
                0
            } else {
                short_attempts.saturating_add(1)
            };
            let pause = pause(&cursor, short_attempts).max(error.asked_wait());
            if deadline.sleep(pause).is_err() {
                return;
            }
            // The next head may be held back until an event comes, so this cannot wait for it.
            self.inbox.note_gap(listen_id);
        }
    }
}

fn from_cursor(mut request: Outgoing, cursor: &Cursor) -> Outgoing {
    let last_id = cursor.last_id.clone().filter(|_| request.body.is_none());
    (request.headers).extend(last_id.map(|id| ("last-event-id".into(), id)));
    request
}

fn pause(cursor: &Cursor, failures: u32) -> Duration {
    match cursor.retry {
        Some(asked) if failures == 0 => asked.max(MIN_PAUSE),
        asked => clock::backoff(failures).max(asked.unwrap_or_default()),
    }
}

fn patience(ended: &Result<(), McpError>) -> u32 {
    match ended {
        Err(error) if error.is_outage() => MAX_RESUMES,
        _ => MAX_FAILURES,
    }
}

fn is_unreadable(ended: &Result<(), McpError>) -> bool {
    matches!(ended, Err(McpError::Http(error)) if !matches!(error, HttpError::Io(_)))
}
