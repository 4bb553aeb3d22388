//! Seeded random actions, whose effects are compared with what the contract allows.
//!
//! An ordinary suite run has one exploration with a fixed seed. The `explore` and `soak` commands
//! make their own checks.

mod action;
mod explorer;
mod plan;
mod soak;
mod version;

pub use explorer::{exploration, saving_exploration};
pub use soak::soak;

use crate::check::Check;

pub fn checks() -> Vec<Check> {
    let (seed, steps) = (17, 120);
    vec![exploration(
        "explore/fixed-seed-keeps-the-contract",
        seed,
        steps,
    )]
}
