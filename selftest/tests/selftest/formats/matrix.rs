//! The `matrix` command.

use serde_json::{Value, json};

use super::{report_of, stored};
use crate::support::{TestDir, assert_has};

fn with_files(files: &[(&str, &Value)]) -> TestDir {
    let dir = TestDir::new();
    for (name, report) in files {
        dir.write(name, report.to_string());
    }
    dir
}

fn matrix_of(one: &Value, other: &Value) -> String {
    let dir = with_files(&[("a.json", one), ("b.json", other)]);
    dir.run("matrix a.json b.json --label A --label B", 0)
}

#[test]
fn only_a_pass_is_counted_as_one() {
    let statuses = ["pass", "fail", "warn", "known", "error", "blocked", "skip"];
    let lines = statuses.map(|status| format!("a/{status} HELP {status}"));
    let lines = lines.each_ref().map(String::as_str);
    let text = matrix_of(&report_of(&lines), &report_of(&lines[..1]));
    let each = "1 pass, **1 fail**, **1 warn**, **1 known**, 1 error, 1 blocked, 1 skip";
    let lacking = "1 pass, 6 absent";
    for row in [
        format!("| core | not judged: {each} | not judged: {lacking} | 6 |"),
        format!("| `a` | {each} | {lacking} | 6 |"),
        format!("| `HELP` | must | core | {each} | {lacking} | 6 |"),
    ] {
        assert_has(&text, &row);
    }
    assert_has(&text, "A check is absent from a column if");
}

#[test]
fn requirements_that_differ_stand_apart_even_if_their_counts_are_equal() {
    let same = [
        "b/1 MANIFEST pass",
        "b/2 MODE-ONCE skip",
        "b/3 FUTURE pass",
        "b/4 FUTURE skip",
    ];
    let text = matrix_of(
        &report_of(&[&["a/1 HELP pass", "a/2 HELP fail"], &same[..]].concat()),
        &report_of(&[&["a/1 HELP fail", "a/2 HELP pass"], &same[..]].concat()),
    );
    let (differing, alike) = text.split_once("3 requirements have the same").unwrap();
    assert_has(differing, "| 1 pass, **1 fail** | 1 pass, **1 fail** | 2 |");
    assert_has(
        alike,
        "| `FUTURE` | must | in no profile | 1 pass, 1 skip |",
    );
    assert_has(alike, "Every check passed: `MANIFEST`.");
    assert_has(alike, "Every check was skipped: `MODE-ONCE`.");
    assert!(!text.contains("Note"), "{text}");
}

#[test]
fn it_says_what_makes_columns_unlike() {
    let dialect = json!({"name": "nested", "about": "", "respells": true, "unjudged": []});
    for (key, value, note) in [
        ("suite_version", json!("0.2.0"), "0.1.0 for A; 0.2.0 for B."),
        ("dialect", dialect, "rfc-0017 for A; nested for B."),
        ("strict", json!(true), "not strict for A; strict for B."),
        (
            "partial",
            json!({"checks": 1, "of": 9}),
            "B is a partial run",
        ),
        ("no_verdict", json!("none shown"), "B has no verdict: none"),
        ("profiles", json!([]), "B is from a suite that did not"),
    ] {
        let plain = report_of(&["a/1 HELP pass"]);
        let mut other = plain.clone();
        other[key] = value;
        let text = matrix_of(&plain, &other);
        assert_has(&text, note);
        assert_eq!(text.matches("**Note:**").count(), 1, "{text}");
    }
}

#[test]
fn own_requirements_are_not_met_by_being_skipped() {
    let with = |status: &str| {
        let mut report = report_of(&[&format!("acme/1 ACME-1 {status}")]);
        let declared = json!([{"id": "ACME-1", "level": "must", "text": ""}]);
        report["own_requirements"] = json!({"met": true, "requirements": declared});
        report
    };
    assert_has(
        &matrix_of(&with("pass"), &with("skip")),
        "| your own | met: 1 pass | not judged: 1 skip | 1 |",
    );
}

#[test]
fn each_column_gets_a_label_of_its_own() {
    let (old, mut new, mut script) = (stored(), stored(), stored());
    new["target"]["version"] = json!("2.0");
    script["target"]["files"] = json!([{"path": "/app/daemon.js", "sha256": ""}]);
    let dir = with_files(&[
        ("a.json", &old),
        ("b.json", &old),
        ("arm/a.json", &old),
        ("new.json", &new),
        ("script.json", &script),
    ]);
    for (files, labels) in [
        ("a.json script.json", "X | daemon.js 0.1.0"),
        ("a.json b.json new.json", "X (a) | X (b) | my-agentd 2.0"),
        ("a.json arm/a.json", "X (.) | X (arm)"),
        ("a.json a.json", "X #1 | X #2"),
    ] {
        let head = format!("| Profile | {} |", labels.replace('X', "my-agentd 0.1.0"));
        assert_has(&dir.run(&format!("matrix {files}"), 0), &head);
    }
}

#[test]
fn the_markdown_is_the_same_on_any_machine() {
    let mut elsewhere = stored();
    elsewhere["target"]["path"] = json!("/srv/my-agentd");
    elsewhere["target"]["sha256"] = json!("00");
    elsewhere["seconds"] = json!(99);
    elsewhere["checks"][1]["detail"] = json!("seen: /tmp/x");
    assert_eq!(
        matrix_of(&stored(), &stored()),
        matrix_of(&stored(), &elsewhere)
    );
}

#[test]
fn it_prints_only_if_no_file_is_named() {
    let dir = TestDir::new();
    dir.write("a.json", format!("\u{feff}{}\r\n", stored()));
    let printed = dir.run("matrix a.json", 0);
    assert_eq!(dir.run("matrix a.json --html out/m.html", 0), "");
    assert_eq!(dir.run("matrix a.json --markdown out/m.md", 0), "");
    assert_eq!(dir.read("out/m.md"), printed);
    assert!(dir.read("out/m.html").starts_with("<!doctype html>"));
    assert!(!printed.contains("differ"));
}

#[test]
fn a_mistake_is_refused_before_anything_is_written() {
    let dir = with_files(&[("a.json", &stored()), ("other.json", &json!({}))]);
    for (arguments, message) in [
        ("", "<REPORT>"),
        ("a.json gone.json", "cannot read gone.json"),
        ("a.json other.json", "other.json is not a JSON report"),
        ("a.json a.json --label A", "1 label for 2 reports"),
        ("a.json a.json --label A --label 'A '", "two columns have"),
        ("a.json --label ' '", "a --label is empty"),
        ("a.json --markdown a.json", "it is also an input"),
        ("a.json --markdown .", "cannot write ."),
    ] {
        let printed = dir.run(&format!("matrix --html m.html {arguments}"), 2);
        assert_has(&printed, message);
        assert!(!dir.path("m.html").exists());
    }
    assert_eq!(dir.read("a.json"), stored().to_string());
}
