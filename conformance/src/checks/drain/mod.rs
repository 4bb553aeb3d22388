//! SIGTERM and SIGINT: the daemon finishes the step in flight, starts nothing new and exits.

mod cut_short;
mod idle;
mod in_flight;
mod support;

use crate::check::Check;

pub fn checks() -> Vec<Check> {
    [idle::checks(), in_flight::checks(), cut_short::checks()].concat()
}
