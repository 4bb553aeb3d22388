//! A cursor into the config. It costs no allocation until something is wrong there.

use std::fmt::Write;

use super::source::{Document, Source};
use super::tree::{Data, Member, Node};
use crate::config::diagnostic::Diagnostic;
use crate::config::problem::Problem;
use crate::secret::conceal;

/// A key path, the file or flag that it belongs to, and the node that is there, if any.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    owner: Owner<'a>,
    parent: Option<&'a Place<'a>>,
    segment: Segment<'a>,
    node: Option<&'a Node<'a>>,
    /// Points at the member's key instead of its value.
    on_key: bool,
}

#[derive(Clone, Copy)]
enum Owner<'a> {
    Nowhere,
    File(&'a Source),
    Given(&'static str),
}

#[derive(Clone, Copy)]
enum Segment<'a> {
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
        owner: Owner::Nowhere,
        parent: None,
        segment: Segment::Root,
        node: None,
        on_key: false,
    };

    pub fn root(document: &'a Document<'a>) -> Self {
        Self {
            owner: Owner::File(document.source),
            node: document.root.as_ref(),
            ..Self::NOWHERE
        }
    }

    /// The value of a flag or variable.
    pub fn given(name: &'static str) -> Self {
        Self {
            owner: Owner::Given(name),
            ..Self::NOWHERE
        }
    }

    /// The same place, known by the file key `key`.
    pub fn named(self, key: &'static str) -> Self {
        Self {
            parent: None,
            segment: Segment::Known(key),
            ..self
        }
    }

    /// Follows a key of the schema, or several joined by dots.
    pub fn key(&'a self, key: &'static str) -> Self {
        self.child(
            Segment::Known(key),
            self.node
                .and_then(|node| key.split('.').try_fold(node, Node::get)),
        )
    }

    /// Follows a key that the user chose.
    pub fn entry(&'a self, key: &'a str) -> Self {
        self.child(
            Segment::Written(key),
            self.node.and_then(|node| node.get(key)),
        )
    }

    pub fn member(&'a self, member: &'a Member<'a>) -> Self {
        self.child(Segment::Written(&member.key), Some(&member.value))
    }

    pub fn index(&'a self, index: usize) -> Self {
        let item = match self.data() {
            Some(Data::Array(items)) => items.get(index),
            _ => None,
        };
        self.child(Segment::Index(index), item)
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
        if let Segment::Index(index) = self.segment {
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
        let (file, position, source) = match self.owner {
            Owner::Nowhere => (None, None, None),
            Owner::Given(name) => (None, None, Some(name)),
            Owner::File(file) => (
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

    fn child(&'a self, segment: Segment<'a>, node: Option<&'a Node<'a>>) -> Self {
        Self {
            owner: self.owner,
            parent: Some(self),
            segment,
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
        let _ = match self.segment {
            Segment::Root => Ok(()),
            Segment::Known(key) => write!(path, "{dot}{key}"),
            Segment::Written(key) => write!(
                path,
                "{dot}{}",
                conceal(&key[..key.floor_char_boundary(64)])
            ),
            Segment::Index(index) => write!(path, "[{index}]"),
        };
    }
}
