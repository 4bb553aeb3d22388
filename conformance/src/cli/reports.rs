//! Where a report goes: to the terminal, to the files that the user names, and into the exit code.

use std::path::PathBuf;

use anyhow::anyhow;
use clap::Args;

use super::output_files::write;
use crate::report::terminal::{self, say};
use crate::report::{self, Report};

type Render = fn(&Report) -> anyhow::Result<String>;

#[derive(Args)]
pub struct ReportArgs {
    /// Print a line for each check and the timelines of failures, as a run of one check does
    #[arg(long, short, help_heading = "Reports")]
    pub verbose: bool,
    /// Write the versioned JSON report
    #[arg(long, value_name = "FILE", help_heading = "Reports")]
    json: Option<PathBuf>,
    /// Write JUnit XML
    #[arg(long, value_name = "FILE", help_heading = "Reports")]
    junit: Option<PathBuf>,
    /// Write a Markdown summary for a CI job
    #[arg(long, value_name = "FILE", help_heading = "Reports")]
    markdown: Option<PathBuf>,
    /// Write a self-contained HTML page
    #[arg(long, value_name = "FILE", help_heading = "Reports")]
    html: Option<PathBuf>,
}

impl ReportArgs {
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.formats().map(|(path, _)| path)
    }

    /// A file that cannot be written after all costs none of the others.
    pub fn deliver(&self, report: &Report, is_one_check: bool) -> anyhow::Result<()> {
        let written = (self.formats()).map(|(path, render)| write(path, &render(report)?));
        let written: Vec<_> = written.collect();
        say(match self.verbose || is_one_check {
            true => terminal::conclusion(report)?,
            false => report::brief::conclusion(report),
        });
        written.into_iter().collect()
    }

    fn formats(&self) -> impl Iterator<Item = (&PathBuf, Render)> {
        let json: Render = |report| Ok(serde_json::to_string_pretty(report)? + "\n");
        let formats = [
            (&self.json, json),
            (&self.junit, report::junit::render),
            (&self.markdown, report::markdown::render),
            (&self.html, report::html::render),
        ];
        (formats.into_iter()).filter_map(|(path, render)| Some((path.as_ref()?, render)))
    }
}

/// An error stands for exit 2.
pub fn outcome(report: &Report) -> anyhow::Result<bool> {
    match &report.no_verdict {
        Some(why) => Err(anyhow!("{why}")),
        None => Ok(report.succeeds()),
    }
}
