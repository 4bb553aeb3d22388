//! The step boundary, where runs meet reloads, pauses and drains.
//!
//! A step passes the gate and takes the current snapshot with it. A reload swaps that one `Arc`,
//! so no step can see half of one.

use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crate::config::Config;
use crate::util::clock::{self, FOREVER};
use crate::util::wait::{Deadline, Interrupt, lock};

/// All that a step uses. `S` is an MCP server, which the gate holds but does not look at.
pub struct Snapshot<S> {
    pub config: Arc<Config>,
    pub servers: Vec<Arc<S>>,
}

/// What the supervisor asks of the runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Controls {
    /// Steps wait at the boundary.
    pub holding: bool,
    /// Spawns are refused.
    pub reloading: bool,
    /// Runs end at the boundary, and spawns are refused.
    pub draining: bool,
}

pub struct Gate<S> {
    state: Mutex<GateState<S>>,
    changed: Condvar,
    /// Called, from a run's thread, when a reload has no more steps to wait for.
    on_quiet: Box<dyn Fn() + Send + Sync>,
}

struct GateState<S> {
    snapshot: Arc<Snapshot<S>>,
    controls: Controls,
    steps_in_flight: usize,
}

/// A step in flight. Quiesce waits for it to be dropped.
pub struct Step<'a, S>(&'a Gate<S>);

/// Why a run gets no further than the boundary.
#[derive(Debug)]
pub enum Stopped {
    Drained,
    Interrupted(Interrupt),
}

impl Controls {
    /// Why no subagent may be spawned now, if so (RFC 0017 §5.3).
    pub fn spawn_refusal(self) -> Option<&'static str> {
        match self {
            Self { draining: true, .. } => Some("the daemon is draining"),
            Self {
                reloading: true, ..
            } => Some("reload in progress"),
            _ => None,
        }
    }
}

impl<S: Send + Sync + 'static> Gate<S> {
    pub fn new(snapshot: Snapshot<S>, on_quiet: impl Fn() + Send + Sync + 'static) -> Arc<Self> {
        let state = GateState {
            snapshot: Arc::new(snapshot),
            controls: Controls::default(),
            steps_in_flight: 0,
        };
        Arc::new(Self {
            state: Mutex::new(state),
            changed: Condvar::new(),
            on_quiet: Box::new(on_quiet),
        })
    }

    /// Steps that begin from now on use `snapshot`.
    pub fn publish(&self, snapshot: Snapshot<S>) {
        self.state().snapshot = Arc::new(snapshot);
    }

    /// Sets the controls, and counts the steps that passed before they took effect.
    pub fn control(&self, controls: Controls) -> usize {
        let mut state = self.state();
        if std::mem::replace(&mut state.controls, controls) != controls {
            self.changed.notify_all();
        }
        state.steps_in_flight
    }

    pub fn config(&self) -> Arc<Config> {
        Arc::clone(&self.state().snapshot.config)
    }

    /// Begins a step, once the gate is open.
    pub fn enter(
        self: &Arc<Self>,
        deadline: &Deadline,
    ) -> Result<(Step<'_, S>, Arc<Snapshot<S>>), Stopped> {
        let mut state = self.wait(FOREVER, deadline, |state| state.controls.holding)?;
        state.steps_in_flight += 1;
        Ok((Step(self), Arc::clone(&state.snapshot)))
    }

    /// Sleeps at the boundary, where it delays neither a reload nor a drain.
    pub fn sleep(self: &Arc<Self>, pause: Duration, deadline: &Deadline) -> Result<(), Stopped> {
        self.wait(pause, deadline, |_| true).map(drop)
    }

    /// The config that a subagent's budget is taken from, or the reason to refuse it.
    pub fn admit_subagent(&self) -> Result<Arc<Config>, &'static str> {
        let state = self.state();
        state
            .controls
            .spawn_refusal()
            .map_or_else(|| Ok(Arc::clone(&state.snapshot.config)), Err)
    }

    fn wait(
        self: &Arc<Self>,
        at_most: Duration,
        deadline: &Deadline,
        is_blocked: impl Fn(&GateState<S>) -> bool,
    ) -> Result<MutexGuard<'_, GateState<S>>, Stopped> {
        let gate = Arc::clone(self);
        let _registration = deadline.cancel.on_cancel(move || {
            // Taking the lock ensures that the waiter is asleep or has yet to check.
            let _state = gate.state();
            gate.changed.notify_all();
        });
        let until = clock::after(Instant::now(), at_most);
        let mut state = self.state();
        loop {
            let left = deadline
                .remaining()
                .map_err(Stopped::Interrupted)?
                .min(until.saturating_duration_since(Instant::now()));
            if state.controls.draining {
                return Err(Stopped::Drained);
            }
            if left.is_zero() || !is_blocked(&state) {
                return Ok(state);
            }
            let waited = self.changed.wait_timeout(state, left);
            state = waited.unwrap_or_else(PoisonError::into_inner).0;
        }
    }
}

