//! Reads a JSON or YAML file into typed values, and finds every problem with its line and column.
//!
//! Nothing here knows agentd's settings, so this folder can be skipped at a first reading.
//! A [`Source`] parses into a [`Document`]. A type that implements [`describe::Describe`] reads
//! itself from a [`Place`] in it, and adds what is wrong to a [`Report`].

pub mod describe;
mod json;
mod place;
mod report;
mod source;
mod tree;
#[cfg(feature = "config-yaml")]
mod yaml;

pub use json::blank_comments;
pub use place::Place;
pub use report::Report;
pub use source::{Document, Source};
pub use tree::Data;
