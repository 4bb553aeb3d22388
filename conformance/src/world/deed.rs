//! What the suite does in a sandbox, as data for the laws to read.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

use super::mcp::Resource;
use super::timeline::Mark;
use crate::dialect::GivenSetting;
use crate::process::Signal;
use crate::types::Mode;

pub enum Deed {
    /// Starts the target to do work. `None` if its command line holds more than settings.
    Launch(Option<Invocation>),
    /// The file has these contents from this very entry on.
    Write {
        path: String,
        contents: Contents,
        /// It was empty for a moment.
        in_place: bool,
    },
    Signal(Signal),
    /// Sends a request to the control surface.
    Request {
        id: u64,
        method: String,
        params: Value,
    },
    /// Has a subscription to the effective config, from here on.
    SubscribeToTheConfig,
    /// Changes a resource of a mock server.
    Update {
        resource: Resource,
        revision: u32,
        /// Whether anybody is notified.
        is_told: bool,
    },
    Steer {
        server: String,
        how: Steering,
    },
    /// The daemon has had its time for all that it was asked, and was probed from `since` on.
    Settle {
        since: Mark,
    },
}

/// The settings of one start, in the suite's own names.
pub struct Invocation {
    pub mode: Option<Mode>,
    pub givens: Vec<GivenSetting>,
    /// The variables that are no settings.
    pub env: BTreeMap<String, String>,
}

#[derive(Clone)]
pub enum Contents {
    Missing,
    Bytes {
        bytes: Arc<[u8]>,
        /// The same in the RFC's dialect, if it is a config file that the suite has composed.
        config: Option<Arc<Value>>,
    },
    /// Such as a named pipe.
    Unreadable,
}

/// What a mock server is made to do.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Steering {
    /// It loses its connections once, and then works.
    Crash,
    /// It refuses connections, or garbles them, until it recovers.
    Fail,
    /// It keeps back its handshakes, or all replies, until it is released.
    Stall,
    /// It keeps back one reply to a tool call.
    HoldCall,
    IgnoreStop,
    Release,
    Recover,
}

/// What the daemon says when it is asked.
pub enum Answer {
    /// To the request with this id. The message is null if there was none.
    Reply {
        id: u64,
        message: Value,
    },
    Pushed(Value),
    /// A page of the metrics listener.
    Page {
        path: String,
        status: u16,
        body: String,
    },
}
