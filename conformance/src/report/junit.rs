//! JUnit XML: one test suite to a family, and one for the user's own requirements.

use std::time::Duration;

use quick_junit::{NonSuccessKind, Property, TestCase, TestCaseStatus, TestSuite};

use super::json::Report;
use super::row::{Row, Status};
use crate::escape::printable;

pub fn render(report: &Report) -> anyhow::Result<String> {
    let family = |row: &Row| match report.is_own(row) {
        true => "own-requirements".into(),
        false => row.id.split('/').next().unwrap_or_default().to_string(),
    };
    let mut junit = quick_junit::Report::new("agentd-conformance");
    junit.set_time(Duration::from_secs_f64(report.seconds));
    for rows in report.checks.chunk_by(|a, b| family(a) == family(b)) {
        let mut suite = TestSuite::new(family(&rows[0]));
        if let Some(dialect) = &report.dialect {
            suite.add_property(("dialect", dialect.name.as_str()));
        }
        suite.add_property(Property::new("verdict", report.closing_line()));
        for own in &report.profiles {
            suite.add_property(Property::new(
                format!("profile.{}", own.name),
                own.verdict.to_string(),
            ));
        }
        for row in rows {
            let mut case = TestCase::new(&row.id, status(report, row));
            case.set_classname(&row.requirement)
                .set_time(Duration::from_secs_f64(row.seconds));
            case.add_properties(
                row.gaps
                    .iter()
                    .map(|gap| Property::new("unjudged", printable(gap))),
            );
            case.add_properties(
                row.first_try
                    .iter()
                    .map(|why| Property::new("first_try", why)),
            );
            suite.add_test_case(case);
        }
        junit.add_test_suite(suite);
    }
    if !report.stale_known_failures.is_empty() {
        let stale = |why| TestCase::new(why, TestCaseStatus::non_success(NonSuccessKind::Failure));
        let mut suite = TestSuite::new("known-failures");
        suite.add_test_cases(report.stale_known_failures.iter().map(stale));
        junit.add_test_suite(suite);
    }
    // Otherwise a reader of this file alone would see nothing but skips.
    if let Some(why) = &report.no_verdict {
        let mut suite = TestSuite::new("verdict");
        suite.add_test_case(TestCase::new(
            why,
            TestCaseStatus::non_success(NonSuccessKind::Error),
        ));
        junit.add_test_suite(suite);
    }
    Ok(junit.to_string()?)
}

/// JUnit has no warning, so whatever neither passed nor failed shows as skipped.
fn status(report: &Report, row: &Row) -> TestCaseStatus {
    let mut status = match row.status {
        Status::Pass => return TestCaseStatus::success(),
        Status::Fail => TestCaseStatus::non_success(NonSuccessKind::Failure),
        Status::Error => TestCaseStatus::non_success(NonSuccessKind::Error),
        _ => TestCaseStatus::skipped(),
    };
    status.set_message(format!("{}: {}", row.status, row.headline()));
    if row.status.is_defect() {
        status.set_description(report.evidence(row));
    }
    status
}
