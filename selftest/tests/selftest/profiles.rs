//! The verdict on each profile, and suite runs that show too little for any.

use conformance::report::{Conformity, ProfileVerdict, Row};
use conformance::requirements::{self, Profile};
use serde_json::{Value, json};

use crate::support::{REFERENCE, TestDir, assert_has, row};

fn rows(cells: &[(&str, &str, &str, Option<&str>)]) -> Vec<Row> {
    let row = |&(id, requirement, status, blocker): &(&str, &str, &str, Option<&str>)| {
        let level = requirements::find(requirement).unwrap().level;
        json!({"id": id, "requirement": requirement, "level": level, "status": status,
            "detail": status, "blocked_by": blocker, "seconds": 0})
    };
    serde_json::from_value(cells.iter().map(row).collect()).unwrap()
}

fn on_reload(rows: &[Row], left_out: usize) -> ProfileVerdict {
    let all = ProfileVerdict::all(rows, |_| left_out);
    all.into_iter()
        .find(|own| own.name == Profile::Reload)
        .unwrap()
}

#[test]
fn a_profile_conforms_only_if_it_was_judged_whole() {
    let base = ("reload/base", "RELOAD-APPLIES", "pass", None);
    let (must, should) = (
        ("core/a", "RUN-TOOLS", "fail", None),
        ("core/b", "HELP", "warn", None),
    );
    for (status, blocker, verdict) in [
        ("pass", None, Conformity::Conforms),
        ("skip", None, Conformity::Conforms),
        ("blocked", Some("core/b"), Conformity::Conforms),
        ("blocked", Some("core/a"), Conformity::NotJudged),
        ("error", None, Conformity::NotJudged),
        ("known", None, Conformity::DoesNotConform),
        ("fail", None, Conformity::DoesNotConform),
    ] {
        let rows = rows(&[
            base,
            must,
            should,
            ("reload/other", "SERVER-ADDED", status, blocker),
        ]);
        let judged = on_reload(&rows, 0);
        assert_eq!(judged.verdict, verdict, "{status} {blocker:?}");
        let has_a_result = ["pass", "known", "fail"].contains(&status);
        assert_eq!(
            !judged.musts_not_judged.contains(&"SERVER-ADDED".into()),
            has_a_result
        );
    }
    assert_eq!(on_reload(&rows(&[base]), 1).verdict, Conformity::NotJudged);
    let unfounded = rows(&[
        ("reload/base", "RELOAD-APPLIES", "skip", None),
        ("reload/other", "SERVER-ADDED", "pass", None),
    ]);
    assert_eq!(on_reload(&unfounded, 0).verdict, Conformity::NotJudged);
}

/// It prints a manifest that offers nothing, and fails all else.
fn a_mere_manifest(dir: &TestDir) -> String {
    dir.script(r#"[ "$1" = --capabilities ] && echo '{"contract_version":"1.0","surfaces":{}}'"#)
}

fn profile<'r>(report: &'r Value, name: &str) -> &'r Value {
    let mut all = report["profiles"].as_array().unwrap().iter();
    all.find(|own| own["name"] == name).unwrap()
}

#[test]
fn a_required_profile_that_was_not_judged_fails() {
    let dir = TestDir::new();
    let printed = dir.run(
        &format!("{} --require control --json r.json", a_mere_manifest(&dir)),
        1,
    );
    assert_has(&printed, "\ncore        does not conform  ");
    assert_has(&printed, "\ncontrol     not judged        0 passed");
    let report: Value = serde_json::from_str(&dir.read("r.json")).unwrap();
    assert_eq!(profile(&report, "control")["verdict"], "not_judged");
    let required = row(&report, "startup/offers-what-is-required");
    assert_eq!(required["status"], "fail");
    assert_has(
        required["detail"].as_str().unwrap(),
        "control was not judged: ",
    );
}

#[test]
fn a_required_profile_may_be_run_alone_but_not_in_part() {
    let dir = TestDir::new();
    let run = format!("--bin '{}' --require extensions layers/", *REFERENCE);
    assert_has(
        &dir.run(&run, 2),
        "--require extensions needs all checks of that profile",
    );

    let all = conformance::checks::all(&conformance::corpus::Corpus::load(&[]).unwrap()).unwrap();
    let is_in_it = |id: &str| ProfileVerdict::profile_of(id) == Some(Profile::Extensions);
    let own = all.iter().filter(|check| is_in_it(&check.requirement));
    let ids: Vec<&str> = own.map(|check| check.id.as_str()).collect();
    let run = format!(
        "--bin '{}' --require extensions --exact {}",
        *REFERENCE,
        ids.join(" ")
    );
    let report = dir.report(&run, 0);
    assert_eq!(profile(&report, "extensions")["verdict"], "conforms");
    assert_eq!(profile(&report, "reload")["verdict"], "not_judged");
}

#[test]
fn a_list_of_all_its_failures_does_not_make_a_non_daemon_conform() {
    let dir = TestDir::new();
    for target in ["--bin /bin/true".into(), a_mere_manifest(&dir)] {
        dir.run(&format!("{target} --write-known-failures known.txt"), 1);
        let run = format!("{target} --known-failures known.txt --json r.json --junit r.xml");
        let printed = dir.run(&run, 2);
        assert_has(&printed, "\nnot judged: ");
        assert_has(&printed, "nothing was shown");
        assert_has(&dir.read("r.json"), "\"conforms\": false");
        assert_has(&dir.read("r.xml"), "<error");
    }
}

#[test]
fn each_report_says_that_a_filtered_run_is_partial() {
    let dir = TestDir::new();
    let formats = "--json r.json --junit r.xml --markdown r.md --html r.html";
    let printed = dir.run(
        &format!("--bin '{}' {formats} once-calls-the-model", *REFERENCE),
        0,
    );
    for text in [
        printed,
        dir.read("r.xml"),
        dir.read("r.md"),
        dir.read("r.html"),
    ] {
        assert_has(&text, "conforms: 1 passed, 0 failed; a partial run, 1 of ");
    }
    let report: Value = serde_json::from_str(&dir.read("r.json")).unwrap();
    assert_eq!(report["partial"]["checks"], 1);
    assert_eq!(profile(&report, "core")["verdict"], "not_judged");
}

#[test]
fn what_was_learned_by_trying_is_reported() {
    let dir = TestDir::new();
    let run = format!(
        "--bin '{}' reactive-runs-on-an-update --json r.json",
        *REFERENCE
    );
    assert_has(&dir.run(&run, 0), "runs_at_start yes");
    let report: Value = serde_json::from_str(&dir.read("r.json")).unwrap();
    assert_eq!(report["target"]["learned"]["takes_bare_uris"], true);
    assert!(report["target"]["pace"]["reaction_ms"].as_u64() > Some(0));
}
