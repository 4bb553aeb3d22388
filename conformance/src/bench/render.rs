//! A contest's report as a table, for a terminal and for a CI job's summary.

use itertools::Itertools;

use super::interval::Interval;
use super::report::{BenchReport, BenchRow, ContenderSummary};
use super::score::{BenchResult, Limit};
use crate::report::markdown_text::{escaped, fenced, table};

const COLUMNS: usize = 7;

impl BenchReport {
    pub fn text(&self) -> String {
        let table = self.table();
        let width = |column: usize| {
            let widths = table.iter().map(|row| row[column].chars().count());
            widths.max().unwrap_or_default()
        };
        let line = |row: &[String; COLUMNS]| {
            let padded = |(column, cell)| format!("{cell:0$}", width(column));
            let line = row.iter().enumerate().map(padded).join("  ");
            line.trim_end().to_string()
        };
        let parts = [
            self.sides(),
            table.iter().map(line).join("\n"),
            self.notes().join("\n"),
            self.closing_line(),
        ];
        parts.iter().filter(|part| !part.is_empty()).join("\n\n")
    }

    pub fn markdown(&self) -> String {
        let rows = self.table();
        let details = [self.sides()].into_iter().chain(self.notes()).join("\n");
        format!(
            "## agentd benchmarks\n\n**{}**\n\n{}\n{}",
            escaped(&self.closing_line()),
            table(&rows[0], rows[1..].iter().map(Vec::from)),
            fenced(&details)
        )
    }

    fn sides(&self) -> String {
        let describe = |name, own: &ContenderSummary| {
            let program = format!("{} {}", own.target.command(), own.target.version);
            let (dialect, transport) = (&own.dialect, &own.transport);
            format!(
                "{name}: {}, dialect {dialect}, over {transport}",
                program.trim_end()
            )
        };
        let old = self.old.iter().map(|own| describe("old", own));
        [describe("new", &self.new)]
            .into_iter()
            .chain(old)
            .join("\n")
    }

    /// The first row is the headings. It holds none of the target's text.
    fn table(&self) -> Vec<[String; COLUMNS]> {
        let baseline = self.old.as_ref().map_or("empty program", |_| "old");
        let interval = format!("{}% interval", self.confidence * 100.0);
        let headings = [
            "scenario", "new", baseline, "ratio", &interval, "rounds", "result",
        ];
        let rows = self.scenarios.iter().map(BenchRow::cells);
        [headings.map(String::from)]
            .into_iter()
            .chain(rows)
            .collect()
    }

    fn notes(&self) -> Vec<String> {
        self.scenarios.iter().filter_map(BenchRow::note).collect()
    }

    fn closing_line(&self) -> String {
        let named = |is_wanted: fn(BenchResult) -> bool| {
            let rows = self.scenarios.iter().filter(|row| is_wanted(row.result));
            rows.map(BenchRow::headline).join(", ")
        };
        let verdict = match &self.no_verdict {
            Some(why) => format!("no verdict: {why}"),
            None if !self.passed => format!("failed: {}", named(BenchResult::is_a_finding)),
            None => match self.scenarios.iter().find_map(|row| row.limit) {
                Some(limit) => format!("passed: nothing is past {}", limit.in_words()),
                None => "measured, with no limit".into(),
            },
        };
        match named(|own| own == BenchResult::NotMeasured).as_str() {
            "" => verdict,
            left_out => format!("{verdict}; {left_out}"),
        }
    }
}

impl BenchRow {
    fn cells(&self) -> [String; COLUMNS] {
        let figure = |own: Option<f64>| own.map(|own| format!("{} {}", rounded(own), self.unit));
        let ends = |own: Interval| format!("{} to {}", rounded(own.low), rounded(own.high));
        [
            Some(self.name.to_string()),
            figure(self.new),
            figure(self.baseline),
            self.ratio.map(|own| rounded(own.median)),
            self.ratio.map(ends),
            self.new.map(|_| self.rounds.to_string()),
            Some(self.result.to_string()),
        ]
        .map(|cell| cell.unwrap_or("-".into()))
    }

    fn note(&self) -> Option<String> {
        let note = match (self.limit, self.excess) {
            (Some(Limit::Excess(_)), Some(Interval { median, low, high })) => {
                format!("{median:.3} ms above an empty program ({low:.3} to {high:.3})")
            }
            _ => self.why.clone()?,
        };
        Some(format!("{}: {note}", self.name))
    }

    fn headline(&self) -> String {
        match (self.result, self.limit) {
            (BenchResult::PastTheLimit, Some(limit)) => {
                format!("{} is past {}", self.name, limit.in_words())
            }
            (BenchResult::Failed, _) => format!("{} does not work", self.name),
            (result, _) => format!("{} is {result}", self.name),
        }
    }
}

impl Limit {
    fn in_words(self) -> String {
        match self {
            Limit::Ratio(ratio) => format!("{} times the old build", rounded(ratio)),
            Limit::Excess(ms) => format!("{ms} ms above an empty program"),
        }
    }
}

/// To three digits, or to the whole number if that has more.
fn rounded(value: f64) -> String {
    let decimals = (2.0 - value.log10().floor()).clamp(0.0, 6.0) as usize;
    format!("{value:.decimals$}")
}
