//! What the reference promises beyond the contract, and the conformance suite therefore leaves out:
//! its own limits, and how it treats peers that misbehave.

mod bundles;
mod control;
mod exec;
mod harness;
mod masking;
mod model;
mod process;
mod results;
mod servers;
mod shell_server;
mod streams;
#[path = "../support/mod.rs"]
mod support;
#[cfg(feature = "config-watch")]
mod watch;
