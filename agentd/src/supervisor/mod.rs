//! The single reactor. It owns all state that is not a run's, takes events from one channel,
//! never waits on a peer, and sleeps when there is nothing to do.
//!
//! State machines that do no I/O make the decisions, and the other files carry them out:
//!
//! | Decides | Carries out |
//! |---|---|
//! | [`crate::reload`] | `reconfigure` |
//! | [`crate::drain`] | `shutdown` |
//! | `subscriptions`, `starts` | `servers` |
//! | `queue`, `schedule` | `runs` |
//!
//! `boot` puts it all together. `operator` and `extension` serve the two other sources of requests.

mod boot;
mod extension;
mod operator;
mod placements;
mod queue;
mod reconfigure;
mod runs;
mod schedule;
mod servers;
mod shutdown;
mod starts;
mod subscriptions;
mod triggers;

use std::sync::Arc;
use std::sync::mpsc::{Receiver, SyncSender};
use std::time::{Duration, Instant, SystemTime};

pub use boot::start;

use crate::agent::{Outcome, RunContext};
use crate::config::{Config, Inputs, Mode};
use crate::control::{Command, Responder, Surfaces};
use crate::drain::Drain;
use crate::exit::Exit;
use crate::extension::Role;
use crate::log::event;
use crate::mcp::ServerEvent;
use crate::reload::gate::{Controls, Snapshot};
use crate::reload::{Reload, ReloadTrigger};
use crate::secret::inline::masked_uri;
use crate::sys::limits;
use crate::sys::signals::Signal;
use extension::ExtensionState;
use reconfigure::Plan;
use runs::Runs;
use schedule::Schedule;
use servers::{ServerId, ServerSet};
use subscriptions::{Effect, Subscriptions};
use triggers::{Cause, Work};

/// How long a daemon's start waits for a server while nothing else makes progress.
const START_PATIENCE: Duration = Duration::from_secs(15);

enum Event {
    Signal(Signal),
    FileTouched,
    Server(ServerId, ServerEvent),
    /// The last step that a reload was waiting for has ended.
    StepsQuiet,
    RunEnded(String, Outcome),
    Operator(Command, Responder),
    /// The extension has dealt with the start or the end of the session.
    SessionNotified(Role),
}

/// Other threads' way to the reactor. It is bounded, so a peer that floods is made to wait; the
/// reactor itself must never send on it.
#[derive(Clone)]
struct EventSender(SyncSender<Event>);

impl EventSender {
    fn send(&self, event: Event) {
        // The reactor stops listening only when the process is about to exit.
        let _ = self.0.send(event);
    }
}

