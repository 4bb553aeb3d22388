//! Targets that are no agentd, or that would wreck a careless runner.

use std::io::{BufRead, BufReader, Read};
use std::process::Stdio;

use nix::sys::signal::{Signal, kill};
use nix::sys::stat::Mode;
use nix::unistd::{Pid, mkfifo};

use crate::support::{TestDir, assert_has, row, with_status};

const MANIFEST: &str = "startup/prints-a-manifest";

#[test]
fn true_false_and_a_hang_fail_one_check_and_pass_none() {
    let dir = TestDir::new();
    let hang = format!("{} --timeout-scale 0.1", dir.script("exec sleep 600"));
    for (target, seen) in [
        ("--bin /bin/true", "no output"),
        ("--bin /bin/false", "exit 1"),
        (&hang, "within 3.0s"),
    ] {
        let report = dir.report(target, 1);
        assert_eq!(with_status(&report, "fail"), [MANIFEST]);
        assert_eq!(with_status(&report, "pass"), [""; 0]);
        assert_eq!(
            row(&report, "drain/sighup-is-ignored")["blocked_by"],
            MANIFEST
        );
        assert_has(row(&report, MANIFEST)["detail"].as_str().unwrap(), seen);
    }
}

#[test]
fn a_flood_is_cut_off_with_or_without_newlines() {
    for flood in ["exec yes", "exec cat /dev/zero >&2"] {
        let dir = TestDir::new();
        let report = dir.report(&format!("{} --timeout-scale 10", dir.script(flood)), 1);
        assert_has(
            row(&report, MANIFEST)["detail"].as_str().unwrap(),
            "does not flood",
        );
    }
}

#[test]
fn a_crash_is_never_taken_for_a_refusal() {
    let dir = TestDir::new();
    let target = dir.wrapped("grep -qs max_token config/config.json && kill -KILL $$");
    let report = dir.report(&format!("{target} validate/rejects-a-misspelled-key"), 1);
    assert_has(
        row(&report, "validate/rejects-a-misspelled-key")["detail"]
            .as_str()
            .unwrap(),
        "death by SIGKILL",
    );
}

/// Each process that the target leaves holds a pipe open, so the pipe ends only when all are gone.
fn leaves_nothing(then: &str, ending: Option<Signal>) -> Option<i32> {
    let dir = TestDir::new();
    let pipe = dir.path("alive");
    mkfifo(&pipe, Mode::S_IRWXU).unwrap();
    std::fs::create_dir(dir.path("tmp")).unwrap();
    let escapes = "trap '' TERM INT HUP; (setsid sleep 600 &); sleep 600 & echo started >&3";
    let target = dir.script(&format!(
        "[ $1 = --help ] || exit 1\nexec 3>'{}'\n{escapes}\n{then}",
        pipe.display()
    ));
    let mut command = dir.command(&format!(
        "{target} --timeout-scale {}",
        if ending.is_some() { 50 } else { 1 }
    ));
    let mut suite = command
        .env("TMPDIR", dir.path("tmp"))
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();

    let mut alive = BufReader::new(std::fs::File::open(pipe).unwrap());
    alive.read_line(&mut String::new()).unwrap();
    ending
        .into_iter()
        .for_each(|signal| kill(Pid::from_raw(suite.id().try_into().unwrap()), signal).unwrap());
    let status = suite.wait().unwrap();
    assert_eq!(alive.read_to_end(&mut Vec::new()).unwrap(), 0);
    assert!(
        status.code().is_none() || std::fs::read_dir(dir.path("tmp")).unwrap().next().is_none()
    );
    status.code()
}

#[test]
fn what_a_target_forks_is_killed_even_in_a_new_session() {
    assert_eq!(leaves_nothing("exit 0", None), Some(1));
}

#[test]
fn ctrl_c_leaves_no_process_and_no_sandbox() {
    assert_eq!(leaves_nothing("wait", Some(Signal::SIGINT)), Some(2));
}

#[test]
fn even_a_killed_suite_leaves_no_process() {
    assert_eq!(leaves_nothing("wait", Some(Signal::SIGKILL)), None);
}
