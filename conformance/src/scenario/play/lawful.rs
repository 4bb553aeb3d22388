//! The step that leaves the judging to the laws: it waits for all that the daemon owes, and then
//! has it show its config in a run.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use serde_json::json;

use super::player::{NextCall, Player};
use crate::laws::{Finding, Judgement, Standing};
use crate::scenario::format::Probe;
use crate::types::{Mode, Outcome, Stop};
use crate::world::{
    Deed, EFFECTIVE, Fact, INBOX, Lineage, Mark, ModelCall, OPERATORS_TASK, Reply, Resource,
    STEP_COST, opens_a_subagent, spawn, tool_of,
};

/// Entries come in bursts, and the laws are applied once for each.
const BURST: Duration = Duration::from_millis(2);

const SPAWN_LAW: &str = "laws/subagent-is-spawned";

impl Player<'_> {
    pub(super) fn expect_lawful(&mut self, probe: Probe) -> Outcome {
        if probe == Probe::Outwaited {
            let within = self.world.short_timeout() + self.world.reaction_time();
            self.daemon()?.wait_or_end(within)?;
        } else if probe == Probe::Unprobed {
            self.world
                .timeline
                .await_a_lull(self.world.reaction_time() / 10);
        } else if let NextCall::Held(call) = std::mem::replace(&mut self.next_call, NextCall::NoRun)
        {
            self.holds_the_model = false;
            self.drive(probe, Some(&call), &self.judge.so_far(None).standing)?;
        }
        let standing = self.await_debts()?.standing;
        if !standing.is_known {
            let why = "the laws cannot tell what the target's own arguments or keys mean";
            return Err(Stop::Inapplicable(why.into()));
        }
        let process = self.process()?;
        let can_run = process.mode != Mode::Once && !process.is_draining && !standing.has_ended;
        // A reload that is waiting must not show yet.
        let may_be_waiting = standing.is_held_up && !standing.is_certain && can_run;
        if let Some(control) = process.control.as_ref().filter(|_| may_be_waiting) {
            control.call_in_background("resources/read", json!({"uri": EFFECTIVE}))?;
            self.world
                .timeline
                .await_a_lull(self.world.reaction_time() / 25);
        }
        if !probe.is_a_run() || !can_run || standing.is_held_up || standing.has_given_up {
            return Ok(());
        }
        let (since, is_current) = self.probe_until_current(probe, &standing)?;
        let words =
            "takes the daemon to have done all that it was asked, since the last probe began";
        self.world.log_deed(Deed::Settle { since }, words);
        if !is_current {
            self.await_debts()?;
        }
        self.read_the_surfaces()
    }

    /// No event need say that a watch or the last of several signals has taken effect. So runs are
    /// tried until one is right, or until the time for that is up. Returns where the last began,
    /// and whether it was right.
    fn probe_until_current(&mut self, probe: Probe, standing: &Standing) -> Outcome<(Mark, bool)> {
        let deadline = Instant::now() + self.world.timeout();
        let mut patience = self.world.reaction_time() / 5;
        loop {
            let since = self.world.mark();
            self.drive(probe, None, standing)?;
            // An old budget may be about to show, where a new one would have ended the run.
            if !standing.is_certain
                && matches!(probe, Probe::LongRun | Probe::LongTree | Probe::Subagents)
            {
                self.world.timeline.await_a_lull(self.world.reaction_time());
            }
            let mut assumed = self.await_judgement(Some(since), patience)?;
            if !assumed.is_clean() {
                self.await_debts()?;
                assumed = self.await_judgement(Some(since), patience)?;
            }
            if assumed.is_clean() || assumed.standing.has_ended || Instant::now() >= deadline {
                return Ok((since, assumed.is_clean()));
            }
            if !assumed.failures.is_empty() {
                self.world.timeline.await_a_lull(patience);
            }
            patience = (patience * 2).min(self.world.short_timeout());
        }
    }

    /// Has the model lead one run, the held one or else the next, through the probe's steps.
    fn drive(&mut self, probe: Probe, held: Option<&ModelCall>, standing: &Standing) -> Outcome {
        let (world, dialect) = (self.world, self.world.dialect());
        let spawns = !world.target.laws_set_aside.lock().contains(SPAWN_LAW);
        let mut lineage = held.map(Lineage::from).unwrap_or_default();
        let held = held.map(|call| (call, lineage.depth_of(call).unwrap_or_default()));
        let held_number = held.map(|(call, _)| call.number);
        let reply = move |call: &ModelCall, depth: usize| {
            let subagent = || spawn(dialect, call).filter(|_| spawns);
            let costly_step = || {
                let tool = call.tool(&tool_of(INBOX))?;
                Some(call.tool_request(tool).costing(STEP_COST))
            };
            let reply = match (probe, depth, call.step()) {
                (Probe::Run | Probe::RunWithSubagent | Probe::SlowRun | Probe::SlowTree, 0, 1) => {
                    call.request_for_each_tool()
                }
                (Probe::RunWithSubagent | Probe::SlowTree, 0, 2)
                | (Probe::Subagents, 0 | 1, 1 | 2) => subagent(),
                (Probe::LongTree, 0, 2) => subagent().or_else(costly_step),
                (Probe::LongRun, 0, 1..=3)
                | (Probe::LongTree, 0, 1..=4)
                | (Probe::LongTree, 1, 1 | 2) => costly_step(),
                (Probe::SlowRun, 0, 2) | (Probe::SlowTree, 1, 1)
                    if Some(call.number) != held_number =>
                {
                    return None;
                }
                _ => None,
            };
            reply.or(Some(Reply::Answer))
        };
        let since = world.mark();
        let has_ended = Arc::new(AtomicBool::new(false));
        let ending = has_ended.clone();
        world.model.reply_with(move |call| {
            if lineage.is_empty() && opens_the_probe(call) {
                lineage = Lineage::from(call);
            }
            let depth = lineage.depth_of(call);
            let reply = depth.map_or(Some(Reply::Answer), |depth| reply(call, depth));
            ending.fetch_or(
                depth == Some(0) && matches!(reply, Some(Reply::Answer)),
                Ordering::Relaxed,
            );
            reply
        });
        match held {
            Some((call, depth)) => drop(reply(call, depth).map(|own| call.reply(own))),
            None => self.start_runs(since, standing)?,
        }
        match probe {
            Probe::SlowRun => self.outwait_the_deadline(since, |call| call.step() == 2),
            Probe::SlowTree => self.outwait_the_deadline(since, opens_a_subagent),
            // A limit may end it without a sign.
            Probe::LongRun | Probe::LongTree | Probe::Subagents => {
                world.timeline.await_a_lull(BURST * 2);
                Ok(())
            }
            _ => {
                let has_ended = |_: &Fact| has_ended.load(Ordering::Relaxed).then_some(());
                (world.timeline.find(since, world.short_timeout(), has_ended)).map(drop)
            }
        }
    }

    /// Updates each resource that any file has subscribed to, so that a removed one is tried too.
    fn start_runs(&mut self, since: Mark, standing: &Standing) -> Outcome {
        // The inbox comes last, so that its run shows that the others' updates have had their time.
        for resource in standing
            .resources
            .iter()
            .rev()
            .filter(|own| **own != Resource::named(INBOX))
        {
            let server = self.world.server(&resource.name())?;
            match server.subscriber() {
                Some(_) => server.update(),
                None => server.announce_to_all(),
            };
        }
        let (daemon, inbox) = (self.daemon()?, self.world.inbox());
        let is_reactive = self.process()?.mode == Mode::Reactive;
        let open_a_run = || {
            if is_reactive {
                daemon.await_subscriber(&inbox)?;
                inbox.update();
            }
            daemon.expect(since, "a run", |fact| {
                fact.call().filter(|call| opens_the_probe(call))
            })
        };
        // A law says best what is missing.
        open_a_run()
            .map(drop)
            .or_else(|stop| self.await_debts().and(Err(stop)))
    }

    /// Leaves a call unanswered for longer than the shortest deadline of any file.
    fn outwait_the_deadline(&mut self, since: Mark, is_it: fn(&ModelCall) -> bool) -> Outcome {
        let world = self.world;
        let call = self
            .daemon()?
            .look_for(world.timeout(), since, "a run", |fact| {
                fact.call().filter(|call| is_it(call))
            })?;
        // A file that is outranked has a short one too.
        let shortest = self.judge.so_far(None).standing.shortest_deadline;
        let shortest = shortest
            .filter(|own| *own <= world.timeout())
            .unwrap_or(world.short_timeout());
        let is_given_up =
            |fact: &Fact| matches!(fact, Fact::CallEnded { reply: None, .. }).then_some(());
        (world.timeline).find(since, shortest + world.reaction_time(), is_given_up)?;
        self.holds_the_model = true;
        self.next_call = call.clone().map_or(NextCall::NoRun, NextCall::Held);
        self.await_debts()?;
        if let Some((call, request)) = call
            .as_ref()
            .and_then(|own| Some((own, own.request_for_each_tool()?)))
        {
            call.reply(request);
        }
        self.release_the_model();
        Ok(())
    }

    /// Reads the metrics, the probes and the effective config until the laws are content.
    fn read_the_surfaces(&mut self) -> Outcome {
        let process = self.process()?;
        let mut pause = BURST;
        while process.control.is_some() || process.metrics.is_some() {
            if let Some(metrics) = &process.metrics {
                (["/metrics", "/healthz", "/readyz"].iter())
                    .try_for_each(|path| metrics.get(path).map(drop))?;
            }
            if let Some(control) = &process.control {
                control.call("resources/read", json!({"uri": EFFECTIVE}))?;
            }
            let judgement = self.judge.so_far(None);
            judgement
                .failures
                .first()
                .map(Finding::to_stop)
                .map_or(Ok(()), Err)?;
            if judgement.debts.is_empty() {
                break;
            }
            process.daemon.expect_alive_for(pause)?;
            pause = (pause * 2).min(self.world.short_timeout());
        }
        Ok(())
    }

    /// Fails at the first breach, or at the first debt that runs out of time.
    fn await_debts(&self) -> Outcome<Judgement> {
        let mut judgement = self.await_judgement(None, Duration::MAX)?;
        // A daemon that gives up breaks laws on its way out.
        if !judgement.failures.is_empty() && judgement.standing.may_give_up {
            self.daemon()?.wait_or_end(self.world.short_timeout())?;
            judgement = self.judge.so_far(None);
        }
        match judgement.failures.first() {
            Some(failure) => Err(failure.to_stop()),
            None => Ok(judgement),
        }
    }

    /// The judgement once something fails, nothing is owed, or `within` has passed.
    fn await_judgement(&self, settled: Option<Mark>, within: Duration) -> Outcome<Judgement> {
        let (world, began) = (self.world, Instant::now());
        loop {
            self.world.timeline.await_a_lull(BURST);
            let mut since = world.mark();
            let judgement = self.judge.so_far(settled);
            let left = within.saturating_sub(began.elapsed());
            if !judgement.failures.is_empty()
                || judgement.is_quiet(self.is_busy())
                || left.is_zero()
            {
                return Ok(judgement);
            }
            // With no debt, all that is left to wait for is a reply that the mock is about to give.
            let until = Instant::now() + judgement.time_left.unwrap_or(world.timeout()).min(left);
            loop {
                let left = until.saturating_duration_since(Instant::now());
                if world.timeline.find(since, left, |_| Some(()))?.is_none() || left.is_zero() {
                    match judgement.time_left {
                        Some(_) => break,
                        None => return Ok(judgement),
                    }
                }
                self.world.timeline.await_a_lull(BURST);
                since = world.mark();
                let owed = self.judge.on_debts(&judgement, settled);
                if !owed.failures.is_empty() || owed.is_quiet(self.is_busy()) {
                    break;
                }
            }
        }
    }
}

fn opens_the_probe(call: &ModelCall) -> bool {
    let is_for_the_inbox = call
        .quotes
        .as_ref()
        .is_none_or(|(own, _)| *own == Resource::named(INBOX));
    call.step() == 1
        && call.follows.is_none()
        && is_for_the_inbox
        && !call.text().contains(OPERATORS_TASK)
}
