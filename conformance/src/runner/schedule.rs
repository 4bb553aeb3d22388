//! Runs checks in parallel, each after its prerequisites, and decides their statuses.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::LazyLock;

use anyhow::{anyhow, ensure};
use parking_lot::{Condvar, Mutex};

use super::causes::{Causes, Scene, level_of};
use super::execute::{self, Execution, Violation};
use super::known::KnownFailures;
use crate::check::{Check, LawsRole};
use crate::checks::{MANIFEST, REQUIRED};
use crate::laws::{self, Law};
use crate::process::{at_most_running, interrupt};
use crate::report::{Row, Status};
use crate::requirements::Level;
use crate::target::Target;
use crate::types::{Gap, Stop};

static CORES: LazyLock<usize> =
    LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));

/// Any check waits much of its time, so there can be several to a core. Slow ones come on top.
static MOST_BUSY: LazyLock<usize> = LazyLock::new(|| (*CORES * 6).min(24));

const SLOW_TO_BUSY: usize = 3;

pub struct Runner<'r> {
    pub target: &'r Target,
    pub all: &'r [Check],
    pub jobs: usize,
    pub strict: bool,
    pub fail_fast: bool,
    /// Each other check is a test of its own too, and reports its own failure.
    pub is_one_test_of_many: bool,
    pub known: &'r KnownFailures,
    /// Where the sandboxes are made, and where they are kept afterwards.
    pub scratch: &'r Path,
    pub keep: Option<&'r Path>,
}

#[derive(Default)]
struct SharedState<'c> {
    /// Each with the ids that it may still be waiting for.
    waiting: Vec<(&'c Check, Vec<&'c String>)>,
    /// How many of the running checks are waiting out a timeout, and how many are not.
    slow: usize,
    busy: usize,
    done: HashMap<&'c str, Row>,
    violations: Vec<Violation>,
    causes: Causes<'c>,
    has_failed_fast: bool,
    error: Option<String>,
}

impl<'c> SharedState<'c> {
    fn next_to_start(&mut self) -> Option<&'c Check> {
        let done = &self.done;
        // While a core is idle, half as many again may start.
        let has_room_for_a_busy_one =
            self.busy < *MOST_BUSY || (self.busy < *MOST_BUSY * 3 / 2 && at_most_running(*CORES));
        let has_room = |check: &Check| match check.slow {
            true => self.slow < *MOST_BUSY * SLOW_TO_BUSY,
            false => has_room_for_a_busy_one,
        };
        let index = self.waiting.iter_mut().position(|(check, awaited)| {
            while awaited
                .pop_if(|id| done.contains_key(id.as_str()))
                .is_some()
            {}
            awaited.is_empty() && has_room(check)
        })?;
        Some(self.waiting.remove(index).0)
    }

    fn running_like(&mut self, check: &Check) -> &mut usize {
        if check.slow {
            &mut self.slow
        } else {
            &mut self.busy
        }
    }
}

/// How many checks run at once unless the user says otherwise.
pub fn default_jobs() -> usize {
    *MOST_BUSY * (1 + SLOW_TO_BUSY)
}

