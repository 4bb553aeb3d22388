//! The daemon's own timers, which do not grow with the suite's waits. A verdict that one of them
//! may explain is withheld.

use std::time::Duration;

use super::running::Daemon;
use crate::process::Signal;
use crate::types::{EventKind, Outcome, Stop};
use crate::world::deed::Deed;
use crate::world::event::Event;
use crate::world::fact::Fact;
use crate::world::sandbox::World;

/// A drain may give up on a step after about 5 s (RFC 0003 §3.5), so only this much is certain.
pub const STEP_GRACE: Duration = Duration::from_secs(4);

/// How long a target waits for a server's handshake by default (RFC 0004).
pub const HANDSHAKE_TIME: Duration = Duration::from_secs(10);

/// The drain timeout of a target that is given none (RFC 0011 §3.3).
pub const DEFAULT_DRAIN: Duration = Duration::from_secs(25);

impl World<'_> {
    /// For what a daemon must come to do, but shows no sign of being ready for. A mismatch counts
    /// only if it stays when the daemon is given longer.
    pub fn with_growing_patience(&self, attempt: impl Fn(Duration) -> Outcome) -> Outcome {
        match attempt(self.reaction_time()) {
            Err(Stop::Mismatch { .. }) => {
                self.model.release();
                attempt(self.short_timeout() * 2)
            }
            outcome => outcome,
        }
    }
}

impl Daemon<'_> {
    /// Asks for a reload that a step in flight keeps waiting, and judges the daemon meanwhile.
    pub fn within_a_reload(&self, patience: Duration, judge: impl FnOnce() -> Outcome) -> Outcome {
        let since = self.begin_reload(&self.world.inbox_config().model("new"))?;
        // The event comes before the file is validated, and the reload takes hold after that.
        self.expect_alive_for(patience)?;
        let has_begun = !self
            .events(since, |own| own.is(EventKind::ReloadRequested))
            .is_empty();
        let is_over = !self.events(since, Event::is_reload_outcome).is_empty();
        match judge() {
            Err(Stop::Mismatch { .. }) if is_over => Err(Stop::Inapplicable(
                "the reload was over before the step in flight".into(),
            )),
            Err(Stop::Mismatch { .. }) if !has_begun && patience > self.world.reaction_time() => {
                Err(Stop::Inapplicable(
                    "no event shows that a reload begins while a step is in flight".into(),
                ))
            }
            outcome => outcome,
        }
    }

    /// Judges a drain that must wait for a step.
    pub fn within_the_steps_grace(&self, judge: impl FnOnce() -> Outcome) -> Outcome {
        judge().map_err(|stop| self.unless_past_the_steps_grace(stop))
    }

    /// A mismatch says nothing once the suite has kept a step waiting for so long that the drain
    /// has given it up.
    pub fn unless_past_the_steps_grace(&self, stop: Stop) -> Stop {
        let is_the_end = |fact: &Fact| {
            matches!(fact, Fact::CallEnded { reply: None, .. }) || self.exit_in(fact).is_some()
        };
        match stop {
            Stop::Mismatch { .. } if self.drain_lasted_until(is_the_end) >= Some(STEP_GRACE) => {
                Stop::Inapplicable(format!(
                    "the step was held for over {STEP_GRACE:?} of the drain, which may then end it"
                ))
            }
            stop => stop,
        }
    }

    /// For an exit that was to come sooner than `timer` would have brought it about.
    pub fn require_an_exit_before(&self, timer: Duration, name: &str) -> Outcome {
        let lasted = self.drain_lasted_until(|fact| self.exit_in(fact).is_some());
        match lasted.filter(|own| *own >= timer.mul_f64(0.9)) {
            Some(lasted) => Err(Stop::Inapplicable(format!(
                "the exit came after {lasted:.0?}, so {name} may have caused it"
            ))),
            None => Ok(()),
        }
    }

    /// From the first request for a drain to the first such fact after it.
    fn drain_lasted_until(&self, is_it: impl Fn(&Fact) -> bool) -> Option<Duration> {
        let entries = self.world.timeline.entries(self.started);
        let mut entries = entries.iter();
        let asked = entries.find(|entry| match &entry.fact {
            Fact::Deed(Deed::Signal(signal), _) => *signal != Signal::SIGHUP,
            Fact::Deed(Deed::Request { method, .. }, _) => method == "a2a.Drain",
            _ => false,
        })?;
        let end = entries.find(|entry| is_it(&entry.fact))?;
        Some(end.at.saturating_sub(asked.at))
    }
}