struct Supervisor {
    inputs: Inputs,
    config: Arc<Config>,
    generation: u64,
    context: Arc<RunContext>,
    surfaces: Surfaces,
    servers: ServerSet,
    subscriptions: Subscriptions,
    runs: Runs,
    schedule: Option<Schedule>,
    extension_state: ExtensionState,
    /// Until the daemon is ready: when it stops waiting for servers.
    starting_until: Option<Instant>,
    reload: Reload<Plan>,
    /// Operators who wait for the outcome of the next reload.
    reload_waiters: Vec<Responder>,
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
            Event::Signal(Signal::Hangup) => drop(self.request_reload(ReloadTrigger::Sighup)),
            Event::Signal(signal) => self.terminate(signal, now),
            Event::FileTouched => self.reload_if_files_differ(),
            Event::Server(id, change) => self.on_server_event(id, change),
            Event::StepsQuiet => {}
            Event::SessionNotified(role) => self.on_session_notified(role),
            Event::RunEnded(handle, outcome) => self.end_run(&handle, outcome, now),
            Event::Operator(command, responder) => self.handle_command(command, responder, now),
        }
    }

    /// Does whatever the state and the time now call for.
    fn advance(&mut self, now: Instant) -> Option<Exit> {
        if self.drain.is_none() {
            self.place_subscriptions(now);
            self.advance_reload(now);
            self.advance_startup(now);
        }
        if self.is_serving() {
            self.advance_extension(now);
            if self
                .schedule
                .as_mut()
                .is_some_and(|schedule| schedule.is_due(now, SystemTime::now()))
            {
                self.runs.trigger(Cause::Schedule, Work::Instruction);
            }
        }
        if self.drain.is_none() {
            self.servers.start_due(now);
        }
        self.sync_gate();
        if self.may_start_runs() {
            for (handle, outcome) in self.runs.start_due(now, &self.config, &self.servers) {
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
        let queued = self.runs.next_wake().filter(|_| self.may_start_runs());
        let scheduled = self.schedule.as_ref().and_then(Schedule::next_wake);
        [
            self.starting_until.filter(|&until| until > now),
            self.servers.next_wake(),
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

    fn controls(&self) -> Controls {
        Controls {
            holding: self.paused || self.reload.is_active(),
            reloading: self.reload.is_active(),
            draining: self.drain.is_some(),
        }
    }

    /// Tells the runs what is asked of them, and counts their steps in flight.
    fn sync_gate(&self) -> usize {
        self.context.gate.control(self.controls())
    }

    /// Gives new steps the running config and the current servers.
    fn publish(&self) {
        self.context.gate.publish(Snapshot {
            config: Arc::clone(&self.config),
            servers: self.servers.all(),
        });
    }

    fn advance_startup(&mut self, now: Instant) {
        if self.starting_until.is_none() {
            return;
        }
        if self.config.mode == Mode::Once && self.servers.has_failure() {
            return self.begin_drain(
                "server unavailable",
                Some(Exit::Server),
                self.config.drain_timeout(),
                now,
            );
        }
        let until = self.servers.progress_at(now) + START_PATIENCE;
        self.starting_until = Some(until);
        let is_settled = !self.servers.is_connecting() && self.subscriptions.is_settled();
        // A single run needs every server, and the connect timeout bounds the wait for them.
        let is_patient = now < until || self.config.mode == Mode::Once;
        if self.reload.is_active() || (!is_settled && is_patient) {
            return;
        }
        self.starting_until = None;
        self.servers.stop_waiting();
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

    fn on_server_event(&mut self, id: ServerId, event: ServerEvent) {
        let is_current = self.servers.record(id, &event);
        if matches!(event, ServerEvent::ToolsChanged | ServerEvent::Stopped)
            && self.drain.is_none()
            && !self.servers.has_retired()
        {
            limits::give_back_memory();
        }
        if !is_current {
            return;
        }
        if matches!(
            event,
            ServerEvent::Up | ServerEvent::Down | ServerEvent::ToolsChanged
        ) && !self.reload.is_active()
        {
            self.surfaces.set_tools(|| self.servers.tools_fingerprint());
        }
        let effects = self.subscriptions.record(id, event);
        self.carry_out(effects);
    }

    fn place_subscriptions(&mut self, now: Instant) {
        let effects = self.subscriptions.place(now, || self.servers.candidates());
        self.carry_out(effects);
    }

    fn carry_out(&mut self, effects: Vec<Effect>) {
        for effect in effects {
            match effect {
                Effect::Subscribe(id, subscription) => self
                    .servers
                    .with(id, |server| server.subscribe(subscription)),
                Effect::Subscribed(id, uri) => self.servers.with(id, |server| {
                    event!(
                        Info,
                        "subscribe",
                        server = server.name,
                        uri = masked_uri(&uri)
                    )
                }),
                Effect::Unsubscribe(id, uri) => self.servers.with(id, |server| {
                    event!(
                        Info,
                        "unsubscribe",
                        server = server.name,
                        uri = masked_uri(&uri)
                    );
                    server.unsubscribe(uri);
                }),
                Effect::Unplaced(subscription) => event!(
                    Warn,
                    "subscribe.fail",
                    uri = masked_uri(&subscription.uri),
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
}
