//! What the reference promises beyond the contract, and the conformance suite therefore leaves out:
//! its own limits, and how it treats peers that misbehave.

mod control;
mod exec;
mod harness;
mod process;
mod servers;
#[path = "../support/mod.rs"]
mod support;
