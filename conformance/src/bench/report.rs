//! The result of a contest. Users store its JSON form, and the other formats are made from it.

use std::time::Duration;

use itertools::Itertools;
use serde::Serialize;

use super::benchmark::Benchmark;
use super::conditions::Conditions;
use super::contender::Contender;
use super::contest::Contest;
use super::interval::{CONFIDENCE, Interval};
use super::score::{BenchResult, Limit, Score, Side};
use crate::escape::printable;
use crate::probe;
use crate::process::interrupt;
use crate::report::TargetSummary;

/// New fields may appear without a new version.
const FORMAT_VERSION: u32 = 1;

#[derive(Serialize)]
pub struct BenchReport {
    format_version: u32,
    suite_version: &'static str,
    pub(super) new: ContenderSummary,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) old: Option<ContenderSummary>,
    pub passed: bool,
    /// Set if it has not passed, although nothing was found.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub no_verdict: Option<String>,
    pub(super) confidence: f64,
    pub(super) seconds: f64,
    pub(super) scenarios: Vec<BenchRow>,
}

#[derive(Serialize)]
pub(super) struct ContenderSummary {
    #[serde(flatten)]
    pub target: TargetSummary,
    pub dialect: String,
    pub transport: String,
}

/// A figure is `null` where there is none.
#[derive(Serialize)]
pub(super) struct BenchRow {
    pub name: Benchmark,
    pub result: BenchResult,
    /// Why a side has no figures.
    pub why: Option<String>,
    pub unit: &'static str,
    pub new: Option<f64>,
    pub baseline: Option<f64>,
    pub ratio: Option<Interval>,
    pub excess: Option<Interval>,
    pub limit: Option<Limit>,
    pub rounds: usize,
    pub samples: usize,
}

impl BenchReport {
    pub(super) fn new<'s>(
        contest: &Contest,
        conditions: &Conditions,
        scores: impl Iterator<Item = &'s Score>,
        time: Duration,
    ) -> anyhow::Result<Self> {
        let scenarios: Vec<_> = scores.map(|own| BenchRow::new(contest, own)).collect();
        let has_a_finding = scenarios.iter().any(|row| row.result.is_a_finding());
        let no_verdict = no_verdict(&scenarios).filter(|_| !has_a_finding);
        let summary = |contender| ContenderSummary::new(contender, conditions);
        Ok(BenchReport {
            format_version: FORMAT_VERSION,
            suite_version: env!("CARGO_PKG_VERSION"),
            new: summary(contest.new)?,
            old: contest.old.map(summary).transpose()?,
            passed: !has_a_finding && no_verdict.is_none(),
            no_verdict,
            confidence: CONFIDENCE,
            seconds: (time.as_secs_f64() * 10.0).round() / 10.0,
            scenarios,
        })
    }
}

impl ContenderSummary {
    fn new(contender: &Contender, conditions: &Conditions) -> anyhow::Result<Self> {
        let target = &contender.target;
        Ok(ContenderSummary {
            target: TargetSummary::new(target, &probe::version(target))?,
            dialect: printable(&target.dialect.name),
            transport: conditions.wire_for(target).form.to_string(),
        })
    }
}

impl BenchRow {
    fn new(contest: &Contest, score: &Score) -> Self {
        let why_stopped = |(side, name)| {
            let why = score.why_stopped(side)?.to_string();
            let binary = &contest.contender(side).unwrap_or(contest.new).target.binary;
            Some(format!("{name}: {}", printable(&binary.masked(&why))))
        };
        let baseline = contest.old.map_or("the empty program", |_| "old");
        let sides = [(Side::New, "new"), (Side::Baseline, baseline)];
        let why = sides.into_iter().filter_map(why_stopped).join("; ");
        BenchRow {
            name: score.benchmark,
            result: score.ruling(),
            why: score.is_void().then_some(why),
            unit: score.benchmark.unit(),
            new: score.median(Side::New),
            baseline: score.median(Side::Baseline),
            ratio: score.ratio(),
            excess: score.excess(),
            limit: score.limit,
            rounds: score.rounds(),
            samples: score.samples(),
        }
    }
}

fn no_verdict(rows: &[BenchRow]) -> Option<String> {
    let undecided = |has_stopped: bool| {
        let rows = rows
            .iter()
            .filter(|row| row.result == BenchResult::Inconclusive);
        let rows = rows.filter(|row| row.why.is_some() == has_stopped);
        Some(rows.map(|row| row.name).join(", ")).filter(|names| !names.is_empty())
    };
    let is_unmeasured = |row: &BenchRow| row.result == BenchResult::NotMeasured;
    let is_the_gate = |row: &&BenchRow| matches!(row.limit, Some(Limit::Excess(_)));
    if interrupt::requested() {
        Some("interrupted".into())
    } else if let Some(names) = undecided(true) {
        Some(format!(
            "the baseline fails {names}; choose the others with --scenario"
        ))
    } else if let Some(names) = undecided(false) {
        Some(format!(
            "the time ran out before {names} could be decided; try a quieter machine or a larger \
             --budget"
        ))
    } else if rows.iter().all(is_unmeasured) || rows.iter().filter(is_the_gate).any(is_unmeasured) {
        Some("there was nothing to hold to a limit".into())
    } else {
        None
    }
}
