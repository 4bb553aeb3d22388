use serde_json::{Value, json};

use crate::harness::{Daemon, Model, is_running};

/// What the model is told after calling `exec`, and the daemon, which is still in its run.
fn exec(arguments: Value) -> (String, Daemon, Model) {
    let model = Model::start();
    let allowed = ["--enable-exec=/bin/sh", "--enable-exec=/bin/echo"];
    let daemon = Daemon::start(
        model
            .agentd(&allowed)
            .env("AGENT_INTELLIGENCE_TOKEN", "hunter2hunter2"),
    );
    model.next_call().ask_for("exec", arguments);
    (model.next_call().last_message().into(), daemon, model)
}

fn shell(script: &str) -> String {
    exec(json!({"command": "/bin/sh", "args": ["-c", script]})).0
}

#[test]
fn arguments_stay_text() {
    assert_eq!(
        exec(json!({"command": "/bin/echo", "args": ["$HOME; `id` *"]})).0,
        "$HOME; `id` *\n"
    );
}

#[test]
fn only_a_listed_path_runs() {
    for command in ["/bin/true", "echo", "/bin/echo hi", "/bin/../bin/echo"] {
        assert!(
            exec(json!({"command": command})).0.contains("not allowed"),
            "{command}"
        );
    }
}

#[test]
fn a_failure_reports_its_status_and_stderr() {
    assert_eq!(
        shell("echo oops >&2; exit 3"),
        "error: oops\n\n[exit status: 3]"
    );
}

#[test]
fn endless_output_is_cut() {
    let output = shell("exec yes");
    assert!(output.contains("truncated") && output.len() < 70_000);
}

#[test]
fn the_program_gets_no_secret_and_no_ignored_or_blocked_signal() {
    let output = shell("env; exec grep -E 'SigIgn|SigBlk' /proc/self/status");
    assert!(!output.contains("AGENT_"), "{output}");
    // glibc keeps signals 32 and 33 for itself, and refuses to change them.
    let masks = output
        .lines()
        .filter_map(|line| line.strip_prefix("Sig")?.split_once('\t'));
    let masks: Vec<_> = masks
        .map(|(_, mask)| u64::from_str_radix(mask, 16).unwrap() & !(0b11 << 31))
        .collect();
    assert_eq!(masks, [0, 0]);
}

#[test]
fn a_secret_in_the_output_does_not_reach_the_model() {
    assert_eq!(shell("printf %s%s hunter2hunt er2"), "***");
}

#[test]
fn what_the_program_leaves_in_the_background_ends_with_it() {
    let (pid, _daemon, _model) =
        exec(json!({"command": "/bin/sh", "args": ["-c", "sleep 600 & echo $!"]}));
    assert!(!is_running(&pid));
}

#[test]
fn a_descendant_that_leaves_its_group_still_ends_with_the_daemon() {
    let script = "setsid sh -c 'echo $$; exec sleep 600 >&- 2>&-' | head -n 1";
    let script = format!("pid=$({script} &) ; echo $pid");
    let (pid, mut daemon, _model) = exec(json!({"command": "/bin/sh", "args": ["-c", script]}));
    assert!(is_running(&pid));
    daemon.signal("TERM");
    daemon.signal("INT");
    daemon.exit_code();
    assert!(!is_running(&pid));
}

#[test]
fn the_deadline_cuts_a_program_short() {
    let model = Model::start();
    let mut daemon =
        Daemon::start(&mut model.agentd(&["--enable-exec=/bin/sleep", "--deadline=2s"]));
    model
        .next_call()
        .ask_for("exec", json!({"command": "/bin/sleep", "args": ["600"]}));
    assert_eq!(daemon.event("limit.exceeded")["limit"], "deadline_secs");
    assert_eq!(daemon.exit_code(), 124);
}
