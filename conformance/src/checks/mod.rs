//! The checks that are written in Rust: a folder or a file for each family. The others are
//! fixtures, and `all` adds them.
//!
//! A file starts with the list of its checks. Each check is a function, named after its id, and
//! the file's helpers come last. To add a check, write the function and add it to the list; the
//! compiler warns of one that is left out.

mod control;
mod drain;
pub mod explore;
mod histories;
mod laws;
mod layers;
mod limits;
mod prerequisites;
mod reload;
mod restart;
mod routes;
mod scenarios;
mod schema;
mod secrets;
mod servers;
mod startup;
mod tables;
mod validate;

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::ensure;

use crate::check::Check;
use crate::corpus::Corpus;
use crate::report::{Coverage, Row, Status};
use crate::target::Target;
use tables::AnyTable;

/// Every suite run includes this check: without it, the target's capabilities are unknown.
pub const MANIFEST: &str = "startup/prints-a-manifest";

/// The check that fails when the target lacks what `--require` names.
pub const REQUIRED: &str = "startup/offers-what-is-required";

/// The check that reads `--golden`.
pub const GOLDEN: &str = "schema/matches-the-golden";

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

/// In the order of a report. Any family of the user's follows them.
const FAMILIES: [&str; 24] = [
    "validate",
    "schema",
    "startup",
    "reload",
    "restart",
    "drain",
    "secrets",
    "servers",
    "watch",
    "limits",
    "control",
    "layers",
    "laws",
    "histories",
    "phases",
    "overlaps",
    "edits",
    "tweaks",
    "refusals",
    "settings",
    "budgets",
    "routes",
    "thorough",
    "explore",
];

/// Every check of a default run, in the order of a report.
pub fn all(corpus: &Corpus) -> anyhow::Result<Vec<Check>> {
    all_to_depth(corpus, false)
}

/// What the cases of each table that got a verdict have covered.
pub fn coverage(target: &Target, rows: &[Row], is_thorough: bool) -> Vec<Coverage> {
    let has_a_verdict = |row: &&Row| row.status != Status::Skip && row.seconds > 0.0;
    let ran: HashSet<&str> = rows
        .iter()
        .filter(has_a_verdict)
        .map(|row| row.id.as_str())
        .collect();
    let each = tables().into_iter();
    let each = each.filter_map(|table| table.coverage(target, is_thorough, &|id| ran.contains(id)));
    each.collect()
}

/// Adds each case that one of these ids spells out. Which riders a run takes changes as the tables
/// grow, and an id that a user has kept must still mean its case.
pub fn add_cases_named<'i>(all: &mut Vec<Check>, ids: impl IntoIterator<Item = &'i str>) {
    for id in ids.into_iter().filter(|own| own.contains('+')) {
        if all.iter().all(|own| own.id != id) {
            all.extend(tables().into_iter().find_map(|own| own.case_named(id)));
        }
    }
}

fn tables() -> Vec<Arc<dyn AnyTable>> {
    let stories = histories::tables().map(|own| Arc::new(own) as Arc<dyn AnyTable>);
    stories.into_iter().chain(routes::tables()).collect()
}

/// With `is_thorough`, the tables' cases cover every triple of values, and not only every pair.
pub fn all_to_depth(corpus: &Corpus, is_thorough: bool) -> anyhow::Result<Vec<Check>> {
    let mut all = [
        validate::checks(corpus),
        schema::checks(corpus),
        startup::checks(),
        reload::checks(corpus),
        restart::checks(corpus),
        drain::checks(),
        secrets::checks(),
        servers::checks(),
        limits::checks(),
        control::checks(),
        layers::checks(),
        explore::checks(),
    ]
    .concat();
    all.extend(scenarios::checks(corpus, &all));
    all.extend(laws::checks(&all));
    all.extend(tables().into_iter().flat_map(|own| own.checks(is_thorough)));
    let mut ids = HashSet::new();
    for check in &mut all {
        check.own_requirement = corpus.own_requirement(&check.requirement);
        ensure!(
            ids.insert(check.id.clone()),
            "two checks have the id {}; rename your fixture",
            check.id
        );
        ensure!(
            check.cited().is_some(),
            "{} has the requirement {}, which is not in the contract",
            check.id,
            check.requirement
        );
    }
    all.sort_by_key(|check| {
        let family = check.id.split('/').next();
        let rank = FAMILIES.iter().position(|own| Some(*own) == family);
        (
            check.own_requirement.is_some(),
            rank.unwrap_or(FAMILIES.len()),
        )
    });
    prerequisites::verify(&all, corpus)?;
    Ok(all)
}
