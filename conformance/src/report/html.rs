//! One self-contained page: the requirement matrix, and each failure's timeline in lanes.

use minijinja::value::Serde;
use minijinja::{Environment, context};

use super::json::Report;

pub fn render(report: &Report) -> anyhow::Result<String> {
    // The `.html` name turns on escaping for everything that the template prints.
    let page = Environment::new().render_named_str(
        "report.html",
        include_str!("report.html"),
        context! {
            report => Serde(report),
            groups => Serde(report.groups()),
            verdict => report.closing_line(),
            particulars => Vec::from_iter(report.profiles.iter().map(|own| own.particulars())),
            notes => [report.target.findings(), report.mishaps()].concat(),
            covered => report.covered(),
        },
    )?;
    Ok(page)
}
