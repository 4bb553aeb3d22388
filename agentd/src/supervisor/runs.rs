//! Starts a run for each trigger, and decides what follows when it ends.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::fleet::{Fleet, ServerId};
use super::queue::Queue;
use super::{Event, Events};
use crate::agent::{Outcome, Resource, Run, RunError, Runtime, Task};
use crate::config::{Config, Subscription};
use crate::control::{
    Answer, {self},
};
use crate::extension::{Reason, Role, RunRequest};
use crate::log::{
    ROOT_AGENT, event, {self},
};
use crate::metrics;
use crate::util::clock::{
    FOREVER, {self},
};
use crate::util::wait::{
    Cancel, {self},
};

/// Runs that operators have asked for and that wait for their turn.
const MAX_WAITING_ASSIGNMENTS: usize = 16;
/// How long a full stdout may hold up a daemon's run. In `once` mode the answer is worth any wait.
const STDOUT_PATIENCE: Duration = Duration::from_secs(5);

/// Why a run starts. Triggers with equal causes fold.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    Once,
    Loop,
    Schedule,
    Resource(Subscription),
    /// With the handle that the run will have.
    Operator(String),
    /// A cron job, or a hook that wakes.
    Extension(RunRequest),
}

pub enum Work {
    /// The configured instruction.
    Instruction,
    Resource {
        server: ServerId,
        content: Option<String>,
    },
    Assignment {
        instruction: String,
        answer: Option<Answer>,
        role: Option<Role>,
    },
}

struct Job {
    work: Work,
    /// How many runs in a row could not get an answer from the model endpoint.
    failures: u32,
}

struct Active {
    cause: Cause,
    job: Job,
    cancel: Cancel,
    /// Its subscription was removed, so it is not to be tried again.
    is_forgotten: bool,
    role: Role,
}

pub struct Runs {
    queue: Queue<Cause, Job>,
    /// By handle.
    active: BTreeMap<String, Active>,
    handles: u64,
    runtime: Arc<Runtime>,
    events: Events,
}

impl Runs {
    pub fn new(runtime: Arc<Runtime>, events: Events) -> Self {
        Self {
            queue: Queue::default(),
            active: BTreeMap::new(),
            handles: 0,
            runtime,
            events,
        }
    }

    pub fn events(&self) -> Events {
        self.events.clone()
    }

    pub fn trigger(&mut self, cause: Cause, work: Work) {
        self.queue.push(cause, Job { work, failures: 0 });
    }

    /// A handle for an operator's run, unless too many are waiting.
    pub fn reserve_handle(&mut self) -> Option<String> {
        let waiting = self
            .queue
            .waiting()
            .filter(|cause| matches!(cause, Cause::Operator(_)))
            .count();
        (waiting < MAX_WAITING_ASSIGNMENTS).then(|| self.mint_handle())
    }

    pub fn forget(&mut self, cause: &Cause) {
        self.queue.remove(cause);
        self.active
            .values_mut()
            .for_each(|active| active.is_forgotten |= active.cause == *cause);
    }

    pub fn forget_all(&mut self) {
        self.queue.discard(|_| true);
    }

    /// Cancels the run with `handle`, or every run, and counts them.
    pub fn cancel(&mut self, handle: Option<&str>) -> usize {
        let is_meant = |known: &str| handle.is_none_or(|handle| handle == known);
        let running = self
            .active
            .iter()
            .filter(|(known, _)| is_meant(known))
            .inspect(|(_, active)| active.cancel.cancel());
        running.count()
            + self
                .queue
                .discard(|cause| matches!(cause, Cause::Operator(known) if is_meant(known)))
    }

    pub fn in_flight(&self) -> usize {
        self.active.len()
    }

    pub fn next_wake(&self, now: Instant) -> Option<Instant> {
        self.queue.next_wake(now)
    }

    /// Starts every run that may start, and returns those whose threads could not.
    /// While `reloading`, a subscription that only the new config has must wait for the commit.
    pub fn start_due(
        &mut self,
        now: Instant,
        config: &Config,
        fleet: &Fleet,
        reloading: bool,
    ) -> Vec<(String, Outcome)> {
        let is_in_force = |cause: &Cause| !matches!(cause, Cause::Resource(subscription) if reloading && !config.subscribe.contains(subscription));
        let mut stillborn = Vec::new();
        while let Some((cause, mut job)) = self.queue.start(now, is_in_force) {
            let Some(mut task) = task(&cause, &mut job.work, config, fleet) else {
                // Its server was retired. Whichever server takes the subscription will fire it.
                self.queue.finish(&cause);
                continue;
            };
            let Some(mut role) = self.admit(&cause, &mut job.work, config) else {
                self.queue.finish(&cause);
                continue;
            };
            task.instruction = role.instruction.take().or(task.instruction);
            let handle = if let Cause::Operator(handle) = &cause {
                handle.clone()
            } else {
                self.mint_handle()
            };
            let active = Active {
                cause,
                job,
                cancel: Cancel::default(),
                is_forgotten: false,
                role,
            };
            if let Err(error) = self.launch(&handle, &active, task, config) {
                event!(
                    Error,
                    "run.end",
                    handle = handle,
                    status = "failed",
                    error = error.to_string()
                );
                stillborn.push((
                    handle.clone(),
                    Outcome {
                        result: Err(RunError::Io(error)),
                        acted: false,
                    },
                ));
            }
            self.active.insert(handle, active);
            metrics::RUNS_IN_FLIGHT.set(self.active.len() as u64);
        }
        stillborn
    }

