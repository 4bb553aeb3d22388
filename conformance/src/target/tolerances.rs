//! What a target puts up with. Where it does not, sandboxes take an easier way, so that one defect
//! or one lawful choice does not stop every other check. `world` learns each on first use.

use std::sync::OnceLock;

#[derive(Default)]
pub struct Tolerances {
    /// It notices a change to a file that keeps its size and its modification time.
    pub(crate) lookalike_files: OnceLock<bool>,
    /// It takes an interval in milliseconds.
    pub(crate) short_interval: OnceLock<bool>,
    /// It takes a file of servers that is a plain list.
    pub plain_server_list: OnceLock<bool>,
}
