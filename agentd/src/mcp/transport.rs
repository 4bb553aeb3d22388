//! What the client needs of stdio and of HTTP alike.

use serde_json::Value;

use super::McpError;
use super::protocol::VERSION_HEADER;
use crate::util::wait::{Cancel, Deadline};

/// Carries messages to a server, and delivers all that comes back to the inbox.
pub trait McpTransport: Send + Sync {
    fn send(&self, message: &Outgoing, deadline: &Deadline) -> Result<(), McpError>;

    /// Opens a stream of notifications that lasts until `until`. With no body, it is the one
    /// stream of a session.
    fn listen(&self, message: Outgoing, until: &Cancel) -> Result<(), McpError>;

    /// Whether each stream holds a connection and a thread.
    fn has_costly_streams(&self) -> bool {
        false
    }

    fn has_session_id(&self) -> bool {
        false
    }

    /// Returns once the server is stopped or the session is ended.
    fn close(&self, end_session: &Outgoing);
}

/// A message, and the headers that go with it over HTTP.
#[derive(Clone, Default)]
pub struct Outgoing {
    pub body: Option<Value>,
    /// The JSON that stands in for the body's `"arguments": null`.
    pub arguments: Option<String>,
    pub headers: Vec<(String, String)>,
}

impl Outgoing {
    /// If it is a request.
    pub fn id(&self) -> Option<u64> {
        self.body.as_ref()?["id"].as_u64()
    }

    /// The body, as it goes on the wire.
    pub fn text(&self) -> Option<String> {
        let text = self.body.as_ref()?.to_string();
        let Some(arguments) = &self.arguments else {
            return Some(text);
        };
        let member = format!(r#""arguments":{arguments}"#);
        Some(text.replacen(r#""arguments":null"#, &member, 1))
    }

    /// Another message, with none of this one's headers but the protocol's version.
    pub fn in_same_version(&self, body: Option<Value>) -> Self {
        let version = self
            .headers
            .iter()
            .filter(|(name, _)| name == VERSION_HEADER);
        Self {
            body,
            arguments: None,
            headers: version.cloned().collect(),
        }
    }
}
