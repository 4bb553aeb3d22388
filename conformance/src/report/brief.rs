//! The default end of a suite run's output: the findings by cause, and then the scorecard.

use std::cmp::Reverse;

use itertools::Itertools;

use super::findings::Cause;
use super::json::Report;
use super::plural::counted;
use super::row::{Row, Status};
use super::terminal::scorecard;
use crate::escape::{printable, shorten};

/// The first findings are told at length while all of them fit in this many lines.
const LINES_FOR_FINDINGS: usize = 240;

/// Of the other checks of one cause, and of the lines of any list after the findings.
const MOST_NAMED: usize = 5;

pub fn conclusion(report: &Report) -> String {
    let findings = report.findings();
    let mut lines = Vec::new();
    let shortest: usize = findings.iter().map(|own| in_short(report, own).len()).sum();
    let mut spare = Some(LINES_FOR_FINDINGS.saturating_sub(shortest));
    let first_own = findings.iter().position(|own| report.is_own(own.example));
    for (index, cause) in findings.iter().enumerate() {
        if first_own == Some(index) {
            lines.extend(["".into(), "your own requirements:".into()]);
        }
        let (long, short) = (at_length(report, cause), in_short(report, cause));
        let had_room = spare.is_some();
        spare = spare.and_then(|own| own.checked_sub(long.len() - short.len()));
        lines.extend((had_room && spare.is_none()).then(String::new));
        lines.extend(if spare.is_some() { long } else { short });
    }
    lines.push(String::new());
    lines.extend(notes(report));
    if !findings.is_empty() {
        lines.push("A rerun command shows that check's timeline, and --verbose shows all.".into());
    }
    lines.push(scorecard(report, |profile| !profile.checks.is_empty()));
    lines.join("\n")
}

fn at_length(report: &Report, cause: &Cause) -> Vec<String> {
    let row = cause.example;
    let mut lines = vec![String::new(), heading(cause)];
    lines.push(match cause.requirement {
        Some(requirement) => format!("  {}", printable(&requirement.to_string())),
        None => format!("  {}", printable(&row.requirement)),
    });
    // The `|` prefix stops a target's output from passing for the suite's own.
    match row.expected_and_seen() {
        Some((expected, seen)) => lines.extend([
            format!("  | expected: {}", on_one_line(expected)),
            format!("  | seen:     {}", on_one_line(seen)),
        ]),
        None => lines.push(format!("  | {}", row.headline())),
    }
    let at = (row.step.iter()).map(|at| format!("{}:{}  {}", at.file, at.line, at.text));
    lines.extend(at.map(|at| format!("  | at:       {}", on_one_line(&at))));
    lines.extend(others_and_rerun(report, cause));
    lines
}

fn in_short(report: &Report, cause: &Cause) -> Vec<String> {
    let Row { requirement, .. } = cause.example;
    let (heading, headline) = (heading(cause), cause.example.headline());
    let first = printable(&format!("{heading} ({requirement}) | {headline}"));
    Vec::from_iter([first].into_iter().chain(others_and_rerun(report, cause)))
}

fn heading(cause: &Cause) -> String {
    let Row { status, id, .. } = cause.example;
    let mut heading = format!("{} {}", status.to_string().to_uppercase(), printable(id));
    if !cause.others.is_empty() {
        heading += &format!(" and {} more", cause.others.len());
    }
    if cause.blocks > 0 {
        heading += &format!(", blocking {}", counted(cause.blocks, "check", "checks"));
    }
    heading
}

fn others_and_rerun(report: &Report, cause: &Cause) -> impl Iterator<Item = String> {
    let others = at_most(cause.others.iter().map(|own| printable(&own.id)).collect());
    let others = (!others.is_empty()).then(|| format!("  also:     {}", others.join(", ")));
    let rerun = format!("  rerun:    {}", report.rerun_command(cause.example));
    others.into_iter().chain([rerun])
}

/// What else the verdict rests on.
fn notes(report: &Report) -> Vec<String> {
    let mut lines = Vec::new();
    let known = report.with_status(Status::Known).count();
    if known > 0 {
        let mut line = counted(known, "known failure", "known failures");
        let blocks: usize = report.known_causes().iter().map(|own| own.blocks).sum();
        if blocks > 0 {
            line += &format!(", blocking {}", counted(blocks, "check", "checks"));
        }
        lines.push(line);
    }
    let skipped = report.reasons(Status::Skip).into_iter();
    let skipped = skipped.map(|(why, count)| (count, format!("{count} skipped: {why}")));
    let unjudged = report.unjudged();
    let unjudged = unjudged.map(|own| (own.whole.len() + own.in_part.len(), own.to_string()));
    for list in [Vec::from_iter(skipped), Vec::from_iter(unjudged)] {
        let largest_first = list.into_iter().sorted_by_key(|own| Reverse(own.0));
        lines.extend(at_most(largest_first.map(|own| own.1).collect()));
    }
    lines.extend(at_most(report.mishaps()));
    lines.extend(report.stale_lines());
    lines
}

fn at_most(mut items: Vec<String>) -> Vec<String> {
    if items.len() > MOST_NAMED + 1 {
        let rest = items.split_off(MOST_NAMED).len();
        items.push(format!("and {rest} more, which --verbose lists"));
    }
    items
}

fn on_one_line(text: &str) -> String {
    printable(&shorten(&text.split_whitespace().join(" "), 240))
}
