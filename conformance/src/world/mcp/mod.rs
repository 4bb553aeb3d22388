//! Mock MCP servers, over stdio and Streamable HTTP, in both eras of the protocol.
//!
//! `protocol` decides every answer, and the two transports only carry it. A check steers a mock
//! through a [`Server`](super::Server).

mod names;
mod protocol;
mod registry;
mod stdio;
mod streamable;

pub use names::{
    LAUNCHER, OTHER_ADDRESS, RESULT, Resource, ResourceKind, TOOL, result_of, tool_of,
};
pub use protocol::{Mock, MockBehaviour, NEW_VERSION, OLD_VERSION, ScriptedReply, send};
pub use registry::Servers;
pub use stdio::start_servers;
