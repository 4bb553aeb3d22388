//! What a check is, and how one is declared. The checks themselves are in `checks`.

mod builder;
mod definition;
mod outcome;

pub use definition::{Body, Check};
pub use outcome::{Outcome, Stop, ensure, ensure_eq, ensure_none, mismatch};
