//! The verdict on each profile, so that one word for the whole cannot hide what was not judged.

use std::fmt;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use strum::IntoEnumIterator;

use super::plural::counted;
use super::row::{Row, Status, Tally};
use crate::requirements::{self, Level, Profile};

/// It is about the user's arguments, not about a part of the contract.
const USERS_DEMANDS: &str = "REQUIRED-CAPABILITIES";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ProfileVerdict {
    pub name: Profile,
    pub verdict: Conformity,
    /// Why it was not judged, or that its only failures are known ones.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub why: String,
    pub checks: Tally,
    /// The ids of its `must` requirements for which no check got a result.
    pub musts_not_judged: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
pub enum Conformity {
    #[strum(serialize = "conforms")]
    Conforms,
    #[strum(serialize = "does not conform")]
    DoesNotConform,
    #[strum(serialize = "not judged")]
    NotJudged,
}

impl ProfileVerdict {
    /// `left_out` gives the number of a profile's checks that have no row.
    pub fn all(rows: &[Row], left_out: impl Fn(Profile) -> usize) -> Vec<Self> {
        let judge = |profile| ProfileVerdict::of(profile, rows, left_out(profile));
        Profile::iter().map(judge).collect()
    }

    /// The profile in which the checks of this requirement count.
    pub fn profile_of(requirement: &str) -> Option<Profile> {
        requirements::find(requirement)
            .filter(|own| own.id != USERS_DEMANDS)?
            .profile
    }

    /// Why nothing shows that the target does what the profile is about, if that is so.
    pub fn lack_of_foundation(profile: Profile, rows: &[Row]) -> Option<String> {
        let id = profile.foundation();
        let checks = || rows.iter().filter(|row| row.requirement == id);
        if checks().any(|row| row.status == Status::Pass) {
            return None;
        }
        Some(match checks().min_by_key(|row| row.status) {
            None => format!("no check of {id} was run"),
            Some(row) if row.status.is_defect() => format!("{} fails", row.id),
            Some(row) => row.headline(),
        })
    }

    fn of(name: Profile, all: &[Row], left_out: usize) -> Self {
        let is_in_it = |id: &str| ProfileVerdict::profile_of(id) == Some(name);
        let rows: Vec<&Row> = all
            .iter()
            .filter(|row| is_in_it(&row.requirement))
            .collect();
        let musts = || rows.iter().filter(|row| row.level == Level::Must);
        let is_open = |row: &&&Row| match row.status {
            Status::Error => true,
            Status::Blocked => !is_down_to_a_should(row, all),
            _ => false,
        };
        let (verdict, why) = if rows.iter().any(|row| row.status == Status::Fail) {
            (Conformity::DoesNotConform, String::new())
        } else if musts().any(|row| row.status == Status::Known) {
            (Conformity::DoesNotConform, "known failures only".into())
        } else if left_out > 0 {
            let checks = counted(left_out, "check was", "checks were");
            (Conformity::NotJudged, format!("{checks} not run"))
        } else if let Some(why) = ProfileVerdict::lack_of_foundation(name, all) {
            (Conformity::NotJudged, why)
        } else if let Some(row) = musts().find(is_open) {
            (
                Conformity::NotJudged,
                format!("{}: {}", row.id, row.headline()),
            )
        } else {
            (Conformity::Conforms, String::new())
        };
        let has_a_result = |id: &str| {
            let mut own = rows.iter().filter(|row| row.requirement == id);
            own.any(|row| row.status == Status::Pass || row.status.is_defect())
        };
        let not_judged = (requirements::ALL.iter())
            .filter(|own| own.level == Level::Must && is_in_it(own.id) && !has_a_result(own.id));
        ProfileVerdict {
            name,
            verdict,
            why,
            checks: Tally::of(rows.iter().copied()),
            musts_not_judged: not_judged.map(|own| own.id.into()).collect(),
        }
    }

    /// All but its name and its verdict.
    pub fn particulars(&self) -> String {
        let musts = match self.musts_not_judged.len() {
            _ if self.verdict == Conformity::NotJudged => String::new(),
            0 => String::new(),
            1..=3 => format!("not judged: {}", self.musts_not_judged.join(", ")),
            many => format!("{many} musts not judged"),
        };
        let parts = [self.checks.to_string(), musts, self.why.clone()];
        parts.iter().filter(|own| !own.is_empty()).join("; ")
    }
}

impl fmt::Display for ProfileVerdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{:<11} {:<17} {}",
            self.name,
            self.verdict,
            self.particulars()
        )
    }
}

/// A generated case that breaks only a `should` is blocked by that law.
fn is_down_to_a_should(row: &Row, all: &[Row]) -> bool {
    let blocker = |row: &Row| {
        all.iter()
            .find(|own| Some(&own.id) == row.blocked_by.as_ref())
    };
    let chain = std::iter::successors(blocker(row), |own| blocker(own));
    (chain.take(all.len()).last())
        .is_some_and(|own| own.level == Level::Should || own.status == Status::Warn)
}
