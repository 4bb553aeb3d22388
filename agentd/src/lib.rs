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
mod child;
mod clock;
mod control;
#[cfg_attr(not(feature = "cron"), path = "absent/cron.rs")]
mod cron;
mod exit;
mod features;
mod intel;
#[cfg_attr(not(feature = "runtime-layers"), path = "absent/layers.rs")]
mod layers;
mod log;
mod manifest;
mod mcp;
mod metrics;
mod secret;
mod supervisor;
mod sys;
mod text;
#[cfg_attr(not(feature = "tls"), path = "absent/tls.rs")]
mod tls;
mod wait;
#[cfg_attr(not(feature = "config-watch"), path = "absent/watch.rs")]
mod watch;
