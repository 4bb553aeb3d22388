//! The wait that the endpoint has asked for. It binds every run, not only the one that was told.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use crate::util::clock;
use crate::util::wait::lock;

static QUIET: Mutex<Option<(Caller, Instant)>> = Mutex::new(None);

/// Limits are by model and by key, so a reload or a rotation ends the wait.
#[derive(Clone, PartialEq, Eq)]
pub struct Caller {
    pub model: Option<String>,
    pub headers: u64,
}

impl Caller {
    pub fn keep_quiet(&self, wait: Duration) {
        let wait = wait.max(self.quiet_left().unwrap_or_default());
        *lock(&QUIET) = Some((self.clone(), clock::after(Instant::now(), wait)));
    }

    pub fn quiet_left(&self) -> Option<Duration> {
        let quiet = lock(&QUIET);
        let (_, until) = quiet.as_ref().filter(|(told, _)| told == self)?;
        until.checked_duration_since(Instant::now())
    }
}
