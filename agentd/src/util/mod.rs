//! Plain helpers, which know nothing of configs, agents or protocols.

pub mod child;
pub mod clock;
pub mod cron;
pub mod features;
pub mod hints;
pub mod json;
// Only the layers put a value in one.
#[cfg_attr(not(feature = "runtime-layers"), allow(dead_code))]
pub mod opaque;
pub mod text;
pub mod wait;
pub mod words;
