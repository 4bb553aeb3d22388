//! The start of a suite run's output, its end in full detail, and the scorecard.

use std::fmt::Write as _;
use std::io::Write as _;

use super::json::Report;
use super::plural::counted;
use super::profiles::{Conformity, ProfileVerdict};
pub use super::progress::Progress;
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

/// With the evidence and the timelines, for `--verbose`.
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
    (report.stale_lines()).try_for_each(|line| writeln!(summary, "{line}"))?;
    // A partial run judges few profiles or none, and its last line says so.
    let scorecard = scorecard(report, |own| own.verdict != Conformity::NotJudged);
    Ok(format!("{evidence}\n{summary}{scorecard}"))
}

/// The verdict on each profile and on the whole. `is_of_note` picks the profiles of a partial run.
pub(super) fn scorecard(report: &Report, is_of_note: fn(&ProfileVerdict) -> bool) -> String {
    let checks = counted(report.checks.len(), "check", "checks");
    let (seconds, verdict) = (report.seconds, report.closing_line());
    let shown = report
        .profiles
        .iter()
        .filter(|own| report.partial.is_none() || is_of_note(own));
    let profiles: String = shown.map(|own| format!("{own}\n")).collect();
    format!("{checks} in {seconds:.1} s\n\n{profiles}{verdict}")
}

// A deprecated path; see `compat`.
#[deprecated = "use `print_header`"]
pub fn introduce(target: &TargetSummary) {
    print_header(target, &crate::dialect::Dialect::rfc().name);
}
