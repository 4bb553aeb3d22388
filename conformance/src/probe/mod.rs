//! Runs a binary before any check does, to learn its dialect and what it offers.
//!
//! Differences between targets are settled here, so that no check needs to know whose binary it
//! drives.

mod capabilities;
mod identify;
mod recognise;
mod self_description;

pub use identify::{identify, version};
pub use self_description::ask;
