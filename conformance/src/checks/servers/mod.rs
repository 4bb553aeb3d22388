//! MCP servers across reloads.
//!
//! A check that takes a `Wire` exists once for each way of reaching a server, which ends its id.

mod inventory;
mod messages;
mod processes;
mod results;
mod subscriptions;
mod untidy;

use crate::check::Check;
use crate::types::Wire;

pub fn checks() -> Vec<Check> {
    [
        inventory::checks(Wire::STDIO),
        inventory::checks(Wire::HTTP),
        processes::checks(),
        subscriptions::checks(),
        untidy::checks(),
        messages::checks(),
        results::checks(),
    ]
    .concat()
}
