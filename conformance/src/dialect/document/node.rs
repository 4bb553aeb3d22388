//! The tree, and the edits that a translation makes to it.

use serde_json::Value;

use crate::types::Gap;

/// Far past any limit that a fixture tests, and far short of the stack.
pub const MAX_DEPTH: usize = 200;

pub struct Node {
    /// White space and comments before it, and before its closing bracket.
    pub(super) lead: String,
    pub(super) tail: String,
    pub(super) commas: Commas,
    /// The number of its YAML anchor.
    pub(super) anchor: Option<usize>,
    pub body: Body,
}

pub enum Body {
    /// `value` is `None` if `raw` is malformed.
    Scalar {
        raw: String,
        value: Option<Value>,
    },
    Alias(usize),
    List(Vec<Node>),
    Map(Vec<Member>),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Commas {
    Sound,
    OneMissing,
    OneTrailing,
}

pub struct Member {
    pub lead: String,
    pub key: Key,
    pub value: Node,
}

pub struct Key {
    pub text: String,
    /// With its quotes and escapes.
    pub(super) raw: String,
}

impl Key {
    pub fn new(text: &str) -> Self {
        Key {
            text: text.into(),
            raw: Value::from(text).to_string(),
        }
    }

    /// Keeps the quotes, and an escape if there was one.
    fn rename(&mut self, text: &str) {
        let mut letters = text.chars();
        self.raw = match letters.next().filter(char::is_ascii) {
            _ if self.text == text => return,
            Some(first) if self.raw.contains("\\u") => {
                format!("\"\\u{:04x}{}\"", u32::from(first), letters.as_str())
            }
            _ if self.raw.starts_with('"') || self.text.is_empty() => Key::new(text).raw,
            _ => self.raw.replacen(&self.text, text, 1),
        };
        self.text = text.into();
    }
}

impl Member {
    /// It gets its key when it is inserted.
    pub fn new(value: Node) -> Self {
        Member {
            lead: String::new(),
            key: Key::new(""),
            value,
        }
    }
}

impl Node {
    pub(super) fn new(body: Body) -> Self {
        Node {
            lead: String::new(),
            tail: String::new(),
            commas: Commas::Sound,
            anchor: None,
            body,
        }
    }

    pub fn scalar(&self) -> Option<&Value> {
        if let Body::Scalar { value, .. } = &self.body {
            value.as_ref()
        } else {
            None
        }
    }

    pub fn text(&self) -> Option<&str> {
        self.scalar()?.as_str()
    }

    pub fn find(&self, dotted: &str) -> Option<&Node> {
        dotted
            .split('.')
            .try_fold(self, |node, key| match &node.body {
                Body::Map(members) => members
                    .iter()
                    .find(|member| member.key.text == key)
                    .map(|member| &member.value),
                _ => None,
            })
    }

    pub fn take_members(&mut self) -> Vec<Member> {
        if let Body::Map(members) = &mut self.body {
            std::mem::take(members)
        } else {
            Vec::new()
        }
    }

    pub fn replace(&mut self, value: &Value) {
        self.body = Node::from(value).body;
    }

    /// Changes each string below it. One that stays the same keeps its bytes.
    pub fn map_strings(
        &mut self,
        change: impl Fn(&str) -> Result<String, Gap> + Copy,
    ) -> Result<(), Gap> {
        match &mut self.body {
            Body::Scalar {
                value: Some(Value::String(text)),
                ..
            } => {
                let changed = change(text)?;
                if changed != *text {
                    self.replace(&changed.into());
                }
                Ok(())
            }
            Body::List(items) => items
                .iter_mut()
                .try_for_each(|item| item.map_strings(change)),
            Body::Map(members) => members
                .iter_mut()
                .try_for_each(|member| member.value.map_strings(change)),
            Body::Scalar { .. } | Body::Alias(_) => Ok(()),
        }
    }

    /// Takes over the comments and the comma of an object that is being dissolved.
    pub fn inherit_flaws(&mut self, from: &Member) {
        self.tail
            .extend([&from.lead, &from.value.lead, &from.value.tail].map(String::as_str));
        if from.value.commas != Commas::Sound {
            self.commas = from.value.commas;
        }
    }

    /// Puts a member under a dotted key, even if that repeats the key.
    pub fn insert(&mut self, dotted: &str, mut member: Member) -> Result<(), Gap> {
        let (parent, key) = dotted.rsplit_once('.').unwrap_or(("", dotted));
        member.key.rename(key);
        self.insert_as_it_is(parent, member)
    }

    pub fn insert_as_it_is(&mut self, parent: &str, member: Member) -> Result<(), Gap> {
        self.members_at(parent)?.push(member);
        Ok(())
    }

    /// Adds to a list that is there, and leaves any other value that is there alone.
    pub fn merge(&mut self, dotted: &str, node: Node) -> Result<(), Gap> {
        let (parent, key) = dotted.rsplit_once('.').unwrap_or(("", dotted));
        let members = self.members_at(parent)?;
        match (
            members
                .iter_mut()
                .find(|member| member.key.text == key)
                .map(|member| &mut member.value.body),
            node,
        ) {
            (None, node) => members.push(Member {
                key: Key::new(key),
                ..Member::new(node)
            }),
            (
                Some(Body::List(items)),
                Node {
                    body: Body::List(more),
                    ..
                },
            ) => items.extend(more),
            (Some(_), _) => {}
        }
        Ok(())
    }

    /// Makes the objects on the way.
    fn members_at(&mut self, dotted: &str) -> Result<&mut Vec<Member>, Gap> {
        let Body::Map(members) = &mut self.body else {
            return Err(Gap(
                "in the dialect's layout, a value of the wrong type stands in another key's way"
                    .into(),
            ));
        };
        if dotted.is_empty() {
            return Ok(members);
        }
        let (key, rest) = dotted.split_once('.').unwrap_or((dotted, ""));
        let index = members
            .iter()
            .position(|member| member.key.text == key)
            .unwrap_or_else(|| {
                members.push(Member {
                    key: Key::new(key),
                    ..Member::new(Node::new(Body::Map(Vec::new())))
                });
                members.len() - 1
            });
        members[index].value.members_at(rest)
    }
}

impl From<&Value> for Node {
    fn from(value: &Value) -> Self {
        let member = |(key, value): (&String, &Value)| Member {
            key: Key::new(key),
            ..Member::new(value.into())
        };
        Node::new(match value {
            Value::Array(items) => Body::List(items.iter().map(Node::from).collect()),
            Value::Object(members) => Body::Map(members.iter().map(member).collect()),
            scalar => Body::Scalar {
                raw: scalar.to_string(),
                value: Some(scalar.clone()),
            },
        })
    }
}
