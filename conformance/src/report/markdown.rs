//! Markdown for a CI job summary: the scorecard, the findings, and what was not judged.

use itertools::Itertools;

use super::findings::Cause;
use super::json::{Partial, Report};
use super::markdown_text::{code, escaped, fenced, folded, table};
use super::plural::counted;
use super::row::Status;

/// GitHub drops a job summary of more than 1 MiB. The findings get this much of it.
const EVIDENCE_BUDGET: usize = 600_000;

pub fn render(report: &Report) -> anyhow::Result<String> {
    let parts = [
        "## agentd conformance\n".into(),
        format!("**{}**\n", escaped(&report.closing_line())),
        notices(report),
        scorecard(report),
        findings(report),
        known_failures(report),
        "### About this run\n".into(),
        target(report),
        left_open(report),
    ];
    Ok(parts.iter().filter(|part| !part.is_empty()).join("\n"))
}

fn notices(report: &Report) -> String {
    let partial = report.partial.map(|Partial { checks, of, .. }| {
        format!("> **A partial run:** {checks} of {of} checks. It says nothing of the others.\n")
    });
    let no_verdict =
        (report.no_verdict.as_ref()).map(|why| format!("> **No verdict:** {}\n", escaped(why)));
    let stale = &report.stale_known_failures;
    let stale = (!stale.is_empty())
        .then(|| format!("Stale known failures:\n\n{}", fenced(&stale.join("\n"))));
    [partial, no_verdict, stale].iter().flatten().join("\n")
}

fn scorecard(report: &Report) -> String {
    let rows = report.profiles.iter().map(|own| {
        let particulars = escaped(&own.particulars());
        vec![own.name.to_string(), own.verdict.to_string(), particulars]
    });
    table(&["Profile", "Verdict", "Checks"].map(String::from), rows)
}

fn findings(report: &Report) -> String {
    let causes = report.findings();
    if causes.is_empty() {
        return String::new();
    }
    let mut text = format!("### Findings\n\n{}", cause_tables(report, &causes));
    for (index, cause) in causes.iter().enumerate() {
        let evidence = evidence(report, cause);
        if text.len() + evidence.len() > EVIDENCE_BUDGET {
            let rest = counted(causes.len() - index, "more finding", "more findings");
            return text + &format!("\nThe HTML and JSON reports have the evidence of {rest}.\n");
        }
        text += &evidence;
    }
    text
}

fn known_failures(report: &Report) -> String {
    let causes = report.known_causes();
    if causes.is_empty() {
        return String::new();
    }
    let count = counted(causes.len(), "requirement", "requirements");
    let summary = format!("Known failures, in {count}");
    folded(&summary, &cause_tables(report, &causes))
}

/// One for the contract's requirements, and one for the user's own.
fn cause_tables(report: &Report, causes: &[Cause]) -> String {
    let one = |(title, is_own): (&str, bool)| {
        let head = ["Status", title, "Level", "What it asks", "Checks", "Blocks"];
        let own = (causes.iter()).filter(|own| report.is_own(own.example) == is_own);
        table(&head.map(String::from), own.map(cause_row))
    };
    let tables = [("Requirement", false), ("Your own requirement", true)].map(one);
    tables.iter().filter(|own| !own.is_empty()).join("\n")
}

fn cause_row(cause: &Cause) -> Vec<String> {
    let text = match cause.requirement {
        Some(own) if own.is_own() => escaped(own.text),
        // The contract is written in Markdown.
        Some(own) => format!("{} ({})", own.text, own.source),
        None => String::new(),
    };
    let row = cause.example;
    vec![
        row.status.to_string(),
        code(&row.requirement),
        row.level.to_string(),
        text,
        (1 + cause.others.len()).to_string(),
        cause.blocks.to_string(),
    ]
}

/// The example in full, and a line for each of the others.
fn evidence(report: &Report, cause: &Cause) -> String {
    let row = cause.example;
    let others =
        (cause.others.iter()).map(|own| format!("\n{} {}: {}", own.status, own.id, own.headline()));
    let others = others.collect::<String>();
    let mut body = fenced(&report.evidence(row));
    if !others.is_empty() {
        body += &format!("\nAlso:\n\n{}", fenced(others.trim_start()));
    }
    let title = format!("{}: {} {}", row.requirement, row.status, row.id);
    folded(&title, &body)
}

fn target(report: &Report) -> String {
    let target = &report.target;
    let first = [
        format!("{} {}", target.command(), target.version),
        format!("sha256 {}", target.sha256),
    ];
    let files = (target.files.iter()).map(|own| format!("sha256 {} of {}", own.sha256, own.path));
    let dialect = (report.dialect.iter()).map(|own| format!("dialect {}", own.name));
    let offers = format!("offers {}", target.capabilities.join(" "));
    let lines = (first
        .into_iter()
        .chain(files)
        .chain(dialect)
        .chain([offers]))
    .chain(target.findings())
    .chain(report.mishaps());
    fenced(&Vec::from_iter(lines).join("\n"))
}

/// What was blocked, skipped and covered.
fn left_open(report: &Report) -> String {
    let reasons = [Status::Blocked, Status::Skip]
        .into_iter()
        .flat_map(|status| {
            let reasons = report.reasons(status).into_iter();
            reasons.map(move |(reason, count)| format!("{count} × {status}: {reason}"))
        });
    let lines = reasons.chain(report.covered());
    let mut text: String = lines.map(|own| format!("- {}\n", escaped(&own))).collect();
    let unjudged = report.unjudged().map(|own| own.with_ids()).join("\n");
    if !unjudged.is_empty() {
        text += &folded("What the dialect left unjudged", &fenced(&unjudged));
    }
    text
}
