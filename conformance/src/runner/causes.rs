//! Turns what the laws have found in all sandboxes into one finding for each cause.
//!
//! A sandbox is put down to the first law that was broken in it. A law that was never the first
//! is blocked by the one that was, unless that one is a known failure.

use std::collections::{BTreeMap, HashMap};

use super::execution::Execution;
use super::known::KnownFailures;
use crate::check::{Check, LawsRole};
use crate::laws::{self, Finding, Law};
use crate::report::{Row, Status, TimelineRow};
use crate::requirements::{self, Level};

/// A law that has stopped this many cases is set aside, so that the rest can get past it.
const ENOUGH_CASES: usize = 40;

/// A sandbox in which some law was broken.
pub struct Scene<'c> {
    pub check: &'c Check,
    /// The first finding of each law, earliest first.
    findings: Vec<Finding>,
    timeline: Vec<TimelineRow>,
    /// A known failure.
    is_excused: bool,
}

#[derive(Default)]
pub struct Causes<'c> {
    scenes: Vec<Scene<'c>>,
}

/// What became of one law.
pub enum Ruling<'s, 'c> {
    Kept,
    /// With the plainest scene first.
    Broken(Vec<&'s Scene<'c>>),
    FollowsFrom(&'static str, Vec<&'s Scene<'c>>),
}

impl<'c> Causes<'c> {
    /// Takes in what the laws found in a check's sandbox, and has a case's row point at the law.
    /// Returns the laws that it may newly fail.
    pub fn note(
        &mut self,
        check: &'c Check,
        row: &mut Row,
        mut scene: Scene<'c>,
        done: &HashMap<&str, Row>,
        known: &KnownFailures,
    ) -> Vec<&'static Law> {
        let status_of = |finding: &Finding| done.get(finding.law.id).map(|law| law.status);
        let has_failed = row.status.is_defect();
        // A debt of a law that was set aside can leave a later step waiting.
        let mut debts = scene
            .findings
            .iter()
            .filter(|own| own.is_a_debt() && has_failed);
        let stuck = debts.find_map(|debt| done.get(debt.law.id)?.blocked_by.clone());
        let counts = |finding: &Finding| match check.laws {
            LawsRole::Watch => {
                row.status == Status::Pass && check.is_binding() && !finding.is_a_debt()
            }
            LawsRole::Judge => has_failed || !finding.is_a_debt(),
            LawsRole::Advise => has_failed && check.own_requirement.is_none(),
        };
        scene
            .findings
            .retain(|own| counts(own) && status_of(own) == Some(Status::Pass));
        if check.laws == LawsRole::Judge {
            scene.is_excused = known.excuses(&check.id);
            match (scene.findings.first(), stuck) {
                (Some(first), _) if scene.is_excused => {
                    row.status = Status::Known;
                    row.detail = Execution::of_finding(first).into_row(check).detail;
                }
                (Some(first), _) => row.block(first.law.id),
                (None, Some(blocker)) => row.block(&blocker),
                (None, None) => {}
            }
        }
        let is_new = !scene.is_excused && check.laws != LawsRole::Advise;
        let laws = scene
            .findings
            .iter()
            .map(|own| own.law)
            .filter(|_| is_new)
            .collect();
        self.scenes
            .extend((!scene.findings.is_empty()).then_some(scene));
        laws
    }

    pub fn has_had_enough_of(&self, law: &Law) -> bool {
        let stopped = self
            .scenes
            .iter()
            .filter(|own| own.finding_of(law).is_some());
        stopped
            .filter(|own| own.check.laws == LawsRole::Judge)
            .count()
            >= ENOUGH_CASES
    }

