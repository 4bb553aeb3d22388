//! Spawning, signals, reaping and resource use: the only user of `nix` and `/proc`.
//!
//! The suite's own binary is also started again as a child, in four roles. A `reaper` is the
//! parent of each target process, a `program` is one that the target runs, such as the `relay` that
//! plays a stdio MCP server, a `stand_in` takes the place of a target that the user starts, and a
//! `stopwatch` times short-lived programs.

mod channel;
mod exit;
mod files;
pub mod inherited;
mod inspect;
pub mod interrupt;
mod load;
mod output;
pub mod page_cache;
pub mod program;
pub mod reaper;
pub mod relay;
pub mod stand_in;
pub mod stopwatch;
mod tree;

pub use nix::sys::signal::Signal;

pub use channel::frame;
pub use exit::Exit;
pub use files::make_pipe;
pub use inspect::{
    Footprint, cpu_time, exists, parent_working_dir, resident_kib, with_descendants,
};
pub use load::{LoadMeter, cores, has_an_idle_core};
pub use output::Observer;
pub use program::{HelperSession, Program};
pub use reaper::SpawnRequest;
pub use tree::ProcessTree;
