//! What is made from a report: JUnit, Markdown and the matrix. `ci/pages` tries the pages in a
//! browser.

mod hostile_text;
mod junit;
mod markdown;
mod matrix;

use conformance::report::Report;
use serde_json::{Value, json};

fn stored() -> Value {
    serde_json::from_str(include_str!("../../../stored/report-v1.json")).unwrap()
}

/// A report with a check for each `ID REQUIREMENT STATUS`, which may end with its blocker.
fn report_of(checks: &[&str]) -> Value {
    let row = |line: &&str| {
        let words = Vec::from_iter(line.split(' '));
        json!({
            "id": words[0],
            "requirement": words[1],
            "level": "must",
            "status": words[2],
            "blocked_by": words.get(3),
            "detail": if words[2] == "pass" { "" } else { "expected: new\nseen:     old" },
            "seconds": 0.25,
        })
    };
    let mut report = stored();
    report["checks"] = checks.iter().map(row).collect();
    report["stale_known_failures"] = json!([]);
    report["profiles"] =
        json!([{"name": "core", "verdict": "not_judged", "checks": {}, "musts_not_judged": []}]);
    report
}

fn parsed(report: Value) -> Report {
    serde_json::from_value(report).unwrap()
}
