//! A minimal agent daemon: the reference implementation of RFC 0017.
//!
//! ```text
//! args, env, file ─▶ config ─▶ Arc<Config> ─▶ supervisor ─▶ agent ─▶ intel, mcp ─▶ http, sys
//!                                                ▲
//!                      signals, watch, MCP news, control: all events on one channel
//! ```
//!
//! The public modules are public for the binary, the benchmarks and the fuzz targets. The stable
//! interface is the process's, not this library's.

pub mod cli;
pub mod config;
pub mod http;

mod agent;
mod control;
mod drain;
mod exit;
mod extension;
mod intel;
#[cfg(feature = "runtime-layers")]
mod layers;
mod log;
mod mcp;
mod metrics;
mod net;
mod reload;
mod secret;
mod supervisor;
mod sys;
mod tool;
mod util;
