//! Measures a build beside another, or its validation beside an empty program.
//!
//! A [`Contender`] takes samples of each [`Benchmark`] under [`Conditions`] that are the same for
//! both sides. A [`Contest`] has the sides take turns, round after round, until the [`Interval`] of
//! each benchmark gives it a [`BenchResult`]. `docs/performance.md` has the method.

mod benchmark;
mod conditions;
mod contender;
mod contest;
mod interval;
mod live;
mod render;
mod report;
mod score;
mod validation;

pub use benchmark::Benchmark;
pub use conditions::Conditions;
pub use contender::Contender;
pub use contest::Contest;
pub use interval::Interval;
pub use report::BenchReport;
pub use score::{BenchResult, Limit, Score, Side};
