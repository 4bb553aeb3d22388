//! The `matrix` command: JSON reports side by side.

use std::path::PathBuf;

use clap::Args;
use itertools::Itertools;

use super::output_files::{check_all_writable, write};
use crate::report::Report;
use crate::report::matrix::{Matrix, check_labels, default_labels};
use crate::report::terminal::say;

#[derive(Args)]
pub struct MatrixArgs {
    /// The reports, as written by --json; each becomes a column
    #[arg(value_name = "REPORT", required = true)]
    reports: Vec<PathBuf>,
    /// A column's name; give one for each report, in their order [default: the target's name and
    /// version]
    #[arg(long = "label", value_name = "NAME")]
    labels: Vec<String>,
    /// Write one self-contained page, with every check
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Write Markdown [default: print it, unless --html is given]
    #[arg(long, value_name = "FILE")]
    markdown: Option<PathBuf>,
}

/// It judges nothing, so the answer is the good one whatever the reports say.
pub fn run(args: &MatrixArgs) -> anyhow::Result<bool> {
    let files = &args.reports;
    let reports: Vec<Report> = files.iter().map(|own| Report::read(own)).try_collect()?;
    let labels = match args.labels.is_empty() {
        true => default_labels(&reports, files),
        false => check_labels(&args.labels, reports.len())?,
    };
    check_all_writable(args.html.iter().chain(&args.markdown), files)?;
    let matrix = Matrix::new(&reports, &labels);
    if let Some(path) = &args.html {
        write(path, &matrix.html()?)?;
    }
    match (&args.markdown, &args.html) {
        (Some(path), _) => write(path, &matrix.markdown())?,
        (None, None) => say(matrix.markdown().trim_end()),
        (None, Some(_)) => {}
    }
    Ok(true)
}
