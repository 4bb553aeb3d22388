//! Runs checks side by side, each after its prerequisites, and settles their statuses.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use anyhow::{anyhow, ensure};
use parking_lot::{Condvar, Mutex};

use super::execute::{self, Breach, Ran};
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
struct Board<'c> {
    waiting: Vec<&'c Check>,
    done: HashMap<&'c str, Row>,
    breaches: Vec<Breach>,
    trouble: Option<String>,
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
        let board = Mutex::new(Board {
            waiting: self.plan(chosen),
            ..Board::default()
        });
        let changed = Condvar::new();
        let is_chosen = |id: &str| chosen.iter().any(|check| check.id == id);
        std::thread::scope(|scope| {
            for _ in 0..self.jobs {
                scope.spawn(|| {
                    self.work(&board, &changed, |check, row| {
                        if check.invariant.is_none() && is_chosen(&check.id) {
                            finished(row);
                        }
                    });
                });
            }
        });
        let Board {
            mut done,
            breaches,
            trouble,
            ..
        } = board.into_inner();
        let failed_fast = self.fail_fast && done.values().any(|row| row.status == Status::Fail);
        if !failed_fast {
            ensure!(!interrupt::requested(), "interrupted");
            trouble.map_or(Ok(()), |trouble| Err(anyhow!(trouble)))?;
        }

        for check in chosen.iter().filter(|check| check.invariant.is_some()) {
            let Some(row) = done.get_mut(check.id.as_str()) else {
                continue;
            };
            if let Some(ran) = execute::charge(check, &breaches).filter(|_| !row.status.is_defect())
            {
                *row = self.grade(check, ran);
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

    fn work(&self, board: &Mutex<Board<'r>>, changed: &Condvar, finished: impl Fn(&Check, &Row)) {
        let mut state = board.lock();
        while !state.waiting.is_empty() && state.trouble.is_none() && !interrupt::requested() {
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
            let ran = match self.excuse(check, &state.done) {
                Some(ran) => Ok(ran),
                None => parking_lot::MutexGuard::unlocked(&mut state, || {
                    execute::run(check, self.target, self.scratch, self.keep)
                }),
            };
            match ran {
                Ok(mut ran) => {
                    state.breaches.append(&mut ran.breaches);
                    let row = self.grade(check, ran);
                    if self.fail_fast && row.status == Status::Fail {
                        interrupt::request();
                    }
                    finished(check, &row);
                    state.done.insert(&check.id, row);
                }
                Err(trouble) => state.trouble = Some(format!("{}: {trouble}", check.id)),
            }
            changed.notify_all();
        }
        changed.notify_all();
    }

    /// Why the check need not run, if there is a reason.
    fn excuse(&self, check: &Check, done: &HashMap<&str, Row>) -> Option<Ran> {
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
            return Some(Ran::unspelt(why));
        }
        if check.id == MANIFEST || check.id == REQUIRED {
            return None;
        }
        if !offers.recognised {
            return Some(Ran::blocked(MANIFEST));
        }
        if let Some(&missing) = missing {
            return Some(if is_required {
                Ran::blocked(REQUIRED)
            } else if offers.is_complete {
                Ran::skipped(Stop::NotOffered(missing).to_string())
            } else {
                // Without a manifest, nobody knows whether it is offered.
                Ran::blocked(MANIFEST)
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
            return Some(
                skipped
                    .gaps
                    .first()
                    .cloned()
                    .map_or_else(|| Ran::skipped(skipped.detail.clone()), Ran::unspelt),
            );
        }
        let blocker = prerequisites().find(|row| row.status != Status::Pass)?;
        Some(Ran::blocked(
            blocker.blocked_by.as_ref().unwrap_or(&blocker.id),
        ))
    }

    fn grade(&self, check: &Check, ran: Ran) -> Row {
        let mut row = ran.into_row(check);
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