    /// `order` is that of the report.
    pub fn ruling<'s>(
        &'s self,
        law: &Law,
        known: &KnownFailures,
        order: &[Check],
    ) -> Ruling<'s, 'c> {
        let alone = |law: &Law| self.ruling_alone(law, known, order);
        let Ruling::Broken(mut scenes) = alone(law) else {
            return alone(law);
        };
        let mut milder = law.after.iter().filter_map(|id| laws::find(id));
        if let Some(cause) = milder.find(|own| matches!(alone(own), Ruling::Broken(_))) {
            return Ruling::FollowsFrom(cause.id, scenes);
        }
        for stricter in laws::ALL.iter().filter(|own| own.after.contains(&law.id)) {
            if let Ruling::Broken(others) = alone(stricter) {
                scenes.extend(
                    others
                        .into_iter()
                        .filter(|own| own.finding_of(law).is_none()),
                );
            }
        }
        Ruling::Broken(scenes)
    }

    fn ruling_alone<'s>(
        &'s self,
        law: &Law,
        known: &KnownFailures,
        order: &[Check],
    ) -> Ruling<'s, 'c> {
        let is_listed = known.excuses(law.id);
        let mut scenes: Vec<&Scene> = self.scenes.iter().collect();
        scenes.retain(|own| {
            own.finding_of(law).is_some()
                && own.check.laws != LawsRole::Advise
                && (is_listed || !own.is_excused)
        });
        // A warning must never hide a failure.
        let cause_in = |scene: &Scene| {
            let mut laws = scene.findings.iter().map(|own| own.law);
            let counts = |other: &&Law| !known.excuses(other.id) && level_of(other) == Level::Must;
            laws.find(|other| other.id == law.id || counts(other))
                .map_or(law.id, |other| other.id)
        };
        scenes.sort_by_cached_key(|own| {
            let place = order.iter().position(|other| other.id == own.check.id);
            (
                cause_in(own) != law.id,
                own.check.laws != LawsRole::Judge,
                place,
            )
        });
        match scenes.first().map(|first| cause_in(first)) {
            None => Ruling::Kept,
            Some(cause) if cause == law.id || is_listed => Ruling::Broken(scenes),
            Some(cause) => Ruling::FollowsFrom(cause, scenes),
        }
    }

    /// A scenario that fails by itself is one more sighting if its law has failed elsewhere, or
    /// is listed: the sandboxes that break it may be another shard's.
    pub fn block_sightings(
        &self,
        done: &mut HashMap<&'c str, Row>,
        known: &KnownFailures,
        is_strict: bool,
    ) {
        for scene in self
            .scenes
            .iter()
            .filter(|own| own.check.laws == LawsRole::Advise)
        {
            let law = scene.findings[0].law;
            let has_failed = done
                .get(law.id)
                .is_some_and(|own| own.status != Status::Pass);
            let row = done.get_mut(scene.check.id.as_str());
            match row.filter(|own| own.status != Status::Known) {
                Some(row) if has_failed => row.block(law.id),
                Some(row) if known.excuses(law.id) => row.status = Status::Known,
                Some(row) if level_of(law) == Level::Should && !is_strict => {
                    row.status = Status::Warn
                }
                _ => {}
            }
        }
    }
}

impl<'c> Scene<'c> {
    pub fn of(check: &'c Check, execution: &mut Execution) -> Self {
        let (findings, timeline) = execution.take_findings();
        Scene {
            check,
            findings,
            timeline,
            is_excused: false,
        }
    }

    pub fn finding_of(&self, law: &Law) -> Option<&Finding> {
        self.findings.iter().find(|own| own.law.id == law.id)
    }

    pub fn evidence_against(&self, law: &Law) -> Option<Execution> {
        Some(Execution::of_finding(self.finding_of(law)?).with_timeline(self.timeline.clone()))
    }
}

/// Cases that fail by themselves, in one table and in the same words, are one finding. A known
/// failure stands for no other.
pub fn group_failed_cases<'c>(all: &'c [Check], done: &mut HashMap<&'c str, Row>) {
    let mut firsts: BTreeMap<(&str, Status, String), &str> = BTreeMap::new();
    for check in all.iter().filter(|own| own.simpler.is_some()) {
        let Some(row) = done
            .get_mut(check.id.as_str())
            .filter(|own| own.status <= Status::Warn)
        else {
            continue;
        };
        let expected = row.detail.lines().next().unwrap_or_default();
        let words = expected.replace(|letter: char| letter.is_ascii_digit(), "");
        let table = check.id.rsplitn(3, '/').last().unwrap_or_default();
        let first = *firsts
            .entry((table, row.status, words))
            .or_insert(&check.id);
        if first != check.id {
            row.block(first);
            row.seen_in = Some(check.id.clone());
            done.entry(first)
                .and_modify(|own| own.also_seen_in.push(check.id.clone()));
        }
    }
}

pub fn level_of(law: &Law) -> Level {
    requirements::find(law.requirement).map_or(Level::Must, |own| own.level)
}
