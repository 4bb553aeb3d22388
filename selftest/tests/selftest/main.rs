//! One test binary, so that the suite is linked once.

mod bench;
mod capabilities;
mod command_line;
mod corpus;
mod debugging;
mod dialects;
mod formats;
mod gate;
mod generated_cases;
mod hostile_targets;
mod known_failures;
mod odd_machines;
mod profiles;
mod released_paths;
mod reports;
mod runs;
mod scenarios;
mod schema_diff;
mod slow_targets;
mod specification;
mod support;
mod traceability;
mod twins;
mod verdicts;
