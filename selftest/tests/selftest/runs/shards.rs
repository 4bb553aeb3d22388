//! `--shard` and `merge`.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::statuses;
use crate::support::{REFUSES_ALL, TestDir, assert_has, row, with_status};

const CHECKS: &str = "log-lines-are-json a-run-calls-a-tool validate/accepts-one-server \
                      validate/accepts-a-byte-order-mark once-calls-the-model";

const INVARIANT: &str = "startup/log-lines-are-json";

/// Writes `1.json` and so on, and returns the exit codes.
fn run_shards(dir: &TestDir, line: &str, count: usize) -> Vec<i32> {
    let shard = |index| {
        let line = format!("{line} --shard {index}/{count} --json {index}.json");
        dir.command(&line).output().unwrap().status.code().unwrap()
    };
    (1..=count).map(shard).collect()
}

fn edit(dir: &TestDir, file: &str, change: impl Fn(&mut Value)) {
    let mut report = serde_json::from_str(&dir.read(file)).unwrap();
    change(&mut report);
    dir.write(file, report.to_string());
}

#[test]
fn each_check_is_in_one_shard_and_each_law_and_invariant_in_all() {
    let dir = TestDir::new();
    let lists = [1, 2, 3].map(|index| dir.run(&format!("--list --shard {index}/3"), 0));
    let mut times: BTreeMap<&str, usize> = BTreeMap::new();
    for id in lists.iter().flat_map(|list| list.lines()) {
        *times.entry(id).or_default() += 1;
    }
    assert_eq!(times.len(), dir.run("--list", 0).lines().count());
    let (laws, others): (Vec<_>, Vec<_>) = times.iter().partition(|own| own.0.starts_with("laws/"));
    assert!(laws.iter().all(|own| *own.1 == 3));
    assert_eq!(others.iter().filter(|own| *own.1 != 1).count(), 5);
    assert_eq!(times[INVARIANT], 3);
    let sizes = lists.map(|list| list.lines().count());
    assert!(sizes[0] - sizes[2] <= 1);
}

#[test]
fn the_merged_report_is_that_of_one_suite_run() {
    let breaks_an_invariant = "case $PWD in *.a-run-calls-a-tool) echo plain >&2;; esac";
    for (prelude, code) in [("", 0), (breaks_an_invariant, 1), (REFUSES_ALL, 1)] {
        let dir = TestDir::new();
        let line = format!("{} {CHECKS}", dir.wrapped(prelude));
        let whole = dir.report(&line, code);
        assert_eq!(run_shards(&dir, &line, 2).into_iter().max(), Some(code));
        let merged = dir.report("merge 2.json 1.json --html r.html --junit r.xml", code);
        assert_eq!(statuses(&merged), statuses(&whole));
        for field in [
            "conforms", "partial", "profiles", "rerun", "dialect", "shard",
        ] {
            assert_eq!(merged[field], whole[field], "{field}");
        }
        assert_eq!(
            row(&merged, INVARIANT)["seen_in"],
            row(&whole, INVARIANT)["seen_in"]
        );
        assert_has(&dir.read("r.xml"), INVARIANT);
    }
}

#[test]
fn a_shard_that_is_missing_interrupted_or_foreign_makes_no_pass() {
    let dir = TestDir::new();
    let line = format!("{} {CHECKS}", dir.wrapped(""));
    assert_eq!(run_shards(&dir, &line, 2), [0, 0]);
    let merged = dir.report("merge 1.json", 2);
    assert_has(merged["no_verdict"].as_str().unwrap(), "shard 2 is missing");
    assert_has(&dir.run("merge 1.json 1.json", 2), "both shard 1");
    assert_has(
        &dir.run("merge 1.json report.json", 2),
        "not from a suite run with --shard",
    );
    assert_has(
        &dir.run("merge 1.json 2.json --json 1.json", 2),
        "also an input",
    );

    edit(&dir, "2.json", |report| report["interrupted"] = true.into());
    assert_has(&dir.run("merge 1.json 2.json", 2), "interrupted");

    dir.write("known", "drain/sighup-is-ignored");
    for (more, cause) in [
        ("--shard 2/3", "the number of shards"),
        ("--shard 2/2 --strict", "filters, options"),
        ("--shard 2/2 --skip byte-order", "filters, options"),
        ("--shard 2/2 --known-failures known", "known failures"),
    ] {
        dir.run(&format!("{line} {more} --json 2.json"), 0);
        assert_has(&dir.run("merge 1.json 2.json", 2), cause);
    }
    dir.wrapped(": another build");
    dir.run(&format!("{line} --shard 2/2 --json 2.json"), 0);
    assert_has(&dir.run("merge 1.json 2.json", 2), "the target's SHA-256");
}

#[test]
fn a_listed_invariant_is_stale_only_if_no_shard_of_a_whole_run_breaks_it() {
    let dir = TestDir::new();
    dir.write("known", INVARIANT);
    let breaks_it = "case $PWD in *.a-run-calls-a-tool) echo plain >&2;; esac";
    for (prelude, stale) in [
        (breaks_it, None),
        ("", Some(format!("{INVARIANT} now passes"))),
    ] {
        let line = format!("{} {CHECKS} --known-failures known", dir.wrapped(prelude));
        assert_eq!(run_shards(&dir, &line, 2), [0, 0]);
        let size = statuses(&dir.report("merge 1.json 2.json", 0)).len();
        // As if these checks were all that there are.
        edit(&dir, "1.json", |report| {
            report["shard"]["total"] = size.into()
        });
        dir.command("merge 1.json 2.json --json all.json")
            .output()
            .unwrap();
        let merged: Value = serde_json::from_str(&dir.read("all.json")).unwrap();
        assert_eq!(merged["stale_known_failures"], json!(Vec::from_iter(stale)));
    }
}

#[test]
fn the_first_shard_fails_if_a_required_profile_is_not_judged() {
    let dir = TestDir::new();
    dir.write("known", "startup/prints-a-manifest");
    let line = "--bin /bin/false --known-failures known --require reload";
    assert_eq!(run_shards(&dir, line, 2), [1, 2]);
    let merged = dir.report("merge 1.json 2.json", 1);
    assert_eq!(
        with_status(&merged, "fail"),
        ["startup/offers-what-is-required"]
    );
    assert!(merged["partial"].is_null());
}

#[test]
fn a_shard_that_cannot_be_is_refused() {
    let dir = TestDir::new();
    for shard in ["0/2", "3/2", "1/0", "1", "a/b", "1/2/3"] {
        assert_has(&dir.run(&format!("--shard {shard}"), 2), "expected I/N");
    }
    assert_has(
        &dir.run("--shard 1/9 once-calls-the-model", 2),
        "more than there are checks",
    );
}
