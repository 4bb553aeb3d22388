//! A file as a tree that keeps key order and repeated keys, whatever its syntax.

use std::borrow::Cow;

use crate::config::diagnostic::Position;
use crate::config::problem::{Code, Problem};

pub const MAX_FILE_BYTES: usize = 16 << 20;
pub const MAX_NESTING: usize = 64;
/// Bounds memory: 16 MiB of `0,0,0` would otherwise become eight million nodes.
pub const MAX_KEYS_AND_VALUES: u32 = 1_000_000;

#[derive(Clone, Debug)]
pub struct Node<'a> {
    /// The node's number among the file's keys and values. Its key, if any, has the one before.
    pub mark: u32,
    pub data: Data<'a>,
}

#[derive(Clone, Debug)]
pub enum Data<'a> {
    Null,
    Bool(bool),
    Integer(u64),
    /// Any number that is negative, too large, or written as a fraction.
    Real(f64),
    String(Cow<'a, str>),
    Array(Vec<Node<'a>>),
    Object(Vec<Member<'a>>),
}

#[derive(Clone, Debug)]
pub struct Member<'a> {
    pub key: Cow<'a, str>,
    pub value: Node<'a>,
}

/// Why a text is not a document.
pub struct Malformed {
    pub problem: Problem,
    pub position: Option<Position>,
}

impl Node<'_> {
    pub fn get(&self, key: &str) -> Option<&Self> {
        let Data::Object(members) = &self.data else {
            return None;
        };
        members
            .iter()
            .find(|member| member.key == key)
            .map(|member| &member.value)
    }
}

impl From<Problem> for Malformed {
    fn from(problem: Problem) -> Self {
        Self {
            problem,
            position: None,
        }
    }
}

pub fn empty() -> Problem {
    Problem::new(Code::Empty, "the config file is empty").hint("a config with no settings is {}")
}

pub fn too_deep() -> Problem {
    Problem::new(
        Code::TooDeep,
        format!("nesting is too deep: the limit is {MAX_NESTING} levels"),
    )
}

pub fn too_many_tokens() -> Problem {
    Problem::new(
        Code::TooLarge,
        format!("the config is too large: the limit is {MAX_KEYS_AND_VALUES} keys and values"),
    )
}
