//! The tables of a dialect file. `docs/dialects.md` describes each key.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::types::{
    Command, EventKind, Field, Mode, Name, Reference, ServerKey, Setting, SubscriptionForm,
};

/// Rises only with a change that an older suite would misread.
pub const FORMAT_VERSION: u32 = 1;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Tables {
    pub format_version: u32,
    pub about: String,
    pub nothing_changed: Vec<String>,
    /// Whether the config file may hold comments, as the RFC's may.
    pub comments: Option<bool>,
    pub commands: BTreeMap<Command, Vec<String>>,
    pub always: Additions,
    pub settings: BTreeMap<Setting, SettingEntry>,
    pub server: BTreeMap<ServerKey, String>,
    pub subscription: BTreeMap<SubscriptionForm, Value>,
    pub modes: BTreeMap<Mode, Additions>,
    pub references: BTreeMap<Reference, String>,
    pub restart_only: RestartOnly,
    pub events: BTreeMap<EventKind, EventEntry>,
    pub fields: BTreeMap<Field, Names>,
    pub words: BTreeMap<String, Names>,
    pub names: BTreeMap<Name, String>,
    /// The reason for each gap, by table and name.
    pub lacks: BTreeMap<String, BTreeMap<String, String>>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SettingEntry {
    pub key: Option<String>,
    /// How the file holds it.
    pub value: Option<Value>,
    pub flag: Names,
    pub variable: Names,
    /// How a flag or a variable holds it.
    pub text: Option<String>,
    /// Its name in a reload's list of changes.
    pub group: Option<String>,
}

/// What every start, or each start in one mode, needs besides the check's own settings.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Additions {
    /// The mode's own name, as the `mode` setting takes it.
    pub value: Option<String>,
    /// The words that take the place of `commands.run`.
    pub command: Option<Vec<String>>,
    pub args: Vec<Value>,
    pub env: BTreeMap<String, String>,
    pub file: Map<String, Value>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RestartOnly {
    pub settings: Vec<Setting>,
    /// Keys that the suite has no name for, each with two values to try.
    pub keys: BTreeMap<String, [Value; 2]>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "expected a name, or a table of `name` and `with`"
)]
pub enum EventEntry {
    Name(String),
    Narrowed {
        name: String,
        with: Map<String, Value>,
    },
}

#[derive(Debug, Clone, Deserialize)]
#[serde(untagged, expecting = "expected a name, or a list of names")]
pub enum Names {
    One(String),
    Several(Vec<String>),
}

impl EventEntry {
    pub fn name(&self) -> &str {
        let (EventEntry::Name(name) | EventEntry::Narrowed { name, .. }) = self;
        name
    }

    /// The fields that tell it from other events of its name.
    pub fn with(&self) -> impl Iterator<Item = (&String, &Value)> {
        let with = if let EventEntry::Narrowed { with, .. } = self {
            Some(with)
        } else {
            None
        };
        with.into_iter().flatten()
    }
}

impl std::fmt::Display for EventEntry {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name())?;
        self.with()
            .try_for_each(|(field, value)| write!(f, " with {field} {value}"))
    }
}

impl Default for Names {
    fn default() -> Self {
        Names::Several(Vec::new())
    }
}

impl std::ops::Deref for Names {
    type Target = [String];

    fn deref(&self) -> &[String] {
        match self {
            Names::One(name) => std::slice::from_ref(name),
            Names::Several(names) => names,
        }
    }
}
