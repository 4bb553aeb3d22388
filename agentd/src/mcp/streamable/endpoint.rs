//! One HTTP request to a server, and the messages in its response.

use std::io::BufReader;
use std::sync::{Arc, OnceLock};

use crate::config::Headers;
use crate::http::client::{ClientRequest, ClientResponse};
use crate::http::retry_after::asked_wait;
use crate::http::{Cursor, EventStream};
use crate::mcp::inbox::Inbox;
use crate::mcp::protocol::{SESSION_HEADER, VERSION_HEADER};
use crate::mcp::transport::Outgoing;
use crate::mcp::{MAX_MESSAGE_BYTES, McpError, REQUEST_TIMEOUT};
use crate::net::{Connector, Url};
use crate::secret::Redactor;
use crate::util::wait::{Cancel, Deadline};

pub struct HttpEndpoint {
    endpoint: Url,
    headers: Headers,
    tls: Connector,
    pub inbox: Arc<Inbox>,
    pub session: OnceLock<String>,
    /// The session's, for the DELETE of a client whose handshake was cut short.
    version: OnceLock<String>,
    /// Ends every stream.
    pub closed: Cancel,
}

impl HttpEndpoint {
    pub fn new(endpoint: &Url, headers: &Headers, tls: &Connector, inbox: &Arc<Inbox>) -> Self {
        Self {
            endpoint: endpoint.clone(),
            headers: headers.clone(),
            tls: tls.clone(),
            inbox: Arc::clone(inbox),
            session: OnceLock::new(),
            version: OnceLock::new(),
            closed: Cancel::default(),
        }
    }

    pub fn open(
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
        let body = message.text().unwrap_or_default();
        let response = request.send(body.as_bytes(), &self.tls, deadline)?;
        if let Some(redirect) = response.redirect() {
            return Err(McpError::Redirect(redirect));
        }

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
    pub fn receive(
        &self,
        response: ClientResponse,
        sent: &Outgoing,
        cursor: &mut Cursor,
        wanted: impl Fn() -> bool,
    ) -> Result<(), McpError> {
        if is_stream(&response) {
            let mut events = EventStream::new(BufReader::new(response.body), MAX_MESSAGE_BYTES);
            while wanted()
                && let Some(data) = events.next_event(cursor)?
            {
                self.deliver(data, &response.redactor, sent);
            }
            return Ok(());
        }
        let (head, id) = (response.head, sent.id());
        let mut words = head
            .fields
            .get("www-authenticate")
            .unwrap_or_default()
            .to_owned();
        // An error status may carry the JSON-RPC error that explains it.
        if id.is_some() {
            let body = response.body.bytes(MAX_MESSAGE_BYTES)?;
            if head.status == 400 && self.session.get().is_some() && disowns_session(&body) {
                return Err(McpError::SessionExpired);
            }
            if !head.is_success() {
                words = format!("{} {words}", String::from_utf8_lossy(&body).trim());
            }
            if !matches!(head.status, 401 | 403) {
                self.deliver(body, &response.redactor, sent);
            }
        }
        let is_answered = id.is_some_and(|id| !self.inbox.is_awaited(id));
        let is_accepted = head.is_success() && sent.body.is_some();
        if is_answered || is_accepted {
            Ok(())
        } else {
            Err(McpError::Status {
                status: head.status,
                words: response.redactor.quote_refusal(words.trim()),
                wait: asked_wait(&head.fields),
            })
        }
    }

    fn deliver(&self, data: Vec<u8>, redactor: &Redactor, sent: &Outgoing) {
        for reply in self
            .inbox
            .receive(data, sent.id(), redactor)
            .unwrap_or_default()
        {
            let deadline = self.closed.deadline(REQUEST_TIMEOUT);
            let _ = self.open("POST", &sent.in_same_version(Some(reply)), &deadline);
        }
    }
}

pub fn is_stream(response: &ClientResponse) -> bool {
    let kind = response.head.fields.get("content-type");
    response.head.is_success()
        && kind.is_some_and(|kind| kind.to_ascii_lowercase().starts_with("text/event-stream"))
}

/// After a restart, many servers answer 400 where MCP asks for 404.
fn disowns_session(body: &[u8]) -> bool {
    let words = String::from_utf8_lossy(body).to_ascii_lowercase();
    ["valid session", "server not initialized"]
        .iter()
        .any(|phrase| words.contains(phrase))
}
