//! Carries out what the runtime layers ask: their runs, their reload, and the session's hooks.

use std::time::{Instant, SystemTime};

use super::runs::{Cause, Work};
use super::{Event, Supervisor};
use crate::reload::Trigger;
use crate::util::clock;

impl Supervisor {
    pub(super) fn advance_layers(&mut self, now: Instant) {
        // The agent's reload never folds into an operator's: the one reads less, and the other may
        // be rejected for a file that is not the agent's.
        if !self.reload.is_active() && self.runs.session.take_reload_wish() {
            let _ = self.request_reload(Trigger::Agent);
            self.advance_reload(now);
        }
        for summons in self.runs.session.due(&self.config, SystemTime::now()) {
            self.runs.trigger(Cause::Layers(summons), Work::Instruction);
        }
    }

    pub(super) fn next_job(&self, now: Instant) -> Option<Instant> {
        self.runs
            .session
            .next_due(SystemTime::now())
            .map(|wait| clock::after(now, wait))
    }

    pub(super) fn open_session(&mut self) {
        let events = self.runs.events();
        self.runs
            .session
            .open(&self.config, move || events.send(Event::SessionHooksRan));
    }

    /// After the last run of a drain. The hooks get half of the time left, and the servers the rest.
    pub(super) fn close_session(&mut self, now: Instant) {
        let Some(drain) = self.drain.as_ref().filter(|_| self.runs.in_flight() == 0) else {
            return;
        };
        let (events, left) = (
            self.runs.events(),
            drain.deadline().saturating_duration_since(now),
        );
        self.runs.session.close(&self.config, left / 2, move || {
            events.send(Event::SessionHooksRan)
        });
    }
}
