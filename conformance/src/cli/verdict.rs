//! From the rows of a suite run to what may be said of the target as a whole.

use strum::IntoEnumIterator;

use crate::check::Check;
use crate::checks::MANIFEST;
use crate::report::{Conformity, Partial, ProfileVerdict, Report, Row, Status};
use crate::requirements::Profile;

pub const INTERRUPTED: &str = "interrupted";

/// How many checks there are, in all and in each profile.
pub struct Extent {
    pub total: usize,
    pub profile_sizes: Vec<(Profile, usize)>,
}

impl Extent {
    pub fn of(all: &[Check]) -> Self {
        let size = |profile| {
            (
                profile,
                count(profile, all.iter().map(|own| &own.requirement)),
            )
        };
        Extent {
            total: all.len(),
            profile_sizes: Profile::iter().map(size).collect(),
        }
    }

    /// `present` has the requirement of each check that is not left out.
    pub fn left_out<'r>(
        &self,
        profile: Profile,
        present: impl Iterator<Item = &'r String>,
    ) -> usize {
        let size = self.profile_sizes.iter().find(|own| own.0 == profile);
        size.map_or(0, |own| own.1)
            .saturating_sub(count(profile, present))
    }
}

/// Gives a report its verdicts. `doubt` is a reason from outside its rows not to let it pass. With
/// `may_show_nothing` a skip is no such reason, as under nextest, where each is a test of its own.
pub fn conclude(
    report: &mut Report,
    extent: &Extent,
    doubt: Option<String>,
    may_show_nothing: bool,
) {
    let rows = &report.checks;
    // A blocked check's failed prerequisite is among the rows, and decides the verdict.
    let has_failed = !report.stale_known_failures.is_empty()
        || report
            .with_status(Status::Fail)
            .any(|row| !report.is_own(row));
    let (checks, of) = (rows.len(), extent.total);
    let is_partial = checks < of || report.interrupted;
    report.partial = is_partial.then_some(Partial { checks, of });
    let has_an_error = rows.iter().any(|row| row.status == Status::Error);
    let lack = no_verdict(rows, is_partial).filter(|_| has_an_error || !may_show_nothing);
    let interrupt = report.interrupted.then(|| INTERRUPTED.into());
    report.no_verdict = interrupt.or(doubt).or(lack).filter(|_| !has_failed);
    report.conforms = !has_failed && report.no_verdict.is_none();
    let left_out = |profile| extent.left_out(profile, rows.iter().map(|own| &own.requirement));
    report.profiles = ProfileVerdict::all(rows, left_out);
    // A law that has not watched every sandbox may yet be broken, in any profile.
    let passed = report
        .profiles
        .iter_mut()
        .filter(|own| own.verdict == Conformity::Conforms);
    for profile in passed.filter(|_| report.interrupted) {
        profile.verdict = Conformity::NotJudged;
        profile.why = "the laws have not watched every check".into();
    }
}

fn count<'r>(profile: Profile, requirements: impl Iterator<Item = &'r String>) -> usize {
    requirements
        .filter(|id| ProfileVerdict::profile_of(id) == Some(profile))
        .count()
}

/// Why a suite run in which nothing failed still does not show that the target conforms.
fn no_verdict(rows: &[Row], is_partial: bool) -> Option<String> {
    if let Some(row) = rows.iter().find(|row| row.status == Status::Error) {
        return Some(format!(
            "the suite itself failed in {}: {}",
            row.id, row.detail
        ));
    }
    let has_a_result = |row: &Row| match row.status {
        Status::Pass | Status::Warn | Status::Fail => true,
        Status::Known => row.id != MANIFEST,
        _ => false,
    };
    let is_founded = |profile| ProfileVerdict::lack_of_foundation(profile, rows).is_none();
    match is_partial {
        true if !rows.iter().any(has_a_result) => {
            Some("nothing was shown: each chosen check was skipped or blocked".into())
        }
        false if !Profile::iter().any(is_founded) => {
            Some("nothing was shown: the target passed the first check of no profile".into())
        }
        _ => None,
    }
}
