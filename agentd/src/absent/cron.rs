//! Stands in for `cron` in a build without that feature.

use std::time::SystemTime;

/// It has no values, so no code that holds one can run.
#[derive(Clone, Debug)]
pub enum Cron {}

impl Cron {
    pub fn parse(_expression: &str) -> Result<Self, &'static str> {
        Err("this build has no cron support")
    }

    pub fn next_after(&self, _time: SystemTime) -> Option<SystemTime> {
        match *self {}
    }
}
