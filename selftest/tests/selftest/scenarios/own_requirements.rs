//! The user's own requirements are judged like any other, and reported apart.

use conformance::report::Report;
use serde_json::json;

use crate::support::{REFERENCE, TestDir, assert_has, row, with_status};

const DECLARED: &str = r#"
[ACME-1]
level = "must"
text = "Calls use <b>our</b> | model."

[ACME-2]
level = "should"
text = "So do later ones."
"#;

/// `ours/acme/NAME` passes if `model` is "old".
fn write(dir: &TestDir, name: &str, requirement: &str, model: &str) {
    let steps = format!("steps = [{{ start = {{}} }}, {{ expect-run.model = {model:?} }}]");
    dir.write("ours/requirements.toml", DECLARED);
    dir.write(
        &format!("ours/acme/{name}/case.toml"),
        format!("about = \"Ours.\"\nrequirement = {requirement:?}\n{steps}"),
    );
}

fn line(rest: &str) -> String {
    format!("--bin '{}' --fixtures ours {rest}", *REFERENCE)
}

#[test]
fn a_broken_one_fails_the_run_and_not_the_verdict_on_the_rfc() {
    let dir = TestDir::new();
    write(&dir, "bad", "ACME-1", "ours");
    write(&dir, "good", "ACME-2", "old");
    let formats = "--json r.json --junit r.xml --markdown r.md --html r.html";
    let printed = dir.run(&line(&format!("acme/ sigterm-exits-0 {formats}")), 1);
    assert_has(
        &printed,
        "\nyour own requirements:\n\nFAIL acme/bad\n  ACME-1 (must, your own): Calls",
    );
    assert!(printed.contains(
        "\nfails your own requirements: 1 passed, 1 failed; conforms: 1 passed, 0 failed; a partial"
    ));

    let report: serde_json::Value = serde_json::from_str(&dir.read("r.json")).unwrap();
    let own = &report["own_requirements"];
    assert_eq!(
        (&report["conforms"], &own["met"]),
        (&json!(true), &json!(false))
    );
    assert_eq!(
        own["requirements"][1],
        json!({"id": "ACME-2", "level": "should", "text": "So do later ones."})
    );
    let stored = Report::read(&dir.path("r.json")).unwrap();
    assert_eq!(serde_json::to_value(stored).unwrap(), report);

    assert_has(
        &dir.read("r.xml"),
        "<testsuite name=\"own-requirements\" tests=\"2\"",
    );
    assert_has(
        &dir.read("r.md"),
        r"| fail | `ACME-1` | must | Calls use \<b\>our\</b\> \| model. |",
    );
    let html = dir.read("r.html");
    let (_, checks) = html.split_once("<h2>Every check</h2>").unwrap();
    let (contract, own) = (checks.split_once("<h3>Your own requirements</h3>")).unwrap();
    assert!(contract.contains("DRAIN-EXITS-0") && !contract.contains("ACME-"));
    assert!(own.contains("ACME-2") && !own.contains("DRAIN-EXITS-0") && !own.contains("<b>"));
}

#[test]
fn its_level_and_the_known_failures_count_as_usual() {
    let dir = TestDir::new();
    write(&dir, "bad", "ACME-2", "ours");
    let printed = dir.run(&line("acme/"), 0);
    assert!(printed.contains("\nyour own requirements: 0 passed, 0 failed, 1 warned; a partial"));
    dir.run(&line("acme/ --strict --write-known-failures known"), 1);
    dir.run(&line("acme/ --strict --known-failures known"), 0);
    let explained = dir.run("explain acme-2 --fixtures ours", 0);
    assert!(explained.starts_with("ACME-2 (should, your own): So do later ones.\n\nacme/bad\n"));
}

/// Otherwise a stricter rule of the user's would fail the checks that go through every case.
#[test]
fn a_config_case_for_one_is_kept_out_of_the_contracts_checks() {
    let dir = TestDir::new();
    dir.write("ours/requirements.toml", DECLARED);
    dir.write("ours/invalid/ours/config.json", r#"{"model": "theirs"}"#);
    dir.write(
        "ours/invalid/ours/case.toml",
        "requirement = \"ACME-1\"\nabout = \"Ours.\"\nerrors = [{ path = \"model\" }]",
    );
    let report = dir.report(&line("rejects-ours diagnostics-name-the-key schema/"), 1);
    assert_eq!(with_status(&report, "fail"), ["validate/rejects-ours"]);
    assert_eq!(
        row(&report, "validate/diagnostics-name-the-key")["status"],
        "pass"
    );
    assert_eq!(report["conforms"], true);
}

#[test]
fn a_mistake_in_one_is_told_with_its_line() {
    for (cited, declared, message) in [
        (
            "ACME-11",
            DECLARED.into(),
            "case.toml:2: no requirement has the id `ACME-11`; did you",
        ),
        (
            "OURS",
            DECLARED.into(),
            "declare your own in requirements.toml",
        ),
        (
            "ACME-1",
            DECLARED.replace("should", "shuold"),
            "toml:7: unknown name `shuold`; did you",
        ),
        (
            "ACME-1",
            DECLARED.replace("ACME-2", "HELP"),
            "toml:6: `HELP` is a requirement of the",
        ),
        (
            "ACME-1",
            DECLARED.replace("ACME-2", "'A|B'"),
            "toml:6: `A|B` is no id",
        ),
        (
            "ACME-1",
            DECLARED.replace("So do later ones.", ""),
            "toml:6: `ACME-2` needs a text",
        ),
    ] {
        let dir = TestDir::new();
        write(&dir, "a", cited, "old");
        dir.write("ours/requirements.toml", declared);
        assert_has(&dir.run("--list --fixtures ours", 2), message);
    }
}