impl<'r> Runner<'r> {
    /// The chosen checks and all that they wait for, slow ones first.
    pub fn plan(&self, chosen: &[&'r Check]) -> Vec<&'r Check> {
        let mut needed: HashSet<&str> = chosen.iter().map(|check| check.id.as_str()).collect();
        needed.insert(MANIFEST);
        needed.extend((!self.target.required.is_empty()).then_some(REQUIRED));
        // A law has no sandbox of its own, so by itself it gets the generated cases to watch.
        if chosen.iter().all(|check| laws::find(&check.id).is_some()) {
            let cases = self.all.iter().filter(|own| own.laws == LawsRole::Judge);
            needed.extend(cases.map(|case| case.id.as_str()));
        }
        loop {
            let included = self
                .all
                .iter()
                .filter(|check| needed.contains(check.id.as_str()));
            let mut plan: Vec<&Check> = included.collect();
            let before = needed.len();
            let prerequisites: HashSet<&str> = plan
                .iter()
                .flat_map(|check| check.awaited())
                .map(String::as_str)
                .collect();
            needed.extend(&prerequisites);
            if needed.len() == before {
                plan.sort_by_key(|check| (!prerequisites.contains(check.id.as_str()), !check.slow));
                return plan;
            }
        }
    }

    /// A prerequisite that was not chosen is reported only if it is to blame for something.
    pub fn run(
        &self,
        chosen: &[&'r Check],
        finished: impl Fn(&Row) + Sync,
    ) -> anyhow::Result<Vec<Row>> {
        let shared = Mutex::new(SharedState {
            waiting: (self.plan(chosen).into_iter())
                .map(|own| (own, own.awaited().collect()))
                .collect(),
            ..SharedState::default()
        });
        let changed = Condvar::new();
        let chosen_ids: HashSet<&str> = chosen.iter().map(|check| check.id.as_str()).collect();
        let is_chosen = |id: &str| chosen_ids.contains(id);
        // With only such checks chosen, nothing else would report a prerequisite's failure.
        let insists = chosen.iter().all(|check| check.laws == LawsRole::Advise);
        std::thread::scope(|scope| {
            for _ in 0..self.jobs {
                scope.spawn(|| {
                    self.work(&shared, &changed, insists, |check, row| {
                        if !watches_all(check) && is_chosen(&check.id) {
                            finished(row);
                        }
                    });
                });
            }
        });
        let SharedState {
            mut done,
            violations,
            causes,
            has_failed_fast: failed_fast,
            error,
            ..
        } = shared.into_inner();
        if !failed_fast {
            ensure!(!interrupt::requested(), "interrupted");
            error.map_or(Ok(()), |error| Err(anyhow!(error)))?;
        }

        self.conclude_laws(&causes, &mut done);
        for check in chosen.iter().filter(|check| watches_all(check)) {
            let Some(row) = done.get_mut(check.id.as_str()) else {
                continue;
            };
            if let Some(execution) =
                execute::invariant_failure(check, &violations).filter(|_| !row.status.is_defect())
            {
                *row = self.grade(check, execution);
            }
            finished(row);
        }
        // A case passes whatever a law that was set aside would have said, so the cause must show.
        let is_judged = |check: &&Check| {
            let row = done.get(check.id.as_str());
            check.laws == LawsRole::Judge && row.is_some_and(|own| own.status == Status::Pass)
        };
        let shows_causes = !self.is_one_test_of_many && chosen.iter().any(is_judged);
        let set_aside = (done.iter())
            .filter(|(id, row)| {
                shows_causes && row.blocked_by.is_some() && laws::find(id).is_some()
            })
            .map(|(id, _)| id);
        let mut blamed = HashSet::new();
        for id in chosen_ids.iter().chain(set_aside) {
            let blockers =
                std::iter::successors(done.get(id), |row| done.get(row.blocked_by.as_deref()?));
            blamed.extend(blockers.map(|row| row.id.clone()));
        }
        let rows = self
            .all
            .iter()
            .filter_map(|check| done.remove(check.id.as_str()));
        let is_relevant = |row: &Row| {
            is_chosen(&row.id)
                || blamed.contains(&row.id)
                || (row.status.is_defect() && (row.id == REQUIRED || failed_fast))
        };
        Ok(rows.filter(is_relevant).collect())
    }

    fn work(
        &self,
        shared: &Mutex<SharedState<'r>>,
        changed: &Condvar,
        insists: bool,
        finished: impl Fn(&Check, &Row),
    ) {
        let mut state = shared.lock();
        while !state.waiting.is_empty() && state.error.is_none() && !interrupt::requested() {
            let Some(check) = state.next_to_start() else {
                changed.wait(&mut state);
                continue;
            };
            *state.running_like(check) += 1;
            // Another may be ready too, and whoever takes that wakes the next.
            changed.notify_one();
            let execution = match self.reason_not_to_run(check, &state.done) {
                Some(execution) => Ok(execution),
                None if laws::find(&check.id).is_some() => Ok(Execution::passed()),
                None => parking_lot::MutexGuard::unlocked(&mut state, || {
                    execute::run(check, self.target, self.scratch, self.keep)
                }),
            };
            *state.running_like(check) -= 1;
            match execution {
                Ok(execution) => {
                    let row = self.take_in(check, execution, &mut state, insists);
                    finished(check, &row);
                    state.done.insert(&check.id, row);
                }
                Err(error) => state.error = Some(format!("{}: {error}", check.id)),
            }
        }
        changed.notify_all();
    }

    /// Grades a check, and lets the checks that are still to come know what follows from that.
    fn take_in(
        &self,
        check: &'r Check,
        mut execution: Execution,
        state: &mut SharedState<'r>,
        insists: bool,
    ) -> Row {
        state.violations.append(&mut execution.violations);
        let scene = Scene::of(check, &mut execution);
        let mut row = self.grade(check, execution);
        let broken = (state.causes).note(check, &mut row, scene, &state.done, self.known);
        let mut aside = self.target.laws_set_aside.lock();
        aside.extend(
            broken
                .iter()
                .filter(|law| state.causes.has_had_enough_of(law))
                .map(|law| law.id),
        );
        let blocker = row.blocked_by.as_deref().and_then(|id| state.done.get(id));
        let is_insisted_on = insists && blocker.is_some_and(|own| own.status == Status::Fail);
        if row.status == Status::Pass {
            self.target.passed.lock().insert(check.id.clone());
        } else if !is_insisted_on {
            aside.extend(laws::find(&check.id).map(|law| law.id));
        }
        let fails = |law: &&Law| {
            !self.known.excuses(law.id) && (self.strict || level_of(law) == Level::Must)
        };
        if self.fail_fast && (row.status == Status::Fail || broken.iter().any(fails)) {
            state.has_failed_fast = true;
            interrupt::request();
        }
        row
    }

    /// Why the check need not run, if there is a reason.
    fn reason_not_to_run(&self, check: &Check, done: &HashMap<&str, Row>) -> Option<Execution> {
        let offers = &self.target.offers;
        let missing = check
            .needs
            .iter()
            .find(|&&capability| !offers.has(capability));
        let is_required = missing.is_some_and(|missing| self.target.required.contains(missing));
        if let (Err(Gap(why)), false) = (
            check.require_expressible_in(self.target.dialect),
            is_required,
        ) {
            return Some(Execution::inexpressible(why));
        }
        if check.id == MANIFEST || check.id == REQUIRED {
            return None;
        }
        if !offers.recognised {
            return Some(Execution::blocked(MANIFEST));
        }
        if let Some(&missing) = missing {
            return Some(if is_required {
                Execution::blocked(REQUIRED)
            } else if offers.is_complete {
                Execution::skipped(Stop::NotOffered(missing).to_string())
            } else {
                // Without a manifest, nobody knows whether it is offered.
                Execution::blocked(MANIFEST)
            });
        }
        let is_spared =
            |row: &&Row| row.status == Status::Skip && check.optional_after.contains(&row.id);
        let prerequisites = || {
            check
                .after
                .iter()
                .map(|id| &done[id.as_str()])
                .filter(|row| !is_spared(row))
        };
        if let Some(skipped) = prerequisites().find(|row| row.status == Status::Skip) {
            return Some(skipped.gaps.first().cloned().map_or_else(
                || Execution::skipped(skipped.detail.clone()),
                Execution::inexpressible,
            ));
        }
        let blocker = prerequisites().find(|row| row.status != Status::Pass)?;
        Some(Execution::blocked(
            blocker.blocked_by.as_ref().unwrap_or(&blocker.id),
        ))
    }

    pub(super) fn grade(&self, check: &Check, execution: Execution) -> Row {
        let mut row = execution.into_row(check);
        if row.status == Status::Fail {
            if self.known.excuses(&check.id) {
                row.status = Status::Known;
            } else if row.level == Level::Should && !self.strict {
                row.status = Status::Warn;
            }
        }
        row
    }
}

/// Whether its row must wait until every sandbox is over.
fn watches_all(check: &Check) -> bool {
    check.invariant.is_some() || laws::find(&check.id).is_some()
}
