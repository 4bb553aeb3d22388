//! Plain helpers, which know nothing of configs, agents or protocols.

pub mod child;
pub mod clock;
pub mod features;
pub mod text;
pub mod wait;
pub mod words;
