//! The mocks alone, and a check whose target the user starts.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::support::{REFERENCE, TestDir, assert_has};

/// A process that is ended if the test fails first.
struct Running(Child);

impl Running {
    fn start(command: &mut Command) -> Self {
        let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped());
        Running(piped.spawn().unwrap())
    }

    fn lines(&mut self) -> Lines<BufReader<ChildStdout>> {
        BufReader::new(self.0.stdout.take().unwrap()).lines()
    }

    fn code_after(&mut self, signal: Signal) -> Option<i32> {
        kill(Pid::from_raw(self.0.id().try_into().unwrap()), signal).unwrap();
        self.0.wait().unwrap().code()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Ok(None) = self.0.try_wait() {
            self.code_after(Signal::SIGTERM);
        }
    }
}

/// The lines up to and with the first that holds `part`.
#[track_caller]
fn read_up_to(lines: &mut Lines<BufReader<ChildStdout>>, part: &str) -> String {
    let mut text = String::new();
    for line in lines.map(Result::unwrap) {
        text.extend([&line, "\n"]);
        if line.contains(part) {
            return text;
        }
    }
    panic!("no {part:?} in:\n{text}");
}

#[test]
fn the_mocks_alone_serve_a_daemon_log_it_and_take_steps() {
    let dir = TestDir::new();
    let mut mock = Running::start(&mut dir.command("mock --server inbox,search"));
    let (mut lines, mut typed) = (mock.lines(), mock.0.stdin.take().unwrap());
    let addresses = read_up_to(&mut lines, "Ctrl-C");
    let all = |label: &str| -> Vec<&str> {
        let values = addresses
            .lines()
            .filter_map(|line| line.trim().strip_prefix(label));
        values.map(str::trim).collect()
    };
    let mut daemon = Command::new(&*REFERENCE);
    daemon
        .args([
            "--mode",
            "reactive",
            "--instruction",
            "Go.",
            "--model",
            "ours",
        ])
        .args(["--intelligence", all("model:")[0]])
        .args(["--mcp", &format!("inbox={}", all("command:")[0])])
        .args(["--mcp", &format!("search={}", all("endpoint:")[1])])
        .args(["--subscribe", &format!("inbox:{}", all("resource:")[0])]);
    let mut daemon = Running::start(daemon.stderr(Stdio::null()));
    assert_has(
        &read_up_to(&mut lines, "call 1: step 1, model \"ours\""),
        "inbox#1 is started",
    );

    writeln!(typed, r#"{{ update = "inbx" }}"#).unwrap();
    read_up_to(&mut lines, "did you mean `inbox`?");
    writeln!(typed, r#"{{ signal = "HUP" }}"#).unwrap();
    read_up_to(&mut lines, "error: the mocks take only");
    writeln!(
        typed,
        r#"{{ script.model-call = [{{ tool = "search" }}] }}"#
    )
    .unwrap();
    writeln!(typed, r#"{{ update = "inbox" }},"#).unwrap();
    drop(typed);
    read_up_to(&mut lines, "receives tools/call lookup_search");
    assert_eq!(daemon.code_after(Signal::SIGTERM), Some(0));
    assert_eq!(mock.code_after(Signal::SIGINT), Some(0));
}

/// Runs the printed command after `edit`, and returns the rest of the output and the exit code.
fn start_by_hand(check: &str, edit: impl Fn(&str) -> String) -> (String, Option<i32>) {
    let dir = TestDir::new();
    let line = format!("--bin '{}' --wait-for-debugger --exact {check}", *REFERENCE);
    let mut suite = Running::start(&mut dir.command(&line));
    let mut lines = suite.lines();
    let printed = read_up_to(&mut lines, "echo $?");
    let command = edit(&printed[printed.find("\ncd ").unwrap()..]);
    let mut shell = Running::start(Command::new("sh").args(["-c", &command]));
    let rest: Vec<String> = lines.map(Result::unwrap).collect();
    let code = suite.0.wait().unwrap().code();
    shell.0.wait().unwrap();
    (rest.join("\n"), code)
}

#[test]
fn a_check_signals_and_judges_the_target_that_the_user_starts() {
    // Like a debugger, this is the target's parent, and has its arguments and its stderr.
    let debugger = format!("sh -c '\"$@\"; exit' debugger {}", *REFERENCE);
    let (printed, code) = start_by_hand("drain/sighup-is-ignored", |command| {
        command.replace(&*REFERENCE, &debugger)
    });
    assert_eq!(code, Some(0), "{printed}");
    for part in ["daemon   proc.shutdown", "sends SIGHUP", "daemon   exit 0"] {
        assert_has(&printed, part);
    }
}

#[test]
fn the_verdict_is_of_the_users_process() {
    let (printed, code) = start_by_hand("secrets/token-variable-is-sent", |command| {
        command.replace("TOKEN=sk-first", "TOKEN=sk-other")
    });
    assert_eq!(code, Some(1));
    assert_has(&printed, "seen:     [\"Bearer sk-other");
}

#[test]
fn only_one_check_can_wait_for_a_debugger() {
    let printed = TestDir::new().run("--bin /bin/true --wait-for-debugger drain/", 2);
    assert_has(&printed, "takes one check");
}
