//! Known-failure lists: one check id to a line, then `#` and the reason.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, ensure};
use itertools::Itertools;

use super::reason;
use super::schedule::watches_all;
use crate::check::{Check, LawsRole};
use crate::laws;
use crate::report::{Row, Status};
use crate::user_file::read_text;

const HEADER: &str = "\
# Known failures, for `agentd-conformance --known-failures FILE`.
# One check id to a line, then # and the reason. Delete a line when its check passes.
";

const FEW_CASES: usize = 12;

#[derive(Default)]
pub struct KnownFailures {
    reasons: BTreeMap<String, String>,
    /// The file as the user wrote it.
    text: String,
}

impl KnownFailures {
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        KnownFailures::parse(read_text(path)?).with_context(|| format!("in {}", path.display()))
    }

    pub fn parse(text: String) -> anyhow::Result<Self> {
        let mut reasons = BTreeMap::new();
        for (index, line) in text.lines().enumerate() {
            ensure!(
                !line.trim_end().contains('\r'),
                "line {}: lines must end in LF or CRLF, not CR alone",
                index + 1
            );
            let (id, reason) = split(line);
            let is_id = id.contains('/') && !id.contains(char::is_whitespace);
            ensure!(
                id.is_empty() || is_id,
                "line {}: expected `family/check-id # reason`, found {id:?}",
                index + 1
            );
            reasons.extend(is_id.then(|| (id.into(), reason.into())));
        }
        Ok(KnownFailures { reasons, text })
    }

    pub fn ids(&self) -> impl Iterator<Item = &str> {
        self.reasons.keys().map(String::as_str)
    }

    pub fn excuses(&self, id: &str) -> bool {
        self.reasons.contains_key(id)
    }

    /// Why each stale entry is stale.
    pub fn stale(&self, all: &[Check], rows: &[Row]) -> Vec<String> {
        let why = |id: &String| match all.iter().find(|check| check.id == *id) {
            None => Some(format!("{} no longer exists", id.escape_debug())),
            Some(check) => now_passes(check, all, rows).then(|| format!("{id} now passes")),
        };
        self.reasons.keys().filter_map(why).collect()
    }

    /// The list brought up to date. The user's reasons and comments stay, as do the entries of
    /// checks that did not run.
    pub fn updated(&self, all: &[Check], rows: &[Row]) -> String {
        let is_current = |line: &&str| match split(line).0 {
            "" => true,
            id => all
                .iter()
                .any(|check| check.id == id && !now_passes(check, all, rows)),
        };
        let kept = self
            .text
            .lines()
            .filter(is_current)
            .map(|line| format!("{line}\n"));
        let entries = rows.iter().flat_map(|row| entries_for(row, all));
        let new = entries
            .unique_by(|(id, _)| *id)
            .filter(|(id, _)| !self.excuses(id));
        let added = new.map(|(id, reason)| format!("{id} # {reason}\n"));
        let header = if self.text.is_empty() { HEADER } else { "" };
        [header.into()]
            .into_iter()
            .chain(kept)
            .chain(added)
            .collect()
    }
}

/// The lines that excuse this row. A law that only a few cases break is excused in those alone, so
/// that it still guards all others.
fn entries_for<'r>(row: &'r Row, all: &[Check]) -> Vec<(&'r str, String)> {
    let scenes: Vec<&String> = row.seen_in.iter().chain(&row.also_seen_in).collect();
    let is_a_case = |id: &&String| {
        all.iter()
            .any(|own| own.id == **id && own.laws == LawsRole::Judge)
    };
    let Some(check) = all.iter().find(|own| own.id == row.id) else {
        return Vec::new();
    };
    match laws::find(&row.id).filter(|_| !scenes.is_empty()) {
        Some(_)
            if row.status != Status::Known
                && scenes.len() <= FEW_CASES
                && scenes.iter().all(is_a_case) =>
        {
            let entry = |id: &'r String| (id.as_str(), reason::of_case_that_breaks(check));
            scenes.into_iter().map(entry).collect()
        }
        Some(_) => vec![(&row.id, reason::of_failure(row, check))],
        None => {
            let has_failed = row.status.is_defect() || row.seen_in.is_some();
            let reason = match &row.blocked_by {
                Some(other) => reason::of_case_like(other),
                None => reason::of_failure(row, check),
            };
            Vec::from_iter(has_failed.then_some((row.id.as_str(), reason)))
        }
    }
}

/// An invariant or a law may be broken only in a sandbox that the filters leave out. And a check
/// that asks the laws may have failed for one that is now set aside.
fn now_passes(check: &Check, all: &[Check], rows: &[Row]) -> bool {
    let is_set_aside = |row: &Row| row.status == Status::Blocked && laws::find(&row.id).is_some();
    let conclusive = (!watches_all(check) || rows.len() == all.len())
        && (check.laws != LawsRole::Advise || !rows.iter().any(is_set_aside));
    conclusive
        && rows
            .iter()
            .any(|row| row.id == check.id && row.status == Status::Pass)
}

fn split(line: &str) -> (&str, &str) {
    let (id, reason) = line.split_once('#').unwrap_or((line, ""));
    (id.trim(), reason.trim())
}
