//! What the user reads while the suite runs, and when it ends.

use std::fmt::Write as _;
use std::io::Write as _;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use super::json::Report;
use super::plural::counted;
use super::profiles::{Conformity, ProfileVerdict};
use super::row::{Row, Status};
use super::target::TargetSummary;
use crate::escape::printable;

/// Evidence for more failures of one requirement would repeat itself; the file reports have it all.
const SHOWN_PER_REQUIREMENT: usize = 2;

/// Like `println!`, except that a closed pipe does not stop the suite.
pub fn say(text: impl std::fmt::Display) {
    let _ = writeln!(std::io::stdout(), "{text}");
}

pub fn print_header(subject: &TargetSummary, dialect: &str) {
    let offers = if subject.capabilities.is_empty() {
        "nothing".into()
    } else {
        subject.capabilities.join(" ")
    };
    say(format_args!(
        "target: {} {}\ndialect: {}\noffers: {offers}\n",
        subject.command(),
        subject.version,
        printable(dialect)
    ));
}

/// A line for each check that ran and, on a terminal, a bar below.
pub struct Progress {
    bar: ProgressBar,
    quiet: bool,
}

impl Progress {
    pub fn new(total: usize, quiet: bool) -> Self {
        let style = ProgressStyle::with_template("{bar:40} {pos}/{len} checks, {elapsed}");
        let bar = ProgressBar::new(total as u64)
            .with_style(style.unwrap_or(ProgressStyle::default_bar()));
        Progress {
            bar: bar.with_finish(indicatif::ProgressFinish::AndClear),
            quiet,
        }
    }

    /// For when other lines are printed meanwhile.
    pub fn hide_the_bar(&self) {
        self.bar.set_draw_target(ProgressDrawTarget::hidden());
    }

    pub fn finished(&self, row: &Row) {
        if row.status <= Status::Error || (row.status == Status::Pass && !self.quiet) {
            self.bar
                .suspend(|| say(format_args!("{:<5} {}", row.status, row.id)));
        }
        self.bar.inc(1);
    }
}

pub fn conclusion(report: &Report) -> Result<String, std::fmt::Error> {
    let (mut evidence, mut summary) = (String::new(), String::new());
    let mut has_own_heading = false;
    for group in report
        .groups()
        .iter()
        .filter(|group| group.status <= Status::Warn)
    {
        let defects: Vec<&&Row> = group
            .rows
            .iter()
            .filter(|row| row.status <= Status::Warn)
            .collect();
        for row in defects.iter().take(SHOWN_PER_REQUIREMENT) {
            writeln!(
                evidence,
                "\n{} {}\n  {}",
                row.status.to_string().to_uppercase(),
                row.id,
                group.requirement
            )?;
            // The `|` prefix stops a target's output from passing for the suite's own.
            report
                .evidence(row)
                .lines()
                .try_for_each(|line| writeln!(evidence, "  | {line}"))?;
        }
        if group.requirement.is_own() && !std::mem::replace(&mut has_own_heading, true) {
            writeln!(summary, "\nyour own requirements:")?;
        }
        writeln!(summary, "{}", group.requirement)?;
        defects
            .iter()
            .try_for_each(|row| writeln!(summary, "  {:<4} {}", row.status, row.id))?;
    }
    for (reason, count) in report.reasons(Status::Blocked) {
        writeln!(summary, "{count} {reason}")?;
    }
    for (reason, count) in report.reasons(Status::Skip) {
        writeln!(summary, "{count} skipped: {reason}")?;
    }
    report
        .unjudged()
        .try_for_each(|unjudged| writeln!(summary, "{unjudged}"))?;
    for line in [report.covered(), report.target.findings(), report.mishaps()].concat() {
        writeln!(summary, "{line}")?;
    }
    for stale in &report.stale_known_failures {
        writeln!(summary, "stale known failure, delete its line: {stale}")?;
    }
    let checks = counted(report.checks.len(), "check", "checks");
    let seconds = report.seconds;
    // A partial run judges few profiles or none, and its last line says so.
    let is_shown =
        |own: &&ProfileVerdict| report.partial.is_none() || own.verdict != Conformity::NotJudged;
    let profiles = report.profiles.iter().filter(is_shown);
    let profiles: String = profiles.map(|own| format!("{own}\n")).collect();
    Ok(format!(
        "{evidence}\n{summary}{checks} in {seconds:.1} s\n\n{profiles}{}",
        report.closing_line()
    ))
}

// A deprecated path; see `compat`.
#[deprecated = "use `print_header`"]
pub fn introduce(target: &TargetSummary) {
    print_header(target, &crate::dialect::Dialect::rfc().name);
}
