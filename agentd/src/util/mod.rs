//! Plain helpers, which know nothing of configs, agents or protocols.

pub mod child;
pub mod clock;
pub mod cron;
pub mod features;
pub mod hints;
#[allow(dead_code, reason = "some builds have no extension to use it")]
pub mod opaque;
pub mod text;
pub mod wait;
pub mod words;
