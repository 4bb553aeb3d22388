//! A cursor into the config. It costs no allocation until something is wrong there.

use std::fmt::Write;

use super::diagnostic::{Diagnostic, Problem};
use super::document::{Data, Document, Member, Node, Source};
use crate::secret::conceal;

/// A key path, the file or flag that it belongs to, and the node that is there, if any.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    origin: Origin<'a>,
    parent: Option<&'a Place<'a>>,
    step: Step<'a>,
    node: Option<&'a Node<'a>>,
    /// Points at the member's key instead of its value.
    on_key: bool,
}

#[derive(Clone, Copy)]
enum Origin<'a> {
    Nowhere,
    File(&'a Source),
    Given(&'static str),
}

#[derive(Clone, Copy)]
enum Step<'a> {
    Root,
    /// A key of the schema, or several joined by dots.
    Known(&'static str),
    /// A key as the user wrote it.
    Written(&'a str),
    Index(usize),
}

impl<'a> Place<'a> {
    /// The config as a whole.
    pub const NOWHERE: Self = Self {
        origin: Origin::Nowhere,
        parent: None,
        step: Step::Root,
        node: None,
        on_key: false,
    };

    pub fn root(document: &'a Document<'a>) -> Self {
        Self {
            origin: Origin::File(document.source),
            node: document.root.as_ref(),
            ..Self::NOWHERE
        }
    }

    /// The value of a flag or variable.
    pub fn given(name: &'static str) -> Self {
        Self {
            origin: Origin::Given(name),
            ..Self::NOWHERE
        }
    }

    /// The same place, known by the file key `key`.
    pub fn named(self, key: &'static str) -> Self {
        Self {
            parent: None,
            step: Step::Known(key),
            ..self
        }
    }

    /// Follows a key of the schema, or several joined by dots.
    pub fn key(&'a self, key: &'static str) -> Self {
        self.child(
            Step::Known(key),
            self.node
                .and_then(|node| key.split('.').try_fold(node, Node::get)),
        )
    }

    /// Follows a key that the user chose.
    pub fn entry(&'a self, key: &'a str) -> Self {
        self.child(Step::Written(key), self.node.and_then(|node| node.get(key)))
    }

    pub fn member(&'a self, member: &'a Member<'a>) -> Self {
        self.child(Step::Written(&member.key), Some(&member.value))
    }

    pub fn index(&'a self, index: usize) -> Self {
        let item = match self.data() {
            Some(Data::Array(items)) => items.get(index),
            _ => None,
        };
        self.child(Step::Index(index), item)
    }

    pub fn on_key(self) -> Self {
        Self {
            on_key: true,
            ..self
        }
    }

    pub fn data(&self) -> Option<&'a Data<'a>> {
        self.node.map(|node| &node.data)
    }

    /// Whether a file has a value here, valid or not.
    pub fn is_set(&self) -> bool {
        self.node.is_some()
    }

    /// The index of this place in its array.
    pub fn ordinal(&self) -> usize {
        if let Step::Index(index) = self.step {
            index
        } else {
            0
        }
    }

    pub fn diagnose(&self, problem: Problem) -> Diagnostic {
        let mut path = String::new();
        self.write_path(&mut path);
        if path.is_empty() {
            path.push('$');
        }
        let (file, position, source) = match self.origin {
            Origin::Nowhere => (None, None, None),
            Origin::Given(name) => (None, None, Some(name)),
            Origin::File(file) => (
                Some(file.name()),
                self.mark().and_then(|mark| file.position(mark)),
                None,
            ),
        };
        Diagnostic {
            path,
            problem,
            file,
            position,
            source,
        }
    }

    fn child(&'a self, step: Step<'a>, node: Option<&'a Node<'a>>) -> Self {
        Self {
            origin: self.origin,
            parent: Some(self),
            step,
            node,
            on_key: false,
        }
    }

    /// The token to point at. A missing key points at the object that lacks it.
    fn mark(&self) -> Option<u32> {
        match self.node {
            Some(node) => Some(node.mark.saturating_sub(self.on_key.into())),
            None => self.parent?.mark(),
        }
    }

    fn write_path(&self, path: &mut String) {
        if let Some(parent) = self.parent {
            parent.write_path(path);
        }
        let dot = if path.is_empty() { "" } else { "." };
        let _ = match self.step {
            Step::Root => Ok(()),
            Step::Known(key) => write!(path, "{dot}{key}"),
            Step::Written(key) => write!(
                path,
                "{dot}{}",
                conceal(&key[..key.floor_char_boundary(64)])
            ),
            Step::Index(index) => write!(path, "[{index}]"),
        };
    }
}