impl<S> Gate<S> {
    fn leave(&self) {
        let mut state = self.state();
        state.steps_in_flight -= 1;
        let is_quiet = state.controls.reloading && state.steps_in_flight == 0;
        drop(state);
        if is_quiet {
            (self.on_quiet)();
        }
    }

    fn state(&self) -> MutexGuard<'_, GateState<S>> {
        lock(&self.state)
    }
}

impl<S> Step<'_, S> {
    /// Counts as being at the boundary while `wait` runs,
    /// as a parent does while its subagent works.
    pub fn at_boundary<T>(&self, wait: impl FnOnce() -> T) -> T {
        self.0.leave();
        let result = wait();
        self.0.state().steps_in_flight += 1;
        result
    }
}

impl<S> Drop for Step<'_, S> {
    fn drop(&mut self) {
        self.0.leave();
    }
}

#[cfg(test)]
mod tests {
    use std::thread;

    use super::*;

    const QUIESCING: Controls = Controls {
        holding: true,
        reloading: true,
        draining: false,
    };

    fn snapshot(model: &str) -> Snapshot<()> {
        let mut config = Config::default();
        config.model = Some(model.into());
        Snapshot {
            config: Arc::new(config),
            servers: Vec::new(),
        }
    }

    #[test]
    fn a_held_step_begins_on_the_new_snapshot() {
        let gate = Gate::new(snapshot("old"), || {});
        gate.control(QUIESCING);
        thread::scope(|scope| {
            let step = scope.spawn(|| gate.enter(&Deadline::after(FOREVER)).unwrap().1);
            gate.publish(snapshot("new"));
            gate.control(Controls::default());
            assert_eq!(step.join().unwrap().config.model.as_deref(), Some("new"));
        });
    }

    #[test]
    fn a_parent_waiting_on_its_subagent_does_not_hold_up_a_reload() {
        let gate = Gate::new(snapshot("old"), || {});
        let (step, _) = gate.enter(&Deadline::after(FOREVER)).unwrap();
        assert_eq!(step.at_boundary(|| gate.control(QUIESCING)), 0);
        assert_eq!(gate.control(QUIESCING), 1);
        assert_eq!(gate.admit_subagent().unwrap_err(), "reload in progress");
    }

    #[test]
    fn a_drain_or_a_cancellation_ends_a_sleep() {
        let gate = Gate::new(snapshot("old"), || {});
        let deadline = Deadline::after(FOREVER);
        thread::scope(|scope| {
            let cancelled = scope.spawn(|| gate.sleep(FOREVER, &deadline));
            deadline.cancel.cancel();
            assert!(matches!(
                cancelled.join().unwrap(),
                Err(Stopped::Interrupted(Interrupt::Cancelled))
            ));
            let drained = scope.spawn(|| gate.sleep(FOREVER, &Deadline::after(FOREVER)));
            gate.control(Controls {
                draining: true,
                ..Controls::default()
            });
            assert!(matches!(drained.join().unwrap(), Err(Stopped::Drained)));
        });
    }
}
