//! Builds one patch, runs the suite on it, and judges the suite.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use anyhow::ensure;

use crate::catalogue::Patch;
use crate::sources::Sources;
use crate::suite::{Row, Suite};
use crate::workshop::Workshop;

const SHIMS_DIALECT: &str = "faults/shim.toml";

pub struct Bench {
    pub sources: Sources,
    pub suite: Suite,
    pub workshop: Workshop,
}

impl Bench {
    /// A summary if the suite was right about the patch.
    pub fn try_patch(&self, patch: &Patch) -> anyhow::Result<String> {
        let checks = patch.checks(&self.suite.ids)?;
        let folder = tempfile::tempdir()?;
        let mut target = folder.path().join("agentd");
        self.workshop.build(&self.sources.patched(patch)?, patch.features.as_deref(), &target)?;
        let shim = std::env::current_exe()?.with_file_name("shim");
        let through_the_shim =
            patch.shim.then(|| format!("#!/bin/sh\nexec '{}' \"${{0%/*}}/agentd\" \"$@\"\n", shim.display()));
        if let Some(script) = patch.wrapper.as_ref().or(through_the_shim.as_ref()) {
            target.set_file_name("wrapper");
            fs::write(&target, script)?;
            fs::set_permissions(&target, Permissions::from_mode(0o755))?;
        }
        let dialect = patch.shim.then_some(["--dialect", SHIMS_DIALECT]);
        let args = patch.args.iter().map(String::as_str).chain(dialect.into_iter().flatten());
        if patch.is_fault() {
            let report = self.suite.run(&target, args.chain(["--strict", "--exact"]).chain(checks.iter().copied()))?;
            judge_fault(&checks, &report.checks)
        } else {
            judge_variant(&self.suite.run(&target, args)?.checks, patch.passes_at_least)
        }
    }
}

/// A blocked check has shown nothing, so only `fail` counts.
fn judge_fault(named: &[&str], rows: &[Row]) -> anyhow::Result<String> {
    let has_failed = |id: &&str| rows.iter().any(|row| row.id == *id && row.status == "fail");
    let missed = |row: &&Row| named.contains(&row.id.as_str()) != (row.status == "fail");
    ensure!(named.iter().all(has_failed), "it survives:\n{}", list(rows.iter().filter(missed)));
    Ok(format!("caught by {} of {0}", named.len()))
}

fn judge_variant(rows: &[Row], passes_at_least: usize) -> anyhow::Result<String> {
    let failures = list(rows.iter().filter(|row| row.status == "fail"));
    ensure!(failures.is_empty(), "it is lawful, yet:\n{failures}");
    let passes = rows.iter().filter(|row| row.status == "pass").count();
    ensure!(passes >= passes_at_least, "only {passes} checks pass, not {passes_at_least} or more");
    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    rows.iter().for_each(|row| *counts.entry(&row.status).or_default() += 1);
    Ok(counts.iter().map(|(status, count)| format!("{count} {status}")).collect::<Vec<_>>().join(", "))
}

fn list<'r>(rows: impl Iterator<Item = &'r Row>) -> String {
    let line = |row: &Row| format!("  {:7} {}  {}", row.status, row.id, row.detail.replace('\n', "\n          "));
    rows.map(line).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rows(statuses: [&str; 2]) -> Vec<Row> {
        let row = |(id, status): (&str, &str)| Row { id: id.into(), status: status.into(), detail: String::new() };
        ["a", "b"].into_iter().zip(statuses).map(row).collect()
    }

    #[test]
    fn a_fault_survives_unless_every_named_check_fails() {
        assert!(judge_fault(&["a", "b"], &rows(["fail", "fail"])).is_ok());
        for status in ["pass", "blocked", "skip"] {
            assert!(judge_fault(&["a", "b"], &rows(["fail", status])).is_err());
        }
        assert!(judge_fault(&["absent"], &rows(["fail", "fail"])).is_err());
    }

    #[test]
    fn a_variant_may_warn_but_not_fail() {
        assert_eq!(judge_variant(&rows(["pass", "warn"]), 1).unwrap(), "1 pass, 1 warn");
        assert!(judge_variant(&rows(["pass", "fail"]), 0).is_err());
    }

    #[test]
    fn a_variant_cannot_pass_by_being_skipped() {
        assert!(judge_variant(&rows(["pass", "skip"]), 2).is_err());
    }
}
