//! The command. Each slowdown here is many times the reference's time, and each limit as wide.

use std::io::{BufRead, BufReader, Read};
use std::process::Stdio;

use conformance::dialect::FILES;
use nix::sys::signal::{Signal, kill};
use nix::sys::stat::Mode;
use nix::unistd::{Pid, mkfifo};
use serde_json::Value;

use crate::support::{REFERENCE, TestDir, assert_has};

const ANY_RATIO: &str = "--threshold 1000000";

/// True in a validation that is timed, whose output nobody reads.
const IS_TIMED: &str = "[ /proc/$$/fd/2 -ef /dev/null ]";

/// The reference behind this prelude as the new build, and by itself as the old.
fn as_new(dir: &TestDir, prelude: &str) -> String {
    format!("bench {} --against '{}'", dir.wrapped(prelude), *REFERENCE)
}

fn as_old(dir: &TestDir, prelude: &str) -> String {
    let wrapper = dir.wrapped(prelude).replace("--bin", "--against");
    let wrapper = wrapper.replace("--arg", "--against-arg");
    format!("bench --bin '{}' {wrapper}", *REFERENCE)
}

#[track_caller]
fn only_row(dir: &TestDir, line: &str, scenario: &str, code: i32) -> Value {
    let report = dir.report(&format!("{line} --scenario {scenario}"), code);
    assert_eq!(report["passed"], code == 0);
    assert_eq!(report["no_verdict"].is_string(), code == 2);
    report["scenarios"][0].clone()
}

#[test]
fn every_scenario_is_compared_across_two_dialects() {
    let dir = TestDir::new();
    dir.write(
        "own.toml",
        FILES[0].1.replace("--validate-config", "--check"),
    );
    let renames = r#"for arg; do shift; case $arg in
        --validate-config) exit 2;; --check) arg=--validate-config;; esac
        set -- "$@" "$arg"; done"#;
    let line = as_old(&dir, renames);
    let line = format!("{line} --against-dialect own.toml {ANY_RATIO} --markdown out/bench.md");
    let report = dir.report(&line, 0);
    assert_eq!(report["format_version"], 1);
    assert_ne!(report["new"]["dialect"], report["old"]["dialect"]);
    let names = ["validate", "start", "reload", "update", "drain", "memory"];
    for (index, name) in names.into_iter().enumerate() {
        let row = &report["scenarios"][index];
        assert_eq!([&row["name"], &row["result"]], [name, "ok"]);
        let ratio = ["low", "median", "high"].map(|end| row["ratio"][end].as_f64().unwrap());
        assert!(ratio[0] > 0.0 && ratio.is_sorted(), "{row}");
        assert_has(&dir.read("out/bench.md"), &format!("\n| {name} | "));
    }
}

#[test]
fn a_slower_build_fails_and_a_faster_one_passes() {
    let (dir, dawdles) = (TestDir::new(), &format!("{IS_TIMED} && sleep 0.05"));
    let slower = only_row(&dir, &as_new(&dir, dawdles), "validate", 1);
    assert_eq!(slower["result"], "past_the_limit");
    assert!(slower["new"].as_f64().unwrap() >= 50.0);
    only_row(&dir, &as_old(&dir, dawdles), "validate", 0);
}

#[test]
fn memory_is_counted_below_the_process_that_was_started() {
    let dir = TestDir::new();
    let holds = r#"case "$*" in *reactive*) for _ in 1 2 3 4 5 6; do sleep 600 & done;; esac"#;
    let row = only_row(&dir, &as_new(&dir, holds), "memory", 1);
    assert_eq!(row["result"], "past_the_limit");
}

#[test]
fn memory_leaves_out_the_mock_servers() {
    let dir = TestDir::new();
    let [http, stdio] = ["http", "stdio"].map(|transport| {
        let line = format!("bench --bin '{}' --transport {transport}", *REFERENCE);
        let report = dir.report(&format!("{line} --scenario memory"), 0);
        assert_eq!(report["new"]["transport"], transport);
        report["scenarios"][0]["new"].as_f64().unwrap()
    });
    assert!(stdio < http * 1.25, "{stdio} KiB, and {http} over HTTP");
}

#[test]
fn alone_it_holds_validation_to_a_millisecond() {
    let dir = TestDir::new();
    let target = dir.wrapped(&format!("{IS_TIMED} && sleep 0.02"));
    let printed = dir.run(&format!("bench {target}"), 1);
    assert_has(&printed, "validate is past 1 ms above an empty program");
}

