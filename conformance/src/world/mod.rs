//! One check's sandbox: a folder, a mock model, mock MCP servers, and a timeline of it all.
//!
//! A check is handed a [`World`]. It builds a [`Config`] and a [`Launch`] from it, starts a
//! [`Daemon`], acts on that, and waits from a [`Mark`] on the timeline for the [`Fact`] it expects.

mod certificates;
mod config;
mod control;
mod daemon;
mod debugger;
mod event;
mod fact;
mod files;
mod gaps;
mod http;
mod invariant;
mod launch;
mod mcp;
mod mcp_probe;
mod metrics;
mod model;
mod placeholders;
mod ports;
mod router;
mod sandbox;
mod server;
mod spawn;
mod subagents;
mod timeline;
mod tool_calls;
mod volume;

pub use certificates::CertificateAuthority;
pub use config::{Config, TYPO, config, secret_in_file, secret_in_variable};
pub use control::{Client, Control, ControlReply};
pub use daemon::{DEFAULT_QUIESCE, Daemon, Finished, STEP_COST};
pub use event::Event;
pub use fact::{Fact, Lane, SessionId, StepPlace, Traffic};
pub use files::{CONFIG_FILE, OWN_FILES};
pub use invariant::Invariant;
pub use launch::{INSTRUCTION, Launch};
pub use mcp::ScriptedReply;
pub use mcp_probe::{behaviour_of, era_over};
pub use metrics::MetricsClient;
pub use model::{ANSWER, ModelCall, Reply};
pub use placeholders::{
    MISPLACED, check_placeholders, secrets_in_placeholders, servers_in_placeholders,
};
pub use ports::Port;
pub use sandbox::World;
pub use server::{INBOX, Server};
pub use subagents::{opens_a_subagent, spawn};
pub use timeline::{Entry, Mark};
