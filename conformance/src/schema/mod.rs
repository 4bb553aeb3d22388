//! Config schemas, compared by what they accept rather than by their bytes.

mod contract;
mod diff;
pub mod golden;
mod keys;
mod pattern;
mod shape;

pub use contract::{baseline, major};
pub use diff::{Break, breaks};
pub use keys::{has_any_key, has_key, has_server_key};
