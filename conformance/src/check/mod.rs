//! What a check is, and how one is declared. The checks themselves are in `checks`.

mod builder;
mod definition;

pub use definition::{Check, CheckBody};
