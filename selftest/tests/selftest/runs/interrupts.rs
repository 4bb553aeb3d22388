//! A suite run that a signal ends.

use std::process::Stdio;

use nix::sys::signal::{Signal, kill};
use nix::sys::stat::Mode;
use nix::unistd::{Pid, mkfifo};
use serde_json::{Value, json};

use super::statuses;
use crate::support::{TestDir, assert_has};

const FIRST: &str = "validate/accepts-the-smallest-config";

/// Sends the signal once the target hangs, which it does where `pattern` fits its folder and
/// arguments. Returns the JSON report.
fn interrupted(dir: &TestDir, pattern: &str, more: &str, signal: Signal) -> Value {
    let pipe = dir.path("hangs");
    mkfifo(&pipe, Mode::S_IRWXU).unwrap();
    let hang = format!("echo > '{}'; exec sleep 600", pipe.display());
    let target = dir.wrapped(&format!("case \"$PWD $*\" in {pattern}) {hang};; esac"));
    let formats = "--json r.json --junit r.xml --markdown r.md --html r.html";
    let line = format!("{target} --timeout-scale 50 {formats} --write-known-failures k {more}");
    let suite = dir
        .command(&line)
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    std::fs::read(pipe).unwrap();
    kill(Pid::from_raw(suite.id().try_into().unwrap()), signal).unwrap();
    let output = suite.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(2));

    let printed = String::from_utf8(output.stdout).unwrap();
    for text in [
        printed,
        dir.read("r.xml"),
        dir.read("r.md"),
        dir.read("r.html"),
    ] {
        assert_has(&text, "a partial run");
        assert_has(&text, "interrupted");
    }
    assert!(!dir.path("k").exists());
    let report: Value = serde_json::from_str(&dir.read("r.json")).unwrap();
    assert_eq!(
        (&report["interrupted"], &report["conforms"]),
        (&json!(true), &json!(false))
    );
    assert_eq!(report["partial"]["checks"], statuses(&report).len());
    report
}

#[test]
fn every_report_has_the_checks_that_had_finished_and_no_other() {
    for signal in [Signal::SIGINT, Signal::SIGTERM] {
        let checks = format!("--exact {FIRST} validate/accepts-one-server");
        let report = interrupted(&TestDir::new(), "*.accepts-one-server*", &checks, signal);
        assert_eq!(statuses(&report), [(FIRST, "pass")]);
        assert_eq!(report["no_verdict"], "interrupted");
    }
}

#[test]
fn a_required_profile_that_was_not_reached_is_no_failure() {
    let more = "--require admission --jobs 1";
    let report = interrupted(
        &TestDir::new(),
        "*.accepts-the-smallest*",
        more,
        Signal::SIGINT,
    );
    assert!(
        statuses(&report)
            .iter()
            .all(|(_, status)| *status != "fail")
    );
    assert_eq!(report["no_verdict"], "interrupted");
}

#[test]
fn an_interrupt_before_the_first_check_replaces_an_earlier_report() {
    let dir = TestDir::new();
    dir.write("r.json", r#"{"conforms": true}"#);
    let report = interrupted(&dir, "*--capabilities*", "", Signal::SIGINT);
    assert_eq!(statuses(&report), []);
}
