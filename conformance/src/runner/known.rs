//! Known-failure lists: one check id to a line, then `#` and the reason.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, ensure};

use crate::check::Check;
use crate::report::{Row, Status};
use crate::user_file::read_text;

const HEADER: &str = "\
# Known failures, for `agentd-conformance --known-failures FILE`.
# One check id to a line, then # and the reason. Delete a line when its check passes.
";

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
        let new = rows
            .iter()
            .filter(|row| row.status.is_defect() && !self.excuses(&row.id));
        let added = new.map(|row| format!("{} # {}\n", row.id, row.headline()));
        let header = if self.text.is_empty() { HEADER } else { "" };
        [header.into()]
            .into_iter()
            .chain(kept)
            .chain(added)
            .collect()
    }
}

/// An invariant may be broken only in a sandbox that the filters leave out.
fn now_passes(check: &Check, all: &[Check], rows: &[Row]) -> bool {
    let conclusive = check.invariant.is_none() || rows.len() == all.len();
    conclusive
        && rows
            .iter()
            .any(|row| row.id == check.id && row.status == Status::Pass)
}

fn split(line: &str) -> (&str, &str) {
    let (id, reason) = line.split_once('#').unwrap_or((line, ""));
    (id.trim(), reason.trim())
}
