//! Several reports side by side, a column to each.

mod caveats;
mod labels;
mod markdown;

use minijinja::context;
use minijinja::value::Serde;
use serde::Serialize;

use super::json::Report;
use super::listing::Listing;
use super::pages::{self, Headline};

pub use labels::{check_labels, default_labels};

#[derive(Serialize)]
pub struct Matrix<'r> {
    columns: Vec<MatrixColumn<'r>>,
    /// Why the columns may differ although the targets do not.
    caveats: Vec<String>,
    listing: Listing<'r>,
}

#[derive(Serialize)]
struct MatrixColumn<'r> {
    label: &'r str,
    headline: Headline,
    command: String,
    version: &'r str,
    sha256: &'r str,
    /// The suite's version, the dialect and the strictness.
    conditions: String,
    #[serde(skip)]
    report: &'r Report,
}

impl<'r> Matrix<'r> {
    /// There is a label for each report.
    pub fn new(reports: &'r [Report], labels: &'r [String]) -> Self {
        let column = |(report, label): (&'r Report, &'r String)| MatrixColumn {
            label,
            headline: Headline::of(report),
            command: report.target.command(),
            version: &report.target.version,
            sha256: &report.target.sha256,
            conditions: caveats::conditions(report),
            report,
        };
        let columns = Vec::from_iter(reports.iter().zip(labels).map(column));
        let listing = Listing::of(&Vec::from_iter(reports));
        let checks = listing.whole.cells.first().map_or(0, |own| own.total);
        Matrix {
            caveats: caveats::of(&columns, checks),
            columns,
            listing,
        }
    }

    pub fn html(&self) -> anyhow::Result<String> {
        let template = include_str!("../pages/matrix.html");
        pages::render(template, context! { matrix => Serde(self) })
    }
}
