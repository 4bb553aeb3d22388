//! Scenarios: checks that are written as a list of steps. `fixtures/README.md` is their manual.
//!
//! `format` holds the steps as plain data, `rules` finds the mistakes in a list of them before
//! anything starts, and `play` takes them in a sandbox.

mod file;
pub mod format;
mod needs;
mod play;
mod rules;

pub use file::{Scenario, read_step_for_mocks, render};
pub use format::json_schema;
pub use play::Player;
pub use rules::check_server_name;
