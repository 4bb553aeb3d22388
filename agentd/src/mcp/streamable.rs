//! The Streamable HTTP transport: a POST for each message, answered in JSON or as an event stream.

use std::io::BufReader;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use serde_json::Value;

use super::inbox::Inbox;
use super::protocol::{SESSION_HEADER, VERSION_HEADER};
use super::transport::{McpTransport, Outgoing};
use super::{MAX_MESSAGE_BYTES, McpError, REQUEST_TIMEOUT};
use crate::config::Headers;
use crate::http::client::{ClientRequest, ClientResponse};
use crate::http::{EventStream, HttpError};
use crate::net::{Connector, Url};
use crate::secret::Redactor;
use crate::util::clock::FOREVER;
use crate::util::wait::{self, Cancel, Deadline};

/// Some servers hold back a stream's head until its first event, so it is not awaited for long.
const STREAM_HEAD_TIMEOUT: Duration = Duration::from_secs(1);
const DELETE_TIMEOUT: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct HttpTransport(Arc<HttpEndpoint>);

struct HttpEndpoint {
    endpoint: Url,
    headers: Headers,
    tls: Connector,
    inbox: Arc<Inbox>,
    session: OnceLock<String>,
    /// The session's, for the DELETE of a client whose handshake was cut short.
    version: OnceLock<String>,
    /// Ends every stream.
    closed: Cancel,
}

impl HttpTransport {
    pub fn new(endpoint: &Url, headers: &Headers, tls: &Connector, inbox: &Arc<Inbox>) -> Self {
        Self(Arc::new(HttpEndpoint {
            endpoint: endpoint.clone(),
            headers: headers.clone(),
            tls: tls.clone(),
            inbox: Arc::clone(inbox),
            session: OnceLock::new(),
            version: OnceLock::new(),
            closed: Cancel::default(),
        }))
    }
}

impl McpTransport for HttpTransport {
    /// Returns when the reply is in the inbox.
    fn send(&self, message: &Outgoing, deadline: &Deadline) -> Result<(), McpError> {
        let endpoint = &self.0;
        let is_awaited = || request_id(message).is_some_and(|id| endpoint.inbox.is_awaited(id));
        let result = endpoint
            .open("POST", message, deadline)
            .and_then(|response| endpoint.receive(response, message, is_awaited));
        if result.is_err() {
            deadline.remaining()?;
        }
        match result {
            Err(error @ (McpError::SessionExpired | McpError::Http(HttpError::Io(_)))) => {
                endpoint.inbox.lose(error.to_string());
                Err(error)
            }
            Ok(()) if is_awaited() => {
                Err(McpError::Violation("ended its response without a reply"))
            }
            result => result,
        }
    }

