//! Where each neutral name stands in a dialect file.

use strum::IntoEnumIterator;

use super::event::{EventKind, Field, Name};
use super::setting::{Command, Mode, Reference, ServerKey, Setting, SubscriptionForm};

/// One entry of a dialect file, such as `settings.model`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Part {
    pub table: &'static str,
    pub name: &'static str,
}

impl Part {
    pub fn all() -> Vec<Part> {
        fn parts<K: TableKey + IntoEnumIterator>() -> Vec<Part> {
            K::iter().map(Part::from).collect()
        }
        [
            parts::<Command>(),
            parts::<Setting>(),
            parts::<ServerKey>(),
            parts::<SubscriptionForm>(),
            parts::<Mode>(),
            parts::<Reference>(),
            parts::<EventKind>(),
            parts::<Field>(),
            parts::<Name>(),
        ]
        .concat()
    }
}

impl std::fmt::Display for Part {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}.{}", self.table, self.name)
    }
}

/// An enum whose variants are the keys of one table of a dialect file.
pub trait TableKey: Into<&'static str> {
    const TABLE: &'static str;
}

impl<K: TableKey> From<K> for Part {
    fn from(key: K) -> Self {
        Part {
            table: K::TABLE,
            name: key.into(),
        }
    }
}

impl TableKey for Command {
    const TABLE: &'static str = "commands";
}

impl TableKey for Setting {
    const TABLE: &'static str = "settings";
}

impl TableKey for ServerKey {
    const TABLE: &'static str = "server";
}

impl TableKey for SubscriptionForm {
    const TABLE: &'static str = "subscription";
}

impl TableKey for Mode {
    const TABLE: &'static str = "modes";
}

impl TableKey for Reference {
    const TABLE: &'static str = "references";
}

impl TableKey for EventKind {
    const TABLE: &'static str = "events";
}

impl TableKey for Field {
    const TABLE: &'static str = "fields";
}

impl TableKey for Name {
    const TABLE: &'static str = "names";
}