    /// Queues what follows from a run's end, and gives its cause.
    pub fn end(
        &mut self,
        handle: &str,
        outcome: Outcome,
        config: &Config,
        now: Instant,
    ) -> Option<Cause> {
        let Active {
            cause,
            job,
            is_forgotten,
            role,
            ..
        } = self.active.remove(handle)?;
        self.runtime
            .extension
            .release(role, matches!(outcome.result, Err(RunError::Cancelled)));
        self.queue.finish(&cause);
        metrics::RUNS_IN_FLIGHT.set(self.active.len() as u64);
        if outcome.result.is_ok() {
            &metrics::RUNS_DONE
        } else {
            &metrics::RUNS_FAILED
        }
        .add(1);

        let (failures, may_pass) = match &outcome.result {
            Err(RunError::Intelligence(error)) => {
                (job.failures.saturating_add(1), error.may_pass())
            }
            Err(RunError::Io(_)) => (job.failures.saturating_add(1), false),
            _ => (0, false),
        };
        let backoff = if failures == 0 {
            Duration::ZERO
        } else {
            clock::backoff(failures)
        };
        let pause = match (&cause, job.work) {
            (_, Work::Assignment { answer, .. }) => {
                answer.into_iter().for_each(|answer| {
                    answer.send(Ok(control::run_result(handle, &outcome.result)))
                });
                None
            }
            (Cause::Loop, work) => {
                Some((work, backoff.max(config.pod.interval.unwrap_or_default())))
            }
            // Nothing else would bring an update back. A run that has acted is not repeated.
            (Cause::Resource(_), work) if may_pass && !outcome.acted && !is_forgotten => {
                Some((work, backoff))
            }
            _ => None,
        };
        if let Some((work, pause)) = pause {
            self.queue.defer(
                cause.clone(),
                Job { work, failures },
                clock::after(now, pause),
            );
        }
        Some(cause)
    }

    /// The run's role, unless the extension calls off a run that it asked for.
    fn admit(&self, cause: &Cause, work: &mut Work, config: &Config) -> Option<Role> {
        let reason = match (cause, work) {
            (Cause::Extension(request), _) => Reason::Requested(request),
            (_, Work::Assignment { role, .. }) => Reason::Trigger(role.take()),
            _ => Reason::Trigger(None),
        };
        self.runtime.extension.admit(config, reason)
    }

    fn mint_handle(&mut self) -> String {
        self.handles += 1;
        format!("{ROOT_AGENT}.{}", self.handles)
    }

    fn launch(&self, handle: &str, active: &Active, task: Task, config: &Config) -> io::Result<()> {
        let (kind, end_event) = match active.cause {
            Cause::Once => ("once", "run.end"),
            Cause::Loop => ("loop", "run.end"),
            Cause::Schedule => ("schedule", "run.end"),
            Cause::Resource(_) => ("resource", "run.end"),
            Cause::Operator(_) => ("operator", "subagent.exit"),
            Cause::Extension(ref request) => (request.kind(), "run.end"),
        };
        let resource = task.resource.as_ref();
        event!(
            Info,
            "trigger.fired",
            kind = kind,
            job = if let Cause::Extension(request) = &active.cause {
                request.job()
            } else {
                None
            },
            handle = handle,
            server = resource.map(|resource| &resource.server.name),
            uri = resource.map(|resource| &resource.uri)
        );
        if let Cause::Operator(_) = active.cause {
            event!(Info, "subagent.spawn", handle = handle);
        }
        let patience = if active.cause == Cause::Once {
            FOREVER
        } else {
            STDOUT_PATIENCE
        };
        let (is_once, handle, events) = (
            active.cause == Cause::Once,
            handle.to_owned(),
            self.events.clone(),
        );
        let mut run = Run::new(
            Arc::clone(&self.runtime),
            handle.clone(),
            config,
            &active.cancel,
            active.role.clone(),
        );
        wait::spawn("run", move || {
            let mut outcome = run.execute(task, end_event);
            if let Ok(Err(error)) = outcome
                .result
                .as_ref()
                .map(|answer| log::print_result(answer, patience))
            {
                event!(
                    Error,
                    "run.output.fail",
                    error = format!("stdout did not take the answer: {error}")
                );
                // A daemon's work is its tool calls, but the answer is all that `once` is for.
                outcome.result = if is_once {
                    Err(RunError::Io(error))
                } else {
                    outcome.result
                };
            }
            events.send(Event::RunEnded(handle, outcome));
        })
    }
}

/// What was read on subscribing is used once: a retry reads the resource afresh.
fn task(cause: &Cause, work: &mut Work, config: &Config, fleet: &Fleet) -> Option<Task> {
    let instruction = config.pod.instruction.clone();
    Some(match (cause, work) {
        (Cause::Resource(Subscription { uri, .. }), Work::Resource { server, content }) => {
            let resource = Resource {
                server: Arc::clone(fleet.get(*server)?),
                uri: uri.clone(),
                content: content.take(),
            };
            Task {
                instruction,
                resource: Some(resource),
            }
        }
        (_, Work::Assignment { instruction, .. }) => Task {
            instruction: Some(std::mem::take(instruction)),
            resource: None,
        },
        _ => Task {
            instruction,
            resource: None,
        },
    })
}
