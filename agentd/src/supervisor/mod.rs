//! The single reactor. It owns all state that is not a run's, takes events from one channel,
//! never waits on a peer, and sleeps when there is nothing to do.
//!
//! The decisions are made by state machines that do no I/O: `reload`, `drain`, `subscriptions`,
//! `queue` and `schedule`. The other modules carry those decisions out.

mod boot;
mod extension;
mod fleet;
mod operator;
mod queue;
mod reconfigure;
mod runs;
mod schedule;
mod subscriptions;

use std::sync::Arc;
use std::sync::mpsc::{Receiver, SyncSender};
use std::time::{Duration, Instant, SystemTime};

pub use boot::start;

use crate::agent::{Outcome, Runtime};
use crate::config::{Config, Inputs, Mode};
use crate::control::{Answer, Command, Surfaces};
use crate::drain::{Drain, DrainAction, DrainFacts};
use crate::exit::Exit;
use crate::extension::Role;
use crate::log::event;
use crate::mcp::News;
use crate::reload::gate::{Controls, Snapshot};
use crate::reload::{Reload, Trigger};
use crate::sys::signals::Signal;
use extension::ExtensionState;
use fleet::{Fleet, ServerId};
use reconfigure::Plan;
use runs::{Cause, Runs, Work};
use schedule::Schedule;
use subscriptions::{Effect, Subscriptions};

enum Event {
    Signal(Signal),
    FileTouched,
    Server(ServerId, News),
    /// The last step that a reload was waiting for has ended.
    StepsQuiet,
    RunEnded(String, Outcome),
    Operator(Command, Answer),
    /// The extension has dealt with the start or the end of the session.
    SessionNotified(Role),
}

/// Other threads' way to the reactor. It is bounded, so a peer that floods is made to wait; the
/// reactor itself must never send on it.
#[derive(Clone)]
struct Events(SyncSender<Event>);

impl Events {
    fn send(&self, event: Event) {
        // The reactor stops listening only when the process is about to exit.
        let _ = self.0.send(event);
    }
}

struct Supervisor {
    inputs: Inputs,
    config: Arc<Config>,
    generation: u64,
    runtime: Arc<Runtime>,
    surfaces: Surfaces,
    fleet: Fleet,
    subscriptions: Subscriptions,
    runs: Runs,
    schedule: Option<Schedule>,
    extension_state: ExtensionState,
    /// Until the daemon is ready: when it stops waiting for servers.
    starting_until: Option<Instant>,
    reload: Reload<Plan>,
    /// Operators who wait for the outcome of the next reload.
    reload_waiters: Vec<Answer>,
    /// The files as they were last read, if they are watched.
    fingerprint: Option<u64>,
    drain: Option<Drain>,
    was_signalled: bool,
    paused: bool,
    lame_duck: bool,
}

impl Supervisor {
    fn run(&mut self, events: &Receiver<Event>) -> Exit {
        loop {
            let now = Instant::now();
            if let Some(exit) = self.advance(now) {
                return exit;
            }
            let event = match self.next_wake(now) {
                Some(wake) => events
                    .recv_timeout(wake.saturating_duration_since(Instant::now()))
                    .ok(),
                None => events.recv().ok(),
            };
            if let Some(event) = event {
                self.handle(event, Instant::now());
            }
        }
    }

    fn handle(&mut self, event: Event, now: Instant) {
        match event {
            Event::Signal(Signal::Hangup) => drop(self.request_reload(Trigger::Sighup)),
            Event::Signal(signal) => self.terminate(signal, now),
            Event::FileTouched => self.reload_if_files_differ(),
            Event::Server(id, news) => self.hear(id, news),
            Event::StepsQuiet => {}
            Event::SessionNotified(role) => self.on_session_notified(role),
            Event::RunEnded(handle, outcome) => self.end_run(&handle, outcome, now),
            Event::Operator(command, answer) => self.obey(command, answer, now),
        }
    }

    /// Does whatever the state and the time now call for.
    fn advance(&mut self, now: Instant) -> Option<Exit> {
        if self.drain.is_none() {
            self.place_subscriptions(now);
            self.advance_startup(now);
        }
        if self.is_serving() {
            self.advance_reload(now);
            self.advance_extension(now);
            if self
                .schedule
                .as_mut()
                .is_some_and(|schedule| schedule.is_due(now, SystemTime::now()))
            {
                self.runs.trigger(Cause::Schedule, Work::Instruction);
            }
        }
        self.sync_gate();
        if self.may_start_runs() {
            for (handle, outcome) in
                self.runs
                    .start_due(now, &self.config, &self.fleet, self.reload.is_active())
            {
                self.end_run(&handle, outcome, now);
            }
        }
        self.surfaces
            .set_ready(self.is_serving() && !self.lame_duck);
        self.close_session(now);
        self.advance_drain(now)
    }

    fn next_wake(&self, now: Instant) -> Option<Instant> {
        if let Some(drain) = &self.drain {
            return Some(drain.deadline());
        }
        let queued = self.runs.next_wake(now).filter(|_| self.may_start_runs());
        let scheduled = self.schedule.as_ref().and_then(Schedule::next_wake);
        [
            self.starting_until,
            self.reload.next_wake(),
            self.subscriptions.next_wake(),
            queued,
            scheduled,
            self.extension_state.next_wake(now),
        ]
        .into_iter()
        .flatten()
        .min()
    }

    fn is_serving(&self) -> bool {
        self.starting_until.is_none() && self.drain.is_none()
    }

