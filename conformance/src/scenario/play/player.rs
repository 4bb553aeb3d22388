//! What is remembered between steps, and which method takes each.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use super::config_file::FileSettings;
use super::scripts::SetScript;
use crate::laws::Judge;
use crate::process::Exit;
use crate::scenario::file::Scenario;
use crate::scenario::format::{Step, Way};
use crate::types::{Gap, Mode, Outcome, Part, Stop};
use crate::world::{Control, Daemon, Mark, MetricsClient, ModelCall, SessionId, World};

pub struct Player<'w> {
    pub(super) world: &'w World<'w>,
    pub(super) optional: Vec<Part>,
    pub(super) serves_control: bool,
    pub(super) serves_metrics: bool,
    pub(super) asks_the_laws: bool,
    pub(super) judge: Judge<'w>,
    pub(super) process: Option<Process<'w>>,
    pub(super) file: FileSettings,

    /// Counts, and expectations that something did not happen, begin here.
    pub(super) mark: Mark,
    /// The last step that may cause an event. A wait for one begins here.
    pub(super) cause: Mark,
    /// The last step that did anything.
    pub(super) acted: Mark,
    /// The target has had time to react to that step.
    pub(super) is_settled: bool,

    pub(super) holds_the_model: bool,
    pub(super) next_call: NextCall,
    /// The number of the last call that a step has taken.
    pub(super) last_call: usize,
    /// The servers that are told to keep replies back.
    pub(super) holding: BTreeSet<String>,
    /// A reload may have to wait for a handshake that never ends.
    pub(super) handshake_may_hang: bool,
    /// Each server's last update.
    pub(super) updates: BTreeMap<String, Mark>,
    pub(super) scripts: Vec<SetScript>,
    pub(super) may_exit: Option<u8>,
}

/// What is remembered of one start of the target.
pub(super) struct Process<'w> {
    pub daemon: Daemon<'w>,
    pub mode: Mode,
    pub control: Option<Control<'w>>,
    pub metrics: Option<MetricsClient<'w>>,
    pub watches: bool,
    /// A change to the config file has been seen to cause a reload.
    pub watch_is_armed: bool,
    pub reload_asked: Mark,
    /// How the file was changed, if that is what last asked for a reload.
    pub reload_asked_by: Option<Way>,
    /// No step has yet waited for the outcome of the last SIGHUP.
    pub awaits_a_reload: bool,
    /// The time between the runs of a loop or a schedule, if it is short enough to wait out.
    pub pause: Duration,
    pub is_draining: bool,
    /// A step has waited for its exit.
    pub has_ended: bool,
    pub connections: BTreeMap<String, Connection>,
}

/// A connection to a server that a step has noted.
#[derive(Clone, Copy)]
pub(super) struct Connection {
    pub session: SessionId,
    /// When it was found to be subscribed, if that is how it was noted.
    pub subscribed: Option<Mark>,
}

/// Where the next model call of a run in flight is to be found.
pub(super) enum NextCall {
    NoRun,
    Held(Arc<ModelCall>),
    Coming { since: Mark, step: Option<usize> },
}

impl<'w> Player<'w> {
    pub fn new(world: &'w World<'w>) -> Self {
        Player {
            world,
            optional: Vec::new(),
            serves_control: false,
            serves_metrics: false,
            asks_the_laws: false,
            judge: Judge::of(world),
            process: None,
            file: FileSettings::default(),
            mark: Mark::default(),
            cause: Mark::default(),
            acted: Mark::default(),
            is_settled: false,
            holds_the_model: false,
            next_call: NextCall::NoRun,
            last_call: 0,
            holding: BTreeSet::new(),
            handshake_may_hang: false,
            updates: BTreeMap::new(),
            scripts: Vec::new(),
            may_exit: None,
        }
    }

    pub(in crate::scenario) fn for_scenario(
        world: &'w World<'w>,
        scenario: &Scenario,
    ) -> Outcome<Self> {
        let steps = || scenario.steps();
        let player = Player {
            optional: scenario.file.optional.clone(),
            serves_control: steps().any(|step| matches!(step, Step::Operator(_))),
            serves_metrics: steps().any(|step| matches!(step, Step::ExpectMetrics(_))),
            asks_the_laws: scenario.asks_the_laws(),
            ..Player::new(world)
        };
        // With every expectation left out, a pass would say nothing.
        let judging = steps().filter(|step| step.judges());
        let gaps: Option<Vec<Gap>> = judging.map(|step| player.gap_in(step)).collect();
        if let Some(gap) = gaps.and_then(|mut gaps| gaps.pop()) {
            return Err(gap.into());
        }
        player.mount_volumes(steps())?;
        Ok(player)
    }

    pub(in crate::scenario) fn play_all(mut self, scenario: &Scenario) -> Outcome {
        let steps: Vec<&Step> = scenario.steps().collect();
        let mut gave_up = false;
        for (index, place) in scenario.places().enumerate() {
            let step = steps[index];
            if gave_up && !matches!(step, Step::ExpectNoLeak(_)) {
                continue;
            }
            self.world.begin_step(place);
            let outcome = self.take(step, steps.get(index + 1).copied());
            match outcome.map_err(|stop| self.unless_held_too_long(stop)) {
                Err(Stop::Mismatch { .. }) if self.has_given_up() && !gave_up => {
                    gave_up = true;
                    self.process_mut()?.has_ended = true;
                }
                // Whether the drain has ended too soon is for the laws to say.
                Err(Stop::Mismatch { .. }) if self.has_drained() && !step.is_an_expectation() => {}
                outcome => outcome?,
            }
        }
        if gave_up {
            return Ok(());
        }
        self.expect_scripts_to_be_used()
    }

