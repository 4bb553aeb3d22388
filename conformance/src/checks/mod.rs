//! The checks: a folder or a file for each family.
//!
//! A file starts with the list of its checks. Each check is a function, named after its id, and
//! the file's helpers come last. To add a check, write the function and add it to the list; the
//! compiler warns of one that is left out.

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

use crate::check::Check;
use crate::corpus::Corpus;
use crate::requirements;

/// Every suite run includes this check: without it, the target's capabilities are unknown.
pub const MANIFEST: &str = "startup/prints-a-manifest";

/// The check that fails when the target lacks what `--require` names.
pub const REQUIRED: &str = "startup/offers-what-is-required";

/// All other checks depend on these, so a dialect that cannot express one gets no verdict.
pub const ESSENTIAL: [&str; 10] = [
    "validate/accepts-the-smallest-config",
    "startup/once-calls-the-model",
    "startup/a-run-calls-a-tool",
    "startup/reactive-runs-on-an-update",
    "startup/declared-header-is-sent",
    "reload/sighup-applies-a-new-model",
    "reload/invalid-file-changes-nothing",
    "drain/sigterm-exits-0-when-idle",
    "secrets/token-file-is-sent",
    "secrets/header-file-reference-is-resolved",
];

/// Every check, in the order of a report.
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
            "two checks have the id {}; rename your fixture",
            check.id
        );
        ensure!(
            requirements::find(&check.requirement).is_some(),
            "{} has the requirement {}, which is not in the contract",
            check.id,
            check.requirement
        );
    }
    for (check, prerequisite) in all
        .iter()
        .flat_map(|check| check.after.iter().map(move |id| (check, id)))
    {
        ensure!(
            ids.contains(prerequisite),
            "{} has the prerequisite {prerequisite}, which does not exist",
            check.id
        );
    }
    Ok(all)
}