    fn may_start_runs(&self) -> bool {
        self.is_serving() && !self.controls().holding && !self.extension_state.is_busy
    }

    fn is_settled(&self) -> bool {
        self.fleet.is_settled() && self.subscriptions.is_settled()
    }

    fn controls(&self) -> Controls {
        Controls {
            holding: self.paused || self.reload.holds_steps(),
            reloading: self.reload.is_active(),
            draining: self.drain.is_some(),
        }
    }

    /// Tells the runs what is asked of them, and counts their steps in flight.
    fn sync_gate(&self) -> usize {
        self.runtime.gate.control(self.controls())
    }

    /// Gives new steps the running config and the servers that the fleet now has.
    fn publish(&self) {
        self.runtime.gate.publish(Snapshot {
            config: Arc::clone(&self.config),
            servers: self.fleet.servers(),
        });
    }

    fn advance_startup(&mut self, now: Instant) {
        let Some(until) = self.starting_until else {
            return;
        };
        if self.config.mode == Mode::Once && self.fleet.has_failure() {
            return self.begin_drain(
                "server unavailable",
                Some(Exit::Server),
                self.config.drain_timeout(),
                now,
            );
        }
        if !self.is_settled() && now < until {
            return;
        }
        self.starting_until = None;
        self.surfaces.set_ready(!self.lame_duck);
        event!(Info, "proc.ready", mode = self.config.mode);
        self.open_session();
        match self.config.mode {
            Mode::Once => self.runs.trigger(Cause::Once, Work::Instruction),
            Mode::Loop => self.runs.trigger(Cause::Loop, Work::Instruction),
            Mode::Schedule => {
                self.schedule = Schedule::new(&self.config.pod, now, SystemTime::now())
            }
            Mode::Reactive => {}
        }
    }

    fn hear(&mut self, id: ServerId, news: News) {
        let is_member = self.fleet.hear(id, &news);
        if !is_member {
            return;
        }
        if matches!(news, News::Up | News::Down | News::ToolsChanged) && !self.reload.is_active() {
            self.surfaces.set_tools(|| self.fleet.tools_fingerprint());
        }
        let effects = self.subscriptions.hear(id, news);
        self.carry_out(effects);
    }

    fn place_subscriptions(&mut self, now: Instant) {
        let effects = self.subscriptions.place(now, || self.fleet.candidates());
        self.carry_out(effects);
    }

    fn carry_out(&mut self, effects: Vec<Effect>) {
        for effect in effects {
            match effect {
                Effect::Subscribe(id, subscription) => {
                    self.fleet.with(id, |server| server.subscribe(subscription))
                }
                Effect::Subscribed(id, uri) => self.fleet.with(id, |server| {
                    event!(Info, "subscribe", server = server.name, uri = uri)
                }),
                Effect::Unsubscribe(id, uri) => self.fleet.with(id, |server| {
                    event!(Info, "unsubscribe", server = server.name, uri = uri);
                    server.unsubscribe(uri);
                }),
                Effect::Unplaced(subscription) => event!(
                    Warn,
                    "subscribe.fail",
                    uri = subscription.uri,
                    server = subscription.server,
                    error = "no connected server accepts it"
                ),
                Effect::Fire {
                    subscription,
                    server,
                    content,
                } => self.runs.trigger(
                    Cause::Resource(subscription),
                    Work::Resource { server, content },
                ),
                Effect::Forget(subscription) => self.runs.forget(&Cause::Resource(subscription)),
            }
        }
    }

    fn end_run(&mut self, handle: &str, outcome: Outcome, now: Instant) {
        let exit = outcome.result.as_ref().err().map_or(Exit::Done, Exit::from);
        if self.runs.end(handle, outcome, &self.config, now) == Some(Cause::Once) {
            self.begin_drain("run ended", Some(exit), self.config.drain_timeout(), now);
        }
    }

    /// Only a second *signal* forces the exit: a `preStop` hook's drain is followed by one SIGTERM.
    fn terminate(&mut self, signal: Signal, now: Instant) {
        let is_repeat = std::mem::replace(&mut self.was_signalled, true);
        let timeout = if is_repeat {
            Duration::ZERO
        } else {
            self.config.drain_timeout()
        };
        self.begin_drain(
            if signal == Signal::Interrupt {
                "sigint"
            } else {
                "sigterm"
            },
            None,
            timeout,
            now,
        );
    }

    /// Starts the drain, or tightens the one under way.
    fn begin_drain(
        &mut self,
        reason: &str,
        verdict: Option<Exit>,
        timeout: Duration,
        now: Instant,
    ) {
        if let Some(drain) = &mut self.drain {
            return drain.tighten(now, timeout, verdict);
        }
        self.drain = Some(Drain::new(now, timeout, verdict));
        // Drain wins over a reload, whether it is pending or under way (RFC 0017 §5.2).
        self.reload = Reload::default();
        self.reload_waiters.clear();
        self.runs.forget_all();
        self.sync_gate();
        self.surfaces.set_ready(false);
        event!(
            Info,
            "proc.shutdown",
            reason = reason,
            in_flight = self.runs.in_flight()
        );
    }

    fn advance_drain(&mut self, now: Instant) -> Option<Exit> {
        loop {
            let facts = DrainFacts {
                runs: self.runs.in_flight() + usize::from(self.extension_state.is_busy),
                servers: self.fleet.alive(),
            };
            match self.drain.as_mut()?.poll(now, facts)? {
                DrainAction::StopServers => drop(self.retire_servers(&[])),
                DrainAction::Exit(exit) => return Some(exit),
            }
        }
    }
}
