//! MCP servers across reloads.
//!
//! A check that takes a `Wire` exists once for each way of reaching a server, which ends its id.

mod handshakes;
mod headers;
mod inventory;
mod processes;
mod removal;
mod subscriptions;
mod untidy;

use crate::check::Check;
use crate::types::Wire;

pub fn checks() -> Vec<Check> {
    [
        checks_over(Wire::STDIO),
        checks_over(Wire::HTTP),
        headers::checks(),
        processes::checks(),
        subscriptions::checks(),
        untidy::checks(),
    ]
    .concat()
}

fn checks_over(wire: Wire) -> Vec<Check> {
    [
        inventory::checks(wire),
        handshakes::checks(wire),
        removal::checks(wire),
    ]
    .concat()
}
