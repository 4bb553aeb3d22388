//! `--rerun-failed`: the checks that an earlier report leaves open.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{bail, ensure};

use crate::check::Check;
use crate::escape::printable;
use crate::report::{Report, Row, Status};

pub struct EarlierRun {
    name: String,
    report: Report,
    /// What failed, warned or ended in an error, where that was seen, and all that it blocked.
    pub ids: BTreeSet<String>,
}

impl EarlierRun {
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let (name, report) = (path.display().to_string(), Report::read(path)?);
        let blocked = report.blocked_with_origins().into_iter();
        let blocked = blocked
            .filter(|(_, origin)| is_open(origin))
            .map(|own| own.0);
        let rows = report
            .checks
            .iter()
            .filter(|own| is_open(own))
            .chain(blocked);
        let ids = rows.flat_map(|own| [&own.id].into_iter().chain(&own.seen_in));
        let ids: BTreeSet<String> = ids.cloned().collect();
        ensure!(
            !ids.is_empty() || !report.interrupted,
            "{name} was interrupted before any check failed; run the suite again"
        );
        ensure!(
            !ids.is_empty(),
            "nothing to rerun: no check failed or warned in {name}"
        );
        Ok(EarlierRun { name, report, ids })
    }

    /// Otherwise a `should` that failed then would only warn now.
    pub fn was_strict(&self) -> bool {
        self.report.strict
    }

    pub fn keep_its_checks(&self, chosen: &mut Vec<&Check>, all: &[Check]) -> anyhow::Result<()> {
        let name = &self.name;
        let is_unknown = |id: &&String| all.iter().all(|own| own.id != **id);
        if let Some(id) = self.ids.iter().find(is_unknown) {
            let id = printable(id);
            bail!("{name} has the check {id}, and this suite run does not; give its --fixtures");
        }
        chosen.retain(|own| self.ids.contains(&own.id));
        ensure!(
            !chosen.is_empty(),
            "the filters leave out all that failed in {name}"
        );
        Ok(())
    }

    /// The default target is likely to be another one, and to pass.
    pub fn check_default_target(&self, path: &Path) -> anyhow::Result<()> {
        ensure!(
            Path::new(&self.report.target.path) == path,
            "{} is about {}; name the binary to test with --bin PATH",
            self.name,
            printable(&self.report.target.command())
        );
        Ok(())
    }

    /// A failure that is now skipped has not been shown to be mended.
    pub fn doubt_about(&self, rows: &[Row]) -> Option<String> {
        let has_failed = |id: &str| {
            self.report
                .with_status(Status::Fail)
                .any(|own| own.id == id)
        };
        let row = rows
            .iter()
            .find(|own| own.status == Status::Skip && has_failed(&own.id))?;
        let Row { id, detail, .. } = row;
        Some(format!(
            "{id} failed in {}, and is now skipped: {detail}",
            self.name
        ))
    }
}

fn is_open(row: &Row) -> bool {
    matches!(row.status, Status::Fail | Status::Warn | Status::Error)
}
