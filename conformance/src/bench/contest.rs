//! Has the sides take turns, round after round, until each benchmark has a ruling.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{anyhow, bail, ensure};

use super::benchmark::Benchmark;
use super::conditions::Conditions;
use super::contender::Contender;
use super::report::BenchReport;
use super::score::{BenchResult, Limit, Score, Side};
use super::validation::{Validation, write_empty_program};
use crate::process::{SpawnRequest, interrupt, page_cache};
use crate::types::{Form, Outcome, Stop};

/// RFC 0017 §4.1, in ms above the empty program.
const VALIDATION_LIMIT: Limit = Limit::Excess(1.0);

/// The rounds take these in turn, so that neither a drift nor going first favours a side.
const ORDERS: [[Side; 4]; 2] = [
    [Side::New, Side::Baseline, Side::Baseline, Side::New],
    [Side::Baseline, Side::New, Side::New, Side::Baseline],
];

pub struct Contest<'c> {
    pub new: &'c Contender,
    /// Without it, validation is compared with an empty program and the rest with nothing.
    pub old: Option<&'c Contender>,
    pub benchmarks: &'c [Benchmark],
    pub transport: Option<Form>,
    /// The highest ratio of new to old that passes.
    pub most_ratio: f64,
    pub fewest_rounds: usize,
    /// No round begins after this long.
    pub budget: Duration,
}

/// A contest that is under way.
struct Scoreboard<'c> {
    contest: &'c Contest<'c>,
    conditions: Conditions,
    scores: BTreeMap<Benchmark, Score>,
    /// By side, unless it cannot validate.
    validations: [Option<Validation<'c>>; 2],
    empty_program: Option<PathBuf>,
}

/// What one round has shown, by side.
type RoundSamples = BTreeMap<Benchmark, [Vec<f64>; 2]>;

impl Contest<'_> {
    /// `on_round` is told which benchmarks each round is for.
    pub fn run(
        &self,
        scratch: &Path,
        on_round: impl Fn(usize, &[Benchmark]),
    ) -> anyhow::Result<BenchReport> {
        let mut board = Scoreboard::new(self, scratch)?;
        let began = Instant::now();
        let mut open = Vec::from(self.benchmarks);
        for round in 0.. {
            on_round(round, &open);
            let samples = board.play_round(&open, ORDERS[round % 2]);
            if interrupt::requested() {
                break;
            }
            // The first round brings the programs back from disk.
            for (benchmark, [new, baseline]) in samples?.into_iter().filter(|_| round > 0) {
                board.score(benchmark).add_round(&new, &baseline);
            }
            open.retain(|own| self.needs_more_rounds(&board.scores[own]));
            if open.is_empty() || began.elapsed() >= self.budget {
                break;
            }
        }
        let scores = board.scores.values();
        BenchReport::new(self, &board.conditions, scores, began.elapsed())
    }

    pub(super) fn contender(&self, side: Side) -> Option<&Contender> {
        [Some(self.new), self.old][side as usize]
    }

    fn needs_more_rounds(&self, score: &Score) -> bool {
        let is_early = score.rounds() < self.fewest_rounds;
        !score.is_void() && (is_early || score.ruling() == BenchResult::Inconclusive)
    }

    fn limit(&self, benchmark: Benchmark) -> Option<Limit> {
        match self.old {
            Some(_) => Some(Limit::Ratio(self.most_ratio)),
            None => (benchmark == Benchmark::Validate).then_some(VALIDATION_LIMIT),
        }
    }
}

impl<'c> Scoreboard<'c> {
    fn new(contest: &'c Contest<'c>, scratch: &Path) -> anyhow::Result<Self> {
        let contenders = Vec::from_iter([contest.new].into_iter().chain(contest.old));
        let targets = Vec::from_iter(contenders.iter().map(|own| &own.target));
        let score = |&own| (own, Score::new(own, contest.limit(own)));
        let mut board = Scoreboard {
            contest,
            conditions: Conditions::suiting(&targets, contest.transport),
            scores: contest.benchmarks.iter().map(score).collect(),
            validations: Default::default(),
            empty_program: None,
        };
        for (side, contender) in [Side::New, Side::Baseline].into_iter().zip(&contenders) {
            for &benchmark in contest.benchmarks {
                let entry = board.enter(side, contender, benchmark);
                entry.or_else(|why| board.stop(side, benchmark, why))?;
            }
        }
        if contest.old.is_none() && board.validations[Side::New as usize].is_some() {
            write_empty_program(board.empty_program.insert(scratch.join("empty")))?;
        }
        board.level_the_page_cache(&contenders);
        // What a probe made of the target when it was cut short cannot be trusted.
        ensure!(!interrupt::requested(), "interrupted");
        Ok(board)
    }

