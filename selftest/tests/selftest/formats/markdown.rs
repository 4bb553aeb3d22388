//! The summary for a CI job.

use conformance::report::markdown::render;
use serde_json::json;

use super::{parsed, report_of, stored};
use crate::support::assert_has;

#[test]
fn the_scorecard_comes_first_and_then_the_finding_that_blocks_most() {
    let mut report = report_of(&[
        "a/first HELP fail",
        "a/second UNKNOWN fail",
        "a/third UNKNOWN fail",
        "a/blocked HELP blocked a/third",
        "a/known MANIFEST known",
    ]);
    report["partial"] = json!({"checks": 5, "of": 2000});
    let text = render(&parsed(report)).unwrap();
    let places = [
        "**A partial run:** 5 of 2000 checks",
        "| core | not judged |",
        "| fail | `UNKNOWN` | must |  | 2 | 1 |",
        "| fail | `HELP` |",
        "--exact a/third",
        "fail a/second: expected: new; seen: old",
        "--exact a/first",
        "| known | `MANIFEST` |",
    ]
    .map(|part| text.find(part).unwrap_or_else(|| panic!("{part}: {text}")));
    assert!(places.is_sorted(), "{text}");
}

#[test]
fn a_report_without_profiles_has_no_empty_scorecard() {
    let text = render(&parsed(stored())).unwrap();
    assert!(!text.contains("| Profile |"));
    assert_has(&text, "reload/gone no longer exists");
    assert_has(&text, "### Findings");
}

#[test]
fn it_stays_within_what_github_shows() {
    let lines = Vec::from_iter((0..200).map(|index| format!("a/{index} RULE-{index} fail")));
    let mut report = report_of(&Vec::from_iter(lines.iter().map(String::as_str)));
    let entry = json!({"ms": 0, "lane": "daemon", "text": "x".repeat(600)});
    for row in report["checks"].as_array_mut().unwrap() {
        row["timeline"] = json!(vec![&entry; 20]);
    }
    let text = render(&parsed(report)).unwrap();
    assert!(text.len() < 1 << 20);
    assert_has(&text, "| fail | `RULE-199` |");
    let shown = text.matches("rerun:").count();
    assert_has(&text, &format!("of {} more findings.", 200 - shown));
}
