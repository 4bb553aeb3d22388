//! The Streamable HTTP transport: a POST for each message, answered in JSON or as an event stream.

mod endpoint;
mod resume;

use std::io::ErrorKind;
use std::sync::Arc;
use std::time::Duration;

use super::McpError;
use super::inbox::Inbox;
use super::transport::{McpTransport, Outgoing};
use crate::config::Headers;
use crate::http::HttpError;
use crate::net::{Connector, Url};
use crate::util::clock::FOREVER;
use crate::util::wait::{self, Cancel, Deadline};
use endpoint::HttpEndpoint;

/// Some servers hold back a stream's head until its first event, so it is not awaited for long.
const STREAM_HEAD_TIMEOUT: Duration = Duration::from_secs(1);
const DELETE_TIMEOUT: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct HttpTransport(Arc<HttpEndpoint>);

impl HttpTransport {
    pub fn new(endpoint: &Url, headers: &Headers, tls: &Connector, inbox: &Arc<Inbox>) -> Self {
        Self(Arc::new(HttpEndpoint::new(endpoint, headers, tls, inbox)))
    }
}

impl McpTransport for HttpTransport {
    /// Returns when the reply is in the inbox.
    fn send(&self, message: &Outgoing, deadline: &Deadline) -> Result<(), McpError> {
        let result = self.0.exchange(message, deadline);
        if let Err(error) = &result {
            deadline.remaining()?;
            if is_fatal(error) {
                self.0.inbox.lose(error.to_string());
            }
        }
        result
    }

    fn listen(&self, message: Outgoing, until: &Cancel) -> Result<(), McpError> {
        let (endpoint, until) = (Arc::clone(&self.0), until.clone());
        let (opened, opening) = wait::oneshot::<()>();
        let stream = move || {
            let deadline = until.deadline(FOREVER);
            let _ends_on_close = endpoint.closed.on_cancel(move || until.cancel());
            endpoint.follow(&message, &deadline, opened);
        };
        wait::spawn("mcp-stream", stream).map_err(McpError::Spawn)?;
        let _ = opening.wait(&self.0.closed.deadline(STREAM_HEAD_TIMEOUT));
        Ok(())
    }

    fn has_costly_streams(&self) -> bool {
        true
    }

    fn has_session_id(&self) -> bool {
        self.0.session.get().is_some()
    }

    /// A call in flight has a connection of its own, and is left to finish with its session.
    fn close(&self, end_session: &Outgoing) {
        let endpoint = &self.0;
        endpoint.closed.cancel();
        if endpoint.session.get().is_some() && endpoint.inbox.is_idle() {
            let _ = endpoint.open("DELETE", end_session, &Deadline::after(DELETE_TIMEOUT));
        }
    }
}

/// Whether the server or its session is gone. One connection that is cut, as proxies do, is not.
fn is_fatal(error: &McpError) -> bool {
    use ErrorKind::{BrokenPipe, ConnectionReset, UnexpectedEof};
    match error {
        McpError::Http(HttpError::Io(error)) => {
            !matches!(error.kind(), BrokenPipe | ConnectionReset | UnexpectedEof)
        }
        error => matches!(error, McpError::SessionExpired),
    }
}
