//! JUnit XML: one test suite to a family, and one for the user's own requirements. It keeps to
//! `junit-10.xsd` of Jenkins' xUnit plugin, but for the root's `skipped`, which users may read.

use std::time::Duration;

use itertools::Itertools;
use quick_junit::{NonSuccessKind, Property, TestCase, TestCaseStatus, TestSuite};

use super::json::Report;
use super::listing::family_of;
use super::row::{Row, Status};
use crate::escape::printable;

const PACKAGE: &str = "agentd-conformance";

pub fn render(report: &Report) -> anyhow::Result<String> {
    let checks = report.checks.iter().map(|row| match report.is_own(row) {
        true => ("own-requirements", check_case(report, row)),
        false => (family_of(&row.id), check_case(report, row)),
    });
    let stale = (report.stale_known_failures.iter())
        .map(|why| case_without_a_check("known-failures", NonSuccessKind::Failure, why));
    // Otherwise a reader of this file alone would see nothing but skips.
    let no_verdict = (report.no_verdict.iter())
        .map(|why| case_without_a_check("verdict", NonSuccessKind::Error, why));
    let cases = Vec::from_iter(checks.chain(stale).chain(no_verdict));
    let names = Vec::from_iter(cases.iter().map(|(name, _)| *name).unique());
    let mut cases = cases.into_iter().into_group_map();

    let mut junit = quick_junit::Report::new(PACKAGE);
    junit.set_time(duration(report.seconds));
    for name in names {
        junit.add_test_suite(suite(report, name, cases.remove(name).unwrap_or_default()));
    }
    Ok(legal(&junit.to_string()?))
}

/// Its time is the sum of its cases' times. They overlap, so it can exceed that of the whole.
fn suite(report: &Report, name: &str, cases: Vec<TestCase>) -> TestSuite {
    let mut suite = TestSuite::new(name);
    let times = cases.iter().filter_map(|case| case.time);
    suite.set_time(times.fold(Duration::ZERO, Duration::saturating_add));
    suite.extra.insert("package".into(), PACKAGE.into());
    if let Some(dialect) = &report.dialect {
        suite.add_property(("dialect", dialect.name.as_str()));
    }
    suite.add_property(Property::new("verdict", report.closing_line()));
    for own in &report.profiles {
        let name = format!("profile.{}", own.name);
        suite.add_property(Property::new(name, own.verdict.to_string()));
    }
    suite.add_test_cases(cases);
    suite
}

fn check_case(report: &Report, row: &Row) -> TestCase {
    let mut case = TestCase::new(&row.id, status(report, row));
    case.set_classname(&row.requirement)
        .set_time(duration(row.seconds));
    let gaps = (row.gaps.iter()).map(|gap| format!("unjudged: {}", printable(gap)));
    let first_try = row.first_try.iter().map(|why| format!("first try: {why}"));
    let notes = gaps.chain(first_try).join("\n");
    if !notes.is_empty() {
        case.set_system_out(notes);
    }
    case
}

/// For what fails the suite run although no check failed. Returns it with its suite's name.
fn case_without_a_check<'s>(
    suite: &'s str,
    kind: NonSuccessKind,
    why: &str,
) -> (&'s str, TestCase) {
    let mut status = TestCaseStatus::non_success(kind);
    status.set_type(suite).set_message(why).set_description(why);
    let mut case = TestCase::new(why, status);
    case.set_classname(suite).set_time(Duration::ZERO);
    (suite, case)
}

/// JUnit has no warning, so whatever neither passed nor failed shows as skipped.
fn status(report: &Report, row: &Row) -> TestCaseStatus {
    let mut status = match row.status {
        Status::Pass => return TestCaseStatus::success(),
        Status::Fail => TestCaseStatus::non_success(NonSuccessKind::Failure),
        Status::Error => TestCaseStatus::non_success(NonSuccessKind::Error),
        _ => TestCaseStatus::skipped(),
    };
    let message = format!("{}: {}", row.status, row.headline());
    // GitLab shows an element's text, and not its message.
    let text = match row.status <= Status::Error {
        true => report.evidence(row),
        false => message.clone(),
    };
    status.set_type(row.status.to_string());
    status.set_message(message).set_description(text);
    status
}

/// A report that was read from a file can hold any number.
fn duration(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(seconds).unwrap_or_default()
}

/// The crate removes the control characters that XML forbids, but not these two.
fn legal(xml: &str) -> String {
    xml.replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}
