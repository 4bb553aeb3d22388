//! Runs checks in parallel, each after its prerequisites, and decides their statuses.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use anyhow::{anyhow, ensure};
use parking_lot::{Condvar, Mutex};

use super::execute::{self, Execution, Violation};
use super::known::KnownFailures;
use crate::check::Check;
use crate::checks::{MANIFEST, REQUIRED};
use crate::process::interrupt;
use crate::report::{Row, Status};
use crate::requirements::Level;
use crate::target::Target;
use crate::types::{Gap, Stop};

pub struct Runner<'r> {
    pub target: &'r Target,
    pub all: &'r [Check],
    pub jobs: usize,
    pub strict: bool,
    pub fail_fast: bool,
    pub known: &'r KnownFailures,
    /// Where the sandboxes are made, and where they are kept afterwards.
    pub scratch: &'r Path,
    pub keep: Option<&'r Path>,
}

#[derive(Default)]
struct SharedState<'c> {
    waiting: Vec<&'c Check>,
    done: HashMap<&'c str, Row>,
    violations: Vec<Violation>,
    error: Option<String>,
}

impl<'r> Runner<'r> {
    /// The chosen checks and all that they wait for, slow ones first.
    pub fn plan(&self, chosen: &[&'r Check]) -> Vec<&'r Check> {
        let mut needed: HashSet<&str> = chosen.iter().map(|check| check.id.as_str()).collect();
        needed.insert(MANIFEST);
        needed.extend((!self.target.required.is_empty()).then_some(REQUIRED));
        loop {
            let included = self
                .all
                .iter()
                .filter(|check| needed.contains(check.id.as_str()));
            let mut plan: Vec<&Check> = included.collect();
            let before = needed.len();
            let prerequisites: HashSet<&str> = plan
                .iter()
                .flat_map(|check| &check.after)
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
            waiting: self.plan(chosen),
            ..SharedState::default()
        });
        let changed = Condvar::new();
        let is_chosen = |id: &str| chosen.iter().any(|check| check.id == id);
        std::thread::scope(|scope| {
            for _ in 0..self.jobs {
                scope.spawn(|| {
                    self.work(&shared, &changed, |check, row| {
                        if check.invariant.is_none() && is_chosen(&check.id) {
                            finished(row);
                        }
                    });
                });
            }
        });
        let SharedState {
            mut done,
            violations,
            error,
            ..
        } = shared.into_inner();
        let failed_fast = self.fail_fast && done.values().any(|row| row.status == Status::Fail);
        if !failed_fast {
            ensure!(!interrupt::requested(), "interrupted");
            error.map_or(Ok(()), |error| Err(anyhow!(error)))?;
        }

        for check in chosen.iter().filter(|check| check.invariant.is_some()) {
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
        let blamed: HashSet<String> = done
            .values()
            .filter_map(|row| row.blocked_by.clone())
            .collect();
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
        finished: impl Fn(&Check, &Row),
    ) {
        let mut state = shared.lock();
        while !state.waiting.is_empty() && state.error.is_none() && !interrupt::requested() {
            let is_ready = |check: &&Check| {
                check
                    .after
                    .iter()
                    .all(|id| state.done.contains_key(id.as_str()))
            };
            let Some(index) = state.waiting.iter().position(is_ready) else {
                changed.wait(&mut state);
                continue;
            };
            let check = state.waiting.remove(index);
            let execution = match self.reason_not_to_run(check, &state.done) {
                Some(execution) => Ok(execution),
                None => parking_lot::MutexGuard::unlocked(&mut state, || {
                    execute::run(check, self.target, self.scratch, self.keep)
                }),
            };
            match execution {
                Ok(mut execution) => {
                    state.violations.append(&mut execution.violations);
                    let row = self.grade(check, execution);
                    if self.fail_fast && row.status == Status::Fail {
                        interrupt::request();
                    }
                    finished(check, &row);
                    state.done.insert(&check.id, row);
                }
                Err(error) => state.error = Some(format!("{}: {error}", check.id)),
            }
            changed.notify_all();
        }
        changed.notify_all();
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

    fn grade(&self, check: &Check, execution: Execution) -> Row {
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
