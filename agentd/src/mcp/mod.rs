//! The MCP client: both eras of the protocol, over stdio and Streamable HTTP.
//!
//! An *era* is a family of revisions: those with `initialize` and sessions, or the stateless one.
//!
//! The `Worker` of a [`Server`] keeps a `Session` alive. A session speaks MCP through a `Client`,
//! which pairs requests with the replies that an `McpTransport` delivers to its `Inbox`.

mod bundles;
mod client;
mod content;
mod handshake;
pub mod headers;
mod inbox;
mod last_reads;
pub mod protocol;
mod salvage;
mod server;
mod session;
mod stdio;
mod streamable;
mod subscriber;
mod transport;
mod worker;

use std::time::Duration;
use std::{fmt, io};

pub use server::Server;
pub use worker::ServerEvent;

use crate::http::HttpError;
use crate::secret::SecretError;
use crate::util::wait::Interrupt;

/// One message from a server, and also its whole list of tools.
const MAX_MESSAGE_BYTES: usize = 8 << 20;
/// For what a worker asks of a connected server, while its other subscriptions wait.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Debug)]
pub enum McpError {
    Spawn(io::Error),
    Secret(SecretError),
    Http(HttpError),
    Status {
        status: u16,
        words: String,
        /// What `Retry-After` asks for.
        wait: Option<Duration>,
    },
    /// Says where it leads.
    Redirect(String),
    /// The server has forgotten the session, so it did not act on the request.
    SessionExpired,
    /// The connection is gone, for this reason.
    Lost(String),
    /// The server answered with a JSON-RPC error.
    Refused {
        code: i64,
        message: String,
    },
    /// The server did something that the protocol or a limit does not allow.
    Violation(&'static str),
    Interrupted(Interrupt),
}

impl McpError {
    /// The error without the server's own words, which may quote arguments or secrets.
    pub fn for_log(&self) -> String {
        match self {
            Self::Refused { code, .. } => format!("the server answered with error {code}"),
            Self::Status { status, .. } => format!("the server answered with HTTP status {status}"),
            other => other.to_string(),
        }
    }

    fn status(&self) -> Option<u16> {
        match self {
            Self::Status { status, .. } => Some(*status),
            _ => None,
        }
    }

    /// Whether it is what a proxy says for a while, with the server behind it none the wiser.
    fn is_outage(&self) -> bool {
        matches!(self.status(), Some(429 | 502..=504))
    }

    fn asked_wait(&self) -> Duration {
        match self {
            Self::Status { wait, .. } => wait.unwrap_or_default(),
            _ => Duration::ZERO,
        }
    }
}

impl From<Interrupt> for McpError {
    fn from(interrupt: Interrupt) -> Self {
        Self::Interrupted(interrupt)
    }
}

impl From<HttpError> for McpError {
    fn from(error: HttpError) -> Self {
        Self::Http(error)
    }
}

impl fmt::Display for McpError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Spawn(error) => write!(f, "the server cannot be started: {error}"),
            Self::Secret(error) => write!(f, "the request was not sent: {error}"),
            Self::Http(error) => write!(f, "no usable reply from the server: {error}"),
            Self::Status { words, .. } if words.is_empty() => f.write_str(&self.for_log()),
            Self::Status { words, .. } => write!(f, "{}: {words}", self.for_log()),
            Self::Redirect(what) => write!(f, "the server answered with {what}"),
            Self::SessionExpired => f.write_str("the session expired"),
            Self::Lost(reason) => f.write_str(reason),
            Self::Refused { code, message } => write!(f, "{message} (error {code})"),
            Self::Violation(what) => write!(f, "the server {what}"),
            Self::Interrupted(interrupt) => write!(f, "the request was not answered: {interrupt}"),
        }
    }
}
