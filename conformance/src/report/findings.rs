//! The failures and warnings of a suite run, grouped by cause.

use std::cmp::Reverse;
use std::collections::HashMap;

use itertools::Itertools;
use serde::Serialize;

use super::json::Report;
use super::row::{Row, Status};
use crate::requirements::{self, Requirement};

/// The checks that break one requirement, with all that they block.
#[derive(Serialize)]
pub struct Cause<'r> {
    /// `None` in a report from a suite with other requirements.
    pub requirement: Option<&'static Requirement>,
    /// The check that blocks most, and so is the one to mend first.
    pub example: &'r Row,
    pub others: Vec<&'r Row>,
    /// How many checks have no verdict because of these.
    pub blocks: usize,
}

impl Report {
    /// Failures come before warnings, and of each the one that blocks most is first. The user's
    /// own requirements follow the contract's. A known failure is no finding.
    pub fn findings(&self) -> Vec<Cause<'_>> {
        self.causes(|status| status <= Status::Warn)
    }

    /// The known failures, grouped and ordered as the findings are.
    pub fn known_causes(&self) -> Vec<Cause<'_>> {
        self.causes(|status| status == Status::Known)
    }

    /// Each blocked check, with the one at the end of its chain of blockers.
    pub fn blocked_with_origins(&self) -> Vec<(&Row, &Row)> {
        let by_id: HashMap<&String, &Row> = self.checks.iter().map(|own| (&own.id, own)).collect();
        let blocker = |row: &&Row| by_id.get(row.blocked_by.as_ref()?).copied();
        // No chain of the suite's is this long, but an edited report may have a circle.
        let origin = |row| {
            std::iter::successors(blocker(&row), blocker)
                .take(32)
                .last()
        };
        let blocked = self.with_status(Status::Blocked);
        blocked
            .filter_map(|row| Some((row, origin(row)?)))
            .collect()
    }

    fn causes(&self, is_wanted: impl Fn(Status) -> bool) -> Vec<Cause<'_>> {
        let blocked = self.blocked_with_origins().into_iter();
        let blocked = blocked.counts_by(|(_, origin)| &origin.id);
        let blocks = |row: &Row| blocked.get(&row.id).copied().unwrap_or(0);
        let mut rows = Vec::from_iter(self.checks.iter().filter(|row| is_wanted(row.status)));
        // A check with a sandbox of its own is a plainer example than one that watched others.
        rows.sort_by_key(|row| (row.status, Reverse(blocks(row)), row.seen_in.is_some()));
        let mut groups = rows
            .iter()
            .copied()
            .into_group_map_by(|row| &row.requirement);
        let cause = |example: &&'_ Row| groups.remove(&example.requirement);
        let mut causes: Vec<Cause> = (rows.iter().filter_map(cause))
            .map(|mut rows| Cause {
                requirement: self.requirement(&rows[0].requirement),
                blocks: rows.iter().map(|row| blocks(row)).sum(),
                example: rows.remove(0),
                others: rows,
            })
            .collect();
        causes.sort_by_key(|own| {
            let size = Reverse((own.blocks, own.others.len()));
            (self.is_own(own.example), own.example.status, size)
        });
        causes
    }

    fn requirement(&self, id: &str) -> Option<&'static Requirement> {
        let mut own = (self.own_requirements.iter()).flat_map(|own| &own.requirements);
        let own = own.find(|own| own.0.id == id).map(|own| own.0);
        own.or_else(|| requirements::find(id))
    }
}
