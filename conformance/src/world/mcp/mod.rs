//! Mock MCP servers, over stdio and Streamable HTTP, in both eras of the protocol.
//!
//! `protocol` decides every answer, and the two transports only carry it. `scrutiny` complains of
//! what a real server would refuse. A check steers a mock through a [`Server`](super::Server).

mod names;
mod objections;
mod protocol;
mod registry;
mod scrutiny;
mod stdio;
mod streamable;
mod versions;

pub use names::{
    HALF_A_CHARACTER, LAUNCHER, LONE_SURROGATE, OTHER_ADDRESS, RESULT, Resource, ResourceKind,
    TOOL, result_of, tool_of,
};
pub use protocol::{Mock, MockBehaviour, ScriptedReply, send};
pub use registry::Servers;
pub use stdio::start_servers;
pub use versions::{NEW_VERSION, OLD_VERSION};
