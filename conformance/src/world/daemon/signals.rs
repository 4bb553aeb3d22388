//! Reloads and drains: sends the signal, and waits for what the daemon says of it.

use std::time::Duration;

use super::running::Daemon;
use crate::process::Signal;
use crate::types::{EventKind, Outcome, Setting, ensure};
use crate::world::config::Config;
use crate::world::deed::Deed;
use crate::world::event::Event;
use crate::world::timeline::Mark;

/// How long a reload waits for a step where that cannot be set (RFC 0017 §5.3).
pub const DEFAULT_QUIESCE: Duration = Duration::from_secs(10);

impl Daemon<'_> {
    pub fn request_reload(&self) -> Outcome<Mark> {
        self.signal(Signal::SIGHUP)
    }

    pub fn request_drain(&self) -> Outcome<Mark> {
        self.signal(Signal::SIGTERM)
    }

    /// Asks for a drain as Ctrl-C does.
    pub fn interrupt(&self) -> Outcome<Mark> {
        self.signal(Signal::SIGINT)
    }

    pub fn request_reload_with(&self, config: &Config) -> Outcome<Mark> {
        self.world.write_config(config)?;
        self.request_reload()
    }

    pub fn reload(&self, config: &Config) -> Outcome<Event> {
        self.expect_applied(self.request_reload_with(config)?)
    }

    /// SIGHUP with the config file as it is.
    pub fn reload_in_place(&self) -> Outcome<Event> {
        self.expect_applied(self.request_reload()?)
    }

    pub fn reload_rejected(&self, config: &Config) -> Outcome<Event> {
        self.expect_rejected(self.request_reload_with(config)?)
    }

    pub fn expect_applied(&self, since: Mark) -> Outcome<Event> {
        let verdict = self.await_reload_outcome(since)?;
        ensure(
            verdict.is(EventKind::ReloadApplied),
            "the reload to be applied",
            &verdict,
        )?;
        Ok(verdict)
    }

    pub fn expect_rejected(&self, since: Mark) -> Outcome<Event> {
        let verdict = self.await_reload_outcome(since)?;
        ensure(
            verdict.is_rejection(),
            "the reload to be rejected",
            &verdict,
        )?;
        Ok(verdict)
    }

    /// How long a reload may take. Where the quiesce cannot be set, it may have to be waited out.
    pub fn reload_timeout(&self) -> Duration {
        if self.world.dialect().has(Setting::Quiesce) {
            self.world.timeout()
        } else {
            self.world.timeout() + DEFAULT_QUIESCE
        }
    }

    pub fn await_reload_outcome(&self, since: Mark) -> Outcome<Event> {
        let expected = "an event that says whether the reload was applied or rejected";
        self.expect_within(self.reload_timeout(), since, expected, |fact| {
            self.event_in(fact)
                .filter(|event| event.is_reload_outcome())
                .cloned()
        })
    }

    /// Ignores any reload that is applied meanwhile.
    pub fn await_rejection(&self, since: Mark) -> Outcome<Event> {
        self.expect(since, "a rejected reload", |fact| {
            self.event_in(fact)
                .filter(|event| event.is_rejection())
                .cloned()
        })
    }

    /// SIGHUP while a step is in flight. A target may stay silent until the step ends.
    pub fn begin_reload(&self, config: &Config) -> Outcome<Mark> {
        let since = self.request_reload_with(config)?;
        self.allow_a_reload_to_begin(since)?;
        Ok(since)
    }

    pub fn allow_a_reload_to_begin(&self, since: Mark) -> Outcome {
        if self.world.dialect().has(EventKind::ReloadRequested) {
            self.allow_reaction(since, EventKind::ReloadRequested)
        } else {
            // A target that logs only the outcome shows nothing meanwhile, so it gets longer.
            self.await_sign(self.world.short_timeout(), since, Event::is_reload_outcome)
        }
    }

    /// The log level may hide the outcome, so silence is no failure.
    pub fn allow_a_reload_to_end(&self, since: Mark) -> Outcome {
        self.await_sign(self.world.timeout(), since, Event::is_reload_outcome)
    }

    pub fn begin_drain(&self) -> Outcome<Mark> {
        let since = self.request_drain()?;
        self.allow_a_drain_to_begin(since)?;
        Ok(since)
    }

    pub fn allow_a_drain_to_begin(&self, since: Mark) -> Outcome {
        // Longer than the reaction time: what follows would blame a silent target that was merely
        // slow.
        self.await_sign(self.world.short_timeout(), since, |event| {
            event.is(EventKind::Drain)
        })
    }

    /// A target may take a signal or a write in silence, so this waits for `sign`, or else for the
    /// reaction time.
    pub fn allow_reaction(&self, since: Mark, sign: EventKind) -> Outcome {
        self.await_sign(self.world.reaction_time(), since, |event| event.is(sign))
    }

    fn await_sign(
        &self,
        within: Duration,
        since: Mark,
        is_sign: impl Fn(&Event) -> bool,
    ) -> Outcome {
        self.look_for(within, since, "the daemon to be still running", |fact| {
            self.event_in(fact).filter(|event| is_sign(event)).map(drop)
        })?;
        Ok(())
    }

    /// Drains the daemon. After this, all that it was ever going to do is on the timeline.
    pub fn stop(&self) -> Outcome {
        self.request_drain()?;
        self.finish().map(drop)
    }

    pub fn signal(&self, signal: Signal) -> Outcome<Mark> {
        let mark = (self.world).log_deed(Deed::Signal(signal), format!("sends {signal}"));
        self.tree.signal(signal)?;
        Ok(mark)
    }
}
