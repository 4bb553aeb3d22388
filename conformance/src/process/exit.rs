//! How a process ended.

use nix::sys::signal::Signal;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Exit {
    Code(i32),
    Signal(i32),
}

impl std::fmt::Display for Exit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match *self {
            Exit::Code(code) => write!(f, "exit {code}"),
            Exit::Signal(number) => {
                write!(
                    f,
                    "death by {}",
                    Signal::try_from(number).map_or("a signal", Signal::as_str)
                )
            }
        }
    }
}

impl Exit {
    /// A wrapper script reports its child's death as a code.
    pub fn is_death_by(self, signal: Signal) -> bool {
        [Exit::Signal(signal as i32), Exit::Code(128 + signal as i32)].contains(&self)
    }
}
