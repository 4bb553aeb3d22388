//! A config file as a tree that keeps what an ordinary parser drops or refuses: comments, repeated
//! keys, odd quotes, stray commas, aliases and the encoding.

mod file;
mod json;
mod node;
mod yaml;

pub use file::Document;
pub use node::{Body, Key, Member, Node};
