//! Paths of release 0.1.0 whose items live elsewhere. Nothing in the daemon uses them.

pub use crate::net::{Identity, Url, UrlError, is_field_value, is_token};
