use std::fs;
use std::io::{self, Write};

use crate::harness::{Daemon, Model};

#[test]
fn the_longest_durations_do_not_overflow() {
    let model = Model::start();
    let flags =
        ["--deadline", "--drain-timeout", "--interval"].map(|flag| format!("{flag}={}", u64::MAX));
    let mut daemon = Daemon::start(model.agentd(&["--mode=loop"]).args(flags));
    model.next_call().answer("done");
    daemon.event("run.end");
    daemon.signal("TERM");
    assert_eq!(daemon.exit_code(), 0);
}

#[test]
fn an_answer_that_nobody_can_read_is_a_failure() {
    let model = Model::start();
    let mut daemon = Daemon::start(&mut model.agentd(&[]));
    daemon.child.stdout.take();
    model.next_call().answer("done");
    daemon.event("run.output.fail");
    assert_eq!(daemon.exit_code(), 1);
}

#[test]
fn a_daemon_whose_stderr_is_never_read_goes_on_running_and_drains() {
    let model = Model::start();
    let (_unread, stderr) = io::pipe().unwrap();
    // Every line carries the run id, so a few of them fill the pipe.
    let mut daemon = Daemon::start(
        model
            .agentd(&["--mode=loop", "--run-id", &"x".repeat(30_000)])
            .stderr(stderr),
    );
    (0..10).for_each(|_| model.next_call().answer("done"));
    let call = model.next_call();
    daemon.signal("TERM");
    drop((call, model));
    assert_eq!(daemon.exit_code(), 0);
}

#[test]
fn a_reply_that_never_ends_is_cut_by_its_size_or_by_the_deadline() {
    for (piece, deadline, exit_code) in [(1 << 16, "--deadline=1h", 4), (1, "--deadline=1s", 124)] {
        let model = Model::start();
        let mut daemon = Daemon::start(&mut model.agentd(&[deadline]));
        let mut stream = model.next_call().stream;
        stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
        while stream.write_all(&vec![b' '; piece]).is_ok() {
            std::thread::sleep(std::time::Duration::from_millis(1));
        }
        assert_eq!(daemon.exit_code(), exit_code);
    }
}

#[test]
fn a_low_limit_of_descriptors_is_raised_for_the_daemon_and_not_for_its_children() {
    let model = Model::start();
    let agentd = model.agentd(&["--enable-exec=/bin/sh"]);
    let mut shell = std::process::Command::new("/bin/sh");
    shell.args(["-c", r#"ulimit -Sn 64; exec "$@""#, "sh"]);
    let daemon = Daemon::start(shell.arg(agentd.get_program()).args(agentd.get_args()));
    let arguments = serde_json::json!({"command": "/bin/sh", "args": ["-c", "ulimit -Sn"]});
    model.next_call().ask_for("exec", arguments);
    let call = model.next_call();
    assert_eq!(call.last_message(), "64\n");
    let limits = fs::read_to_string(format!("/proc/{}/limits", daemon.child.id())).unwrap();
    let files = limits.lines().find(|line| line.contains("open files"));
    let words: Vec<_> = files.unwrap().split_whitespace().collect();
    assert_eq!(words[3], words[4]);
}
