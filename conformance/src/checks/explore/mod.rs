//! Seeded random actions, whose effects the laws judge.
//!
//! An ordinary suite run has one exploration with a fixed seed. The `explore` and `soak` commands
//! make their own checks.

mod explorer;
mod memory;
mod route;
mod soak;
mod version;

pub use explorer::{exploration, saving_exploration};
pub use memory::expect_no_leak;
pub use soak::soak;

use crate::check::Check;

pub fn checks() -> Vec<Check> {
    let (seed, steps) = (17, 24);
    vec![exploration(
        "explore/fixed-seed-keeps-the-contract",
        seed,
        steps,
    )]
}
