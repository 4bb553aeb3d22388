//! The control surface (`--serve-mcp`), and the metrics and probes of `--metrics-addr`.

mod access;
mod discovery;
mod effective_config;
mod manners;
mod metrics;
mod notifications;
mod operator;
mod replies;
mod spawn;
mod support;

pub use access::start_with_bearer;

use crate::check::Check;

pub fn checks() -> Vec<Check> {
    [
        manners::checks(),
        effective_config::checks(),
        discovery::checks(),
        notifications::checks(),
        spawn::checks(),
        operator::checks(),
        replies::checks(),
        access::checks(),
        metrics::checks(),
    ]
    .concat()
}
