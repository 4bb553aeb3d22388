//! Carries out what the extension asks for, and tells it when the session starts and ends.

use std::sync::Arc;
use std::time::{Instant, SystemTime};

use super::triggers::{Cause, Work};
use super::{Event, Supervisor};
use crate::extension::{Demand, Moment, Reason, Role, SessionEdge};
use crate::log::event;
use crate::reload::ReloadTrigger;
use crate::util::clock;
use crate::util::wait::{self, Deadline};

/// What the reactor remembers about the extension.
#[derive(Default)]
pub struct ExtensionState {
    next_poll: Option<SystemTime>,
    /// The last edge that it was told of.
    last_edge: Option<SessionEdge>,
    /// It is still being told. Meanwhile no run starts, and a drain does not stop the servers.
    pub is_busy: bool,
}

impl ExtensionState {
    pub fn next_wake(&self, now: Instant) -> Option<Instant> {
        Some(clock::toward(self.next_poll?, now, SystemTime::now()))
    }
}

impl Supervisor {
    pub(super) fn advance_extension(&mut self, now: Instant) {
        // The agent's reload is never coalesced with an operator's: the one reads less, and the
        // other may be rejected for a file that is not the agent's.
        let mut may_reload = !self.reload.is_active();
        while let Some(demand) = self.context.extension.poll(&self.config, may_reload) {
            match demand {
                Demand::Reload => {
                    may_reload = false;
                    let _ = self.request_reload(ReloadTrigger::Agent);
                    self.advance_reload(now);
                }
                Demand::Runs { due, next_poll } => {
                    self.extension_state.next_poll = next_poll;
                    for request in due {
                        self.runs
                            .trigger(Cause::Extension(request), Work::Instruction);
                    }
                    return;
                }
            }
        }
    }

    pub(super) fn open_session(&mut self) {
        self.notify_session(SessionEdge::Start, Deadline::after(self.config.deadline()));
    }

    /// After the last run of a drain. The extension gets half of the time left.
    pub(super) fn close_session(&mut self, now: Instant) {
        let Some(drain) = self.drain.as_ref().filter(|_| self.runs.in_flight() == 0) else {
            return;
        };
        let state = &self.extension_state;
        if state.last_edge == Some(SessionEdge::Start) && !state.is_busy {
            let left = drain.deadline().saturating_duration_since(now);
            self.notify_session(SessionEdge::End, Deadline::after(left / 2));
        }
    }

    pub(super) fn on_session_notified(&mut self, role: Role) {
        self.extension_state.is_busy = false;
        self.context.extension.release(role, false);
    }

    /// A hook may run a program, which the reactor must not wait for.
    fn notify_session(&mut self, edge: SessionEdge, deadline: Deadline) {
        self.extension_state.last_edge = Some(edge);
        let (context, events) = (Arc::clone(&self.context), self.runs.events());
        let Some(role) = context.extension.admit(&self.config, Reason::Session(edge)) else {
            return;
        };
        let started = wait::spawn("session-hooks", move || {
            context
                .extension
                .notify(&role, Moment::Session(edge), &deadline);
            events.send(Event::SessionNotified(role));
        });
        match started {
            Ok(()) => self.extension_state.is_busy = true,
            Err(error) => event!(
                Warn,
                "hook.fail",
                point = edge.as_str(),
                error = error.to_string()
            ),
        }
    }
}
