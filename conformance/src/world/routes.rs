//! Judges several ways to give a setting in one check, and says which of them broke.

use super::launch::Launch;
use super::sandbox::World;
use crate::types::{Outcome, Setting, Stop};

impl World<'_> {
    /// Gives each setting this value by its flag, and then by its variable.
    pub fn judge_by_flag_and_variable<'w>(
        &self,
        launch: &Launch<'w>,
        settings: &[Setting],
        value: impl ToString,
        judge: impl Fn(Launch<'w>) -> Outcome,
    ) -> Outcome {
        let starts = settings.iter().flat_map(|&setting| {
            let names = [
                self.dialect().flag(setting),
                self.dialect().variable(setting),
            ];
            let launches = launch.by_flag_and_variable(setting, value.to_string());
            launches.into_iter().zip(names)
        });
        self.judge_each_expressible(
            starts.map(|(launch, name)| given_by(name.unwrap_or_default(), judge(launch))),
        )
    }
}

/// Adds to a failure the flag or the variable that was being tried.
pub fn given_by(name: &str, outcome: Outcome) -> Outcome {
    outcome.map_err(|stop| match stop {
        Stop::Mismatch { expected, seen } => Stop::Mismatch {
            expected,
            seen: format!("{seen}\nwhen it is given by {name}"),
        },
        other => other,
    })
}
