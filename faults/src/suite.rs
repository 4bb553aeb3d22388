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
        let listed = Command::new(path).arg("--list").output()?;
        ensure!(
            listed.status.success(),
            "the suite cannot list its checks: {}",
            String::from_utf8_lossy(&listed.stderr)
        );
        Ok(Suite {
            path: path.into(),
            ids: String::from_utf8(listed.stdout)?
                .lines()
                .map(String::from)
                .collect(),
        })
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
