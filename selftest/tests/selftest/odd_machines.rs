//! The machine's faults, and the suite's own, are never put down to the target.

use std::process::Command;

use assert_cmd::assert::OutputAssertExt;

use crate::support::{REFERENCE, SUITE, TestDir, assert_has, printed, row, with_status};

const SOME_OF_EACH: &str = "reload/sighup-applies-a-new-model drain/sigterm-exits-0-when-idle \
                            a-run-calls-a-tool subscribe-flag-adds-to-the-file";

/// Checks in which the target runs a server or a hook, or is offered a program.
const OWN_PROGRAMS: &str = "--exact servers/tool-call-round-trip-over-stdio \
                            layers/exec-hook-runs-a-listed-binary \
                            validate/accepts-exec-binaries-in-a-variable";

const ALL_PASS: &str = "conforms: 3 passed, 0 failed";

/// Runs the suite through `launcher`, a line of shell that ends in front of a command.
#[track_caller]
fn run_through(launcher: &str, code: i32) -> String {
    let dir = TestDir::new();
    let line = format!("{launcher} '{SUITE}' --bin '{}' {SOME_OF_EACH}", *REFERENCE);
    let mut shell = Command::new("sh");
    let output = shell.args(["-c", &line]).current_dir(dir.path("")).output();
    printed(&output.unwrap().assert().code(code))
}

#[test]
fn inherited_state_changes_nothing() {
    for launcher in [
        "exec env --block-signal",
        "exec env --ignore-signal",
        "umask 777; exec",
        "ulimit -Sn 32; ulimit -Sf 1; exec",
        "ulimit -n 300; exec",
        "mkdir real; ln -s real link; TMPDIR=link exec",
        "http_proxy=http://127.0.0.1:1 ALL_PROXY=http://127.0.0.1:1 exec",
        "exec <&-",
    ] {
        assert_has(&run_through(launcher, 0), "\nconforms: ");
    }
}

#[test]
fn it_needs_no_variable_and_no_program_on_the_path() {
    let dir = TestDir::new();
    let line = format!("--bin '{}' --strict {OWN_PROGRAMS}", *REFERENCE);
    let output = dir.command(&line).env_clear().output();
    assert_has(&printed(&output.unwrap().assert().code(0)), ALL_PASS);
}

/// No `#!` line can hold these paths.
#[test]
fn it_runs_from_a_folder_with_a_space_or_a_long_name() {
    for folder in ["my tools".into(), "x".repeat(250)] {
        let dir = TestDir::new();
        let suite = dir.path(&folder).join("suite");
        // A copy of ours could be open in another test's fork, and then could not be run.
        let mut install = Command::new("install");
        install.arg("-D").arg(SUITE).arg(&suite).assert().success();
        let mut command = Command::new(suite);
        command.args(["--bin", &REFERENCE, "--strict"]);
        let output = command.args(OWN_PROGRAMS.split(' ')).output();
        assert_has(&printed(&output.unwrap().assert().code(0)), ALL_PASS);
    }
}

#[test]
fn a_machine_that_cannot_hold_a_sandbox_is_exit_2_with_the_cause() {
    for (launcher, cause) in [
        ("ulimit -n 64; exec", "open files are limited to 64"),
        ("ulimit -f 100; exec", "files are limited to"),
        ("TMPDIR=nowhere exec", "cannot make a folder in nowhere"),
        (r#"mkdir 'a "b"'; TMPDIR='a "b"' exec"#, "set TMPDIR"),
    ] {
        assert_has(&run_through(launcher, 2), cause);
    }
}

#[test]
fn an_error_of_the_suites_costs_one_check_and_no_report() {
    let dir = TestDir::new();
    // The suite cannot rewrite a token file that has become a folder.
    let target = dir.wrapped(r#"[ -f token ] && mkdir -p spoiled/in-use"#);
    dir.write(
        "own/secrets/spoiled/case.toml",
        r#"requirement = "SECRET-ROTATES"
about = "It writes where it cannot."
steps = [
  { rotate = "first" },
  { start = { token-file = "${dir}/token" } },
  { rotate = { file = "spoiled", to = "second" } },
  { expect-run = { token = "first" } },
]"#,
    );
    let report = dir.report(
        &format!("{target} --fixtures own secrets/spoiled once-calls-the-model"),
        2,
    );
    assert_eq!(with_status(&report, "error"), ["secrets/spoiled"]);
    assert_eq!(
        with_status(&report, "pass"),
        ["startup/once-calls-the-model"]
    );
    assert_has(
        row(&report, "secrets/spoiled")["detail"].as_str().unwrap(),
        "directory",
    );
    assert_eq!(report["conforms"], false);
}
