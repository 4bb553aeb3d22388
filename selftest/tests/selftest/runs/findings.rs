//! The default output: findings by cause, then the scorecard.

use conformance::report::{Report, brief};
use conformance::requirements;
use serde_json::{Value, json};

use crate::support::{REFUSES_ALL, TestDir, assert_has};

fn failure(id: &str, requirement: &str, status: &str) -> Value {
    json!({
        "id": id,
        "requirement": requirement,
        "level": "must",
        "status": status,
        "detail": format!("expected: a\nseen:     b{}", "\n          more".repeat(50)),
        "step": { "file": "case.toml", "line": 1, "text": "{ start = {} }" },
        "seconds": 0,
    })
}

fn blocked(id: &str, by: &str) -> Value {
    let mut row = failure(id, "ANY-ORDER", "blocked");
    row["blocked_by"] = by.into();
    row
}

fn printed(rows: Vec<Value>) -> String {
    let mut report: Value =
        serde_json::from_str(include_str!("../../../stored/report-v1.json")).unwrap();
    report["checks"] = rows.into();
    brief::conclusion(&serde_json::from_value::<Report>(report).unwrap())
}

fn headings(printed: &str) -> Vec<&str> {
    let is_a_heading = |line: &&str| line.starts_with("FAIL ") || line.starts_with("WARN ");
    printed.lines().filter(is_a_heading).collect()
}

#[test]
fn the_cause_that_blocks_most_is_first_and_its_example_is_the_check_to_mend() {
    let printed = printed(vec![
        failure("a/warns", "FILE-PIPE", "warn"),
        failure("a/alone", "MANIFEST", "fail"),
        failure("a/lesser", "SECRET-ROTATES", "fail"),
        failure("a/root", "SECRET-ROTATES", "fail"),
        failure("a/listed", "MODE-ONCE", "known"),
        blocked("laws/aside", "a/root"),
        blocked("b/behind-the-law", "laws/aside"),
        blocked("b/behind-a-warning", "a/warns"),
        blocked("b/excused", "a/listed"),
        blocked("b/circle", "b/circle"),
    ]);
    assert_eq!(
        headings(&printed),
        [
            "FAIL a/root and 1 more, blocking 2 checks",
            "FAIL a/alone",
            "WARN a/warns, blocking 1 check"
        ]
    );
    assert_has(&printed, "\n  also:     a/lesser\n  rerun:    ");
    assert_has(&printed, "\n1 known failure, blocking 1 check\n");
}

#[test]
fn a_hundred_failures_fit_in_300_lines_however_they_are_spread() {
    // The header, the progress, the skips and the scorecard of a whole run take up to this many.
    const AROUND: usize = 45;
    for causes in [1, 7, 34, 50, 100] {
        let row = |index: usize| {
            let requirement = requirements::ALL[index % causes].id;
            failure(&format!("a/check-{index}"), requirement, "fail")
        };
        let printed = printed((0..100).map(row).collect());
        assert!(printed.lines().count() + AROUND <= 300, "{printed}");
        assert_eq!(headings(&printed).len(), causes);
        assert_eq!(printed.matches("\n  rerun:    ").count(), causes);
        assert_eq!(printed.matches("expected: a").count(), causes);
    }
}

#[test]
fn a_log_gets_progress_and_one_finding_and_verbose_adds_each_check_and_the_timeline() {
    let dir = TestDir::new();
    let line = format!(
        "{} validate/accepts- validate/rejects-",
        dir.wrapped(REFUSES_ALL)
    );
    let brief = dir.run(&line, 1);
    let heading = "FAIL validate/accepts-the-smallest-config, blocking ";
    assert!(headings(&brief)[0].starts_with(heading), "{brief}");
    let progress = regex::Regex::new(r"(?m)^\d+/\d+ checks, \d+ s").unwrap();
    assert_eq!(progress.find_iter(&brief).count(), 9);
    assert_has(&brief, "\nadmission   does not conform  0 passed, 1 failed");
    assert!(!brief.contains("timeline:") && !brief.contains("\nfail "));
    assert!(!progress.is_match(&dir.run(&format!("{line} --quiet"), 1)));

    let verbose = dir.run(&format!("{line} --verbose"), 1);
    assert_has(&verbose, "\nfail  validate/accepts-the-smallest-config\n");
    assert_has(&verbose, "| timeline:");
}

#[test]
fn the_rerun_command_of_an_invariant_names_two_checks_and_still_shows_the_timeline() {
    let dir = TestDir::new();
    let target = dir.wrapped("case $PWD in *.a-run-calls-a-tool) echo plain >&2;; esac");
    let checks = "log-lines-are-json a-run-calls-a-tool once-calls-the-model";
    let brief = dir.run(&format!("{target} {checks}"), 1);
    let rerun = brief.split_once("rerun:    agentd-conformance ").unwrap().1;
    let rerun = rerun.lines().next().unwrap();
    assert!(rerun.ends_with("startup/log-lines-are-json startup/a-run-calls-a-tool"));
    assert_has(&dir.run(rerun, 1), "| timeline:");
}

#[test]
fn a_targets_output_cannot_drive_the_terminal_or_a_ci_log() {
    let dir = TestDir::new();
    let target = dir.script(r"printf '\r::error::forged \033[2J ##[group]\n' >&2; exit 3");
    let printed = dir.run(&target, 1);
    assert_has(&printed, "::error::forged");
    assert!(!printed.contains(['\u{1b}', '\r']) && !printed.contains("##["));
    assert!(
        !printed
            .lines()
            .any(|line| line.trim_start().starts_with("::"))
    );
}

#[test]
fn a_validator_that_accepts_everything_is_not_blamed_for_its_diagnostics() {
    let dir = TestDir::new();
    let target = dir.wrapped(r#"case "$*" in *--validate-config*) "$agentd" "$@"; exit 0;; esac"#);
    let printed = dir.run(
        &format!("{target} diagnostics-are-json rejects-a-misspelled-key"),
        1,
    );
    assert!(headings(&printed)[0].starts_with("FAIL validate/rejects-a-misspelled-key"));
    assert_eq!(headings(&printed).len(), 1, "{printed}");
}

#[test]
fn a_wrapper_that_was_saved_with_crlf_is_not_called_missing() {
    let dir = TestDir::new();
    dir.write("source", "#!/bin/sh\r\nexit 0\r\n");
    // Another process writes it, or a fork in this one could hold it open.
    let mut install = std::process::Command::new("install");
    assert!(
        install
            .arg(dir.path("source"))
            .arg(dir.path("agentd"))
            .status()
            .unwrap()
            .success()
    );
    assert_has(&dir.run("", 2), "its #! line ends in CRLF");
}
