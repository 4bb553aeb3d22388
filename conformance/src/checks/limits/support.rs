//! Configs with a limit.

use crate::types::Setting;
use crate::world::{Config, World};

/// A budget that the second step spends, at `STEP_COST` each.
pub const TWO_STEPS: u64 = 50_000;

/// A target may insist on a deadline wherever `limits` is given.
pub fn with_limit(world: &World, config: &Config, limit: Setting, value: u64) -> Config {
    let config = if world.dialect().has(Setting::Deadline) {
        &config.set(Setting::Deadline, 600)
    } else {
        config
    };
    config.set(limit, value)
}
