//! One check's sandbox: a folder, a mock model, mock MCP servers, and a timeline of it all.
//!
//! A check is handed a [`World`]. It builds a [`Config`] and a [`Launch`] from it, starts a
//! [`Daemon`], acts on that, and waits from a [`Mark`] on the timeline for the [`Fact`] it expects.

mod certificates;
mod complaint;
mod config;
mod control;
mod daemon;
mod debugger;
mod deed;
mod event;
mod fact;
mod files;
mod gaps;
mod http;
mod invariant;
mod launch;
mod listeners;
mod loopback;
mod mcp;
mod mcp_probe;
mod metrics;
mod model;
mod pace_probe;
mod placeholders;
mod ports;
mod router;
mod routes;
mod sandbox;
mod server;
mod spawn;
mod steering;
mod subagents;
mod timeline;
mod tolerance_probe;
mod tool_calls;
mod volume;

pub use certificates::CertificateAuthority;
pub use config::{Config, TYPO, config, secret_in_file, secret_in_variable};
pub use control::{ACKNOWLEDGED, Client, Control, ControlReply, EFFECTIVE};
pub use daemon::{
    DEFAULT_DRAIN, DEFAULT_QUIESCE, Daemon, Finished, HANDSHAKE_TIME, SERVER_STOP_TIME, STEP_COST,
    STEP_GRACE,
};
pub use deed::{Answer, Contents, Deed, Invocation, Steering};
pub use event::{Event, LEVELS};
pub use fact::{Fact, Lane, Output, SessionId, StepPlace, Traffic};
pub use files::{CONFIG_FILE, OWN_FILES};
pub use invariant::{Invariant, SECRET_MARKER};
pub use launch::{INSTRUCTION, Launch};
pub use loopback::loopback_host;
pub use mcp::{
    HALF_A_CHARACTER, LAUNCHER, RESULT, Resource, ResourceKind, ScriptedReply, result_of, tool_of,
};
pub use mcp_probe::{behaviour_of, era_over};
pub use metrics::{MetricsClient, metric_in};
pub use model::{ANSWER, ModelCall, QUERY, Reply, StopReason, TASK, ToolUse};
pub use pace_probe::measure_the_start;
pub use placeholders::{
    MISPLACED, check_placeholders, secrets_in_placeholders, servers_in_placeholders,
};
pub use ports::Port;
pub use routes::given_by;
pub use sandbox::World;
pub use server::{INBOX, Server};
pub use subagents::{Lineage, OPERATORS_TASK, opens_a_subagent, spawn, spawn_params};
pub use timeline::{Entry, Mark};
