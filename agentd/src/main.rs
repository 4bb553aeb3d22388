//! The `agentd` binary. Its entry point is in `sys`, with the rest of the `unsafe` code.
#![no_main]

#[path = "sys/entry.rs"]
mod entry;
