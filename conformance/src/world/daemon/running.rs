//! A running target, and the waits that all others are built on.

use std::fmt::Display;
use std::time::Duration;

use super::finished::Finished;
use crate::process::{Exit, ProcessTree};
use crate::types::{EventKind, Outcome, ensure_none, mismatch, timed_out};
use crate::world::event::Event;
use crate::world::fact::{Fact, Output};
use crate::world::sandbox::World;
use crate::world::timeline::Mark;

/// The pause between looks at something that announces no change, such as `/proc`.
const POLL: Duration = Duration::from_millis(20);

/// One running copy of the target, in any mode. Dropping it kills all that it started.
pub struct Daemon<'w> {
    pub(in crate::world) world: &'w World<'w>,
    pub(in crate::world) tree: ProcessTree,
    /// Where this process begins on the timeline.
    pub started: Mark,
}

impl Daemon<'_> {
    /// Waits for what `pick` finds. The process may not end first.
    pub fn expect<T>(
        &self,
        since: Mark,
        what: impl Display,
        pick: impl FnMut(&Fact) -> Option<T>,
    ) -> Outcome<T> {
        self.expect_within(self.world.timeout(), since, what, pick)
    }

    pub fn expect_within<T>(
        &self,
        within: Duration,
        since: Mark,
        what: impl Display,
        pick: impl FnMut(&Fact) -> Option<T>,
    ) -> Outcome<T> {
        let found = self.look_for(within, since, &what, pick)?;
        found.ok_or_else(|| timed_out(what, within))
    }

    /// Like `expect_within`, but silence is no failure.
    pub fn look_for<T>(
        &self,
        within: Duration,
        since: Mark,
        what: impl Display,
        mut pick: impl FnMut(&Fact) -> Option<T>,
    ) -> Outcome<Option<T>> {
        let within = if self.exit().is_some() {
            Duration::ZERO
        } else {
            within
        };
        let found = self
            .world
            .timeline
            .find(since, within, |fact| match self.exit_in(fact) {
                Some(_) => Some(pick(fact)),
                None => pick(fact).map(Some),
            })?;
        match (found.flatten(), self.exit()) {
            (None, Some(exit)) => {
                let last_words = self.output(exit).last_words();
                Err(mismatch(what, format!("{exit} instead, {last_words}")))
            }
            (found, _) => Ok(found),
        }
    }

    /// Repeats `attempt` until it succeeds, and fails as its last try did.
    pub fn eventually<T>(&self, mut attempt: impl FnMut() -> Outcome<T>) -> Outcome<T> {
        let (timeline, began) = (&self.world.timeline, self.world.timeline.now());
        loop {
            let outcome = attempt();
            let is_late = timeline.waited_since(began) >= self.world.timeout();
            if outcome.is_ok() || is_late || self.exit().is_some() {
                return outcome;
            }
            timeline.pause(POLL)?;
        }
    }

    pub fn expect_event(&self, since: Mark, kind: EventKind) -> Outcome<Event> {
        self.expect_event_within(self.world.timeout(), since, kind)
    }

    pub fn expect_event_within(
        &self,
        within: Duration,
        since: Mark,
        kind: EventKind,
    ) -> Outcome<Event> {
        self.expect_within(
            within,
            since,
            format!("a {} event", self.world.dialect().event(kind)?),
            |fact| self.event_in(fact).filter(|event| event.is(kind)).cloned(),
        )
    }

    /// Looks only at the events so far, so first wait for something that must come later.
    pub fn expect_no_event(&self, since: Mark, kind: EventKind) -> Outcome {
        let expected = format!("no {} event", self.world.dialect().event(kind)?);
        ensure_none(&expected, self.events(since, |event| event.is(kind)))
    }

    pub fn events(&self, since: Mark, is_wanted: impl Fn(&Event) -> bool) -> Vec<Event> {
        self.world.timeline.collect(since, |fact| {
            self.event_in(fact)
                .filter(|event| is_wanted(event))
                .cloned()
        })
    }

    pub fn exit(&self) -> Option<Exit> {
        self.world
            .timeline
            .collect(self.started, |fact| self.exit_in(fact))
            .pop()
    }

    pub fn finish(&self) -> Outcome<Finished> {
        self.finish_within(self.world.timeout())
    }

    /// Lets `time` pass, or less if the process ends. Neither is a failure.
    pub fn wait_or_end(&self, time: Duration) -> Outcome {
        let timeline = &self.world.timeline;
        (timeline.find(self.started, time, |fact| self.exit_in(fact))).map(drop)
    }

    pub fn finish_within(&self, within: Duration) -> Outcome<Finished> {
        let exit =
            self.expect_within(within, self.started, "an exit", |fact| self.exit_in(fact))?;
        Ok(self.output(exit))
    }

    fn output(&self, exit: Exit) -> Finished {
        Finished::of(
            self.tree.pid,
            exit,
            &self.world.timeline.entries(self.started),
        )
    }

    pub fn expect_exit(&self, code: i32) -> Outcome {
        self.finish()?.expect_exit(code)
    }

    pub fn exit_in(&self, fact: &Fact) -> Option<Exit> {
        match fact.output_of(self.tree.pid)? {
            Output::Exit(exit) => Some(*exit),
            _ => None,
        }
    }

    pub fn event_in<'f>(&self, fact: &'f Fact) -> Option<&'f Event> {
        fact.output_of(self.tree.pid).and(fact.event())
    }

    /// Gives the daemon a moment in which to misbehave, for when correct behaviour produces nothing
    /// to wait for. A slow machine can make this miss a defect, but never report a false one.
    pub fn expect_alive(&self) -> Outcome {
        self.expect_alive_for(self.world.reaction_time())
    }

    pub fn expect_alive_for(&self, time: Duration) -> Outcome {
        self.look_for(
            time,
            self.world.mark(),
            "the daemon to be still running",
            |_| None::<()>,
        )
        .map(drop)
    }

    /// Kills all that is left of it, which puts any leftovers on the timeline.
    pub fn let_go(&mut self) {
        if self.exit().is_none() {
            self.world.timeline.record(Fact::Process {
                pid: self.tree.pid,
                what: Output::KilledBySuite,
            });
        }
        self.tree.end();
    }
}

impl Drop for Daemon<'_> {
    fn drop(&mut self) {
        self.let_go();
    }
}
