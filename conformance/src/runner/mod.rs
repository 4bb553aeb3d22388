//! Chooses the checks, runs them in parallel, and turns each outcome into a row of the report.

mod causes;
mod conclude;
mod evidence;
mod execute;
mod execution;
mod known;
mod obstacles;
mod queue;
mod quick;
mod reason;
mod schedule;
mod second_try;
mod selection;
mod shard;
mod shrink;

pub use evidence::print_as_it_happens;
pub use known::KnownFailures;
pub use quick::one_for_each_must;
pub use schedule::{Runner, watches_all};
pub use selection::Selection;
pub use shard::Shard;
