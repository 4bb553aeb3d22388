//! The checks: a folder or a file to a family.
//!
//! Each file opens with a table that gives a check its id, its requirement and its steps. A check
//! runs `after` the simplest one that shows what it takes for granted, so that one defect fails
//! that one and blocks the rest.

mod control;
mod drain;
pub mod explore;
mod layers;
mod limits;
mod reload;
mod restart;
mod schema;
mod secrets;
mod servers;
mod startup;
mod validate;
mod watch;

use std::collections::HashSet;

use anyhow::ensure;

pub use startup::{MANIFEST, REQUIRED};

use crate::check::Check;
use crate::corpus::Corpus;

/// All else builds on these, so a dialect that cannot spell one gets no verdict.
pub const ESSENTIAL: [&str; 10] = [
    validate::BASE,
    startup::RUNS,
    startup::CALLS_TOOLS,
    startup::REACTS,
    startup::SENDS_HEADERS,
    reload::RELOADS,
    reload::REJECTS,
    drain::DRAINS,
    secrets::TOKEN_FILE,
    secrets::HEADER_FILE,
];

pub fn all(corpus: &Corpus) -> anyhow::Result<Vec<Check>> {
    let families = [
        validate::checks(corpus),
        schema::checks(corpus),
        startup::checks(),
        reload::checks(corpus),
        restart::checks(corpus),
        drain::checks(),
        secrets::checks(),
        servers::checks(),
        watch::checks(),
        limits::checks(),
        control::checks(),
        layers::checks(),
        explore::checks(),
    ];
    let all = families.concat();
    let mut ids = HashSet::new();
    for check in &all {
        ensure!(
            ids.insert(&check.id),
            "two checks have the id {}; rename your case",
            check.id
        );
    }
    for (check, prerequisite) in all
        .iter()
        .flat_map(|check| check.after.iter().map(move |id| (check, id)))
    {
        ensure!(
            ids.contains(prerequisite),
            "{} builds on {prerequisite}, which does not exist",
            check.id
        );
    }
    Ok(all)
}

/// Makes each of the checks wait for `prerequisite`.
fn after(prerequisite: &str, checks: impl IntoIterator<Item = Check>) -> Vec<Check> {
    checks
        .into_iter()
        .map(|check| check.after(prerequisite))
        .collect()
}
