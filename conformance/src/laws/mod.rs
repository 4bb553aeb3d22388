//! The contract as an executable model, which judges any timeline.
//!
//! `history` reads a timeline into what is known of one process. `book` holds the laws, each a
//! function from that to its findings. A *breach* is something that may not have happened, and a
//! *debt* something that has yet to happen. Where the contract leaves a choice, or the timeline
//! does not tell what the daemon knew, a law says nothing.

mod book;
mod history;
mod judgement;
mod law;

pub use book::{ALL, find};
pub use judgement::{Judge, Judgement, Standing};
pub use law::{Finding, Law};
