//! Once every sandbox is over, gives the invariants and the laws their rows.

use std::collections::HashMap;
use std::thread;

use itertools::Itertools;

use super::causes::{self, Causes, Ruling, Scene};
use super::execution::Execution;
use super::schedule::Runner;
use super::shrink::shrink;
use crate::check::{Check, LawsRole};
use crate::checks::REQUIRED;
use crate::laws::{self, Law};
use crate::process::interrupt;
use crate::report::{ProfileVerdict, Row, Status};

/// Shrinking takes many daemons at once.
const MOST_SHRUNK: usize = 4;

impl<'r> Runner<'r> {
    pub(super) fn conclude_laws(&self, causes: &Causes<'r>, done: &mut HashMap<&'r str, Row>) {
        let is_in_force = |check: &&Check| {
            done.get(check.id.as_str())
                .is_some_and(|own| own.status == Status::Pass)
        };
        let in_force = self.all.iter().filter(is_in_force);
        let in_force = in_force.filter_map(|check| Some((check, laws::find(&check.id)?)));
        let rows: Vec<(&Check, Row)> = thread::scope(|scope| {
            let mut threads = Vec::new();
            for (check, law) in in_force {
                let ruling = causes.ruling(law, self.known, self.all);
                if !matches!(ruling, Ruling::Kept) {
                    threads
                        .push(scope.spawn(move || Some((check, self.row_of(check, law, ruling)?))));
                }
            }
            threads
                .into_iter()
                .filter_map(|own| own.join().ok()?)
                .collect()
        });
        done.extend(
            rows.into_iter()
                .map(|(check, row)| (check.id.as_str(), row)),
        );
        causes.block_sightings(done, self.known, self.strict);
        causes::group_failed_cases(self.all, done);
        self.shrink_failed_cases(done);
    }

    /// A profile that `--require` names may have known failures, but must have been judged.
    pub(super) fn conclude_required_profiles(
        &self,
        done: &mut HashMap<&'r str, Row>,
        is_cut_short: bool,
    ) {
        let profiles = &self.target.required_profiles;
        let check = self.all.iter().find(|own| own.id == REQUIRED);
        let is_open = done
            .get(REQUIRED)
            .is_some_and(|own| !own.status.is_defect());
        let Some(check) = check.filter(|_| is_open && !profiles.is_empty()) else {
            return;
        };
        if is_cut_short {
            done.remove(REQUIRED);
            return;
        }
        let rows: Vec<Row> = done
            .values()
            .cloned()
            .sorted_by_key(|own| own.id.clone())
            .collect();
        let lack = |&profile| {
            let why = ProfileVerdict::lack_of_foundation(profile, &rows)?;
            Some(format!("{profile} was not judged: {why}"))
        };
        let execution = match profiles.iter().filter_map(lack).join("\n") {
            lacks if lacks.is_empty() => Execution::passed(),
            lacks => Execution::failed("all that --require names".into(), lacks),
        };
        done.insert(&check.id, self.grade(check, execution));
    }

    fn shrink_failed_cases(&self, done: &mut HashMap<&'r str, Row>) {
        let has_failed = |check: &&Check| {
            let row = done.get(check.id.as_str());
            check.simpler.is_some() && row.is_some_and(|own| own.status <= Status::Warn)
        };
        let failed = self
            .all
            .iter()
            .filter(has_failed)
            .filter(|_| !interrupt::requested());
        let shrunk: Vec<(&Check, Row)> = thread::scope(|scope| {
            let plainest = |check: &'r Check| {
                let fails = |_: &Check, found: Execution| Some(found).filter(Execution::has_failed);
                let (case, found) = shrink(check, self.target, self.scratch, fails)?;
                let remark = format!("the plainest case that shows it: {}", case.description);
                Some((check, self.grade(check, found.with_remark(&remark))))
            };
            let threads = failed
                .take(MOST_SHRUNK)
                .map(|check| scope.spawn(move || plainest(check)));
            let threads: Vec<_> = threads.collect();
            threads
                .into_iter()
                .filter_map(|own| own.join().ok()?)
                .collect()
        });
        for (check, plainest) in shrunk {
            done.entry(&check.id).and_modify(|row| {
                (row.detail, row.step, row.timeline) =
                    (plainest.detail, plainest.step, plainest.timeline);
            });
        }
    }

    fn row_of(&self, check: &Check, law: &'static Law, ruling: Ruling) -> Option<Row> {
        let (cause, scenes) = match ruling {
            Ruling::Kept => return None,
            Ruling::Broken(scenes) => (None, scenes),
            Ruling::FollowsFrom(cause, scenes) => (Some(cause), scenes),
        };
        let (first, others) = scenes.split_first()?;
        let mut evidence = first.evidence_against(law)?;
        let mut remark = format!("in {}", first.check.id);
        if !others.is_empty() {
            remark += &format!(", and in {} more", others.len());
        }
        let is_worth_it = cause.is_none() && !self.known.excuses(law.id) && !interrupt::requested();
        if is_worth_it && first.check.laws == LawsRole::Judge {
            self.target.laws_set_aside.lock().remove(law.id);
            let breaks_it = |own: &Check, mut found: Execution| {
                Scene::of(own, &mut found).evidence_against(law)
            };
            let plainest = shrink(first.check, self.target, self.scratch, breaks_it);
            let case = plainest.as_ref().map_or(first.check, |(case, _)| case);
            remark += &format!("\nthe plainest case that shows it: {}", case.description);
            evidence = plainest.map_or(evidence, |(_, found)| found);
        }
        let mut row = self.grade(check, evidence.with_remark(&remark));
        row.seen_in = Some(first.check.id.clone());
        row.also_seen_in = others.iter().map(|own| own.check.id.clone()).collect();
        if let Some(cause) = cause {
            row.block(cause);
        }
        Some(row)
    }
}
