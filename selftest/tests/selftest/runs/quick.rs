//! `--quick`.

use conformance::corpus::Corpus;
use conformance::requirements::{self, Level};
use conformance::runner::one_for_each_must;

use crate::support::{CACHES_THE_TOKEN, REFERENCE, TestDir, assert_has, row, with_status};

#[test]
fn it_has_one_check_for_each_must_and_none_is_a_law() {
    let all = conformance::checks::all(&Corpus::load(&[]).unwrap()).unwrap();
    let quick = one_for_each_must(&Vec::from_iter(&all), &all, None);
    let mut covered = Vec::from_iter(quick.iter().map(|own| own.requirement.as_str()));
    let musts = requirements::ALL
        .iter()
        .filter(|own| own.level == Level::Must);
    let mut musts = Vec::from_iter(musts.map(|own| own.id));
    covered.sort();
    musts.sort();
    assert_eq!(covered, musts);
    assert!(quick.iter().all(|own| !own.id.starts_with("laws/")));
}

#[test]
fn on_the_reference_it_skips_only_what_the_arguments_or_the_clock_rule_out() {
    let report = TestDir::new().report(&format!("--bin {} --quick", *REFERENCE), 0);
    assert_eq!(
        with_status(&report, "skip"),
        [
            "schema/matches-the-golden",
            "startup/offers-what-is-required",
            "startup/sighup-is-left-alone-without-hot-reload",
            "layers/cron-jobs-follow-the-file",
            "layers/cron-policy-job-stays",
        ]
    );
    assert!(report["partial"].is_object());
    // The alternatives to these wait for the clock for longer.
    for id in [
        "startup/loop-runs-again",
        "reload/works-in-loop-mode",
        "reload/edits-and-rotations-interleave",
    ] {
        assert_eq!(row(&report, id)["status"], "pass");
    }
}

#[test]
fn it_catches_a_cached_token() {
    let dir = TestDir::new();
    let report = dir.report(
        &format!("{} --quick secrets/", dir.wrapped(CACHES_THE_TOKEN)),
        1,
    );
    assert_eq!(
        row(&report, "secrets/token-rotates-between-runs")["status"],
        "fail"
    );
}

#[test]
fn it_takes_a_check_that_the_target_can_run() {
    let dir = TestDir::new();
    let dialect = include_str!("../../../../dialects/rfc-0017.toml");
    let without_stdio = regex::Regex::new(r"(?m)^command = .*$").unwrap();
    dir.write("http.toml", without_stdio.replace(dialect, "").as_bytes());
    let line = format!("--bin {} --quick added-server-is-contacted", *REFERENCE);
    let ran = |more| with_status(&dir.report(&format!("{line} {more}"), 0), "pass").concat();
    assert!(ran("").ends_with("over-stdio"));
    assert!(ran("--dialect http.toml").ends_with("over-http"));
}

#[test]
fn a_failure_that_it_meets_on_its_way_is_reported() {
    let dir = TestDir::new();
    let id = "validate/rejects-a-server-name-with-a-colon";
    let prelude = "case $PWD in *.rejects-a-server-name-with-a-colon) exit 0;; esac";
    let line = format!(
        "{} --quick validate/ --skip agrees-on",
        dir.wrapped(prelude)
    );
    assert!(!dir.run(&format!("{line} --list"), 0).contains(id));
    assert_eq!(with_status(&dir.report(&line, 1), "fail"), [id]);
}

#[test]
fn it_cannot_judge_a_profile() {
    let printed = TestDir::new().run("--quick --require reload", 2);
    assert_has(
        &printed,
        "needs all checks of that profile, and --quick leaves out",
    );
}
