//! What the client needs of stdio and of HTTP alike.

use serde_json::Value;

use super::McpError;
use crate::util::wait::{Cancel, Deadline};

/// Carries messages to a server, and delivers all that comes back to the inbox.
pub trait McpTransport: Send + Sync {
    fn send(&self, message: &Outgoing, deadline: &Deadline) -> Result<(), McpError>;

    /// Opens a stream of notifications that lasts until `until`. With no body, it is the one
    /// stream of a session.
    fn listen(&self, message: Outgoing, until: &Cancel) -> Result<(), McpError>;

    /// Returns once the server is stopped or the session is ended.
    fn close(&self, end_session: &Outgoing);
}

/// A message, and the headers that go with it over HTTP.
#[derive(Default)]
pub struct Outgoing {
    pub body: Option<Value>,
    pub headers: Vec<(String, String)>,
}
