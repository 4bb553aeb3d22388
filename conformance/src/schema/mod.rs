//! Config schemas, compared by what they accept rather than by their bytes.

mod contract;
mod diff;
mod draft;
mod explain;
mod formula;
pub mod golden;
mod keys;
mod loosened;
mod shape;
mod solve;
mod translate;

pub use contract::{baseline, major};
pub use diff::{Break, breaks, broken_promises};
pub use draft::{has_a_keyword, validate};
pub use keys::{has_any_key, has_key, has_server_key};
