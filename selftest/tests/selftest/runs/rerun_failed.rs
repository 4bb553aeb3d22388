//! `--rerun-failed`.

use super::statuses;
use crate::support::{HAS_NO_VERSION, REFUSES_ALL, TestDir, assert_has, with_status};

const BASE: &str = "validate/accepts-the-smallest-config";

#[test]
fn it_runs_what_failed_and_what_that_blocked_until_nothing_is_left() {
    let dir = TestDir::new();
    let target = dir.wrapped(REFUSES_ALL);
    dir.report(&format!("{target} accepts-one-server prints-a-manifest"), 1);
    let again = format!("{target} --rerun-failed report.json");
    let blocked = "validate/accepts-one-server";
    assert_eq!(
        statuses(&dir.report(&again, 1)),
        [(blocked, "blocked"), (BASE, "fail")]
    );

    dir.wrapped("");
    assert_eq!(
        statuses(&dir.report(&again, 0)),
        [(blocked, "pass"), (BASE, "pass")]
    );
    assert_has(&dir.run(&again, 2), "nothing to rerun");
}

#[test]
fn an_invariant_is_given_the_sandbox_that_broke_it() {
    let dir = TestDir::new();
    let target = dir.wrapped("case $PWD in *.a-run-calls-a-tool) echo plain >&2;; esac");
    dir.report(
        &format!("{target} log-lines-are-json a-run-calls-a-tool"),
        1,
    );
    let again = dir.report(&format!("{target} --rerun-failed report.json"), 1);
    assert_eq!(with_status(&again, "fail"), ["startup/log-lines-are-json"]);
}

#[test]
fn a_known_failure_is_not_rerun() {
    let dir = TestDir::new();
    dir.write("known", BASE);
    let target = dir.wrapped(REFUSES_ALL);
    dir.report(
        &format!("{target} accepts-one-server --known-failures known"),
        0,
    );
    assert_has(
        &dir.run(&format!("{target} --rerun-failed report.json"), 2),
        "nothing to rerun",
    );
}

#[test]
fn an_option_that_is_forgotten_the_second_time_makes_no_pass() {
    let dir = TestDir::new();
    let target = dir.wrapped(HAS_NO_VERSION);
    let again = format!("{target} --rerun-failed report.json");
    dir.report(&format!("{target} --strict version"), 1);
    dir.run(&again, 1);

    dir.write("golden.json", "{}");
    dir.report(
        &format!("{target} --golden golden.json matches-the-golden"),
        1,
    );
    assert_has(
        &dir.run(&again, 2),
        "failed in report.json, and is now skipped",
    );

    std::os::unix::fs::symlink("/bin/true", dir.path("agentd")).unwrap();
    assert_has(
        &dir.run("--rerun-failed report.json", 2),
        "name the binary to test with --bin",
    );

    dir.write(
        "report.json",
        dir.read("report.json")
            .replace("schema/matches", "acme/matches"),
    );
    assert_has(&dir.run(&again, 2), "give its --fixtures");
}
