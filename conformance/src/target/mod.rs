//! Finds or builds the binary and learns what it offers. Every difference between targets is
//! settled here, so that no check needs to know whose binary it drives.

mod capability;
mod habits;
mod locate;
mod offers;
mod wire;

use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

pub use capability::Capability;
pub use habits::Habits;
pub use locate::{Located, locate};
pub use offers::Offers;
pub use wire::{Era, Form, Wire};

use crate::check::Outcome;
use crate::world::{Finished, World};

/// How to run the target.
#[derive(Debug, Clone)]
pub struct Binary {
    pub path: PathBuf,
    /// Put before the suite's own arguments.
    pub args: Vec<String>,
    pub env: Vec<(String, String)>,
    pub timeout_scale: f64,
}

impl Binary {
    pub fn scaled(&self, wait: Duration) -> Duration {
        wait.mul_f64(self.timeout_scale)
    }
}

pub struct Target {
    pub binary: Binary,
    pub offers: Offers,
    /// The schema that the target's owner has frozen, if any.
    pub golden: Option<PathBuf>,
    /// What the user insists that it offers.
    pub required: Vec<Capability>,
    /// Whether the user has a minute to spare for the checks that need a cron tick.
    pub waits_for_cron: bool,
    scratch: PathBuf,
    habits: OnceLock<Habits>,
    /// The era over the form that is not its usual one.
    other_era: OnceLock<Era>,
}

impl Target {
    /// Asks the binary what it offers, in sandboxes under `scratch`.
    pub fn meet(binary: Binary, assumed: &[Capability], scratch: &Path) -> anyhow::Result<Self> {
        let mut target = Target::unasked(binary, scratch);
        target.offers = Offers::learn(&target, assumed)?;
        Ok(target)
    }

    pub fn unasked(binary: Binary, scratch: &Path) -> Self {
        Target {
            binary,
            offers: Offers::default(),
            golden: None,
            required: Vec::new(),
            waits_for_cron: false,
            scratch: scratch.into(),
            habits: OnceLock::new(),
            other_era: OnceLock::new(),
        }
    }

    /// Runs the binary with one flag and nothing else.
    pub fn ask(&self, flag: &str) -> Outcome<Finished> {
        self.sandbox(flag, None)?.bare().arg(flag).finish()
    }

    fn sandbox(&self, name: &str, wire: Option<Wire>) -> Outcome<World<'_>> {
        World::new(self, &self.scratch.join(format!("probe{name}")), wire)
    }

    /// Learned on first use, since that takes a running daemon.
    pub fn habits(&self) -> Habits {
        *self.habits.get_or_init(|| Habits::learn(self))
    }

    /// A target may speak one era over stdio and the other over HTTP.
    pub fn era_over(&self, form: Form) -> Era {
        let habits = self.habits();
        if form == self.offers.usual_form() {
            return habits.era;
        }
        *self.other_era.get_or_init(|| habits.learn_era(self, form))
    }
}