    fn enter(&mut self, side: Side, contender: &'c Contender, benchmark: Benchmark) -> Outcome {
        contender.require(benchmark, &self.conditions)?;
        if benchmark == Benchmark::Validate {
            let validation = Validation::prepare(&contender.target, &self.conditions)?;
            self.validations[side as usize] = Some(validation);
        }
        Ok(())
    }

    /// Each file stays where it is, so a program still finds what is next to it.
    fn level_the_page_cache(&self, contenders: &[&Contender]) {
        let mut files = Vec::from_iter(self.empty_program.clone());
        for contender in contenders {
            files.extend(contender.named_files());
            if self.contest.old.is_some() {
                // The first round reports a daemon that does not start.
                files.extend(
                    contender
                        .running_files(&self.conditions)
                        .unwrap_or_default(),
                );
            }
        }
        for file in files {
            // A file system that cannot be synced is read-only, and so holds no fresh copy.
            let _ = page_cache::evict(&file);
        }
    }

    fn play_round(&mut self, open: &[Benchmark], order: [Side; 4]) -> anyhow::Result<RoundSamples> {
        let mut samples = RoundSamples::new();
        if open.contains(&Benchmark::Validate) {
            samples.insert(Benchmark::Validate, self.validate_in_turn(order)?);
        }
        // Going first makes no difference to a life that is long.
        let is_long = self.conditions.starts_slowly || self.conditions.reacts_slowly;
        let turns = if is_long { 2 } else { 4 };
        // One daemon at a time, or one that is busy while idle would slow its rival too.
        for side in order.into_iter().take(turns) {
            let can_go_on = |own: &Benchmark| self.scores[own].why_stopped(side).is_none();
            let live = open.iter().copied().filter(|own| own.needs_a_daemon());
            let wanted: Vec<_> = live.filter(can_go_on).collect();
            let Some(contender) = self.contest.contender(side).filter(|_| !wanted.is_empty())
            else {
                continue;
            };
            let turn = contender.take_turn(&self.conditions, &wanted);
            for benchmark in wanted {
                let own = &mut samples.entry(benchmark).or_default()[side as usize];
                own.extend(turn.samples_of(benchmark));
            }
            if let Some((blamed, why)) = turn.stop {
                (blamed.into_iter()).try_for_each(|own| self.stop(side, own, why.clone()))?;
            }
        }
        Ok(samples)
    }

    fn validate_in_turn(&mut self, order: [Side; 4]) -> anyhow::Result<[Vec<f64>; 2]> {
        let mut samples: [Vec<f64>; 2] = Default::default();
        let (baseline, new) = match (&self.validations, &self.empty_program) {
            ([Some(new), Some(old)], _) => (old.request.clone(), new),
            ([Some(new), None], Some(empty)) => {
                let request = SpawnRequest {
                    program: empty.clone(),
                    ..new.request.clone()
                };
                (request, new)
            }
            _ => return Ok(samples),
        };
        let timeouts = self.validations.iter().flatten().map(Validation::timeout);
        let timeout = timeouts.max().unwrap_or_default();
        let order = order.map(|side| side as usize);
        let times = new.race(&[&new.request, &baseline], &order, timeout);
        let times = times.map_err(|why| anyhow!("{why}"))?;
        for (side, own) in [Side::New, Side::Baseline].into_iter().zip(times) {
            match own {
                Ok(own) => samples[side as usize] = own,
                Err(why) => self.stop(side, Benchmark::Validate, why)?,
            }
        }
        Ok(samples)
    }

    /// The suite's own trouble says nothing of a side, and ends the contest.
    fn stop(&mut self, side: Side, benchmark: Benchmark, why: Stop) -> anyhow::Result<()> {
        ensure!(!interrupt::requested(), "interrupted");
        if let Stop::Broken(trouble) = why {
            bail!("cannot measure {benchmark}: {trouble}");
        }
        self.score(benchmark).stop(side, why);
        Ok(())
    }

    fn score(&mut self, benchmark: Benchmark) -> &mut Score {
        let fresh = || Score::new(benchmark, self.contest.limit(benchmark));
        self.scores.entry(benchmark).or_insert_with(fresh)
    }
}
