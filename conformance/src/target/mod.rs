//! Finds or builds the binary and learns what it offers. Every difference between targets is
//! settled here, so that no check needs to know whose binary it drives.

mod capability;
mod habits;
mod locate;
mod offers;
mod printed;
mod recognise;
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
use crate::dialect::{Command, Dialect};
use crate::world::{Finished, World};
use printed::Printed;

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
    pub dialect: &'static Dialect,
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
    /// Asks the binary what it offers, in sandboxes under `scratch`. Its dialect is recognised unless
    /// one is `chosen`.
    pub fn meet(
        binary: Binary,
        chosen: Option<&'static Dialect>,
        assumed: &[Capability],
        scratch: &Path,
    ) -> anyhow::Result<Self> {
        let mut target = Target::unasked(binary, chosen.unwrap_or(Dialect::rfc()), scratch);
        let mut printed = Printed::ask(&target)?;
        let dialect = chosen.map_or_else(|| recognise::recognise(&target, &printed), Ok)?;
        if dialect.has(Command::Manifest) {
            printed.refuse_other_contract()?;
        } else {
            (printed.manifest, printed.manifest_hang) = Default::default();
        }
        // There is one for each run of the suite, and every event refers to it.
        target.dialect = Box::leak(Box::new(
            dialect.clone().narrowed_to(|flag| printed.lists(flag)),
        ));
        Offers::learn(&mut target, printed, assumed);
        Ok(target)
    }

    pub fn unasked(binary: Binary, dialect: &'static Dialect, scratch: &Path) -> Self {
        Target {
            binary,
            dialect,
            offers: Offers::default(),
            golden: None,
            required: Vec::new(),
            waits_for_cron: false,
            scratch: scratch.into(),
            habits: OnceLock::new(),
            other_era: OnceLock::new(),
        }
    }

    pub fn ask(&self, command: Command) -> Outcome<Finished> {
        self.sandbox(command.into(), None)?.ask(command)
    }

    /// As its manifest gives it, or else as it prints it.
    pub fn version(&self) -> String {
        if self.dialect.has(Command::Manifest) {
            return self.offers.manifest["agent_version"]
                .as_str()
                .unwrap_or_default()
                .into();
        }
        let printed = self
            .ask(Command::Version)
            .map(|finished| finished.stdout)
            .unwrap_or_default();
        let is_a_version = |word: &&str| {
            word.trim_start_matches('v')
                .starts_with(|c: char| c.is_ascii_digit())
        };
        printed
            .split_whitespace()
            .find(is_a_version)
            .unwrap_or_default()
            .into()
    }

    fn in_dialect(&self, dialect: &'static Dialect) -> Self {
        Target::unasked(self.binary.clone(), dialect, &self.scratch)
    }

    fn sandbox(&self, name: &str, wire: Option<Wire>) -> Outcome<World<'_>> {
        World::new(self, &self.scratch.join(format!("probe-{name}")), wire)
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
