//! What must be the same for all contenders, since it bears on their times.

use std::time::Duration;

use crate::dialect::Dialect;
use crate::target::Target;
use crate::types::{Form, Wire};

/// The least and the most that a daemon is left alone before each sample.
const PAUSES: (Duration, Duration) = (Duration::from_millis(1), Duration::from_millis(20));

/// A daemon that takes longer to start or to react is given less to do in a round.
const SLOW: Duration = Duration::from_millis(100);

pub struct Conditions {
    pub(super) dialects: Vec<&'static Dialect>,
    /// `None` if they have no transport in common, and so each has its own.
    pub(super) form: Option<Form>,
    /// Lets the last run end. A longer one finds the processor's caches colder.
    pub(super) pause: Duration,
    /// Whether any contender does.
    pub(super) starts_slowly: bool,
    pub(super) reacts_slowly: bool,
}

impl Conditions {
    /// The transport is one that they all offer, unless one is `chosen`.
    pub fn suiting(targets: &[&Target], chosen: Option<Form>) -> Self {
        let targets = || targets.iter();
        let is_shared = |form: &Form| targets().all(|own| own.offers.has(form.capability()));
        let reactions = targets().map(|own| own.pace().reaction);
        let slowest = reactions.max().unwrap_or_default();
        Conditions {
            dialects: targets().map(|own| own.dialect).collect(),
            // A stdio server is a process of the suite's, whose start would hide the daemon's.
            form: chosen.or([Form::Http, Form::Stdio].into_iter().find(is_shared)),
            pause: slowest.clamp(PAUSES.0, PAUSES.1),
            starts_slowly: targets().any(|own| own.pace().start > SLOW),
            reacts_slowly: slowest > SLOW,
        }
    }

    pub(super) fn wire_for(&self, target: &Target) -> Wire {
        let form = self.form.unwrap_or_else(|| target.offers.usual_form());
        Wire { form, era: None }
    }
}
