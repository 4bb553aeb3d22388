//! The mock model endpoint. Each request becomes a [`ModelCall`] on the timeline, which a check
//! can inspect, hold and answer.

mod api;
mod call;
mod endpoint;
mod reply;

pub use call::{ModelCall, QUERY};
pub use endpoint::Model;
pub use reply::{ANSWER, Reply, TASK, ToolUse};
