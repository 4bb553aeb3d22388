//! Hot reload (RFC 0017 §5), apart from the servers and listeners that it is applied to.
//!
//! [`Reload`] decides what happens when, and does no I/O. [`gate`] is where runs meet it, and
//! [`watch`] is one of its triggers. `supervisor/reconfigure.rs` carries its decisions out.

mod blind_spots;
pub mod gate;
mod machine;
pub mod watch;

pub use machine::{Reload, ReloadAction, ReloadFacts, ReloadTrigger};
