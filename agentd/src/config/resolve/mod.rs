//! Merges the file, the variables and the flags into a config, and checks it (RFC 0017 §3.2, §4.1).
//!
//! `resolver` picks one value, `merge` does so for every setting, `inventory` for the lists of
//! servers and subscriptions, and `rules` checks what spans several settings.

pub mod inventory;
mod merge;
mod resolver;
pub mod rules;

pub use merge::resolve;
pub use resolver::Scope;
