//! What the layers keep between runs: the jobs' clock, the pushes that wait, and the valve.

use std::time::{Duration, SystemTime};

use super::hook::{Point, Push};
use super::job::Timetable;
use super::role::{
    Persona, Role, {self},
};
use crate::config::{Config, Mode};
use crate::log::event;
use crate::util::wait::{
    Deadline, {self},
};

#[derive(Default)]
pub struct Session {
    timetable: Timetable,
    /// Each with the persona whose run it wakes, or `None` if it joins whichever run is next.
    waiting: Vec<(Option<Persona>, Push)>,
    /// Since the last outside trigger.
    hook_driven_turns: u64,
    wants_reload: bool,
    /// The last of `session_start` and `session_end` to have fired.
    reached: Option<Point>,
    /// The role that is firing one of those two, on a thread of its own.
    firing: Option<Role>,
}

/// A run that the layers ask for. Equal summonses fold.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Summons {
    Job(String),
    Wake(Persona),
}

impl Summons {
    /// The `kind` of its `trigger.fired` event.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Job(_) => "cron",
            Self::Wake(_) => "hook",
        }
    }

    pub fn job(&self) -> Option<&str> {
        if let Self::Job(name) = self {
            Some(name)
        } else {
            None
        }
    }
}

impl Session {
    /// The runs that should be queued now.
    pub fn due(&mut self, config: &Config, wall: SystemTime) -> Vec<Summons> {
        if config.mode == Mode::Once {
            return Vec::new();
        }
        let jobs = self
            .timetable
            .due(config.layers.enabled_jobs(), wall)
            .into_iter()
            .map(Summons::Job);
        jobs.chain(
            self.waiting
                .iter()
                .filter_map(|(wakes, _)| wakes.clone().map(Summons::Wake)),
        )
        .collect()
    }

    /// How long it is until the next job.
    pub fn next_due(&self, wall: SystemTime) -> Option<Duration> {
        self.timetable
            .next_tick()
            .map(|tick| tick.duration_since(wall).unwrap_or_default())
    }

    /// The role of a run that an outside trigger starts, or the reason that `agent` cannot have one.
    pub fn cast(config: &Config, agent: Option<&str>) -> Result<Role, String> {
        Role::cast(
            &config.layers,
            agent.map_or(Persona::Own, |name| Persona::Within(name.into())),
        )
    }

    /// Begins the turn of an outside trigger, which resets the valve.
    pub fn admit(&mut self, config: &Config, role: Option<Role>) -> Role {
        self.hook_driven_turns = 0;
        let role = role.map_or_else(
            || Role::own(&config.layers),
            |role| role.under(&config.layers),
        );
        role.receiving(self.take_pushes(|wakes| wakes.is_none() || config.mode == Mode::Once))
    }

    /// The role and the instruction of a summoned run, unless it is not to start after all.
    pub fn summon(&mut self, config: &Config, summons: &Summons) -> Option<(Role, String)> {
        match summons {
            Summons::Job(name) => self.summon_job(config, name),
            Summons::Wake(persona) => self.wake(config, persona).map(|role| (role, String::new())),
        }
    }

    /// Takes what a run has left behind. One that was cancelled wakes no other.
    pub fn dismiss(&mut self, role: Role, was_cancelled: bool) {
        let (persona, outbox) = role.finish();
        self.wants_reload |= outbox.wants_reload;
        let pushes = outbox
            .pushes
            .into_iter()
            .filter(|push| !(push.wake && was_cancelled));
        role::enqueue(
            &mut self.waiting,
            pushes.map(|push| (push.wake.then(|| persona.clone()), push)),
        );
    }

    /// Whether a run that has ended added a hook. It says so once.
    pub fn take_reload_wish(&mut self) -> bool {
        std::mem::take(&mut self.wants_reload)
    }

    /// Fires `session_start`. If that leaves it busy, call [`Session::settle`] after `on_done`.
    pub fn open(&mut self, config: &Config, on_done: impl FnOnce() + Send + 'static) {
        self.fire(
            Point::SessionStart,
            config,
            Deadline::after(config.deadline()),
            on_done,
        );
    }

    /// Fires `session_end` in the same way, once, if the session was opened.
    pub fn close(
        &mut self,
        config: &Config,
        within: Duration,
        on_done: impl FnOnce() + Send + 'static,
    ) {
        if self.reached == Some(Point::SessionStart) && !self.is_busy() {
            self.fire(Point::SessionEnd, config, Deadline::after(within), on_done);
        }
    }

    pub fn is_busy(&self) -> bool {
        self.firing.is_some()
    }

    pub fn settle(&mut self) {
        if let Some(role) = self.firing.take() {
            self.dismiss(role, false);
        }
    }

    /// A hook may run a program, which the reactor must not wait for.
    fn fire(
        &mut self,
        point: Point,
        config: &Config,
        deadline: Deadline,
        on_done: impl FnOnce() + Send + 'static,
    ) {
        self.reached = Some(point);
        let role = Role::own(&config.layers);
        if role.hooks_at(point).next().is_none() {
            return;
        }
        let on_thread = role.clone();
        let started = wait::spawn("session-hooks", move || {
            on_thread.fire(point, &[], &deadline);
            on_done();
        });
        match started {
            Ok(()) => self.firing = Some(role),
            Err(error) => event!(Warn, "hook.fail", point = point, error = error.to_string()),
        }
    }

    /// A reload may have removed or changed the job while it waited.
    fn summon_job(&mut self, config: &Config, name: &str) -> Option<(Role, String)> {
        let job = config.layers.enabled_jobs().find(|job| job.name == name)?;
        let other = job
            .agent
            .clone()
            .filter(|agent| *agent != config.layers.fixed.agent_name);
        let role = Role::cast(&config.layers, other.map_or(Persona::Own, Persona::Instead));
        let role = role
            .map_err(|error| event!(Warn, "cron.fail", job = name, error = error))
            .ok()?;
        Some((self.admit(config, Some(role)), job.message.clone()))
    }

    fn wake(&mut self, config: &Config, persona: &Persona) -> Option<Role> {
        let role = if self.hook_driven_turns < config.layers.fixed.max_hook_driven_turns {
            Role::cast(&config.layers, persona.clone())
                .map_err(|error| event!(Warn, "hook.fail", error = error))
                .ok()
        } else {
            event!(Warn, "limit.exceeded", limit = "max_hook_driven_turns");
            None
        };
        let Some(role) = role else {
            self.take_pushes(|wakes| wakes == Some(persona));
            return None;
        };
        self.hook_driven_turns += 1;
        Some(role.receiving(self.take_pushes(|wakes| wakes.is_none_or(|woken| woken == persona))))
    }

    fn take_pushes(&mut self, is_taken: impl Fn(Option<&Persona>) -> bool) -> Vec<Push> {
        self.waiting
            .extract_if(.., |(wakes, _)| is_taken(wakes.as_ref()))
            .map(|(_, push)| push)
            .collect()
    }
}
