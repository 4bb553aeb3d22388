//! Choosing checks, finding the target, and the tools for debugging.

use crate::support::{Desk, REFERENCE, assert_has, repository};

#[test]
fn filters_add_up_and_one_that_matches_nothing_is_an_error() {
    let desk = Desk::new();
    assert_eq!(
        desk.run("--list drain/sighup watch/rename", 0),
        "drain/sighup-is-ignored\nwatch/rename-reloads\n"
    );
    assert_has(
        &desk.run("--bin /bin/true drain/ dran/", 2),
        "no check matches \"dran/\"",
    );
    desk.run("--list --exact drain/sighup", 2);
    desk.run("--list drain/ --skip drain/", 2);
}

#[test]
fn it_lists_itself_as_nextest_expects() {
    let desk = Desk::new();
    assert!(
        desk.run("--list --format terse", 0)
            .lines()
            .all(|line| line.ends_with(": test"))
    );
    assert_eq!(desk.run("--list --format terse --ignored", 0), "");
}

#[test]
fn a_target_that_cannot_be_run_is_exit_2_with_the_cause() {
    let desk = Desk::new();
    desk.write("plain/file", "not a program");
    for (line, cause) in [
        ("", "there is no ./agentd"),
        ("--bin ./nowhere", "./nowhere does not exist"),
        ("--bin plain", "no Cargo.toml"),
        ("--bin plain/file", "not executable"),
        ("--bin /bin/true --jobs 0", "--jobs"),
        ("--bin /bin/true --timeout-scale nan", "from 0.1 to 100"),
    ] {
        assert_has(&desk.run(line, 2), cause);
    }
}

#[test]
fn a_folder_is_built_with_the_features_and_golden_that_it_names() {
    let printed = Desk::new().run(
        &format!(
            "--bin '{}' matches-the-golden",
            repository().join("agentd").display()
        ),
        0,
    );
    assert_has(&printed, "config_watch config_yaml");
    assert_has(&printed, "pass  schema/matches-the-golden");
}

#[test]
fn keep_saves_the_sandbox_with_its_timeline() {
    let desk = Desk::new();
    desk.run(
        &format!(
            "--bin '{}' --keep kept sighup-applies-a-new-model",
            *REFERENCE
        ),
        0,
    );
    assert_has(
        &desk.read("kept/reload.sighup-applies-a-new-model/config/config.json"),
        "newer",
    );
    assert_has(
        &desk.read("kept/reload.sighup-applies-a-new-model/timeline.txt"),
        "sends SIGHUP",
    );
}

#[test]
fn explain_gives_the_requirement_and_the_steps() {
    let desk = Desk::new();
    let printed = desk.run("explain drain/sighup-is-ignored", 0);
    assert!(printed.starts_with("DRAIN-IGNORES-SIGHUP (must, RFC 0017 §5.2)"));
    assert_has(&printed, "steps: Hold a model call");
    assert_has(
        &desk.run("explain validate/rejects-a-misspelled-key", 0),
        "\"max_token\": 5",
    );
    assert_has(
        &desk.run("explain DRAIN-BOUNDED", 0),
        "drain/ends-at-its-timeout",
    );
    desk.run("explain drain", 2);
}

#[test]
fn the_manual_names_every_flag() {
    let manual = std::fs::read_to_string(repository().join("docs/suite.md")).unwrap();
    let help = Desk::new().run("--help", 0);
    let names = regex::Regex::new("--[a-z-]+|AGENTD_CONFORMANCE_[A-Z_]+").unwrap();
    names
        .find_iter(&help)
        .for_each(|name| assert_has(&manual, name.as_str()));
}
