//! One self-contained page: the scorecard, the findings, and every check with its evidence.

use std::collections::BTreeMap;

use minijinja::context;
use minijinja::value::Serde;

use super::json::Report;
use super::listing::{ListedRequirement, Listing};
use super::pages::{self, Headline};
use super::row::Status;

pub fn render(report: &Report) -> anyhow::Result<String> {
    let mut listing = Listing::of(&[report]);
    for area in &mut listing.areas {
        put_the_worst_first(&mut area.requirements);
    }
    let with_evidence = (report.checks.iter()).filter(|row| row.status <= Status::Error);
    let reruns = BTreeMap::from_iter(with_evidence.map(|row| (&row.id, report.rerun_command(row))));
    let with_gaps = report.checks.iter().filter(|row| !row.gaps.is_empty());
    let context = context! {
        report => Serde(report),
        closing_line => report.closing_line(),
        headline => Serde(Headline::of(report)),
        findings => Serde(report.findings()),
        known => Serde(report.known_causes()),
        listing => Serde(listing),
        reruns => Serde(reruns),
        gaps => Serde(BTreeMap::from_iter(with_gaps.map(|row| (&row.id, &row.gaps)))),
        notes => [report.target.findings(), report.mishaps()].concat(),
        covered => report.covered(),
    };
    pages::render(include_str!("pages/report.html"), context)
}

fn put_the_worst_first(requirements: &mut [ListedRequirement]) {
    for requirement in &mut *requirements {
        requirement.checks.sort_by_key(|check| check.first.status);
    }
    requirements.sort_by_key(|own| own.checks[0].first.status);
}
