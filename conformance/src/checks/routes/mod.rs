//! The tables that take one rule along each route to it: a daemon often keeps a rule on the route
//! that its author tried, and on no other.
//!
//! In each table a value is a function that changes the table's own kind of trial.

mod endings;
mod givens;
mod guards;
mod headers;
mod leaks;
mod rules;
mod support;
mod texts;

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
    ]
}
