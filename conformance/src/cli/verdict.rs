//! From the rows of a suite run to what may be said of the target as a whole.

use strum::IntoEnumIterator;

use crate::check::Check;
use crate::checks::MANIFEST;
use crate::report::{Partial, ProfileVerdict, Row, Status};
use crate::requirements::Profile;

/// How many of a profile's checks are not among those with these ids.
pub fn left_out(profile: Profile, all: &[Check], is_among: impl Fn(&str) -> bool) -> usize {
    let is_in_it = |check: &&Check| ProfileVerdict::profile_of(&check.requirement) == Some(profile);
    all.iter()
        .filter(is_in_it)
        .filter(|own| !is_among(&own.id))
        .count()
}

pub fn partial(all: &[Check], rows: &[Row]) -> Option<Partial> {
    let (checks, of) = (rows.len(), all.len());
    (checks < of).then_some(Partial { checks, of })
}

/// Why a suite run in which nothing failed still does not show that the target conforms.
pub fn no_verdict(rows: &[Row], is_partial: bool) -> Option<String> {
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
