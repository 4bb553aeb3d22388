//! Chooses the checks, runs them in parallel, and turns each outcome into a row of the report.

mod causes;
mod conclude;
mod evidence;
mod execute;
mod known;
mod schedule;
mod selection;
mod shrink;

pub use evidence::print_as_it_happens;
pub use known::KnownFailures;
pub use schedule::{Runner, default_jobs};
pub use selection::Selection;
