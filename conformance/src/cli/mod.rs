//! Arguments in, an exit code out. `cargo test -p conformance` and `agentd-conformance` take the
//! same arguments, and differ only by their [`EntryPoint`].

mod args;
mod dispatch;
mod entry_point;
mod mock;
mod output_files;
mod rerun;
mod run;
mod tools;
mod verdict;

pub use dispatch::main;
pub use entry_point::EntryPoint;
