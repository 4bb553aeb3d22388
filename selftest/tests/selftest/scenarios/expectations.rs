//! Each thing that a step can expect is seen to fail, and at that step. The reference does nothing
//! wrong here: the last step of each scenario expects the wrong thing of it.

use super::write_scenario;
use crate::support::{CACHES_THE_TOKEN, REFERENCE, TestDir, assert_has, row};

/// A line of keys, the steps, and a part of the failure's message.
type WrongScenario = (&'static str, Vec<&'static str>, &'static str);

const START: &str = "start = {}";
const TWO_SERVERS: &str = r#"start = { servers = ["inbox", "b"] }"#;
const HOLD: &str = r#"hold = "model-call""#;
const HUP: &str = r#"signal = "HUP""#;
const TERM: &str = r#"signal = "TERM""#;
const RELOAD: &str = r#"reload = { model = "new" }"#;
const TYPO: &str = r#"write = { flaw = "typo" }"#;
const STDIO: &str = r#"over = "stdio""#;

fn assert_each_fails_at_its_last_step(scenarios: &[WrongScenario]) {
    let dir = TestDir::new();
    for (number, (top, steps, _)) in scenarios.iter().enumerate() {
        write_scenario(&dir, &number.to_string(), top, steps);
    }
    let line = format!("--bin '{}' --fixtures ours --jobs 16 acme/", *REFERENCE);
    let report = dir.report(&format!("{line} --strict"), 1);
    for (number, (_, steps, message)) in scenarios.iter().enumerate() {
        let row = row(&report, &format!("acme/{number}"));
        assert_eq!(row["step"]["line"], 4 + steps.len(), "{steps:?}: {row:#}");
        assert_has(row["detail"].as_str().unwrap(), message);
    }
}

/// For scenarios that differ only in their last step.
fn after(
    top: &'static str,
    first: &[&'static str],
    endings: &[(&'static str, &'static str)],
) -> Vec<WrongScenario> {
    let scenario = |&(last, message)| (top, [first, &[last]].concat(), message);
    endings.iter().map(scenario).collect()
}

#[test]
fn of_calls() {
    let start = r#"start = { token = "${secret:a}", headers.x-a = "1", servers = ["inbox", "b"] }"#;
    let traits = [
        (r#"expect-run.model = "x""#, "the model of call"),
        (r#"expect-run.token = "stale""#, "header authorization"),
        (r#"expect-run.headers.x-a = "2""#, "header x-a"),
        (r#"expect-run.no-headers = ["X-A"]"#, "no X-A header"),
        (r#"expect-run.no-tools = ["b"]"#, "no lookup_b among"),
        (r#"expect-run.result = "b""#, "found-by-b-lookup"),
        (r#"expect-run.contains = "plums""#, "\"plums\" in the body"),
        (r#"expect-run.lacks = "marmalade""#, "no \"marmalade\""),
        (r#"expect-run.path = "/x""#, "the path of call"),
        (r#"expect-run.step = 2"#, "the step of call"),
        (r#"expect-run.subagent = true"#, "a subagent to start"),
        (r#"expect-run.one-of = [{ model = "x" }]"#, "a model among"),
        (r#"expect-run.one-of = [{ step = 2 }]"#, "the step of call"),
        (r#"expect-calls.count = 0"#, "no model call"),
        (r#"expect-calls.each.model = "x""#, "the model of call"),
        (r#"expect-last-step = 1"#, "the run to end after step 1"),
    ];
    let removal = [TWO_SERVERS, r#"reload.servers = ["inbox"]"#];
    let abandoned = [r#"start.deadline = 1"#, HOLD, "expect-call.awaited = false"];
    assert_each_fails_at_its_last_step(
        &[
            after("", &[r#"rotate = "stale""#, start], &traits),
            after("", &removal, &[(r#"expect-run.tools = ["b"]"#, "lookup_b")]),
            after(
                "",
                &[removal[0], removal[1], HOLD],
                &[(r#"reply.tool = "b""#, "lookup_b")],
            ),
            after(
                "",
                &[START, HOLD],
                &[("expect-call.awaited = false", "to be abandoned")],
            ),
            after("", &abandoned, &[("expect-calls.count = 1", "seen:     2")]),
            after(
                "",
                &[START, r#"update = { server = "inbox", tell = "nobody" }"#],
                &[(r#"expect-call.sees = "inbox""#, "a run for the last update")],
            ),
        ]
        .concat(),
    );
}

#[test]
fn of_events_and_the_exit() {
    let applied = [
        (r#"expect-reload = "rejected""#, "the reload to be rejected"),
        (r#"expect-no-event = "reload""#, "no reload event"),
        (r#"expect-no-event.name = "config.reloaded""#, "no config."),
        (
            r#"expect-event = { kind = "reload-applied", count = 0 }"#,
            "the number of",
        ),
        (
            r#"expect-event = { kind = "reload-applied", level = "warn" }"#,
            "with level warn",
        ),
        (
            r#"expect-event = { kind = "reload-begun", trigger = "watch" }"#,
            "with trigger watch",
        ),
        (
            r#"expect-event = { kind = "reload-applied", changed = ["servers"] }"#,
            "the changes to hold",
        ),
        (
            r#"expect-event = { kind = "reload-applied", unchanged = ["model"] }"#,
            "the changes to hold",
        ),
        (
            r#"expect-event = { kind = "reload-applied", with.changed = [] }"#,
            "nothing of the kind",
        ),
        // It was logged before the reload, which is where a wait begins.
        (r#"expect-event = "start""#, "nothing of the kind"),
    ];
    let rejected = [
        (r#"expect-reload = "applied""#, "the reload to be applied"),
        (r#"expect-reload = "restart-required""#, "restart_required"),
        (r#"expect-no-event = "warning""#, "no warning event"),
        (
            r#"expect-event = { kind = "reload-rejected", refuses = "run-id" }"#,
            "naming run_id",
        ),
    ];
    let ended = [
        ("expect-exit = 1", "expected: exit 1"),
        ("expect-exit = [1, 2]", "expected: exit 1 or 2"),
        (r#"expect-exit = "not-yet""#, "to be still running"),
    ];
    let leaking = r#"start.instruction = "Say ${secret:a}.""#;
    assert_each_fails_at_its_last_step(
        &[
            after("", &[START, RELOAD], &applied),
            after("", &[START, TYPO, HUP], &rejected),
            after("", &[START, TERM], &ended),
            after("", &[START], &[(r#"expect-exit = "any""#, "an exit")]),
            after("", &[leaking], &[(r#"expect-no-leak = "secret""#, "sk-a-")]),
        ]
        .concat(),
    );
}

#[test]
fn of_servers_and_surfaces() {
    let start = r#"start = { env.A = "1", servers = [{ name = "inbox", passthrough = ["A"] }] }"#;
    let idle = [
        (
            r#"expect-server = { name = "inbox", is = "untouched" }"#,
            "no contact",
        ),
        (
            r#"expect-server = { name = "inbox", is = "holding" }"#,
            "a connection to",
        ),
        (
            r#"expect-server = { name = "inbox", is = "unsubscribed" }"#,
            "the subscriber",
        ),
        (
            r#"expect-server = { name = "inbox", got = "tools/call" }"#,
            "tools/call at",
        ),
        (
            r#"expect-server = { name = "inbox", got = "tools/list", count = 0 }"#,
            "the number of tools/list",
        ),
        (
            r#"expect-server = { name = "inbox", argv = ["-v"] }"#,
            "the arguments",
        ),
        (
            r#"expect-server = { name = "inbox", env.A = "2" }"#,
            "A in the environment",
        ),
        (
            r#"expect-server = { name = "inbox", never-got = "today" }"#,
            "never to get",
        ),
        ("expect-metrics.reloads-applied = 1", "result=\"applied\""),
        (
            "expect-metrics.samples.no_such_metric = 1",
            "no_such_metric",
        ),
        ("expect-metrics.readyz = 503", "the status of /readyz"),
        (
            r#"operator = { method = "pause", fails = true }"#,
            "a2a.Pause to fail",
        ),
        (
            r#"operator = { method = "pause", returns.paused = false }"#,
            "to return paused",
        ),
    ];
    let crashed = [
        START,
        r#"expect-server = { name = "inbox", is = "subscribed" }"#,
        r#"server = { name = "inbox", does = "crash" }"#,
    ];
    let refusal = r#"script.tool-call = { server = "b", replies = [{ error = "no" }] }"#;
    let no_handshake = r#"script.handshake = { server = "b", replies = [{ error = "no" }] }"#;
    let with_header = r#"start.servers = [{ name = "inbox", headers.x-a = "1" }]"#;
    let other_header =
        r#"expect-server = { name = "inbox", got = "tools/list", headers.x-a = "2" }"#;
    let undisturbed = r#"expect-server = { name = "inbox", is = "undisturbed" }"#;
    let working = r#"expect-server = { name = "b", is = "working" }"#;
    assert_each_fails_at_its_last_step(
        &[
            after(STDIO, &[start], &idle),
            after(STDIO, &crashed, &[(undisturbed, "to be left alone")]),
            after(
                "",
                &[TWO_SERVERS, refusal],
                &[(working, "the tool's result")],
            ),
            after(
                "",
                &[START, no_handshake, r#"reload.servers = ["inbox", "b"]"#],
                &[(r#"expect-no-event = "server-failed""#, "mcp.connect.fail")],
            ),
            after(
                r#"over = "http""#,
                &[with_header],
                &[(other_header, "header x-a")],
            ),
            after(
                "",
                &[START, TYPO],
                &[(r#"operator = "reload""#, "a result")],
            ),
        ]
        .concat(),
    );
}

#[test]
fn a_failure_points_at_its_step_in_every_format() {
    let dir = TestDir::new();
    write_scenario(&dir, "a", "", &[START, r#"expect-run.model = "<b>""#]);
    let formats = "--junit r.xml --markdown r.md --html r.html";
    let line = format!("--bin '{}' --fixtures ours --strict acme/", *REFERENCE);
    let printed = dir.run(&format!("{line} {formats}"), 1);
    assert_has(
        &printed,
        "at:       ours/acme/a/case.toml:6  { expect-run = { model = \"<b>\" } }",
    );
    let html = dir.read("r.html").replace("&#x2f;", "/");
    assert!(!html.contains("<b>"));
    for text in [printed, dir.read("r.xml"), dir.read("r.md"), html] {
        assert_has(&text, "ours/acme/a/case.toml:6");
        let at = |part| text.rfind(part).unwrap();
        let in_order = ["» line 5: ", "proc.start", "» line 6: ", "updates file"].map(at);
        assert!(in_order.is_sorted(), "{text}");
    }
}

/// Each of these would hold of a state that the step before has already ended.
#[test]
fn of_what_was_true_a_moment_ago() {
    let go_down = r#"server = { name = "inbox", does = "go-down" }"#;
    let subscribed = r#"expect-server = { name = "inbox", is = "subscribed" }"#;
    let applied = r#"expect-event = "reload-applied""#;
    assert_each_fails_at_its_last_step(
        &[
            after(
                STDIO,
                &[START, go_down],
                &[(subscribed, "a subscription to")],
            ),
            after(
                "",
                &[START, RELOAD, TYPO],
                &[(applied, "nothing of the kind")],
            ),
            after(
                "",
                &[r#"start.mode = "loop""#, r#"mark = "between two runs""#],
                &[("expect-calls.count = 0", "no model call")],
            ),
        ]
        .concat(),
    );
}

#[test]
fn a_scripted_reply_that_is_never_given_fails_at_its_script() {
    let dir = TestDir::new();
    let cases = [
        (
            r#"script.model-call = [{ tool = "b" }]"#,
            "did not offer the tool",
        ),
        (
            r#"script.model-call = ["answer", "hang-up"]"#,
            "reply 2: no call came",
        ),
        (
            r#"script.tool-call = { server = "inbox", replies = [{ text = "" }] }"#,
            "has 1 left",
        ),
    ];
    for (number, (script, _)) in cases.iter().enumerate() {
        let steps = [
            TWO_SERVERS,
            r#"reload.servers = ["inbox"]"#,
            script,
            "expect-run = {}",
        ];
        write_scenario(&dir, &number.to_string(), "", &steps);
    }
    let line = format!("--bin '{}' --fixtures ours --strict acme/", *REFERENCE);
    let report = dir.report(&line, 1);
    for (number, (_, message)) in cases.iter().enumerate() {
        let row = row(&report, &format!("acme/{number}"));
        assert_eq!(row["step"]["line"], 7);
        assert_has(row["detail"].as_str().unwrap(), message);
    }
}

#[test]
fn the_last_steps_of_an_earlier_run_are_not_taken_for_a_new_one() {
    let dir = TestDir::new();
    let (hold, release) = (
        r#"hold.tool-call = "inbox""#,
        r#"release.tool-call = "inbox""#,
    );
    let round = [
        hold,
        release,
        HOLD,
        "expect-call.step = 1",
        r#"release = "model-call""#,
    ];
    let again = [hold, release, "expect-run.step = 1"];
    write_scenario(&dir, "a", "", &[&[START], &round[..], &again].concat());
    let line = format!("--bin '{}' --fixtures ours --strict acme/", *REFERENCE);
    assert_has(&dir.run(&line, 0), "pass  acme/a");
}

#[test]
fn of_the_laws() {
    let dir = TestDir::new();
    let start = r#"start.token-file = "${dir}/token""#;
    let (first, second) = (r#"rotate = "first""#, r#"rotate = "second""#);
    let lawful = r#"expect-lawful = "run""#;
    write_scenario(&dir, "a", "", &[first, start, lawful, second, lawful]);
    let line = format!("{} --fixtures ours acme/", dir.wrapped(CACHES_THE_TOKEN));
    let report = dir.report(&line, 1);
    let row = row(&report, "acme/a");
    assert_eq!(row["step"]["line"], 9);
    assert_has(row["detail"].as_str().unwrap(), "the token of call");
}

#[test]
fn what_a_dead_daemon_did_not_do_is_no_pass() {
    let dir = TestDir::new();
    write_scenario(
        &dir,
        "a",
        "",
        &[START, HUP, r#"expect-no-event = "warning""#],
    );
    // The wrapper is what gets the signal, and it dies of it.
    let dying = r#"case "$*" in *acme.a*) "$agentd" "$@" & wait; exit;; esac"#;
    let line = format!("{} --fixtures ours --strict acme/", dir.wrapped(dying));
    assert_has(&dir.run(&line, 1), "seen:     death by SIGHUP");
}

#[test]
fn of_a_target_that_ends_badly() {
    let dir = TestDir::new();
    let once = r#"start.mode = "once""#;
    let steps = [once, "expect-exit = 0", r#"expect-no-leak = "process""#];
    write_scenario(&dir, "leaves", "", &steps);
    write_scenario(&dir, "dies", "", &[once, r#"expect-exit = "by-itself""#]);
    let badly = r#"case "$*" in *acme.leaves*) sleep 600 & ;; *acme.dies*) kill -KILL $$;; esac"#;
    let line = format!("{} --fixtures ours --strict acme/", dir.wrapped(badly));
    let report = dir.report(&line, 1);
    for (id, line, seen) in [
        ("acme/leaves", 7, "left running: sleep"),
        ("acme/dies", 6, "death by SIGKILL"),
    ] {
        assert_eq!(row(&report, id)["step"]["line"], line);
        assert_has(row(&report, id)["detail"].as_str().unwrap(), seen);
    }
}

#[test]
fn a_watch_that_is_armed_late_gets_the_change_again() {
    let dir = TestDir::new();
    let steps = [
        "start.watch = true",
        r#"write.model = "new""#,
        r#"expect-reload = "applied""#,
        r#"expect-run.model = "new""#,
    ];
    write_scenario(&dir, "a", "", &steps);
    // The daemon watches a copy, to which the first change never gets.
    let late = r#"case "$*" in *--watch-config*)
        mkdir seen; cp config/config.json seen; ours=$PWD/seen/config.json
        (until grep -q armed config/config.json; do sleep 0.05; done
         while kill -0 $$ 2>/dev/null; do
           cmp -s config/config.json $ours || { cp config/config.json next; mv next $ours; }
           sleep 0.05
         done) &
        for arg; do shift; case $arg in */config.json) arg=$ours;; esac; set -- "$@" "$arg"; done
    esac"#;
    let line = format!("{} --fixtures ours --keep kept acme/", dir.wrapped(late));
    dir.run(&format!("{line} --strict"), 0);
    assert_has(&dir.read("kept/acme.a/timeline.txt"), "armed-1");
}
