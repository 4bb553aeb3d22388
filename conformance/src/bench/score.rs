//! What the rounds have shown of one benchmark, and the ruling that follows.

use serde::Serialize;

use super::benchmark::Benchmark;
use super::interval::{Interval, median};
use crate::types::Stop;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Side {
    New,
    /// The earlier build, or the empty program.
    Baseline,
}

/// How far the new build may be above the baseline.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Limit {
    Ratio(f64),
    /// In the benchmark's unit.
    Excess(f64),
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "lowercase")]
pub enum BenchResult {
    /// The whole interval is within the limit.
    Ok,
    /// The whole interval is past it.
    #[strum(to_string = "past the limit")]
    PastTheLimit,
    /// The new build did not do the work.
    Failed,
    /// The baseline offers it, and the new build does not.
    Lost,
    /// The interval reaches over the limit, or the baseline did not do the work.
    Inconclusive,
    /// It is not offered.
    #[strum(to_string = "not measured")]
    NotMeasured,
    /// It has no baseline.
    Measured,
}

impl BenchResult {
    pub fn is_a_finding(self) -> bool {
        matches!(
            self,
            BenchResult::PastTheLimit | BenchResult::Failed | BenchResult::Lost
        )
    }
}

pub struct Score {
    pub benchmark: Benchmark,
    /// `None` if there is no baseline.
    pub limit: Option<Limit>,
    /// By side, the median of each round.
    rounds: [Vec<f64>; 2],
    /// How many the new build has taken.
    samples: usize,
    /// By side, why it takes no more.
    stops: [Option<Stop>; 2],
}

impl Score {
    pub fn new(benchmark: Benchmark, limit: Option<Limit>) -> Self {
        Score {
            benchmark,
            limit,
            rounds: Default::default(),
            samples: 0,
            stops: Default::default(),
        }
    }

    /// Takes each side's samples. A round counts only if all sides have some.
    pub fn add_round(&mut self, new: &[f64], baseline: &[f64]) {
        let baseline = median(baseline);
        if let Some(own) = median(new)
            && baseline.is_some() == self.limit.is_some()
        {
            self.rounds[Side::New as usize].push(own);
            self.rounds[Side::Baseline as usize].extend(baseline);
            self.samples += new.len();
        }
    }

    pub fn stop(&mut self, side: Side, why: Stop) {
        self.stops[side as usize].get_or_insert(why);
    }

    pub fn why_stopped(&self, side: Side) -> Option<&Stop> {
        self.stops[side as usize].as_ref()
    }

    pub fn rounds(&self) -> usize {
        self.rounds[Side::New as usize].len()
    }

    pub fn samples(&self) -> usize {
        self.samples
    }

    /// Whether a side has stopped, so that its figures would say nothing.
    pub fn is_void(&self) -> bool {
        self.stops.iter().any(Option::is_some)
    }

    pub fn median(&self, side: Side) -> Option<f64> {
        median(&self.rounds[side as usize]).filter(|_| !self.is_void())
    }

    pub fn ratio(&self) -> Option<Interval> {
        self.paired(|new, baseline| new / baseline)
    }

    pub fn excess(&self) -> Option<Interval> {
        self.paired(|new, baseline| new - baseline)
    }

    pub fn ruling(&self) -> BenchResult {
        match &self.stops {
            [Some(Stop::Mismatch { .. }), _] => BenchResult::Failed,
            [Some(_), None | Some(Stop::Mismatch { .. })] if self.has_an_earlier_build() => {
                BenchResult::Lost
            }
            [_, Some(Stop::Mismatch { .. })] => BenchResult::Inconclusive,
            [None, None] => self.ruling_of_the_samples(),
            _ => BenchResult::NotMeasured,
        }
    }

    fn has_an_earlier_build(&self) -> bool {
        matches!(self.limit, Some(Limit::Ratio(_)))
    }

    fn ruling_of_the_samples(&self) -> BenchResult {
        let (interval, limit) = match self.limit {
            Some(Limit::Ratio(limit)) => (self.ratio(), limit),
            Some(Limit::Excess(limit)) => (self.excess(), limit),
            None => {
                let own = Interval::around_the_median(&self.rounds[Side::New as usize]);
                return own.map_or(BenchResult::Inconclusive, |_| BenchResult::Measured);
            }
        };
        match interval {
            Some(Interval { high, .. }) if high <= limit => BenchResult::Ok,
            Some(Interval { low, .. }) if low > limit => BenchResult::PastTheLimit,
            _ => BenchResult::Inconclusive,
        }
    }

    fn paired(&self, compare: fn(f64, f64) -> f64) -> Option<Interval> {
        let [new, baseline] = &self.rounds;
        let pairs = new.iter().zip(baseline);
        let values: Vec<_> = pairs.map(|(&new, &old)| compare(new, old)).collect();
        Interval::around_the_median(&values).filter(|_| !self.is_void())
    }
}
