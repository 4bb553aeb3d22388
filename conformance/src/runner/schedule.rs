//! Runs checks in parallel, each after its prerequisites, and decides their statuses.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use anyhow::bail;
use parking_lot::{Condvar, Mutex, MutexGuard};

use super::causes::{Causes, Scene, level_of};
use super::execute;
use super::execution::{self, Execution, Violation};
use super::known::KnownFailures;
use super::obstacles::reason_not_to_run;
use super::queue::{Queue, Turn};
use super::second_try::SecondTries;
use crate::check::{Check, LawsRole};
use crate::checks::{ESSENTIAL, MANIFEST, REQUIRED};
use crate::laws::{self, Law};
use crate::process::{LoadMeter, interrupt};
use crate::report::{Row, Status};
use crate::requirements::Level;
use crate::target::Target;
use crate::world::measure_the_start;

/// Unless the target has passed this, there is no start to measure.
const FIRST_RUN: &str = "startup/once-calls-the-model";

pub struct Runner<'r> {
    pub target: &'r Target,
    pub all: &'r [Check],
    pub jobs: usize,
    pub strict: bool,
    pub fail_fast: bool,
    /// Each other check is a test of its own too, and reports its own failure.
    pub is_one_test_of_many: bool,
    pub known: &'r KnownFailures,
    /// Checks that were not chosen, and are reported if they run as prerequisites and fail.
    pub also_reported: &'r [&'r Check],
    /// Where the sandboxes are made, and where they are kept afterwards.
    pub scratch: &'r Path,
    pub keep: Option<&'r Path>,
}

struct SharedState<'c> {
    queue: Queue<'c>,
    second_tries: SecondTries,
    done: HashMap<&'c str, Row>,
    violations: Vec<Violation>,
    causes: Causes<'c>,
    has_failed_fast: bool,
    error: Option<String>,
}

impl SharedState<'_> {
    fn is_over(&self) -> bool {
        self.queue.is_over() || self.error.is_some() || interrupt::requested()
    }
}

