//! The verdicts on a target that lacks a capability, or has one known defect.

use crate::support::{
    CACHES_THE_TOKEN, HAS_NO_VERSION, REFERENCE, REFUSES_ALL, TestDir, assert_has, row, with_status,
};

const RELOADS: &str = "reload/sighup-applies-a-new-model";

fn editing_the_manifest(dir: &TestDir, edit: &str) -> String {
    dir.wrapped(&format!(
        r#"[ "$1" = --capabilities ] && {{ "$agentd" "$1" | sed '{edit}'; exit; }}"#
    ))
}

#[test]
fn what_is_not_declared_is_skipped_unless_assumed_or_required() {
    let dir = TestDir::new();
    let run = format!(
        "{} {RELOADS}",
        editing_the_manifest(&dir, r#"s/"hot_reload": true/"hot_reload": false/"#)
    );
    assert_eq!(with_status(&dir.report(&run, 2), "skip"), [RELOADS]);
    assert_eq!(
        with_status(
            &dir.report(&format!("{run} --assume hot-reload"), 0),
            "pass"
        ),
        [RELOADS]
    );

    let required = dir.report(&format!("{run} --require hot_reload,tls"), 1);
    assert_eq!(
        with_status(&required, "fail"),
        ["startup/offers-what-is-required"]
    );
    assert_eq!(with_status(&required, "blocked"), [RELOADS]);
    assert_has(
        &dir.run(&format!("{run} --require teleport"), 2),
        "the capabilities are config_validate",
    );
}

#[test]
fn another_contract_gets_one_message() {
    let dir = TestDir::new();
    let printed = dir.run(&editing_the_manifest(&dir, r#"s/"1\.0"/"2.0"/"#), 2);
    assert_eq!(printed.lines().count(), 1);
    assert_has(&printed, "declares contract version 2.0");
}

#[test]
fn a_target_without_a_manifest_is_still_tried() {
    let dir = TestDir::new();
    let target = dir.wrapped(r#"[ "$1" = --capabilities ] && exit 2"#);
    let report = dir.report(&format!("{target} {RELOADS} accepts-one-server"), 1);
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
    let dir = TestDir::new();
    let report = dir.report(
        // That check does not use the validator.
        &format!(
            "{} validate/rejects- --skip duration-that-overflows",
            dir.wrapped(REFUSES_ALL)
        ),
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
    let dir = TestDir::new();
    let plain = concat!(
        r#"case "$*" in *--validate-config*) "#,
        r#""$agentd" "$@" 2>/dev/null || { echo "bad config" >&2; exit 2; }; esac"#
    );
    let report = dir.report(
        &format!(
            "{} validate/rejects- validate/diagnostics-",
            dir.wrapped(plain)
        ),
        1,
    );
    assert_eq!(
        with_status(&report, "fail"),
        [
            "validate/diagnostics-are-json-events",
            "validate/every-error-is-reported-in-one-pass"
        ]
    );
}

#[test]
fn a_should_warns_and_fails_only_under_strict() {
    let dir = TestDir::new();
    let run = format!("{} help-and-version", dir.wrapped(HAS_NO_VERSION));
    assert_eq!(with_status(&dir.report(&run, 0), "warn").len(), 1);
    assert_eq!(
        with_status(&dir.report(&format!("{run} --strict"), 1), "fail").len(),
        1
    );
}

#[test]
fn a_violation_in_any_sandbox_fails_the_invariants_own_check() {
    let dir = TestDir::new();
    let target =
        dir.wrapped(r#"[ -n "$AGENT_INTELLIGENCE_TOKEN" ] && echo "$AGENT_INTELLIGENCE_TOKEN""#);
    let report = dir.report(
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
    let dir = TestDir::new();
    let target =
        dir.wrapped(r#"[ "$GIVEN $PASSED ${PRIVATE-unset}" = "a=b yes unset" ] || exit 1"#);
    let mut command = dir.command(&format!(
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
fn a_failure_leads_with_an_exit_that_explains_it() {
    let dir = TestDir::new();
    let refuses = r#"grep -qs max_steps config/* && { echo "unknown key max_steps" >&2; exit 2; }"#;
    let report = dir.report(&format!("{} limits/", dir.wrapped(refuses)), 1);
    for id in with_status(&report, "fail") {
        let detail = row(&report, id)["detail"].as_str().unwrap();
        let seen = detail
            .lines()
            .find(|line| line.starts_with("seen:"))
            .unwrap();
        assert_has(seen, "exit 2");
        assert_has(seen, "unknown key max_steps");
    }
}

#[test]
fn fail_fast_ends_a_run_that_would_otherwise_hang() {
    let dir = TestDir::new();
    let target = dir.wrapped(&format!(
        "{REFUSES_ALL}\n[ \"$1\" = --version ] && exec sleep 600"
    ));
    let report = dir.report(
        &format!("{target} --fail-fast --timeout-scale 100 help-and-version accepts-one-server"),
        1,
    );
    assert_eq!(
        with_status(&report, "fail"),
        ["validate/accepts-the-smallest-config"]
    );
}

#[test]
fn the_explorer_shrinks_a_cached_token_to_one_action_and_saves_it() {
    let dir = TestDir::new();
    let users_own = "scenarios/explore/seed-3/case.toml";
    dir.write(users_own, "edited");
    let printed = dir.run(
        &format!(
            "explore --seed 3 --steps 40 {} --timeout-scale 4",
            dir.wrapped(CACHES_THE_TOKEN)
        ),
        1,
    );
    let listing = printed
        .lines()
        .skip_while(|line| !line.contains("with seed 3, shrunk from 40 actions to:"));
    let listing: Vec<&str> = (listing.skip(1))
        .map_while(|line| line.trim_start().strip_prefix("| "))
        .map(str::trim)
        .take_while(|line| !line.starts_with("at: "))
        .collect();
    let [start, round] = listing[..] else {
        panic!("{listing:?}")
    };
    assert_has(start, "start with token-file-by-flag");
    assert!(
        round.starts_with("when idle: ") && !round.contains(','),
        "{round}"
    );
    assert_has(&listing.concat(), "rotat");
    assert_has(
        &printed,
        "rerun:    agentd-conformance explore --seed 3 --steps 40 --bin sh",
    );

    assert_eq!(dir.read(users_own), "edited");
    std::fs::remove_dir_all(dir.path("scenarios/explore/seed-3")).unwrap();
    let replay = "--fixtures scenarios --exact explore/seed-3-2";
    assert_has(&printed, &format!("replay it with {replay}\n"));
    let replayed = dir.run(&format!("{} {replay}", dir.wrapped(CACHES_THE_TOKEN)), 1);
    let step = |text: &str| {
        text.lines()
            .find(|line| line.contains("| at: "))
            .map(String::from)
    };
    assert_has(
        &step(&replayed).unwrap(),
        "scenarios/explore/seed-3-2/case.toml:",
    );
    assert_eq!(step(&replayed), step(&printed));
    dir.run(&format!("--bin '{}' {replay}", *REFERENCE), 0);
}
