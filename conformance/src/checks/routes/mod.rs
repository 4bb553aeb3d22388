//! The tables that take one rule along each route to it: a daemon often keeps a rule on the route
//! that its author tried, and on no other.
//!
//! In each table a value is a function that changes the table's own kind of trial.

mod audiences;
mod doors;
mod endings;
mod exits;
mod failures;
mod givens;
mod guards;
mod headers;
mod leaks;
mod lists;
mod mishaps;
mod prefixes;
mod previews;
mod rules;
mod sizes;
mod spellings;
mod steps;
mod support;
mod texts;
mod timers;
mod trees;
mod uris;
mod values;
mod watches;

use std::sync::Arc;

use super::tables::AnyTable;

pub fn tables() -> Vec<Arc<dyn AnyTable>> {
    vec![
        Arc::new(rules::table()),
        Arc::new(givens::table()),
        Arc::new(texts::table()),
        Arc::new(headers::table()),
        Arc::new(endings::table()),
        Arc::new(leaks::table()),
        Arc::new(guards::table()),
        Arc::new(failures::table()),
        Arc::new(previews::table()),
        Arc::new(sizes::table()),
        Arc::new(uris::table()),
        Arc::new(values::table()),
        Arc::new(audiences::table()),
        Arc::new(exits::table()),
        Arc::new(lists::table()),
        Arc::new(mishaps::table()),
        Arc::new(prefixes::table()),
        Arc::new(spellings::table()),
        Arc::new(steps::table()),
        Arc::new(timers::table()),
        Arc::new(trees::table()),
        Arc::new(watches::table()),
    ]
}
