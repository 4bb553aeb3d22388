//! What can be measured.

use serde::Serialize;

/// The doc comments are the text of `--help`.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, clap::ValueEnum, strum::Display,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Benchmark {
    /// The whole process that validates a typical config
    Validate,
    /// From the start until it is ready and subscribed
    Start,
    /// From SIGHUP until a changed model is applied
    Reload,
    /// From a resource's update to the model call for it
    Update,
    /// From SIGTERM to the exit, while idle
    Drain,
    /// Resident memory after the first run
    Memory,
}

impl Benchmark {
    /// That of its samples.
    pub fn unit(self) -> &'static str {
        match self {
            Benchmark::Memory => "KiB",
            _ => "ms",
        }
    }

    pub fn needs_a_daemon(self) -> bool {
        self != Benchmark::Validate
    }
}

pub(super) fn in_ms(time: std::time::Duration) -> f64 {
    time.as_secs_f64() * 1000.0
}
