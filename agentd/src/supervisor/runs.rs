//! Starts a run for each trigger, and decides what follows when it ends.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::queue::Queue;
use super::servers::ServerSet;
use super::triggers::{Cause, Work, task_for};
use super::{Event, EventSender};
use crate::agent::{Outcome, Run, RunContext, RunError, Task};
use crate::config::Config;
use crate::extension::{Reason, Role};
use crate::log::{self, ROOT_AGENT, event};
use crate::secret::inline;
use crate::util::clock::{self, FOREVER};
use crate::util::wait::{self, Cancel};
use crate::{control, metrics};

/// Runs that operators have asked for and that wait for their turn.
const MAX_WAITING_SPAWNS: usize = 16;
/// How often an update is tried again after a reply that may never change, and may be paid for.
const MAX_DOUBTFUL_REPEATS: u32 = 6;
/// How long a full stdout may hold up a daemon's run. In `once` mode the answer is worth any wait.
const STDOUT_TIMEOUT: Duration = Duration::from_secs(5);

struct QueuedRun {
    work: Work,
    /// How many runs in a row could not get an answer from the model endpoint.
    failures: u32,
}

struct ActiveRun {
    cause: Cause,
    queued: QueuedRun,
    cancel: Cancel,
    /// Its subscription was removed, so it is not to be tried again.
    is_forgotten: bool,
    role: Role,
}

pub struct Runs {
    queue: Queue<Cause, QueuedRun>,
    /// By handle.
    active: BTreeMap<String, ActiveRun>,
    handles: u64,
    context: Arc<RunContext>,
    events: EventSender,
}

impl Runs {
    pub fn new(context: Arc<RunContext>, events: EventSender) -> Self {
        Self {
            queue: Queue::default(),
            active: BTreeMap::new(),
            handles: 0,
            context,
            events,
        }
    }

    pub fn events(&self) -> EventSender {
        self.events.clone()
    }

    pub fn trigger(&mut self, cause: Cause, work: Work) {
        self.queue.push(cause, QueuedRun { work, failures: 0 });
    }

    /// A handle for an operator's run, unless too many are waiting.
    pub fn reserve_handle(&mut self) -> Option<String> {
        let waiting = self
            .queue
            .waiting()
            .filter(|cause| matches!(cause, Cause::Operator(_)))
            .count();
        (waiting < MAX_WAITING_SPAWNS).then(|| self.next_handle())
    }

    pub fn forget(&mut self, cause: &Cause) {
        self.queue.remove(cause);
        self.active
            .values_mut()
            .for_each(|active| active.is_forgotten |= active.cause == *cause);
    }

    pub fn discard_queued(&mut self) {
        self.queue.discard(|_| true);
    }

