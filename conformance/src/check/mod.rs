//! What a check is, and how one is declared. The checks themselves are in `checks`.

mod builder;
mod definition;

pub use builder::CheckBuilder;
pub use definition::{Check, CheckBody, LawsRole};

// Deprecated paths; see `compat`.
pub use crate::types::{Outcome, Stop, ensure, ensure_eq, ensure_none, mismatch};