impl<'r> Runner<'r> {
    /// The chosen checks and all that they wait for, slow ones first.
    pub fn plan(&self, chosen: &[&'r Check]) -> Vec<&'r Check> {
        let mut needed: HashSet<&str> = chosen.iter().map(|check| check.id.as_str()).collect();
        needed.insert(MANIFEST);
        let demands = self.target.required.len() + self.target.required_profiles.len();
        needed.extend((demands > 0).then_some(REQUIRED));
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

    /// A prerequisite that was not chosen is reported only if it is to blame for something. After
    /// an interrupt, the rows are those of the checks that had finished.
    pub fn run(
        &self,
        chosen: &[&'r Check],
        finished: impl Fn(&Row) + Sync,
    ) -> anyhow::Result<Vec<Row>> {
        let shared = Mutex::new(SharedState {
            queue: Queue::new(self.plan(chosen), self.target.pace().room()),
            second_tries: SecondTries::default(),
            done: HashMap::new(),
            violations: Vec::new(),
            causes: Causes::default(),
            has_failed_fast: false,
            error: None,
        });
        let (changed, load) = (Condvar::new(), LoadMeter::default());
        let chosen_ids: HashSet<&str> = chosen.iter().map(|check| check.id.as_str()).collect();
        let is_chosen = |id: &str| chosen_ids.contains(id);
        // With only such checks chosen, nothing else would report a prerequisite's failure.
        let insists = chosen.iter().all(|check| check.laws == LawsRole::Advise);
        std::thread::scope(|scope| {
            for _ in 0..self.jobs {
                scope.spawn(|| {
                    self.work(&shared, &changed, &load, insists, |check, row| {
                        if !watches_all(check) && is_chosen(&check.id) {
                            finished(row);
                        }
                    });
                });
            }
            while !shared.lock().is_over() {
                load.sample();
                // A core may have become idle.
                changed.notify_one();
                std::thread::sleep(LoadMeter::PERIOD);
            }
            changed.notify_all();
        });
        let SharedState {
            mut done,
            violations,
            causes,
            has_failed_fast: failed_fast,
            error,
            ..
        } = shared.into_inner();
        let is_cut_short = interrupt::requested();
        if let Some(error) = error.filter(|_| !is_cut_short) {
            bail!(error);
        }

        self.conclude_laws(&causes, &mut done);
        for check in chosen.iter().filter(|check| watches_all(check)) {
            let Some(row) = done.get_mut(check.id.as_str()) else {
                continue;
            };
            if let Some(execution) =
                execution::invariant_failure(check, &violations).filter(|_| !row.status.is_defect())
            {
                *row = self.grade(check, execution);
            }
            finished(row);
        }
        self.conclude_required_profiles(&mut done, is_cut_short);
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
        let is_of_interest = |row: &Row| self.also_reported.iter().any(|own| own.id == row.id);
        let is_relevant = |row: &Row| {
            is_chosen(&row.id)
                || blamed.contains(&row.id)
                || (row.status.is_defect()
                    && (row.id == REQUIRED || failed_fast || is_of_interest(row)))
        };
        Ok(rows.filter(is_relevant).collect())
    }

    fn work(
        &self,
        shared: &Mutex<SharedState<'r>>,
        changed: &Condvar,
        load: &LoadMeter,
        insists: bool,
        finished: impl Fn(&Check, &Row),
    ) {
        let mut state = shared.lock();
        while !state.is_over() {
            let SharedState { queue, done, .. } = &mut *state;
            let Some(turn) = queue.next(done) else {
                changed.wait(&mut state);
                continue;
            };
            // Another may be ready too, and whoever takes that wakes the next.
            changed.notify_one();
            let (check, is_a_second_try) = (turn.check, turn.first_try.is_some());
            let execution = self.take(turn, &mut state, load);
            state.queue.leave(check, is_a_second_try);
            if let Some(trouble) = self.target.probe_trouble.get() {
                state.error = Some(format!("cannot probe the target: {trouble}"));
            }
            // A wait that was cut short may have made it pass or fail.
            if interrupt::requested() {
                break;
            }
            if !is_a_second_try && (state.second_tries).is_due(check, &execution, self.known) {
                state.queue.try_again(check, execution);
                continue;
            }
            let row = self.take_in(check, execution, &mut state, insists);
            finished(check, &row);
            state.done.insert(&check.id, row);
        }
        changed.notify_all();
    }

    fn take(&self, turn: Turn, state: &mut MutexGuard<SharedState>, load: &LoadMeter) -> Execution {
        let Turn { check, first_try } = turn;
        let run = || {
            let run = || execute::run(check, self.target, self.scratch, self.keep);
            let (mut execution, was_short_of_cpu) = load.during(run);
            execution.was_short_of_cpu = was_short_of_cpu;
            execution
        };
        let Some(first_try) = first_try else {
            let execution = match reason_not_to_run(check, self.target, &state.done) {
                Some(execution) => return execution,
                None if laws::find(&check.id).is_some() => return Execution::passed(),
                None => MutexGuard::unlocked(state, run),
            };
            let is_essential = ESSENTIAL.contains(&check.id.as_str());
            if let Some(why) = execution.gap().filter(|_| is_essential) {
                state.error = Some(format!(
                    "{}: no verdict is possible without this check, and the dialect {} cannot \
                     express it: {why}",
                    check.id, self.target.dialect.name
                ));
            }
            return execution;
        };
        if state.second_tries.is_confirmed(check, &first_try) {
            return first_try;
        }
        let second_try = MutexGuard::unlocked(state, || {
            // The machine may be busier than when the pace was measured.
            if self.target.has_passed(FIRST_RUN) {
                let _ = measure_the_start(self.target);
            }
            run()
        });
        state.second_tries.note(check, &second_try);
        second_try.following(first_try)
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
pub fn watches_all(check: &Check) -> bool {
    check.invariant.is_some() || laws::find(&check.id).is_some()
}
