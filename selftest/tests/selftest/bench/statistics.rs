//! The interval and the rulings, on seeded samples.

use conformance::bench::{BenchResult, Benchmark, Interval, Limit, Score, Side};
use conformance::types::{Capability, Stop, mismatch};
use fastrand::Rng;

const SEVEN_PERCENT: Option<Limit> = Some(Limit::Ratio(1.07));

fn one_to(count: u32) -> Vec<f64> {
    (1..=count).rev().map(f64::from).collect()
}

/// A time of about `usual`, which in one case of five has had to wait for a core.
fn noisy(rng: &mut Rng, usual: f64) -> f64 {
    let wait = if rng.u8(..5) == 0 {
        rng.f64() * 10.0
    } else {
        0.0
    };
    usual * (0.85 + rng.f64() * 0.3) + wait
}

/// Samples until there is a ruling, as a contest does.
fn ruling_on_a_slowdown(seed: u64, factor: f64) -> BenchResult {
    let (mut rng, mut score) = (
        Rng::with_seed(seed),
        Score::new(Benchmark::Start, SEVEN_PERCENT),
    );
    while score.ruling() == BenchResult::Inconclusive && score.rounds() < 2000 {
        score.add_round(&[noisy(&mut rng, factor)], &[noisy(&mut rng, 1.0)]);
    }
    score.ruling()
}

fn steady(limit: Option<Limit>, new: f64, baseline: &[f64]) -> Score {
    let mut score = Score::new(Benchmark::Validate, limit);
    (0..11).for_each(|_| score.add_round(&[new], baseline));
    score
}

#[test]
fn ten_values_give_no_interval() {
    assert_eq!(Interval::around_the_median(&[]), None);
    assert_eq!(Interval::around_the_median(&one_to(10)), None);
}

/// The ranks are from exact arithmetic: the largest k with 2^n >= 100 (n + 1) C(n, k), plus one.
#[test]
fn the_ends_are_the_right_ranks() {
    for (count, rank) in [(11, 1), (20, 3), (100, 32), (5000, 2354)] {
        let expected = Interval {
            median: f64::from(count + 1) / 2.0,
            low: f64::from(rank),
            high: f64::from(count + 1 - rank),
        };
        assert_eq!(Interval::around_the_median(&one_to(count)), Some(expected));
    }
}

#[test]
fn the_interval_holds_however_often_it_is_looked_at() {
    let ever_misses = |&seed: &u64| {
        let mut rng = Rng::with_seed(seed);
        // Skewed, with a heavy tail and a median of 2.
        let values: Vec<_> = (0..60).map(|_| 1.0 / (1.0 - rng.f64())).collect();
        let mut looks = (1..=60).filter_map(|count| Interval::around_the_median(&values[..count]));
        looks.any(|own| own.low > 2.0 || own.high < 2.0)
    };
    let misses = (0..2000).filter(ever_misses).count();
    assert!((1..=20).contains(&misses), "{misses} of 2000");
}

#[test]
fn fifteen_percent_is_caught_and_no_change_raises_no_alarm() {
    for seed in 0..40 {
        assert_eq!(ruling_on_a_slowdown(seed, 1.15), BenchResult::PastTheLimit);
        assert_eq!(ruling_on_a_slowdown(seed, 1.0), BenchResult::Ok);
    }
}

#[test]
fn an_interval_across_the_limit_decides_nothing() {
    let mut score = Score::new(Benchmark::Start, SEVEN_PERCENT);
    for new in [1.0, 1.2].repeat(50) {
        score.add_round(&[new], &[1.0]);
    }
    assert_eq!(score.ruling(), BenchResult::Inconclusive);
}

#[test]
fn a_drift_of_the_machine_cancels_within_each_round() {
    let mut score = Score::new(Benchmark::Start, SEVEN_PERCENT);
    for load in one_to(11) {
        score.add_round(&[load * 1.25], &[load]);
    }
    let ratio = score.ratio().unwrap();
    assert_eq!([ratio.low, ratio.median, ratio.high], [1.25; 3]);
}

#[test]
fn a_round_that_a_side_missed_does_not_count() {
    let mut score = steady(SEVEN_PERCENT, 1.0, &[1.0]);
    score.add_round(&[9.0], &[]);
    score.add_round(&[], &[9.0]);
    assert_eq!((score.rounds(), score.ruling()), (11, BenchResult::Ok));
}

#[test]
fn the_gate_goes_by_the_difference_and_not_the_ratio() {
    let gate = |new, empty| steady(Some(Limit::Excess(1.0)), new, &[empty]).ruling();
    assert_eq!(gate(1.0, 0.1), BenchResult::Ok);
    assert_eq!(gate(21.1, 20.0), BenchResult::PastTheLimit);
    assert_eq!(steady(None, 5.0, &[]).ruling(), BenchResult::Measured);
}

#[test]
fn a_side_that_stops_voids_its_figures_however_good() {
    let fails = || Some(mismatch("exit 0", "exit 1"));
    let lacks = || Some(Stop::NotOffered(Capability::HotReload));
    for (new, old, expected) in [
        (fails(), None, BenchResult::Failed),
        (fails(), fails(), BenchResult::Failed),
        (fails(), lacks(), BenchResult::Failed),
        (lacks(), None, BenchResult::Lost),
        (lacks(), fails(), BenchResult::Lost),
        (lacks(), lacks(), BenchResult::NotMeasured),
        (None, lacks(), BenchResult::NotMeasured),
        (None, fails(), BenchResult::Inconclusive),
    ] {
        let mut score = steady(SEVEN_PERCENT, 0.5, &[1.0]);
        new.into_iter().for_each(|why| score.stop(Side::New, why));
        old.into_iter()
            .for_each(|why| score.stop(Side::Baseline, why));
        assert_eq!(score.ruling(), expected);
        assert_eq!((score.ratio(), score.median(Side::New)), (None, None));
    }
}
