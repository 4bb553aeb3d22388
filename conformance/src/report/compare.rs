//! What changed between two reports.

use std::collections::BTreeMap;
use std::fmt;

use super::json::Report;
use super::plural::counted;
use super::row::Status;
use crate::escape::printable;

#[derive(Default)]
pub struct Comparison {
    pub regressions: Vec<String>,
    pub fixes: Vec<String>,
    pub others: Vec<String>,
}

impl Comparison {
    pub fn between(before: &Report, after: &Report) -> Self {
        let mut statuses: BTreeMap<&str, [Option<Status>; 2]> = BTreeMap::new();
        for (side, report) in [before, after].into_iter().enumerate() {
            report
                .checks
                .iter()
                .for_each(|row| statuses.entry(&row.id).or_default()[side] = Some(row.status));
        }
        let mut comparison = Comparison::default();
        for (id, [was, is]) in statuses.into_iter().filter(|(_, [was, is])| was != is) {
            let list = match (was, is) {
                // A check that is now skipped or absent no longer shows that the target conforms.
                (Some(Status::Pass), _) | (_, Some(Status::Fail)) => &mut comparison.regressions,
                (Some(was), Some(Status::Pass)) if was != Status::Skip => &mut comparison.fixes,
                _ => &mut comparison.others,
            };
            let [was, is] =
                [was, is].map(|status| status.map_or("absent".into(), |status| status.to_string()));
            list.push(format!("{}: {was} -> {is}", printable(id)));
        }
        comparison
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (label, lines) in [
            ("regression", &self.regressions),
            ("fix", &self.fixes),
            ("change", &self.others),
        ] {
            lines
                .iter()
                .try_for_each(|line| writeln!(f, "{label:<10} {line}"))?;
        }
        write!(
            f,
            "{}, {}, {}",
            counted(self.regressions.len(), "regression", "regressions"),
            counted(self.fixes.len(), "fix", "fixes"),
            counted(self.others.len(), "other change", "other changes")
        )
    }
}
