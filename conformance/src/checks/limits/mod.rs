//! Budgets: that they end a run, and which runs a reload changes.

mod deadlines;
mod single_run;
mod subagents;
mod support;

use crate::check::Check;

pub fn checks() -> Vec<Check> {
    [
        single_run::checks(),
        deadlines::checks(),
        subagents::checks(),
    ]
    .concat()
}
