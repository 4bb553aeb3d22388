//! The binary under test: how to find or build it, and what is known about it.
//!
//! Nothing here runs the target. `probe` does, and fills in a [`Target`].

mod binary;
mod locate;
mod mcp_behaviour;
mod offers;
mod pace;
mod profile;
mod tolerances;

pub use binary::Binary;
pub use locate::{Located, locate};
pub use mcp_behaviour::McpBehaviour;
pub use offers::Offers;
pub use pace::Pace;
pub use profile::Target;

// Deprecated paths; see `compat`.
pub use crate::types::{Capability, Era, Form, Wire};
#[deprecated = "use `McpBehaviour`"]
pub type Habits = McpBehaviour;
