//! One test binary, so that the suite is linked once.

mod baselines;
mod command_line;
mod corpus;
mod dialects;
mod gate;
mod hostile_targets;
mod meeting;
mod reports;
mod schema_diff;
mod support;
mod traceability;
