//! The step that starts the target.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::Value;

use super::config_file::FileSettings;
use super::player::{NextCall, Player, Process};
use crate::dialect::plain;
use crate::scenario::format::{OrShort, Settings, Start, Step, Surface, Timeouts, Way};
use crate::types::{Mode, Outcome, Setting};
use crate::world::{Client, Control, EFFECTIVE, INBOX, Launch, MetricsClient};

const NOTIFICATION_LAW: &str = "laws/applied-reload-is-announced";

impl<'w> Player<'w> {
    pub(super) fn start(&mut self, start: &Start, next: Option<&Step>) -> Outcome {
        let world = self.world;
        self.end_the_last_process();
        self.file = first_file(start);
        let mut launch = self.launch(start)?;
        let subscriptions = launch.subscriptions();
        let control = (self.serves_control || start.serves(Surface::Control))
            .then(|| Control::new(world, Client::default()))
            .transpose()?;
        let metrics = (self.serves_metrics || start.serves(Surface::Metrics))
            .then(|| MetricsClient::new(world))
            .transpose()?;
        launch = control.iter().fold(launch, |own, to| to.serve_from(own));
        launch = metrics.iter().fold(launch, |own, to| to.serve_from(own));
        if start.edit.flaw.is_some() {
            launch = launch.prepare()?;
            self.put_config(&self.file, start.edit.flaw, Way::Rename)?;
        }

        let daemon = launch.spawn()?;
        let started = daemon.started;
        (self.mark, self.cause) = (started, started);
        self.process = Some(Process {
            daemon,
            mode: start.mode(),
            control,
            metrics,
            watches: start.watches(),
            watch_is_armed: false,
            reload_asked: started,
            reload_asked_by: None,
            awaits_a_reload: false,
            pause: pause_of(start)
                .filter(|pause| *pause <= world.timeout())
                .unwrap_or_default(),
            is_draining: false,
            has_ended: false,
            connections: BTreeMap::new(),
        });
        if matches!(next, Some(Step::ExpectExit(exit)) if !exit.is_not_yet()) {
            return Ok(());
        }
        self.await_readiness(subscriptions)
    }

    /// A hold that was placed for this start stays.
    fn end_the_last_process(&mut self) {
        self.process = None;
        if self.holds_the_model && !matches!(self.next_call, NextCall::NoRun) {
            self.release_the_model();
        }
        self.next_call = NextCall::NoRun;
    }

    fn launch(&self, start: &Start) -> Outcome<Launch<'w>> {
        let (world, mode) = (self.world, start.mode());
        let config = self.config(&self.file)?;
        let mut launch = match mode {
            Mode::Once => world.once(&config),
            Mode::Reactive => world.reactive(&config),
            Mode::Loop | Mode::Schedule => world.periodic(mode, &config),
        };
        launch = match start.timeouts {
            Some(Timeouts::Long) => launch.long_timeouts(),
            Some(Timeouts::ShortQuiesce) => launch.short_quiesce(),
            Some(Timeouts::MediumQuiesce) => launch.quiesce_of(3),
            None => launch,
        };

        if start
            .value_of(Setting::ModelApi)
            .is_some_and(|api| api == "anthropic")
        {
            launch = launch.set(Setting::Endpoint, world.url("/v1/messages"));
        }

        // The suite's own default must not outrank, or clash with, what the scenario gives.
        let replaced = start.settings().filter_map(|(setting, _)| match setting {
            Setting::InstructionFile => Some(Setting::Instruction),
            Setting::Cron => Some(Setting::Interval),
            Setting::Mode if !self.file.values.contains_key(setting) => None,
            _ => Some(*setting),
        });
        let unset = start.edit.unset.iter().flatten().copied();
        launch = replaced.chain(unset).fold(launch, Launch::without);

