//! Choosing checks, finding the target, and the tools for debugging.

use crate::support::{REFERENCE, TestDir, assert_has, repository};

#[test]
fn filters_add_up_and_one_that_matches_nothing_is_an_error() {
    let dir = TestDir::new();
    assert_eq!(
        dir.run("--list drain/sighup-is watch/rename", 0),
        "drain/sighup-is-ignored\nwatch/rename-reloads\n"
    );
    assert_has(
        &dir.run("--bin /bin/true drain/ dran/", 2),
        "no check matches \"dran/\"",
    );
    dir.run("--list --exact drain/sighup", 2);
    dir.run("--list drain/ --skip drain/", 2);
}

#[test]
fn it_lists_itself_as_nextest_expects() {
    let dir = TestDir::new();
    assert!(
        dir.run("--list --format terse", 0)
            .lines()
            .all(|line| line.ends_with(": test"))
    );
    assert_eq!(dir.run("--list --format terse --ignored", 0), "");
    assert_eq!(dir.run("--list --format terse laws/", 0), "");
}

#[test]
fn a_target_that_cannot_be_run_is_exit_2_with_the_cause() {
    let dir = TestDir::new();
    dir.write("plain/file", "not a program");
    for (line, cause) in [
        ("", "there is no ./agentd"),
        ("--bin ./nowhere", "./nowhere does not exist"),
        ("--bin plain", "no Cargo.toml"),
        ("--bin plain/file", "not executable"),
        ("--bin /bin/true --jobs 0", "--jobs"),
        ("--bin /bin/true --timeout-scale nan", "from 0.1 to 100"),
    ] {
        assert_has(&dir.run(line, 2), cause);
    }
}

#[test]
fn a_folder_is_built_with_the_features_and_golden_that_it_names() {
    let printed = TestDir::new().run(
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
    let dir = TestDir::new();
    dir.run(
        &format!(
            "--bin '{}' --keep kept sighup-applies-a-new-model",
            *REFERENCE
        ),
        0,
    );
    assert_has(
        &dir.read("kept/reload.sighup-applies-a-new-model/config/config.json"),
        "newer",
    );
    assert_has(
        &dir.read("kept/reload.sighup-applies-a-new-model/timeline.txt"),
        "sends SIGHUP",
    );
}

#[test]
fn explain_gives_the_requirement_and_the_description() {
    let dir = TestDir::new();
    let printed = dir.run("explain drain/sighup-is-ignored", 0);
    assert!(printed.starts_with("DRAIN-IGNORES-SIGHUP (must, RFC 0017 §5.2, §7)"));
    assert_has(&printed, "steps: Hold a model call");
    assert_has(&printed, "fixtures/drain/sighup-is-ignored/case.toml:\n");
    assert_has(&printed, "  { signal = \"HUP\" }\n");
    assert_has(
        &dir.run("explain validate/rejects-a-misspelled-key", 0),
        "\"max_token\": 5",
    );
    assert_has(
        &dir.run("explain DRAIN-BOUNDED", 0),
        "drain/ends-at-its-timeout",
    );
    let each_wire = dir.run("explain servers/added-server-is-used", 0);
    assert_has(&each_wire, "\nservers/added-server-is-used-over-http\n");
    dir.run("explain drain", 2);
}

#[test]
fn the_manual_names_every_flag() {
    let page = |name| std::fs::read_to_string(repository().join(name)).unwrap();
    let manual = page("docs/suite.md") + &page("docs/reports.md");
    let help = TestDir::new().run("--help", 0);
    let names = regex::Regex::new("--[a-z-]+|AGENTD_CONFORMANCE_[A-Z_]+").unwrap();
    names
        .find_iter(&help)
        .for_each(|name| assert_has(&manual, name.as_str()));
}
