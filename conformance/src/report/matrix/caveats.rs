//! What a reader must know before comparing the columns.

use itertools::Itertools;

use super::MatrixColumn;
use crate::report::{Partial, Report};

pub(super) fn conditions(report: &Report) -> String {
    let (version, dialect) = (&report.suite_version, dialect(report));
    format!("suite {version}, dialect {dialect}, {}", strictness(report))
}

/// `checks` is how many the reports have between them.
pub(super) fn of(columns: &[MatrixColumn], checks: usize) -> Vec<String> {
    let unlike = |opening: &str, value_of: fn(&Report) -> &str| {
        let values = Vec::from_iter(columns.iter().map(|own| value_of(own.report)).unique());
        let with_its_columns = |value: &&str| {
            let own = columns.iter().filter(|own| value_of(own.report) == *value);
            format!("{value} for {}", own.map(|own| own.label).join(", "))
        };
        let each = values.iter().map(with_its_columns).join("; ");
        (values.len() > 1).then(|| format!("{opening}: {each}."))
    };
    let differences = [
        unlike(
            "The suite's versions differ, and so may its checks",
            |report| &report.suite_version,
        ),
        unlike("The dialects differ, and so may what is skipped", dialect),
        unlike(
            "The strictness differs, so a broken should fails in one column and warns in another",
            strictness,
        ),
    ];
    let absences = (columns.iter().any(|own| own.report.checks.len() < checks))
        .then(|| "A check is absent from a column if only other reports have it.".into());
    let of_all = differences.into_iter().chain([absences]).flatten();
    let of_each = columns.iter().flat_map(of_one_column);
    of_each.chain(of_all).collect()
}

fn of_one_column(column: &MatrixColumn) -> impl Iterator<Item = String> {
    let MatrixColumn { label, report, .. } = column;
    let partial = (report.partial).map(|Partial { checks, of, .. }| {
        format!("{label} is a partial run: {checks} of {of} checks.")
    });
    let no_verdict =
        (report.no_verdict.as_ref()).map(|why| format!("{label} has no verdict: {why}"));
    let is_old = report.profiles.is_empty().then(|| {
        format!("{label} is from a suite that did not judge profiles, or mark a run as partial.")
    });
    [partial, no_verdict, is_old].into_iter().flatten()
}

/// Before there were dialects, the suite spoke only the RFC's.
fn dialect(report: &Report) -> &str {
    let rfc = &crate::dialect::Dialect::rfc().name;
    report.dialect.as_ref().map_or(rfc, |own| &own.name)
}

fn strictness(report: &Report) -> &str {
    if report.strict {
        "strict"
    } else {
        "not strict"
    }
}
