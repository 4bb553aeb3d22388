//! The suite meets a target where it is, and its verdicts stay honest.

use crate::support::{Desk, HAS_NO_VERSION, REFUSES_ALL, assert_has, row, with_status};

const RELOADS: &str = "reload/sighup-applies-a-new-model";

fn editing_the_manifest(desk: &Desk, edit: &str) -> String {
    desk.wrapped(&format!(
        r#"[ "$1" = --capabilities ] && {{ "$agentd" "$1" | sed '{edit}'; exit; }}"#
    ))
}

#[test]
fn what_is_not_declared_is_skipped_unless_assumed_or_required() {
    let desk = Desk::new();
    let run = format!(
        "{} {RELOADS}",
        editing_the_manifest(&desk, "s/hot_reload/other_surface/")
    );
    assert_eq!(with_status(&desk.report(&run, 0), "skip"), [RELOADS]);
    assert_eq!(
        with_status(
            &desk.report(&format!("{run} --assume hot-reload"), 0),
            "pass"
        ),
        [RELOADS]
    );

    let required = desk.report(&format!("{run} --require hot_reload,tls"), 1);
    assert_eq!(
        with_status(&required, "fail"),
        ["startup/offers-what-is-required"]
    );
    assert_eq!(with_status(&required, "blocked"), [RELOADS]);
    assert_has(
        &desk.run(&format!("{run} --require teleport"), 2),
        "the capabilities are config_validate",
    );
}

#[test]
fn another_contract_gets_one_message() {
    let desk = Desk::new();
    let printed = desk.run(&editing_the_manifest(&desk, r#"s/"1\.0"/"2.0"/"#), 2);
    assert_eq!(printed.lines().count(), 1);
    assert_has(&printed, "speaks contract 2.0");
}

#[test]
fn a_target_without_a_manifest_is_still_tried() {
    let desk = Desk::new();
    let target = desk.wrapped(r#"[ "$1" = --capabilities ] && exit 2"#);
    let report = desk.report(&format!("{target} {RELOADS} accepts-one-server"), 1);
    assert_eq!(
        with_status(&report, "pass"),
        ["validate/accepts-one-server"]
    );
    assert_eq!(
        row(&report, RELOADS)["blocked_by"],
        "startup/prints-a-manifest"
    );
}

#[test]
fn refusing_everything_passes_no_invalid_fixture() {
    let desk = Desk::new();
    let report = desk.report(
        &format!("{} validate/rejects-", desk.wrapped(REFUSES_ALL)),
        1,
    );
    assert_eq!(
        with_status(&report, "fail"),
        ["validate/accepts-the-smallest-config"]
    );
    assert_eq!(with_status(&report, "pass"), [""; 0]);
}

#[test]
fn plain_text_errors_fail_the_diagnostic_checks_and_no_fixture() {
    let desk = Desk::new();
    let plain = r#"case "$*" in *--validate-config*) "$agentd" "$@" 2>/dev/null || { echo "bad config" >&2; exit 2; }; esac"#;
    let report = desk.report(
        &format!(
            "{} validate/rejects- validate/diagnostics-",
            desk.wrapped(plain)
        ),
        1,
    );
    assert_eq!(
        with_status(&report, "fail"),
        ["validate/diagnostics-are-json-events"]
    );
}

#[test]
fn a_should_warns_and_fails_only_under_strict() {
    let desk = Desk::new();
    let run = format!("{} help-and-version", desk.wrapped(HAS_NO_VERSION));
    assert_eq!(with_status(&desk.report(&run, 0), "warn").len(), 1);
    assert_eq!(
        with_status(&desk.report(&format!("{run} --strict"), 1), "fail").len(),
        1
    );
}

#[test]
fn a_breach_in_any_sandbox_fails_the_invariants_own_check() {
    let desk = Desk::new();
    let target =
        desk.wrapped(r#"[ -n "$AGENT_INTELLIGENCE_TOKEN" ] && echo "$AGENT_INTELLIGENCE_TOKEN""#);
    let report = desk.report(
        &format!("{target} never-in-output token-variable-is-sent"),
        1,
    );
    assert_eq!(
        with_status(&report, "pass"),
        ["secrets/token-variable-is-sent"]
    );
    assert_eq!(
        row(&report, "secrets/never-in-output")["seen_in"],
        "secrets/token-variable-is-sent"
    );
}

#[test]
fn the_target_gets_what_env_names_and_none_of_our_other_variables() {
    let desk = Desk::new();
    let target =
        desk.wrapped(r#"[ "$GIVEN $PASSED ${PRIVATE-unset}" = "a=b yes unset" ] || exit 1"#);
    let mut command = desk.command(&format!(
        "{target} --env GIVEN=a=b --env PASSED once-calls-the-model"
    ));
    assert!(
        command
            .env("PASSED", "yes")
            .env("PRIVATE", "no")
            .output()
            .unwrap()
            .status
            .success()
    );
}

#[test]
fn fail_fast_ends_a_run_that_would_otherwise_hang() {
    let desk = Desk::new();
    let target = desk.wrapped(&format!(
        "{REFUSES_ALL}\n[ \"$1\" = --version ] && exec sleep 600"
    ));
    let report = desk.report(
        &format!("{target} --fail-fast --timeout-scale 100 help-and-version accepts-one-server"),
        1,
    );
    assert_eq!(
        with_status(&report, "fail"),
        ["validate/accepts-the-smallest-config"]
    );
}

#[test]
fn the_explorer_shrinks_a_cached_token_to_one_action() {
    let desk = Desk::new();
    let caching = r#"for arg; do shift; case $arg in */token) cp "$arg" cached; arg=$PWD/cached;; esac; set -- "$@" "$arg"; done"#;
    let printed = desk.run(
        &format!(
            "explore --seed 3 --steps 40 {} --timeout-scale 10",
            desk.wrapped(caching)
        ),
        1,
    );
    let story = printed
        .lines()
        .skip_while(|line| !line.contains("with seed 3, shrunk from 40 actions to:"));
    let story: Vec<&str> = story
        .skip(1)
        .take(2)
        .map(|line| line.trim_start_matches([' ', '|']))
        .collect();
    assert_eq!(story, ["rotate the token", "send SIGTERM"]);
    assert_has(
        &printed,
        "rerun:    agentd-conformance explore --seed 3 --steps 40 --bin sh",
    );
}
