//! How the binary presents itself, takes its settings, runs and logs.

mod endpoint;
mod logs;
mod manifest;
mod modes;
mod settings;
mod spelling;

use crate::check::Check;

pub use manifest::{MANIFEST, REQUIRED};
pub use modes::{CALLS_TOOLS, LOOPS, REACTS, RUNS, SCHEDULES};
pub use settings::{FLAGS_ADD, SENDS_HEADERS};

pub fn checks() -> Vec<Check> {
    [
        manifest::checks(),
        modes::checks(),
        settings::checks(),
        spelling::checks(),
        endpoint::checks(),
        logs::checks(),
    ]
    .concat()
}
