//! A black-box suite that tells whether an `agentd` binary honours RFC 0017.
//!
//! The command line is the interface. [`main`] is public so that the binary and the cargo test
//! target can share it. The hidden modules are internal: they are public for the project's own
//! tests alone, and new code should not rely on them.
//!
//! `docs/architecture.md` says what each module is for, and which it may import.

#[doc(hidden)]
pub mod bench;
#[doc(hidden)]
pub mod check;
#[doc(hidden)]
pub mod checks;
#[doc(hidden)]
pub mod corpus;
#[doc(hidden)]
pub mod dialect;
#[doc(hidden)]
pub mod report;
#[doc(hidden)]
pub mod requirements;
#[doc(hidden)]
pub mod runner;
#[doc(hidden)]
pub mod scenario;
#[doc(hidden)]
pub mod schema;
#[doc(hidden)]
pub mod target;
#[doc(hidden)]
pub mod types;

mod cli;
mod compat;
mod escape;
mod laws;
mod mistake;
mod probe;
mod process;
mod user_file;
mod world;

pub use cli::{EntryPoint, main};

/// A deprecated name for [`EntryPoint`].
pub use cli::EntryPoint as Door;
