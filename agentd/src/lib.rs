//! A minimal agent daemon: the reference implementation of RFC 0017.
//!
//! The interface is the process's: its flags, files, events and exit codes. This library is
//! internal. Three modules are public, and hidden, for the binary, the tests and the benchmarks.
//!
//! ```text
//! flags, variables, files ─▶ config ─▶ supervisor ─▶ agent ─▶ intel, mcp ─▶ http ─▶ net
//!                                          ▲
//!             signals, the watch, MCP servers, runs, operators: one channel
//! ```
//!
//! The modules stand in floors, in the groups below, and each imports only from lower floors.
//! `docs/daemon.md` says what each is for, and where to start reading.

#[doc(hidden)]
pub mod cli;

#[cfg(feature = "runtime-layers")]
mod layers;
mod supervisor;

mod control;

mod agent;

mod extension;
mod intel;
mod mcp;

#[doc(hidden)]
pub mod http;
mod tool;

// The core of RFC 0017 is `drain`, `reload`, `config` and `secret`.
mod drain;
mod reload;

#[doc(hidden)]
pub mod config;

mod net;

mod log;
mod metrics;
mod secret;

mod exit;
mod util;

mod sys;
