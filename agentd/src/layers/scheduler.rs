//! What the layers keep between runs: the jobs' clock, the hooks' texts that wait for a run,
//! and the count of runs that hooks have started in a row.

use std::time::SystemTime;

use super::hook::Push;
use super::job::Timetable;
use super::resolved::Layers;
use super::run::{self, RunLayers};
use crate::config::{Config, Mode};
use crate::extension::{ActingAs, RunRequest};
use crate::log::event;

#[derive(Default)]
pub struct Scheduler {
    timetable: Timetable,
    /// Each with the agent whose run it wakes, or `None` if it joins whichever run is next.
    waiting: Vec<(Option<ActingAs>, Push)>,
    /// Since the last outside trigger.
    hook_driven_turns: u64,
    wants_reload: bool,
}

impl Scheduler {
    /// The runs that should be queued now.
    pub fn due(&mut self, config: &Config, wall: SystemTime) -> Vec<RunRequest> {
        if config.mode == Mode::Once {
            return Vec::new();
        }
        let jobs = self
            .timetable
            .due(Layers::of(config).enabled_jobs(), wall)
            .into_iter()
            .map(RunRequest::Job);
        jobs.chain(
            self.waiting
                .iter()
                .filter_map(|(wakes, _)| wakes.clone().map(RunRequest::Wake)),
        )
        .collect()
    }

    /// When the next job is due.
    pub fn next_tick(&self) -> Option<SystemTime> {
        self.timetable.next_tick()
    }

    /// Begins the turn of an outside trigger, which resets the count of hook-driven turns.
    pub fn admit(&mut self, config: &Config, run: Option<RunLayers>) -> RunLayers {
        self.hook_driven_turns = 0;
        let run = run.map_or_else(
            || RunLayers::own(Layers::of(config)),
            |run| run.with_layers(Layers::of(config)),
        );
        run.with_inbox(self.take_pushes(|wakes| wakes.is_none() || config.mode == Mode::Once))
    }

    /// The layers and the instruction of a requested run, unless it is not to start after all.
    pub fn admit_requested(
        &mut self,
        config: &Config,
        request: &RunRequest,
    ) -> Option<(RunLayers, String)> {
        match request {
            RunRequest::Job(name) => self.admit_job(config, name),
            RunRequest::Wake(acting_as) => self
                .admit_wake(config, acting_as)
                .map(|run| (run, String::new())),
        }
    }

    /// Takes what a run has left behind. One that was cancelled wakes no other.
    pub fn release(&mut self, run: &RunLayers, was_cancelled: bool) {
        let (acting_as, outbox) = run.finish();
        self.wants_reload |= outbox.wants_reload;
        let pushes = outbox
            .pushes
            .into_iter()
            .filter(|push| !(push.wake && was_cancelled));
        run::enqueue(
            &mut self.waiting,
            pushes.map(|push| (push.wake.then(|| acting_as.clone()), push)),
        );
    }

    /// Whether a run that has ended added a hook. It says so once.
    pub fn take_reload_request(&mut self) -> bool {
        std::mem::take(&mut self.wants_reload)
    }

    /// A reload may have removed or changed the job while it waited.
    fn admit_job(&mut self, config: &Config, name: &str) -> Option<(RunLayers, String)> {
        let job = Layers::of(config)
            .enabled_jobs()
            .find(|job| job.name == name)?;
        let other = job
            .agent
            .clone()
            .filter(|agent| *agent != Layers::of(config).policy.agent_name);
        let run = RunLayers::load_agent(
            Layers::of(config),
            other.map_or(ActingAs::Own, ActingAs::Instead),
        );
        let run = run
            .map_err(|error| event!(Warn, "cron.fail", job = name, error = error))
            .ok()?;
        Some((self.admit(config, Some(run)), job.message.clone()))
    }

    fn admit_wake(&mut self, config: &Config, acting_as: &ActingAs) -> Option<RunLayers> {
        let run = if self.hook_driven_turns < Layers::of(config).policy.max_hook_driven_turns {
            RunLayers::load_agent(Layers::of(config), acting_as.clone())
                .map_err(|error| event!(Warn, "hook.fail", error = error))
                .ok()
        } else {
            event!(Warn, "limit.exceeded", limit = "max_hook_driven_turns");
            None
        };
        let Some(run) = run else {
            self.take_pushes(|wakes| wakes == Some(acting_as));
            return None;
        };
        self.hook_driven_turns += 1;
        Some(run.with_inbox(self.take_pushes(|wakes| wakes.is_none_or(|woken| woken == acting_as))))
    }

    fn take_pushes(&mut self, is_taken: impl Fn(Option<&ActingAs>) -> bool) -> Vec<Push> {
        self.waiting
            .extract_if(.., |(wakes, _)| is_taken(wakes.as_ref()))
            .map(|(_, push)| push)
            .collect()
    }
}
