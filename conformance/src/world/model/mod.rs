//! The mock model endpoint. Each request becomes a [`ModelCall`] on the timeline, which a check
//! can inspect, hold and answer.

mod anthropic;
mod api;
mod call;
mod chat;
mod conversation;
mod endpoint;
mod objections;
mod render;
mod reply;
mod responses;
mod turn;

pub use call::{ModelCall, QUERY};
pub use endpoint::Model;
pub use objections::DUE_TO_THE_CONFIG;
pub use reply::{ANSWER, Reply, TASK, ToolUse};
pub use turn::StopReason;
