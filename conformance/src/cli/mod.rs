//! Arguments in, an exit code out. `cargo test -p conformance` and `agentd-conformance` take the
//! same arguments, and differ only by their [`EntryPoint`].

mod args;
mod bench;
mod choice;
mod dispatch;
mod entry_point;
mod matrix;
mod merge;
mod mock;
mod output_files;
mod reports;
mod rerun;
mod rerun_failed;
mod run;
mod schemas;
mod suite_run;
mod tools;
mod verdict;

pub use dispatch::main;
pub use entry_point::EntryPoint;
