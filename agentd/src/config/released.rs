//! Paths of release 0.1.0 whose items live elsewhere. Nothing in the daemon uses them.

pub use super::choices::Origin as Layer;
pub use crate::log::{Level, LogFormat};
pub use crate::util::words::Word;