    /// `next` tells whether the target must be given time to react before the scenario goes on.
    pub fn take(&mut self, step: &Step, next: Option<&Step>) -> Outcome {
        let step = step.map_texts(|text| self.world.fill_text(text))?;
        if !step.is_an_expectation() {
            self.note_action();
        }
        match &step {
            Step::Start(start) => self.start(start, next),
            Step::Write(edit) => self.write_and_wait(edit, next),
            Step::Reload(edit) => self.reload(edit),
            Step::WriteFile(file) => self.write_file(file),
            Step::Delete(name) => self.delete(name),
            Step::Rotate(rotation) => self.rotate(rotation),
            Step::Signal(signal) => self.signal(signal, next),
            Step::Operator(call) => self.call_operator(call),
            Step::Update(update) => self.update(update, next),
            Step::Hold(exchange) => self.hold(exchange, next),
            Step::Release(exchange) => self.release(exchange),
            Step::Reply(reply) => self.reply(reply),
            Step::Script(script) => self.script(script),
            Step::Server(action) => self.steer_server(action),
            Step::Mark(_) => self.set_the_mark(),
            Step::ExpectLawful(probe) => self.expect_lawful(*probe),
            Step::ExpectRun(traits) => self.expect_run(traits),
            Step::ExpectCall(traits) => self.expect_call(traits),
            Step::ExpectCalls(calls) => self.expect_calls(calls),
            Step::ExpectLastStep(last) => self.expect_last_step(usize::from(*last)),
            Step::ExpectReload(verdict) => self.expect_reload(*verdict),
            Step::ExpectEvent(event) => self.expect_event(event),
            Step::ExpectNoEvent(event) => self.expect_no_event(event),
            Step::ExpectServer(server) => self.expect_server(server),
            Step::ExpectMetrics(metrics) => self.expect_metrics(metrics),
            Step::ExpectExit(exit) => self.expect_exit(exit),
            Step::ExpectNoLeak(leak) => self.expect_no_leak(*leak),
        }
    }

    pub fn holds_the_model(&self) -> bool {
        self.holds_the_model
    }

    pub(super) fn note_action(&mut self) {
        (self.acted, self.is_settled) = (self.world.mark(), false);
    }

    pub(super) fn process(&self) -> Outcome<&Process<'w>> {
        self.process.as_ref().ok_or_else(not_started)
    }

    pub(super) fn process_mut(&mut self) -> Outcome<&mut Process<'w>> {
        self.process.as_mut().ok_or_else(not_started)
    }

    pub(super) fn daemon(&self) -> Outcome<&Daemon<'w>> {
        self.process().map(|process| &process.daemon)
    }

    /// The process, unless none is started or a step has seen it end.
    pub(super) fn running(&self) -> Option<&Process<'w>> {
        self.process.as_ref().filter(|process| !process.has_ended)
    }

    /// Whether the daemon is waiting for a reply that is kept from it.
    pub(super) fn is_busy(&self) -> bool {
        let has_a_run = !matches!(self.next_call, NextCall::NoRun);
        (self.holds_the_model && has_a_run) || !self.holding.is_empty()
    }

    /// Whether the dialect lacks this, and the scenario can do without.
    pub(super) fn goes_without(&self, part: impl Into<Part>) -> bool {
        let part = part.into();
        self.optional.contains(&part) && !self.world.dialect().has(part)
    }

    /// The same for a part of an expectation, which the report then lists as unjudged.
    pub(super) fn leaves_unjudged(&self, part: impl Into<Part> + Copy) -> Outcome<bool> {
        let required = self.world.dialect().require(part);
        if self.optional.contains(&part.into()) {
            Ok(self.world.if_expressible(required)?.is_none())
        } else {
            Ok(required.map(|()| false)?)
        }
    }

    /// The laws know for themselves when a drain may give up on a step.
    fn unless_held_too_long(&self, stop: Stop) -> Stop {
        let is_kept_waiting = self.is_busy() && !self.asks_the_laws;
        match self.running().filter(|_| is_kept_waiting) {
            Some(process) => process.daemon.unless_past_the_steps_grace(stop),
            None => stop,
        }
    }

    fn has_given_up(&self) -> bool {
        let exit = self.daemon().ok().and_then(Daemon::exit);
        let is_foreseen = |code: u8| exit == Some(Exit::Code(code.into()));
        self.may_exit.is_some_and(is_foreseen)
            || (self.asks_the_laws && self.judge.so_far(None).standing.has_given_up)
    }

    fn has_drained(&self) -> bool {
        let has_drained = |own: &Process| own.is_draining && own.daemon.exit().is_some();
        self.asks_the_laws && self.process.as_ref().is_some_and(has_drained)
    }
}

fn not_started() -> Stop {
    Stop::Broken("the step needs a target that is started".into())
}
