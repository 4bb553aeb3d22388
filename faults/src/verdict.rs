//! Judges whether the suite was right about a patch.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use anyhow::{Result, ensure};
use regex::Regex;

use crate::catalogue::{Patch, matches, table_of};
use crate::suite::Row;

/// How the suite words a wait that ran out.
static TIMEOUT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"seen: .*(\b(none|nothing)\b[\w ]* (with)?in (\d|time)|timeout: )").unwrap()
});

/// Each named check must fail, and for a reason that the fault states. A summary if so.
pub fn judge_fault(fault: &Patch, named: &[&str], rows: &[Row]) -> Result<String> {
    let row_of = |id: &str| rows.iter().find(|row| row.id == id);
    // A generated case is blocked by the law that it breaks, or by another case that fails alike.
    // Of two laws that are broken at the same moment, either may block the other.
    let failure = |id: &&str| {
        let row = row_of(id)?;
        let may_follow = table_of(id).is_some() || id.starts_with("laws/");
        let cause = row.blocked_by.as_deref();
        let cause = cause.filter(|cause| may_follow && named.contains(cause));
        cause
            .map_or(Some(row), row_of)
            .filter(|row| row.status == "fail")
    };
    // A failed prerequisite is listed too, since it explains a check that is blocked.
    let unexpected = |row: &&Row| named.contains(&row.id.as_str()) != (row.status == "fail");
    let failures: Vec<&Row> = named.iter().filter_map(failure).collect();
    ensure!(
        failures.len() == named.len(),
        "it survives:\n{}",
        list(rows.iter().filter(unexpected))
    );
    let accidents = list(
        failures
            .into_iter()
            .filter(|row| !is_its_own_reason(fault, row)),
    );
    ensure!(
        accidents.is_empty(),
        "it fails for a reason that is not in its `fails_with` or `times_out_on`:\n{accidents}"
    );
    Ok(format!("caught by {} of {0}", named.len()))
}

pub fn judge_variant(variant: &Patch, rows: &[Row]) -> Result<String> {
    let failures = list(rows.iter().filter(|row| row.status == "fail"));
    ensure!(failures.is_empty(), "it is lawful, yet:\n{failures}");
    let (passes, minimum) = (
        rows.iter().filter(|row| row.status == "pass").count(),
        variant.passes_at_least,
    );
    ensure!(
        passes >= minimum,
        "only {passes} checks pass, not {minimum} or more"
    );
    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    rows.iter()
        .for_each(|row| *counts.entry(&row.status).or_default() += 1);
    Ok(counts
        .iter()
        .map(|(status, count)| format!("{count} {status}"))
        .collect::<Vec<_>>()
        .join(", "))
}

fn is_its_own_reason(fault: &Patch, row: &Row) -> bool {
    let message = row.on_one_line();
    let reasons = if TIMEOUT.is_match(&message) {
        &fault.times_out_on
    } else {
        &fault.fails_with
    };
    reasons
        .iter()
        .any(|reason| matches(&format!("*{reason}*"), &message))
}

fn list<'r>(rows: impl Iterator<Item = &'r Row>) -> String {
    let line = |row: &Row| format!("  {:7} {}  {}", row.status, row.id, row.on_one_line());
    rows.map(line).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catalogue::example;

    const WRONG_MODEL: &str = "expected: the model to be \"new\"\nseen:     \"old\"";
    const NO_CALL: &str = "expected: a model call\nseen:     nothing of the kind within 10.0s";

    fn rows(statuses: [&str; 2], detail: &str) -> Vec<Row> {
        let row = |(id, status): (&str, &str)| Row {
            id: id.into(),
            status: status.into(),
            detail: detail.into(),
            blocked_by: None,
        };
        ["a", "b"].into_iter().zip(statuses).map(row).collect()
    }

    fn is_caught(reasons: &str, detail: &str) -> bool {
        judge_fault(
            &example(reasons),
            &["a", "b"],
            &rows(["fail", "fail"], detail),
        )
        .is_ok()
    }

    #[test]
    fn a_fault_survives_unless_every_named_check_fails() {
        let fault = example("fails_with = ['model']");
        let is_caught =
            |named, statuses| judge_fault(&fault, named, &rows(statuses, WRONG_MODEL)).is_ok();
        assert!(is_caught(&["a", "b"], ["fail", "fail"]));
        for status in ["pass", "blocked", "skip"] {
            assert!(!is_caught(&["a", "b"], ["fail", status]));
        }
        assert!(!is_caught(&["absent"], ["fail", "fail"]));
    }

    #[test]
    fn only_a_generated_case_or_a_law_may_be_blocked_by_a_check_that_is_named() {
        let is_caught = |case: &str, named: &[&str]| {
            let mut rows = rows(["fail", "blocked"], WRONG_MODEL);
            (rows[1].id, rows[1].blocked_by) = (case.into(), Some("a".into()));
            judge_fault(&example("fails_with = ['model']"), named, &rows).is_ok()
        };
        assert!(is_caught("t/x/y", &["a", "t/x/y"]));
        assert!(!is_caught("t/x/y", &["t/x/y"]));
        assert!(!is_caught("t/x", &["a", "t/x"]));
        assert!(is_caught("laws/x", &["a", "laws/x"]));
    }

    #[test]
    fn a_failure_counts_only_for_a_reason_that_the_fault_states() {
        assert!(is_caught(
            r#"fails_with = ['exit 0', 'model*seen: "old"']"#,
            WRONG_MODEL
        ));
        assert!(!is_caught("fails_with = ['exit 0']", WRONG_MODEL));
        assert!(!is_caught("times_out_on = ['model']", WRONG_MODEL));
    }

    #[test]
    fn a_timeout_counts_only_if_the_fault_foresees_that_one() {
        assert!(is_caught("times_out_on = ['a model call']", NO_CALL));
        assert!(!is_caught("times_out_on = ['an exit']", NO_CALL));
        assert!(!is_caught("fails_with = ['a model call']", NO_CALL));
    }

    #[test]
    fn a_variant_may_warn_but_not_fail() {
        let judge = |statuses| judge_variant(&example(""), &rows(statuses, ""));
        assert_eq!(judge(["pass", "warn"]).unwrap(), "1 pass, 1 warn");
        assert!(judge(["pass", "fail"]).is_err());
    }

    #[test]
    fn a_variant_cannot_pass_by_being_skipped() {
        assert!(
            judge_variant(&example("passes_at_least = 2"), &rows(["pass", "skip"], "")).is_err()
        );
    }
}
