//! How the binary presents itself, takes its settings, runs and logs.

mod endpoint;
mod exit_codes;
mod logs;
mod manifest;
mod merging;
mod model_calls;
mod modes;
mod settings;
mod spelling;
mod stop_reasons;
mod support;
mod triggers;

use crate::check::Check;

pub fn checks() -> Vec<Check> {
    [
        manifest::checks(),
        modes::checks(),
        exit_codes::checks(),
        triggers::checks(),
        settings::checks(),
        merging::checks(),
        spelling::checks(),
        endpoint::checks(),
        model_calls::checks(),
        stop_reasons::checks(),
        logs::checks(),
    ]
    .concat()
}
