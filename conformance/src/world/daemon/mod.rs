//! A check's handle on one running target: what an operator does to it, and what must come of that.

mod budgets;
mod finished;
mod resources;
mod running;
mod runs;
mod servers;
mod signals;
mod timers;

pub use budgets::STEP_COST;
pub use finished::Finished;
pub use running::Daemon;
pub use servers::SERVER_STOP_TIME;
pub use signals::DEFAULT_QUIESCE;
pub use timers::{DEFAULT_DRAIN, HANDSHAKE_TIME, STEP_GRACE};
