//! Runs a binary before any check does, to learn its dialect and what it offers.
//!
//! Differences between targets are settled here, so that no check needs to know whose binary it
//! drives.

mod capabilities;
mod identify;
mod own_health;
mod recognise;
mod self_description;
mod trials;

pub use identify::{identify, version};
pub use own_health::check_own_health;
pub use self_description::ask;
