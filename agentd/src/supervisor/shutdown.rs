//! Carries out a drain.

use std::time::{Duration, Instant};

use super::Supervisor;
use crate::drain::{Drain, DrainAction, DrainFacts};
use crate::exit::Exit;
use crate::log::event;
use crate::reload::Reload;
use crate::sys::signals::Signal;

impl Supervisor {
    /// Only a second *signal* forces the exit: a `preStop` hook's drain is followed by one SIGTERM.
    pub(super) fn terminate(&mut self, signal: Signal, now: Instant) {
        let is_repeat = std::mem::replace(&mut self.was_signalled, true);
        let timeout = if is_repeat {
            Duration::ZERO
        } else {
            self.config.drain_timeout()
        };
        let reason = match signal {
            Signal::Interrupt => "sigint",
            _ => "sigterm",
        };
        self.begin_drain(reason, None, timeout, now);
    }

    /// Starts the drain, or tightens the one under way.
    pub(super) fn begin_drain(
        &mut self,
        reason: &str,
        run_exit: Option<Exit>,
        timeout: Duration,
        now: Instant,
    ) {
        if let Some(drain) = &mut self.drain {
            return drain.tighten(now, timeout, run_exit);
        }
        self.drain = Some(Drain::new(now, timeout, run_exit));
        // Drain wins over a reload, whether it is pending or under way (RFC 0017 §5.2).
        self.reload = Reload::default();
        self.reload_waiters.clear();
        self.runs.discard_queued();
        self.sync_gate();
        self.surfaces.set_ready(false);
        event!(
            Info,
            "proc.shutdown",
            reason = reason,
            in_flight = self.runs.in_flight()
        );
    }

    pub(super) fn advance_drain(&mut self, now: Instant) -> Option<Exit> {
        loop {
            let facts = DrainFacts {
                runs: self.runs.in_flight() + usize::from(self.extension_state.is_busy),
                servers: self.servers.alive(),
            };
            match self.drain.as_mut()?.poll(now, facts)? {
                DrainAction::StopServers => self.retire_servers(&[]),
                DrainAction::Exit(exit) => return Some(exit),
            }
        }
    }
}