#[test]
fn work_that_is_not_done_is_never_timed() {
    let keeps_its_file = r#"case "$*" in *reactive*) for arg; do shift; case $arg in
        */config.json) cp "$arg" copy.json; arg=$PWD/copy.json;; esac
        set -- "$@" "$arg"; done;; esac"#;
    let ends_badly = r#"case "$*" in *reactive*)
        trap 'kill $!; wait; exit 3' TERM; "$agentd" "$@" & wait;; esac"#;
    let approves_all = r#"case "$*" in *--validate-config*) exit 0;; esac"#;
    for (scenario, prelude, why) in [
        ("validate", approves_all, "an unknown key"),
        ("validate", &format!("{IS_TIMED} && exit 3"), "exit 3"),
        (
            "start",
            r#"case "$*" in *reactive*) exit 3;; esac"#,
            "exit 3",
        ),
        ("reload", keeps_its_file, "\"old\""),
        ("drain", ends_badly, "exit 3"),
    ] {
        let dir = TestDir::new();
        let row = only_row(&dir, &as_new(&dir, prelude), scenario, 1);
        assert_eq!(row["result"], "failed", "{row}");
        assert_has(row["why"].as_str().unwrap(), why);
        assert!(row["new"].is_null() && row["ratio"].is_null(), "{row}");
    }
}

#[test]
fn an_old_build_that_fails_gives_no_verdict() {
    let dir = TestDir::new();
    let line = as_old(&dir, &format!("{IS_TIMED} && exit 3"));
    let row = only_row(&dir, &line, "validate", 2);
    assert_has(row["why"].as_str().unwrap(), "old: ");
}

#[test]
fn a_scenario_may_be_gained_but_not_lost() {
    let dir = TestDir::new();
    let denies = r#"[ "$1" = --capabilities ] &&
        { "$agentd" "$1" | sed -E 's/("hot_reload": ?)true/\1false/'; exit; }"#;
    let lost = only_row(&dir, &as_new(&dir, denies), "reload", 1);
    assert_eq!(lost["result"], "lost");
    let line = format!("{} {ANY_RATIO}", as_old(&dir, denies));
    only_row(&dir, &line, "reload", 2);
    let gained = only_row(&dir, &line, "reload,memory", 0);
    assert_eq!(gained["result"], "not_measured");
    assert_eq!(gained["why"], "old: the target does not offer hot_reload");
}

#[test]
fn a_program_that_does_nothing_is_not_fast() {
    assert_has(&TestDir::new().run("bench --bin true", 1), "an agentd");
}

#[test]
fn a_budget_that_ends_too_soon_is_inconclusive() {
    let dir = TestDir::new();
    let line = as_new(&dir, &format!("{IS_TIMED} && sleep 0.2")) + " --budget 1";
    let row = only_row(&dir, &line, "validate", 2);
    assert_eq!(row["result"], "inconclusive");
}

#[test]
fn bad_arguments_are_refused_before_the_target_starts() {
    let dir = TestDir::new();
    let target = dir.script(&format!("touch '{}'", dir.path("started").display()));
    for (options, message) in [
        ("--json target.sh/report.json", "cannot write"),
        ("--markdown target.sh", "also an input"),
        ("--against nowhere", "nowhere does not exist"),
        ("--against true --threshold 0.1", "a percentage"),
        ("--threshold 10", "--against"),
        ("--scenario boot", "validate, start"),
    ] {
        assert_has(&dir.run(&format!("bench {target} {options}"), 2), message);
    }
    assert!(!dir.path("started").exists());
}

/// Each process that the target leaves holds a pipe open, so the pipe ends only when all are gone.
#[test]
fn ctrl_c_leaves_no_process_and_writes_the_report() {
    let (dir, scratch) = (TestDir::new(), TestDir::new());
    let pipe = dir.path("alive");
    mkfifo(&pipe, Mode::S_IRWXU).unwrap();
    let hangs = "(setsid sleep 600 &); echo started >&3; sleep 600";
    let hangs = format!(
        "if {IS_TIMED}; then exec 3>'{}'; {hangs}; fi",
        pipe.display()
    );
    let line = format!("bench {} --json report.json", dir.wrapped(&hangs));
    let mut command = dir.command(&line);
    command.env("TMPDIR", scratch.path(""));
    let mut suite = command.stdout(Stdio::null()).spawn().unwrap();

    let mut alive = BufReader::new(std::fs::File::open(pipe).unwrap());
    alive.read_line(&mut String::new()).unwrap();
    kill(
        Pid::from_raw(suite.id().try_into().unwrap()),
        Signal::SIGINT,
    )
    .unwrap();
    assert_eq!(suite.wait().unwrap().code(), Some(2));
    assert_eq!(alive.read_to_end(&mut Vec::new()).unwrap(), 0);
    assert_eq!(scratch.path("").read_dir().unwrap().count(), 0);
    assert_has(&dir.read("report.json"), r#""no_verdict": "interrupted""#);
}
