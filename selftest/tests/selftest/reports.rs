//! What a suite run prints, and its JSON report.

use conformance::report::Report;
use serde_json::json;

use crate::support::{TestDir, assert_has, repository, row};

#[test]
fn a_failure_shows_its_evidence_and_a_command_that_reruns_it_alone() {
    let dir = TestDir::new();
    let printed = dir.run("--bin /bin/false --timeout-scale 2 --verbose", 1);
    for part in [
        "MANIFEST (must, RFC 0014 §5",
        "expected: exit 0",
        "seen:     exit 1",
        "runs TARGET --capabilities",
    ] {
        assert_has(&printed, part);
    }
    let rerun = printed
        .lines()
        .find_map(|line| line.split_once("rerun:    agentd-conformance "))
        .unwrap()
        .1;
    assert_has(rerun, "--timeout-scale 2");
    assert_has(
        &dir.run(rerun, 1),
        "\ndoes not conform: 0 passed, 1 failed; a partial run",
    );
}

#[test]
fn the_json_report_identifies_the_binary() {
    let dir = TestDir::new();
    let report = dir.report("--bin /bin/false", 1);
    let sum = std::process::Command::new("sha256sum")
        .arg("/bin/false")
        .output()
        .unwrap()
        .stdout;
    assert_eq!(
        report["target"]["sha256"].as_str().unwrap().as_bytes(),
        &sum[..64]
    );
    assert_eq!(
        (&report["format_version"], &report["conforms"]),
        (&json!(1), &json!(false))
    );
    assert_eq!(
        row(&report, "startup/prints-a-manifest")["requirement"],
        "MANIFEST"
    );
}

#[test]
fn a_script_is_found_by_a_relative_path_and_identified() {
    let dir = TestDir::new();
    dir.wrapped("");
    let report = dir.report("--bin sh --arg target.sh once-calls-the-model", 0);
    let script = &report["target"]["files"][0];
    assert_eq!(
        script["path"],
        json!(dir.path("target.sh").canonicalize().unwrap())
    );
    assert_ne!(script["sha256"], report["target"]["sha256"]);
}

#[test]
fn a_value_of_env_is_in_no_report_even_if_the_target_prints_it() {
    let dir = TestDir::new();
    let target = dir.script(r#"echo "bad token $API_TOKEN" >&2; exit 3"#);
    let formats = "--json r.json --junit r.xml --markdown r.md --html r.html";
    let printed = dir.run(
        &format!("{target} --env API_TOKEN=hunter2hunter2 {formats}"),
        1,
    );
    let files = ["r.json", "r.xml", "r.md", "r.html"].map(|file| dir.read(file));
    for text in files.iter().chain([&printed]) {
        assert_has(text, "--env API_TOKEN ");
        assert_has(text, "bad token $API_TOKEN");
        assert!(!text.contains("hunter2"));
    }
}

#[test]
fn a_stored_report_opens_whole() {
    let path = repository().join("selftest/stored/report-v1.json");
    let stored: serde_json::Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
    assert_eq!(
        serde_json::to_value(Report::read(&path).unwrap()).unwrap(),
        stored
    );
}

#[test]
fn compare_tells_regressions_from_fixes() {
    let dir = TestDir::new();
    let write = |file: &str, statuses: [&str; 4]| {
        let mut report: serde_json::Value =
            serde_json::from_str(include_str!("../../stored/report-v1.json")).unwrap();
        let row = |(id, status)| {
            json!({
                "id": id,
                "requirement": "HELP",
                "level": "must",
                "status": status,
                "detail": "",
                "seconds": 0,
            })
        };
        report["checks"] = ["a/broke", "b/hidden", "c/mended", "d/same"]
            .into_iter()
            .zip(statuses)
            .filter(|(_, status)| *status != "absent")
            .map(row)
            .collect();
        dir.write(file, report.to_string());
    };
    write("before.json", ["pass", "pass", "known", "fail"]);
    write("after.json", ["fail", "skip", "pass", "fail"]);
    let expected = "regression a/broke: pass -> fail\n\
                    regression b/hidden: pass -> skip\n\
                    fix        c/mended: known -> pass\n";
    assert!(
        dir.run("compare before.json after.json", 1)
            .starts_with(expected)
    );
    dir.run("compare after.json after.json", 0);

    write("after.json", ["fail", "fail", "fail", "absent"]);
    write("before.json", ["warn", "known", "blocked", "pass"]);
    assert_has(
        &dir.run("compare before.json after.json", 1),
        "4 regressions",
    );

    dir.write("future.json", r#"{"format_version": 2}"#);
    assert_has(
        &dir.run("compare before.json future.json", 2),
        "from a newer suite",
    );
}
