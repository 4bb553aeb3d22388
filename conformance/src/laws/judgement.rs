//! Applies the laws to a sandbox's timeline as it stands.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::time::Duration;

use super::book::ALL;
use super::history::{History, KnownFiles};
use super::law::{Finding, Findings, Law};
use crate::types::Setting;
use crate::world::{Mark, Resource, World};

#[derive(Default)]
pub struct Judgement {
    /// Each breach, and each debt that is past its time, earliest first.
    pub failures: Vec<Finding>,
    /// The debts that still have time, and the soonest that one runs out.
    pub debts: Vec<Finding>,
    pub time_left: Option<Duration>,
    /// Of the last process.
    pub standing: Standing,
}

/// What a probe must know of the daemon.
#[derive(Default)]
pub struct Standing {
    /// Whether the laws can read its history at all.
    pub is_known: bool,
    pub is_held_up: bool,
    pub awaits_a_reply: bool,
    pub has_ended: bool,
    pub has_given_up: bool,
    pub may_give_up: bool,
    /// Nothing that it was asked is still to show, as far as its events tell.
    pub is_certain: bool,
    /// Each resource that any version of its file has subscribed to.
    pub resources: BTreeSet<Resource>,
    pub shortest_deadline: Option<Duration>,
}

/// Applies the laws to one sandbox, as often as it is asked.
pub struct Judge<'w> {
    world: &'w World<'w>,
    known: RefCell<KnownFiles>,
}

impl<'w> Judge<'w> {
    pub fn of(world: &'w World<'w>) -> Self {
        let known = RefCell::default();
        Judge { world, known }
    }

    /// By every law, for a check that is over.
    pub fn in_the_end(&self) -> Judgement {
        self.by(|_| true, None)
    }

    /// By the laws that have not been set aside. From `settled` on, the daemon is taken to have
    /// done all that it was asked.
    pub fn so_far(&self, settled: Option<Mark>) -> Judgement {
        let aside = self.world.target.laws_set_aside.lock().clone();
        self.by(|law| !aside.contains(law.id), settled)
    }

    /// Only by the laws that had a debt, which is much quicker.
    pub fn on_debts(&self, earlier: &Judgement, settled: Option<Mark>) -> Judgement {
        self.by(
            |law| earlier.debts.iter().any(|debt| debt.law.id == law.id),
            settled,
        )
    }

    fn by(&self, applies: impl Fn(&Law) -> bool, settled: Option<Mark>) -> Judgement {
        let world = self.world;
        let mut judgement = Judgement::default();
        if !world.timeline.is_whole() {
            return judgement;
        }
        let entries = world.timeline.entries(Mark::default());
        let histories = History::all(
            world,
            &entries,
            settled.map(Mark::position),
            &mut self.known.borrow_mut(),
        );
        for history in &histories {
            for law in ALL.iter().filter(|law| applies(law)) {
                let all = Vec::new();
                let mut findings = Findings { law, all };
                (law.judge)(history, &mut findings);
                (findings.all.into_iter()).for_each(|finding| judgement.add(finding, history));
            }
        }
        if let Some(last) = histories
            .last()
            .filter(|_| histories.len() == world.agents().len())
        {
            judgement.standing = Standing::of(last);
        }
        judgement.failures.sort_by_key(|finding| finding.at);
        judgement.debts.sort_by_key(|finding| finding.at);
        judgement
    }
}

impl Judgement {
    pub fn is_clean(&self) -> bool {
        self.failures.is_empty() && self.debts.is_empty()
    }

    /// Whether there is nothing to wait for. `is_busy` says that the scenario is keeping the daemon
    /// from getting on.
    pub fn is_quiet(&self, is_busy: bool) -> bool {
        match is_busy {
            true => !self.debts.iter().any(|debt| debt.despite_holds),
            false => self.debts.is_empty() && !self.standing.awaits_a_reply,
        }
    }

    fn add(&mut self, finding: Finding, history: &History) {
        if !finding.is_a_debt() {
            return self.failures.push(finding);
        }
        let is_excused = history.is_held_up() && !finding.despite_holds;
        if is_excused || history.has_given_up {
            return;
        }
        let waited = history.between(finding.at.max(history.last_step), history.end);
        let waited = waited.min(history.world.timeline.waited_since(Duration::ZERO));
        let left = (history.world.timeout() + finding.extra_time + history.wait_for_a_parent())
            .saturating_sub(waited);
        if left.is_zero() {
            return self.failures.push(finding);
        }
        self.time_left = Some(self.time_left.map_or(left, |other| other.min(left)));
        self.debts.push(finding);
    }
}

impl Standing {
    fn of(history: &History) -> Self {
        let deadlines = history
            .all_settings()
            .filter_map(|own| own.number(Setting::Deadline));
        let subscriptions = history.all_settings().flat_map(|own| &own.subscriptions);
        let possible = history.possible(history.end, history.end);
        Standing {
            is_known: history.reloads.versions[0].settings.is_some(),
            awaits_a_reply: history.exit.is_none()
                && history.calls.iter().any(|call| call.end.is_none())
                && !history.has_given_up,
            is_held_up: history.is_held_up(),
            has_ended: history.exit.is_some(),
            has_given_up: history.has_given_up,
            may_give_up: history.may_give_up(),
            is_certain: possible.is_some_and(|all| all.len() == 1),
            resources: subscriptions.cloned().collect(),
            shortest_deadline: deadlines.min().map(Duration::from_secs),
        }
    }
}
