//! A black-box suite that tells whether an `agentd` binary honours RFC 0017.
//!
//! The command line is the interface. [`main`] is public so that the binary and the cargo test
//! target can share it; the hidden modules are public for the project's own tests alone.

#[doc(hidden)]
pub mod check;
#[doc(hidden)]
pub mod checks;
mod cli;
#[doc(hidden)]
pub mod corpus;
#[doc(hidden)]
pub mod dialect;
mod escape;
mod probe;
mod process;
#[doc(hidden)]
pub mod report;
#[doc(hidden)]
pub mod requirements;
#[doc(hidden)]
pub mod runner;
#[doc(hidden)]
pub mod schema;
#[doc(hidden)]
pub mod target;
#[doc(hidden)]
pub mod types;
mod user_file;
mod world;

pub use cli::{EntryPoint, main};