    /// Cancels the run with `handle`, and counts them. With none, or the supervisor's, it is all.
    pub fn cancel(&mut self, handle: Option<&str>) -> usize {
        let is_meant =
            |known: &str| handle.is_none_or(|handle| [known, ROOT_AGENT].contains(&handle));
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

    pub fn next_wake(&self) -> Option<Instant> {
        self.queue.next_wake()
    }

    /// Starts every run that may start, and returns those whose threads could not.
    pub fn start_due(
        &mut self,
        now: Instant,
        config: &Config,
        servers: &ServerSet,
    ) -> Vec<(String, Outcome)> {
        let mut unstarted = Vec::new();
        while let Some((cause, mut queued)) = self.queue.start(now) {
            let Some(mut task) = task_for(&cause, &mut queued.work, config, servers) else {
                // Its server was retired. Whichever server takes the subscription will fire it.
                self.queue.finish(&cause);
                continue;
            };
            let Some(mut role) = self.admit(&cause, &mut queued.work, config) else {
                self.queue.finish(&cause);
                continue;
            };
            task.instruction = role.instruction.take().or(task.instruction);
            let handle = if let Cause::Operator(handle) = &cause {
                handle.clone()
            } else {
                self.next_handle()
            };
            let active = ActiveRun {
                cause,
                queued,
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
                unstarted.push((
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
        unstarted
    }

    /// Queues what follows from a run's end, and gives its cause.
    pub fn end(
        &mut self,
        handle: &str,
        outcome: Outcome,
        config: &Config,
        now: Instant,
    ) -> Option<Cause> {
        let ActiveRun {
            cause,
            queued,
            is_forgotten,
            role,
            ..
        } = self.active.remove(handle)?;
        self.context
            .extension
            .release(role, matches!(outcome.result, Err(RunError::Cancelled)));
        self.queue.finish(&cause);
        metrics::RUNS_IN_FLIGHT.set(self.active.len() as u64);
        match outcome.result {
            Ok(_) => metrics::RUNS_DONE.add(1),
            Err(_) => metrics::RUNS_FAILED.add(1),
        }

        let (failures, is_temporary) = match &outcome.result {
            Err(RunError::Intelligence(error)) => {
                (queued.failures.saturating_add(1), error.is_temporary())
            }
            Err(RunError::Io(_)) => (queued.failures.saturating_add(1), false),
            _ => (0, false),
        };
        let is_worth_repeating = is_temporary || (1..=MAX_DOUBTFUL_REPEATS).contains(&failures);
        let backoff = if failures == 0 {
            Duration::ZERO
        } else {
            clock::backoff(failures)
        };
        let pause = match (&cause, queued.work) {
            (_, Work::Spawn { responder, .. }) => {
                responder.into_iter().for_each(|responder| {
                    responder.send(Ok(control::run_result(handle, &outcome.result)))
                });
                None
            }
            (Cause::Loop, work) => {
                Some((work, backoff.max(config.pod.interval.unwrap_or_default())))
            }
            // Nothing else would bring an update back. A run that has acted is not repeated.
            (Cause::Resource(_), work) if is_worth_repeating && !outcome.acted && !is_forgotten => {
                Some((work, backoff))
            }
            (Cause::Resource(subscription), _) if failures > 0 && !is_forgotten => {
                let uri = inline::masked_uri(&subscription.uri);
                event!(Error, "trigger.dropped", uri = uri, acted = outcome.acted);
                None
            }
            _ => None,
        };
        if let Some((work, pause)) = pause {
            self.queue.defer(
                cause.clone(),
                QueuedRun { work, failures },
                clock::after(now, pause),
            );
        }
        Some(cause)
    }

    /// The run's role, unless the extension calls off a run that it asked for.
    fn admit(&self, cause: &Cause, work: &mut Work, config: &Config) -> Option<Role> {
        let reason = match (cause, work) {
            (Cause::Extension(request), _) => Reason::Requested(request),
            (_, Work::Spawn { role, .. }) => Reason::Trigger(role.take()),
            _ => Reason::Trigger(None),
        };
        self.context.extension.admit(config, reason)
    }

    fn next_handle(&mut self) -> String {
        self.handles += 1;
        format!("{ROOT_AGENT}.{}", self.handles)
    }

    fn launch(
        &self,
        handle: &str,
        active: &ActiveRun,
        task: Task,
        config: &Config,
    ) -> io::Result<()> {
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
            uri = resource.map(|resource| inline::masked_uri(&resource.uri))
        );
        if let Cause::Operator(_) = active.cause {
            event!(Info, "subagent.spawn", handle = handle);
        }
        let is_once = active.cause == Cause::Once;
        let timeout = if is_once { FOREVER } else { STDOUT_TIMEOUT };
        let (handle, events) = (handle.to_owned(), self.events.clone());
        let mut run = Run::new(
            Arc::clone(&self.context),
            handle.clone(),
            config,
            &active.cancel,
            active.role.clone(),
        );
        wait::spawn("run", move || {
            let mut outcome = run.execute(task, end_event);
            if let Some(answer) = outcome.result.as_deref().map_or_else(RunError::text, Some)
                && let Err(error) = log::print_result(answer, timeout)
            {
                event!(
                    Error,
                    "run.output.fail",
                    error = format!("stdout did not take the answer: {error}")
                );
                // A daemon's work is its tool calls, but the answer is all that `once` is for.
                if is_once {
                    outcome.result = Err(RunError::Io(error));
                }
            }
            events.send(Event::RunEnded(handle, outcome));
        })
    }
}
