//! A confidence interval for a median, which holds whenever the sampling is stopped.
//!
//! An ordinary interval that is looked at after each round will sooner or later say what one is
//! waiting for. This one is a confidence sequence: it holds at all looks together. It assumes only
//! that the values are independent, and nothing of their distribution.

use serde::Serialize;

pub const CONFIDENCE: f64 = 0.99;

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Interval {
    pub median: f64,
    pub low: f64,
    pub high: f64,
}

impl Interval {
    /// `None` if there are too few values, which is fewer than 11.
    pub fn around_the_median(values: &[f64]) -> Option<Self> {
        let left_out = left_out_at_each_end(values.len())?;
        let sorted = sorted(values);
        Some(Interval {
            median: median(&sorted)?,
            low: sorted[left_out],
            high: sorted[sorted.len() - 1 - left_out],
        })
    }
}

pub fn median(values: &[f64]) -> Option<f64> {
    let sorted = sorted(values);
    let last = sorted.len().checked_sub(1)?;
    Some(sorted[last / 2].midpoint(sorted[last.div_ceil(2)]))
}

fn sorted(values: &[f64]) -> Vec<f64> {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted
}

/// Each value falls below the true median as a fair coin does. If k of n fall below a candidate,
/// the odds of a coin of unknown bias against a fair one are 2^n / ((n + 1) C(n, k)). By Ville's
/// inequality, a fair coin ever reaches odds of 100 in at most one sequence of 100.
fn left_out_at_each_end(count: usize) -> Option<usize> {
    let (n, enough) = (count as f64, -(1.0 - CONFIDENCE).ln());
    let mut log_odds = n * std::f64::consts::LN_2 - (n + 1.0).ln();
    let is_ruled_out = |&k: &usize| {
        let is_ruled_out = log_odds >= enough;
        log_odds -= ((count - k) as f64 / (k + 1) as f64).ln();
        is_ruled_out
    };
    (0..count / 2).take_while(is_ruled_out).last()
}
