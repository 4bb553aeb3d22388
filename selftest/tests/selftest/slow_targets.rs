//! Slow targets and busy machines.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use conformance::checks::explore::expect_no_leak;
use conformance::target::Pace;

use crate::support::{TestDir, assert_has, row};

const HELP: &str = "startup/prints-help-and-version";

fn beside_busy_loops<T>(work: impl FnOnce() -> T) -> T {
    struct Ending<'f>(&'f AtomicBool);
    impl Drop for Ending<'_> {
        fn drop(&mut self) {
            self.0.store(true, Ordering::Relaxed);
        }
    }
    let is_over = AtomicBool::new(false);
    std::thread::scope(|scope| {
        let _ending = Ending(&is_over);
        for _ in 0..std::thread::available_parallelism().unwrap().get() {
            scope.spawn(|| {
                while !is_over.load(Ordering::Relaxed) {
                    std::hint::spin_loop()
                }
            });
        }
        work()
    })
}

/// A target that does `what` the first time that it is asked for its version.
fn once_on_version(dir: &TestDir, what: &str) -> String {
    let mark = dir.path("asked").display().to_string();
    dir.wrapped(&format!(
        "[ \"$1\" = --version ] && mkdir '{mark}' 2>/dev/null && {what}"
    ))
}

#[test]
fn a_start_that_outlasts_the_usual_timeout_passes() {
    let dir = TestDir::new();
    // At this scale the usual timeout is 2 s.
    let run = format!(
        "{} --timeout-scale 0.25 once-calls-the-model",
        dir.wrapped("sleep 2.5")
    );
    let report = dir.report(&run, 0);
    assert!(report["target"]["pace"]["start_ms"].as_u64() >= Some(2500));
    assert_eq!(
        row(&report, "startup/once-calls-the-model").get("first_try"),
        None
    );
}

#[test]
fn a_costly_start_means_fewer_checks_at_once_and_no_longer_waits_for_a_running_daemon() {
    let second = Duration::from_secs(1);
    let costly = Pace {
        start: second,
        cpu: second,
        reaction: second / 8,
        reaction_cpu: second / 500,
    };
    let quick = Pace::default();
    assert!(costly.room() < quick.room());
    assert!(costly.start_allowance() > second * 8);
    assert_eq!(costly.timeout(), quick.timeout());

    let sluggish = Pace {
        reaction: second,
        reaction_cpu: second,
        ..costly
    };
    assert!(sluggish.reaction_time() > second * 2 && sluggish.timeout() > quick.timeout());
}

#[test]
fn a_timeout_on_a_busy_machine_is_tried_again_and_reported() {
    let dir = TestDir::new();
    let target = once_on_version(&dir, "exec sleep 600");
    let run = format!("{target} --strict --timeout-scale 0.4 {HELP} --json r.json");
    let printed = beside_busy_loops(|| dir.run(&run, 0));
    assert_has(
        &printed,
        &format!("1 check passed only at a second try: {HELP}"),
    );
    assert_has(
        &dir.read("r.json"),
        "on a busy machine, it timed out waiting for an exit",
    );
}

#[test]
fn a_wrong_value_is_never_tried_again() {
    let dir = TestDir::new();
    let run = format!("{} --strict {HELP}", once_on_version(&dir, "exit 1"));
    let report = beside_busy_loops(|| dir.report(&run, 1));
    assert_eq!(row(&report, HELP).get("first_try"), None);
}

#[test]
fn a_second_timeout_fails() {
    let dir = TestDir::new();
    let target = dir.wrapped(r#"[ "$1" = --version ] && exec sleep 600"#);
    let run = format!("{target} --strict --timeout-scale 0.25 {HELP}");
    assert_has(&beside_busy_loops(|| dir.run(&run, 1)), "tried:    twice");
}

#[test]
fn only_memory_that_keeps_rising_is_a_leak() {
    let judge = |kibibytes: fn(u64) -> u64| {
        expect_no_leak(&Vec::from_iter((0..100).map(|at| kibibytes(at) << 10)))
    };
    judge(|at| 115_000 + at * 130).unwrap();
    judge(|at| 50_000 + at % 15 * 4000).unwrap();
    judge(|at| 2000 + at.min(30) * 500).unwrap();
    judge(|at| 50_000 + at % 15 * 4000 + at * 400).unwrap_err();
    let leak = judge(|at| 2000 + at * 18).unwrap_err().to_string();
    assert_has(
        &leak,
        "resident memory to level off, or to grow by at most 1.0 MiB",
    );
}
