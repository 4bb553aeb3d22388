//! Runs the suite as a user does, and reads its JSON report.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::ensure;
use serde::Deserialize;

pub struct Suite {
    path: PathBuf,
    pub ids: Vec<String>,
}

#[derive(Deserialize)]
pub struct Report {
    pub checks: Vec<Row>,
}

#[derive(Deserialize)]
pub struct Row {
    pub id: String,
    pub status: String,
    pub detail: String,
    pub blocked_by: Option<String>,
}

impl Row {
    pub fn on_one_line(&self) -> String {
        self.detail.split_whitespace().collect::<Vec<_>>().join(" ")
    }
}

impl Suite {
    pub fn new(path: &Path) -> anyhow::Result<Self> {
        let mut suite = Suite {
            path: path.into(),
            ids: Vec::new(),
        };
        suite.ids = suite.list(&[])?;
        Ok(suite)
    }

    /// Adds those of these ids that the suite takes for cases, although a default run lacks them.
    pub fn add_cases(&mut self, spelled_out: &[&str]) -> anyhow::Result<()> {
        let mut cases = self.list(&[&["--exact"], spelled_out].concat())?;
        cases.retain(|id| !self.ids.contains(id));
        self.ids.extend(cases);
        Ok(())
    }

    fn list(&self, args: &[&str]) -> anyhow::Result<Vec<String>> {
        let listed = Command::new(&self.path).arg("--list").args(args).output()?;
        ensure!(
            listed.status.success(),
            "the suite cannot list its checks: {}",
            String::from_utf8_lossy(&listed.stderr)
        );
        Ok(String::from_utf8(listed.stdout)?
            .lines()
            .map(String::from)
            .collect())
    }

    pub fn run<'a>(
        &self,
        target: &Path,
        args: impl IntoIterator<Item = &'a str>,
    ) -> anyhow::Result<Report> {
        let report = target.with_extension("json");
        let output = Command::new(&self.path)
            .arg("--bin")
            .arg(target)
            .arg("--json")
            .arg(&report)
            .args(args)
            .output()?;
        let has_verdict = matches!(output.status.code(), Some(0 | 1));
        ensure!(
            has_verdict,
            "the suite could not run: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        Ok(serde_json::from_slice(&fs::read(report)?)?)
    }
}
