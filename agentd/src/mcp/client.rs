//! JSON-RPC requests over one connection, in the form that its era asks for.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use serde_json::{Value, json};

use super::inbox::{Inbox, Notice, Payload};
use super::protocol::{self, CANCELLED, STATELESS_VERSION, VERSION_HEADER};
use super::stdio::StdioTransport;
use super::streamable::HttpTransport;
use super::transport::{McpTransport, Outgoing};
use super::{McpError, headers};
use crate::config::{self, ServerSpec};
use crate::net::Connector;
use crate::tool::Arguments;
use crate::util::wait::{Cancel, Deadline, Interrupt};

/// For telling a server that a request is abandoned. The run that gave up waits this long.
const CANCEL_TIMEOUT: Duration = Duration::from_millis(250);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Era {
    /// `initialize` is yet to be answered.
    Opening,
    Session(&'static str),
    Stateless,
}

#[derive(Clone)]
pub struct Client {
    pub era: Era,
    pub inbox: Arc<Inbox>,
    transport: Arc<dyn McpTransport>,
    next_id: Arc<AtomicU64>,
}

/// An acknowledged `subscriptions/listen`.
pub struct Listening {
    pub id: u64,
    until: Cancel,
    /// The part of the filter that the server agreed to.
    pub agreed: Value,
}

impl Client {
    /// A stdio server is started, and lives no longer than the calling thread.
    pub fn open(
        spec: &ServerSpec,
        tls: &Connector,
        notify: impl Fn(Notice) + Send + Sync + 'static,
    ) -> Result<Self, McpError> {
        let inbox = Arc::new(Inbox::new(notify));
        let transport: Arc<dyn McpTransport> = match &spec.transport {
            config::Transport::Stdio(launch) => Arc::new(
                StdioTransport::start(&spec.name, launch, &inbox).map_err(McpError::Spawn)?,
            ),
            config::Transport::Http { endpoint, headers } => {
                Arc::new(HttpTransport::new(endpoint, headers, tls, &inbox))
            }
        };
        Ok(Self {
            era: Era::Opening,
            inbox,
            transport,
            next_id: Arc::new(1.into()),
        })
    }

    pub fn in_era(&self, era: Era) -> Self {
        Self {
            era,
            ..self.clone()
        }
    }

    pub fn request(
        &self,
        method: &str,
        params: Value,
        deadline: &Deadline,
    ) -> Result<Payload, McpError> {
        self.exchange(method, params, deadline, |message| {
            self.transport.send(&message, deadline)
        })
        .1
    }

    /// Calls a tool, and tells the server if the caller stops waiting.
    pub fn call_tool(
        &self,
        name: &str,
        schema: &Value,
        arguments: &Arguments,
        deadline: &Deadline,
    ) -> Result<Payload, McpError> {
        let (id, result) = self.exchange(
            "tools/call",
            json!({"name": name, "arguments": null}),
            deadline,
            |mut message| {
                message.arguments = Some(arguments.text.clone());
                if self.era == Era::Stateless {
                    message
                        .headers
                        .extend(headers::argument_headers(schema, arguments));
                }
                self.transport.send(&message, deadline)
            },
        );
        if matches!(result, Err(McpError::Interrupted(_))) {
            self.abandon(id);
        }
        result
    }

    pub fn notify(&self, method: &str, params: Value, deadline: &Deadline) -> Result<(), McpError> {
        self.inbox.note_notification();
        self.transport
            .send(&self.outgoing(None, method, params), deadline)
    }

    /// Sends `subscriptions/listen`, and waits for its acknowledgement.
    pub fn listen(&self, filter: Value, deadline: &Deadline) -> Result<Listening, McpError> {
        let until = Cancel::default();
        let (id, result) = self.exchange(
            "subscriptions/listen",
            json!({"notifications": filter}),
            deadline,
            |message| self.transport.listen(message, &until),
        );
        let mut acknowledgement = result.inspect_err(|_| until.cancel())?.to_value();
        Ok(Listening {
            id,
            until,
            agreed: acknowledgement["notifications"].take(),
        })
    }

    pub fn stop_listening(&self, listening: &Listening) {
        self.close_stream(listening);
        self.abandon(listening.id);
    }

    /// Over HTTP, this alone tells the server to stop.
    pub fn close_stream(&self, listening: &Listening) {
        self.inbox.forget(listening.id);
        listening.until.cancel();
    }

    /// Opens the stream on which a session's notifications arrive.
    pub fn open_session_stream(&self) -> Result<(), McpError> {
        self.transport.listen(self.bodiless(), &Cancel::default())
    }

    pub fn has_costly_streams(&self) -> bool {
        self.transport.has_costly_streams()
    }

    /// Whether the server would say so if it had restarted, and forgotten its subscriptions.
    pub fn has_session_id(&self) -> bool {
        self.transport.has_session_id()
    }

    pub fn close(&self) {
        self.transport.close(&self.bodiless());
    }

    fn exchange(
        &self,
        method: &str,
        params: Value,
        deadline: &Deadline,
        send: impl FnOnce(Outgoing) -> Result<(), McpError>,
    ) -> (u64, Result<Payload, McpError>) {
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        let result = self.inbox.expect(id).and_then(|awaited| {
            send(self.outgoing(Some(id), method, params))?;
            awaited.wait(deadline)?.ok_or(Interrupt::Cancelled)?
        });
        if result.is_err() {
            self.inbox.forget(id);
        }
        (id, result)
    }

    fn abandon(&self, id: u64) {
        let _ = self.notify(
            CANCELLED,
            json!({"requestId": id}),
            &Deadline::after(CANCEL_TIMEOUT),
        );
    }

    fn bodiless(&self) -> Outgoing {
        let version = match self.era {
            Era::Opening => return Outgoing::default(),
            Era::Session(version) => version,
            Era::Stateless => STATELESS_VERSION,
        };
        Outgoing {
            headers: vec![(VERSION_HEADER.into(), version.into())],
            ..Outgoing::default()
        }
    }

    fn outgoing(&self, id: Option<u64>, method: &str, mut params: Value) -> Outgoing {
        let mut headers = self.bodiless().headers;
        if self.era == Era::Stateless {
            headers.extend(headers::routing_headers(method, &params));
            params["_meta"] = json!({
                protocol::META_VERSION: STATELESS_VERSION,
                protocol::META_CLIENT_INFO: protocol::implementation(),
                protocol::META_CLIENT_CAPABILITIES: {},
            });
        }
        let mut body = protocol::notification(method, params);
        if let Some(id) = id {
            body["id"] = id.into();
        }
        Outgoing {
            body: Some(body),
            arguments: None,
            headers,
        }
    }
}
