//! Fixtures: the user's own, and what the reference says about ours.

use crate::support::{REFERENCE, TestDir, assert_has, repository, with_status};

const CASE: &str = "requirement = \"FILE-TYPES\"\nabout = \"Ours.\"\n";

#[test]
fn an_exported_corpus_takes_new_cases_and_loses_no_edit() {
    let dir = TestDir::new();
    dir.run("export corpus", 0);
    let utf16 = "invalid/utf-16/config.json";
    let exported = std::fs::read(dir.path("corpus").join(utf16)).unwrap();
    assert_eq!(
        exported,
        std::fs::read(repository().join("fixtures").join(utf16)).unwrap()
    );
    dir.run(
        "schema-diff corpus/golden/baseline-1.0.schema.json corpus/golden/config-schema.snap",
        0,
    );

    for (name, config) in [("our-bad-one", r#"{"model": []}"#), ("our-good-one", "{}")] {
        dir.write(
            &format!("corpus/invalid/{name}/case.toml"),
            format!("\u{feff}{}", CASE.replace('\n', "\r\n")),
        );
        dir.write(&format!("corpus/invalid/{name}/config.json"), config);
    }
    dir.write("corpus/invalid/.DS_Store", "");
    let report = dir.report(
        &format!("--bin '{}' --fixtures corpus rejects-our-", *REFERENCE),
        1,
    );
    assert_eq!(
        with_status(&report, "pass"),
        ["validate/rejects-our-bad-one"]
    );
    assert_eq!(
        with_status(&report, "fail"),
        ["validate/rejects-our-good-one"]
    );

    dir.write(&format!("corpus/{utf16}"), "edited");
    assert_has(&dir.run("export corpus", 2), "exists with other contents");
    assert_has(
        &dir.run("--list --fixtures corpus", 2),
        "another case for validate/rejects-utf-16",
    );
}

#[test]
fn a_case_that_an_earlier_release_worded_otherwise_is_the_same_case() {
    let dir = TestDir::new();
    dir.run("export corpus", 0);
    let path = "corpus/invalid/yaml-with-a-misspelled-key/case.toml";
    let about = regex::Regex::new("(?m)^about = .*").unwrap();
    let released = about
        .replace(&dir.read(path), "about = \"The same rules hold.\"")
        .to_string();
    assert_ne!(released, dir.read(path));
    dir.write(path, &released);
    dir.run("--list --fixtures corpus", 0);

    dir.write(path, released.replace("FILE-YAML", "FILE-TYPES"));
    assert_has(&dir.run("--list --fixtures corpus", 2), "another case for");
}

#[test]
fn an_exported_scenario_gives_way_to_a_later_one_unless_it_is_edited() {
    let dir = TestDir::new();
    dir.run("export corpus", 0);
    // Another scenario's copy stands for what an earlier release exported under this id.
    let earlier = dir.read("corpus/drain/sigint-exits-0-when-idle/case.toml");
    let path = "corpus/drain/sighup-is-ignored/case.toml";
    dir.write(path, earlier.replace('\n', "\r\n"));
    let explained = dir.run("explain drain/sighup-is-ignored --fixtures corpus", 0);
    assert!(explained.starts_with("DRAIN-IGNORES-SIGHUP"));

    dir.write(path, earlier.replace("INT", "TERM"));
    assert_has(
        &dir.run("--list --fixtures corpus", 2),
        "another case for drain/sighup-is-ignored",
    );
}

#[test]
fn a_case_that_an_earlier_release_exported_gives_way_unless_it_is_edited() {
    let dir = TestDir::new();
    // The check with this id is no fixture any more.
    let folder = "corpus/invalid/a-duration-that-overflows";
    let case = r#"requirement = "SETTINGS-SPELLING"
about = "It must not wrap around or crash."
args = ["--deadline", "18446744073709551615h"]
"#;
    dir.write(&format!("{folder}/case.toml"), case);
    dir.write(
        &format!("{folder}/config.json"),
        "{\n  \"model\": \"m\"\n}\n",
    );
    dir.run("--list --fixtures corpus", 0);

    dir.write(&format!("{folder}/config.json"), "{}");
    assert_has(
        &dir.run("--list --fixtures corpus", 2),
        "rename your fixture",
    );
}

#[test]
fn a_malformed_case_is_refused_with_its_folder_and_the_cause() {
    for (case, config, cause) in [
        (
            format!("{CASE}arg = []"),
            "{}",
            "case.toml:3: unknown field `arg`; did you mean `args`?",
        ),
        (
            CASE.replace("FILE-TYPES", "NO-SUCH"),
            "{}",
            "no requirement has the id",
        ),
        (
            format!("{CASE}outcome = \"applied\""),
            "{}",
            "`outcome` and `wire` belong",
        ),
        (
            CASE.into(),
            r#"{"model": "${sever}"}"#,
            "unknown placeholder `${sever}`; did you mean `server`?",
        ),
        (
            format!("{CASE}twin.replace.absent = \"there\""),
            "{}",
            "case.toml:3: the twin replaces \"absent\", which is not in the case",
        ),
        (
            format!("{CASE}base = \"nothing\""),
            "{}",
            "case.toml:3: the prerequisite `validate/accepts-nothing` does not exist",
        ),
    ] {
        let dir = TestDir::new();
        dir.write("ours/invalid/odd/case.toml", case);
        dir.write("ours/invalid/odd/config.json", config);
        let printed = dir.run("--list --fixtures ours", 2);
        assert_has(&printed, cause);
        assert_has(&printed, "odd");
    }
}

/// The suite asks only for exit 2. This shows that each fixture is refused for its own reason.
#[test]
fn the_references_diagnostics_are_as_reviewed() {
    let dir = TestDir::new();
    let report = dir.report(
        &format!("--bin '{}' --keep kept validate/rejects-", *REFERENCE),
        0,
    );
    assert_eq!(with_status(&report, "skip"), [""; 0], "a twin is refused");
    let volatile =
        regex::Regex::new(r#"127\.0\.0\.1:\d+| column=\d+| (file|level)="[^"]*""#).unwrap();
    let has_errors = |part: &&str| part.contains("config.invalid");
    let mut snapshot = String::new();
    for id in dir.run("--list validate/rejects-", 0).lines() {
        snapshot.extend([id, "\n"]);
        let timeline = dir.read(&format!("kept/{}/timeline.txt", id.replace('/', ".")));
        // A start with the same fixture comes before the validation.
        for line in timeline
            .rsplit("--validate-config")
            .find(has_errors)
            .unwrap()
            .lines()
        {
            let Some((_, fields)) = line.split_once("config.invalid") else {
                continue;
            };
            snapshot.extend([" ", &volatile.replace_all(fields, ""), "\n"]);
        }
    }
    let folder = repository().join("golden/agentd");
    let mut settings = insta::Settings::clone_current();
    settings.set_snapshot_path(folder);
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    settings.bind(|| insta::assert_snapshot!("fixture-diagnostics", snapshot));
}
