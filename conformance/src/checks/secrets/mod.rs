//! Credentials: that they arrive, that they rotate, and that they go nowhere else.

mod between_runs;
mod leaks;
mod sources;
pub mod support;
mod unusable;
mod within_a_run;

use crate::check::Check;

pub fn checks() -> Vec<Check> {
    [
        sources::checks(),
        between_runs::checks(),
        unusable::checks(),
        within_a_run::checks(),
        leaks::checks(),
    ]
    .concat()
}
