//! Markdown for a CI job summary. A target's text appears only inside code fences.

use std::fmt::Write;

use super::json::Report;
use super::row::Status;

/// GitHub drops a job summary of more than 1 MiB.
const EVIDENCE_BUDGET: usize = 800_000;

pub fn render(report: &Report) -> anyhow::Result<String> {
    let mut page = format!(
        "## agentd conformance\n\n**{}**\n\n",
        escaped(&report.closing_line())
    );
    let subject = &report.target;
    let offers = subject.capabilities.join(" ");
    let dialect = report
        .dialect
        .as_ref()
        .map(|dialect| format!("\ndialect {}", dialect.name))
        .unwrap_or_default();
    page += "| Profile | Verdict | Checks |\n|---|---|---|\n";
    for own in &report.profiles {
        writeln!(
            page,
            "| {} | {} | {} |",
            own.name,
            own.verdict,
            escaped(&own.particulars())
        )?;
    }
    page.push('\n');
    let files = subject.files.iter();
    let sums: String = files
        .map(|own| format!("\nsha256 {} of {}", own.sha256, own.path))
        .collect();
    let notes = [subject.findings(), report.mishaps()].concat();
    let notes: String = notes.iter().map(|line| format!("\n{line}")).collect();
    page += &fenced(&format!(
        "{} {}\nsha256 {}{sums}{dialect}\noffers {offers}{notes}",
        subject.command(),
        subject.version,
        subject.sha256
    ));

    let groups = report.groups();
    let (own, unmet): (Vec<_>, Vec<_>) = groups
        .iter()
        .filter(|group| group.status.is_defect())
        .partition(|group| group.requirement.is_own());
    if !unmet.is_empty() {
        page +=
            "\n| Status | Requirement | Level | Source | What it asks |\n|---|---|---|---|---|\n";
    }
    for group in &unmet {
        let r = group.requirement;
        writeln!(
            page,
            "| {} | `{}` | {} | {} | {} |",
            group.status, r.id, r.level, r.source, r.text
        )?;
    }
    if !own.is_empty() {
        page += "\n| Status | Your own requirement | Level | What it asks |\n|---|---|---|---|\n";
    }
    for group in &own {
        let (r, status) = (group.requirement, group.status);
        let text = escaped(r.text);
        writeln!(page, "| {status} | `{}` | {} | {text} |", r.id, r.level)?;
    }
    page.push('\n');
    for status in [Status::Blocked, Status::Skip] {
        for (reason, count) in report.reasons(status) {
            writeln!(page, "- {count} × {status}: {}", escaped(reason))?;
        }
    }
    for line in report.covered() {
        writeln!(page, "- {}", escaped(&line))?;
    }
    let unjudged: Vec<String> = report
        .unjudged()
        .map(|unjudged| unjudged.with_ids())
        .collect();
    if !unjudged.is_empty() {
        write!(
            page,
            "\n<details><summary>What the dialect left unjudged</summary>\n\n{}\n</details>\n",
            fenced(&unjudged.join("\n"))
        )?;
    }
    if !report.stale_known_failures.is_empty() {
        write!(
            page,
            "\nStale known failures:\n\n{}",
            fenced(&report.stale_known_failures.join("\n"))
        )?;
    }
    for row in report
        .with_status(Status::Fail)
        .chain(report.with_status(Status::Warn))
    {
        let evidence = if page.len() < EVIDENCE_BUDGET {
            report.evidence(row)
        } else {
            row.headline()
        };
        write!(
            page,
            "\n<details><summary>{} {}</summary>\n\n{}\n</details>\n",
            row.status,
            row.id,
            fenced(&evidence)
        )?;
    }
    Ok(page)
}

/// For the user's text: a requirement's, or the name of a dialect file in the closing line.
fn escaped(text: &str) -> String {
    text.chars()
        .flat_map(|c| {
            "\\`*_[]<>&~|"
                .contains(c)
                .then_some('\\')
                .into_iter()
                .chain([c])
        })
        .collect()
}

/// The fence is longer than any run of backticks inside, so nothing can close it early.
fn fenced(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(3.max(longest + 1));
    format!("{fence}text\n{text}\n{fence}\n")
}
