//! Budgets: that they end a run, and which runs a reload changes.

mod daemon_runs;
mod single_run;
mod subagents;
pub mod support;

use crate::check::Check;

pub fn checks() -> Vec<Check> {
    [
        single_run::checks(),
        daemon_runs::checks(),
        subagents::checks(),
    ]
    .concat()
}
