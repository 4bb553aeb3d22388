//! Scenarios at ten times the usual size, each with a target.

mod hung;
mod memory;
mod servers;
mod subscriptions;

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use crate::Target;

/// What a scenario measured, and whether that meets its target.
type Figures = (String, bool);

struct Scores {
    filters: Vec<String>,
    measured: usize,
    missed: Vec<String>,
}

/// Runs the scenarios whose names contain one of `filters`, or all if there is none.
pub fn run(target: &Target, filters: Vec<String>) -> Result<()> {
    ensure!(target.offers_stdio, "these scenarios need stdio servers");
    let mut scores = Scores {
        filters,
        measured: 0,
        missed: Vec::new(),
    };
    servers::measure(target, &mut scores);
    subscriptions::measure(target, &mut scores);
    memory::measure(target, &mut scores);
    hung::measure(target, &mut scores);
    ensure!(scores.measured > 0, "no scenario has such a name");
    ensure!(
        scores.missed.is_empty(),
        "missed: {}",
        scores.missed.join(", ")
    );
    println!("\npassed: every target is met");
    Ok(())
}

impl Scores {
    /// A scenario that cannot be finished has missed its target.
    fn take(&mut self, name: &str, scenario: impl FnOnce() -> Result<Figures>) {
        if !self.filters.is_empty() && !self.filters.iter().any(|part| name.contains(part)) {
            return;
        }
        let (figures, is_met) = scenario().unwrap_or_else(|error| (format!("{error:#}"), false));
        let verdict = if is_met { "ok" } else { "MISSED" };
        println!("{verdict:7}{name:36}{figures}");
        self.measured += 1;
        self.missed.extend((!is_met).then(|| name.into()));
    }
}

/// Waits up to `limit` for what no event announces, and says whether it came.
fn comes_within(limit: Duration, mut has_come: impl FnMut() -> Result<bool>) -> Result<bool> {
    let began = Instant::now();
    while !has_come()? {
        if began.elapsed() > limit {
            return Ok(false);
        }
        thread::sleep(Duration::from_millis(20));
    }
    Ok(true)
}