    fn listen(&self, message: Outgoing, until: &Cancel) -> Result<(), McpError> {
        let (endpoint, until) = (Arc::clone(&self.0), until.clone());
        let (opened, opening) = wait::oneshot::<()>();
        let stream = move || {
            let deadline = until.deadline(FOREVER);
            let _ends_on_close = endpoint.closed.on_cancel(move || until.cancel());
            let response = endpoint.open(
                if message.body.is_some() {
                    "POST"
                } else {
                    "GET"
                },
                &message,
                &deadline,
            );
            drop(opened);
            let ended = response.and_then(|response| {
                endpoint.receive(response, &message, || !endpoint.closed.is_cancelled())
            });
            if !deadline.cancel.is_cancelled() {
                endpoint.stream_ended(request_id(&message), ended);
            }
        };
        wait::spawn("mcp-stream", stream).map_err(McpError::Spawn)?;
        let _ = opening.wait(&self.0.closed.deadline(STREAM_HEAD_TIMEOUT));
        Ok(())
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

impl HttpEndpoint {
    fn open(
        &self,
        method: &'static str,
        message: &Outgoing,
        deadline: &Deadline,
    ) -> Result<ClientResponse, McpError> {
        let mut request = ClientRequest::new(method, &self.endpoint);
        request.set(
            "accept",
            if method == "GET" {
                "text/event-stream"
            } else {
                "application/json, text/event-stream"
            },
        );
        request
            .set_declared(&self.headers)
            .map_err(McpError::Secret)?;
        self.version
            .get()
            .inspect(|version| request.set(VERSION_HEADER, version));
        for (name, value) in &message.headers {
            request.set(name, value);
            if name == VERSION_HEADER && self.session.get().is_some() {
                self.version.get_or_init(|| value.clone());
            }
        }
        self.session
            .get()
            .inspect(|session| request.set(SESSION_HEADER, session));
        let body = message
            .body
            .as_ref()
            .map(Value::to_string)
            .unwrap_or_default();
        let response = request.send(body.as_bytes(), &self.tls, deadline)?;

        let is_initialize = message
            .body
            .as_ref()
            .is_some_and(|body| body["method"] == "initialize");
        match response.head.fields.get(SESSION_HEADER) {
            _ if response.head.status == 404
                && method == "POST"
                && self.session.get().is_some() =>
            {
                return Err(McpError::SessionExpired);
            }
            Some(session) if is_initialize => drop(self.session.set(session.into())),
            _ => {}
        }
        Ok(response)
    }

    /// Delivers the response's messages for as long as `wanted` holds.
    fn receive(
        &self,
        response: ClientResponse,
        sent: &Outgoing,
        wanted: impl Fn() -> bool,
    ) -> Result<(), McpError> {
        let ClientResponse {
            head,
            body,
            redactor,
        } = response;
        let is_stream = head
            .fields
            .get("content-type")
            .is_some_and(|kind| kind.to_ascii_lowercase().starts_with("text/event-stream"));
        if head.is_success() && is_stream {
            let mut events = EventStream::new(BufReader::new(body), MAX_MESSAGE_BYTES);
            while wanted()
                && let Some(data) = events.next_data()?
            {
                self.deliver(&data, &redactor, sent);
            }
            return Ok(());
        }
        let id = request_id(sent);
        // An error status may carry the JSON-RPC error that explains it.
        if id.is_some() && !matches!(head.status, 401 | 403) {
            self.deliver(&body.bytes(MAX_MESSAGE_BYTES)?, &redactor, sent);
        }
        let is_answered = id.is_some_and(|id| !self.inbox.is_awaited(id));
        let is_accepted = head.is_success() && sent.body.is_some();
        if is_answered || is_accepted {
            Ok(())
        } else {
            Err(McpError::Status(head.status))
        }
    }

    fn deliver(&self, data: &[u8], redactor: &Redactor, sent: &Outgoing) {
        let Ok(mut message) = serde_json::from_slice(data) else {
            return;
        };
        redactor.json(&mut message);
        if let Some(reply) = self.inbox.deliver(message) {
            let headers = sent
                .headers
                .iter()
                .filter(|(name, _)| name == VERSION_HEADER)
                .cloned()
                .collect();
            let _ = self.open(
                "POST",
                &Outgoing {
                    body: Some(reply),
                    headers,
                },
                &self.closed.deadline(REQUEST_TIMEOUT),
            );
        }
    }

    /// Updates may have been missed, so the loss of a live stream is the loss of the connection.
    fn stream_ended(&self, listen_id: Option<u64>, ended: Result<(), McpError>) {
        match (listen_id, ended) {
            (Some(id), ended) if !self.inbox.is_listening(id) => {
                self.inbox.resolve(
                    id,
                    Err(ended
                        .err()
                        .unwrap_or(McpError::Violation("did not acknowledge the subscription"))),
                );
            }
            // This server offers no stream, which it may.
            (None, Err(McpError::Status(200..300 | 400 | 404..=406 | 501))) => {}
            (_, Ok(())) => self.inbox.lose("the server ended its event stream".into()),
            (_, Err(error)) => self
                .inbox
                .lose(format!("the event stream failed: {}", error.for_log())),
        }
    }
}

fn request_id(message: &Outgoing) -> Option<u64> {
    message.body.as_ref()?["id"].as_u64()
}