        for (setting, text) in self.texts(Some(&start.edit.settings)) {
            launch = match setting {
                Setting::Token => launch.with_token(text),
                Setting::Mode if mode == Mode::Once => launch,
                _ if setting.reloads() => launch,
                _ => launch.set(setting, text),
            };
        }
        for (setting, text) in self.texts(start.variables.as_ref()) {
            launch = launch.variable(setting, text);
        }
        for (setting, text) in self.texts(start.flags.as_ref()) {
            launch = launch.flag(setting, text);
        }
        for (name, value) in start.env.iter().flatten() {
            launch = launch.env(name, value);
        }
        Ok(start.args.iter().flatten().fold(launch, Launch::arg))
    }

    /// Each value as a flag or a variable holds it.
    fn texts(&self, settings: Option<&Settings>) -> Vec<(Setting, String)> {
        let mut texts = Vec::new();
        for (&setting, value) in settings.iter().flat_map(|settings| &settings.0) {
            let is_off = setting.is_switch() && value == false;
            if is_off || self.goes_without(setting) {
                continue;
            }
            let values = value
                .as_array()
                .map_or(std::slice::from_ref(value), Vec::as_slice);
            texts.extend(values.iter().map(|value| match value {
                Value::Number(seconds) if setting.is_duration() => (setting, format!("{seconds}s")),
                _ if setting == Setting::Interval => {
                    (setting, self.world.shortest_interval().into())
                }
                _ => (setting, plain(value)),
            }));
        }
        texts
    }

    /// Waits until the daemon is idle, or is stuck on something that the scenario holds.
    fn await_readiness(&mut self, subscriptions: usize) -> Outcome {
        let (daemon, mode) = (self.daemon()?, self.process()?.mode);
        let started = daemon.started;
        let mut mocks = self.file.servers.iter().map(|entry| entry.mock());
        let stuck = mocks.find(|name| self.holding.contains(*name));
        match (stuck, mode) {
            (Some(name), _) => daemon.await_held(&self.world.server(name)?)?,
            (None, _) if self.holds_the_model => {}
            (None, Mode::Once) => {}
            (None, Mode::Reactive) => daemon.await_idle(subscriptions)?,
            (None, Mode::Loop | Mode::Schedule) => drop(daemon.expect_call(started)?),
        }
        let is_stuck = stuck.is_some();
        if self.holds_the_model {
            let (since, step) = (started, None);
            self.next_call = NextCall::Coming { since, step };
            if !is_stuck {
                self.take_call()?;
            }
        } else if mode != Mode::Once {
            self.note_action();
        }
        let is_heard = !self
            .world
            .target
            .laws_set_aside
            .lock()
            .contains(NOTIFICATION_LAW);
        let listens = self.asks_the_laws && is_heard;
        let Process {
            daemon,
            control,
            metrics,
            ..
        } = self.process_mut()?;
        if let Some(metrics) = metrics.as_ref().filter(|_| !is_stuck) {
            daemon.eventually(|| metrics.expect_status("/metrics", 200))?;
        }
        if let Some(control) = control {
            control.connect(daemon)?;
            if listens {
                control.subscribe(daemon, EFFECTIVE)?;
            }
        }
        Ok(())
    }
}

fn pause_of(start: &Start) -> Option<Duration> {
    let seconds = start.value_of(Setting::Interval).and_then(Value::as_u64);
    matches!(start.mode(), Mode::Loop | Mode::Schedule)
        .then(|| Duration::from_secs(seconds.unwrap_or(1)))
}

fn first_file(start: &Start) -> FileSettings {
    let mut file = FileSettings::default();
    file.is_prefixed = start.prefixed == Some(true);
    file.values.insert(Setting::Model, "old".into());
    if start.mode() == Mode::Reactive {
        file.servers.push(OrShort::short(INBOX).0);
        file.subscriptions.push(INBOX.into());
    }
    file.apply(&start.edit);
    file.values.retain(|setting, _| setting.reloads());
    let in_the_file = start.file.iter().flat_map(|settings| settings.0.clone());
    file.values.extend(in_the_file);
    file
}
