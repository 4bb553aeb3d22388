//! The settings of a start, and edits to the config file.

use std::borrow::Cow;
use std::collections::BTreeMap;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value, json};
use strum::IntoEnumIterator;

use super::shorthand::{OrShort, Shorthand, schema_of_names};
use crate::mistake::did_you_mean;
use crate::types::{Mode, Setting};

/// An interval of 200 ms if the target takes that, and else of a second.
pub const SHORTEST: &str = "shortest";

/// The keys that stand beside the settings, in a start or an edit.
const NEIGHBOURS: [&str; 12] = [
    "serves",
    "prefixed",
    "file",
    "flags",
    "variables",
    "env",
    "args",
    "timeouts",
    "keys",
    "unset",
    "flaw",
    "by",
];

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(extend("additionalProperties" = false))]
pub struct Start {
    /// What a reload can change goes into the file. The rest is given as the dialect can.
    #[serde(flatten)]
    pub edit: Edit,
    /// Settings to give in the config file.
    pub file: Option<Settings>,
    /// Settings to give by flag. A list repeats the flag.
    pub flags: Option<Settings>,
    /// Settings to give by environment variable.
    pub variables: Option<Settings>,
    /// Environment variables, passed as they are.
    pub env: Option<BTreeMap<String, String>>,
    /// Arguments, passed as they are.
    pub args: Option<Vec<String>>,
    pub timeouts: Option<Timeouts>,
    /// What the target serves although no step needs it, so that the laws can read it.
    pub serves: Option<Vec<Surface>>,
    /// Each subscription names its server, even if the target takes a bare URI.
    pub prefixed: Option<bool>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Surface {
    Control,
    Metrics,
}

/// A quiesce timeout and a drain timeout, each set if the dialect has it.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Timeouts {
    /// Both are longer than any wait of the suite's.
    Long,
    /// A reload waits 1 s for a step in flight.
    ShortQuiesce,
    /// A reload waits 3 s, which is long enough for a step that is soon answered.
    MediumQuiesce,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(extend("additionalProperties" = false))]
pub struct Edit {
    #[serde(flatten)]
    pub settings: Settings,
    /// All the headers for model calls.
    pub headers: Option<BTreeMap<String, String>>,
    /// All the servers. Each is a mock of its name.
    pub servers: Option<Vec<OrShort<ServerEntry>>>,
    /// The servers whose resources are subscribed to. `NAME/second` is a second resource, and
    /// `NAME/shared` one that has the same URI on every server.
    pub subscriptions: Option<Vec<String>>,
    /// All the keys that only your target has, by their dotted names.
    pub keys: Option<Map<String, Value>>,
    /// Settings to leave out.
    pub unset: Option<Vec<Setting>>,
    /// Spoils the file, until the next write.
    pub flaw: Option<FileFlaw>,
    pub by: Option<Way>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum FileFlaw {
    /// A key that no target has.
    Typo,
    /// No bytes at all.
    Empty,
    /// The first half of the file.
    HalfWritten,
    /// A named pipe that nobody writes to.
    Pipe,
}

/// How a file is replaced.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Way {
    /// A new file is renamed over it. This is the default.
    #[default]
    Rename,
    /// The same, and the new file has the old one's modification time whatever the target.
    RenameKeepingTime,
    /// The same, and the new file is older than the old one, as a backup is.
    RenameBackdated,
    /// It is truncated and written.
    Overwrite,
    /// The same, and its modification time is put back.
    OverwriteKeepingTime,
    /// It lies in a Kubernetes volume, whose ..data link is swapped.
    Swap,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct ServerEntry {
    pub name: String,
    /// The mock that it leads to, if not the one of its name.
    pub mock: Option<String>,
    pub via: Option<Via>,
    /// A stdio server's arguments.
    pub argv: Option<Vec<String>>,
    /// The environment variables that a stdio server is to get.
    pub passthrough: Option<Vec<String>>,
    /// The query of an HTTP server's URL.
    pub query: Option<String>,
    /// An HTTP server's headers.
    pub headers: Option<BTreeMap<String, String>>,
    /// Tags, by a pattern for the names of tools.
    pub tags: Option<BTreeMap<String, Vec<String>>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Via {
    /// Another command or endpoint that leads to the same mock.
    OtherAddress,
    /// A program that stays in place as the server's parent.
    Launcher,
}

/// Values by setting. They are not checked, so that a scenario can give a wrong one.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Settings(pub BTreeMap<Setting, Value>);

impl Start {
    /// Each setting, by whichever route it is given.
    pub fn settings(&self) -> impl Iterator<Item = (&Setting, &Value)> {
        let routes = [&self.file, &self.variables, &self.flags];
        let routed = routes.into_iter().flatten().flat_map(|route| &route.0);
        self.edit.settings.0.iter().chain(routed)
    }

    pub fn value_of(&self, setting: Setting) -> Option<&Value> {
        let values = self.settings().filter(|(own, _)| **own == setting);
        values.last().map(|(_, value)| value)
    }

    pub fn mode(&self) -> Mode {
        let named = self.value_of(Setting::Mode).and_then(Value::as_str);
        named
            .and_then(|name| name.parse().ok())
            .unwrap_or(Mode::Reactive)
    }

    pub fn serves(&self, surface: Surface) -> bool {
        self.serves.iter().flatten().any(|own| *own == surface)
    }

    pub fn watches(&self) -> bool {
        self.value_of(Setting::Watch).is_some_and(|on| on == true)
    }
}

impl ServerEntry {
    pub fn mock(&self) -> &str {
        self.mock.as_ref().unwrap_or(&self.name)
    }
}

impl Shorthand for ServerEntry {
    type Short = String;

    fn expand(name: String) -> Self {
        ServerEntry {
            name,
            ..ServerEntry::default()
        }
    }

    fn gist(&self) -> Option<String> {
        Some(self.name.clone())
    }
}

impl<'de> Deserialize<'de> for Settings {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let known = |(name, value): (String, Value)| match name.parse() {
            Ok(setting) => Ok((setting, value)),
            Err(_) => {
                let names = Setting::iter().map(<&str>::from).chain(NEIGHBOURS);
                let hint = did_you_mean(&name, names);
                Err(D::Error::custom(format!("unknown setting `{name}`{hint}")))
            }
        };
        let given = Map::deserialize(deserializer)?.into_iter().map(known);
        given.collect::<Result<_, _>>().map(Settings)
    }
}

impl JsonSchema for Settings {
    fn schema_name() -> Cow<'static, str> {
        "Settings".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let value = |setting: Setting| match setting {
            Setting::Mode => schema_of_names(Mode::iter()).to_value(),
            Setting::Interval => json!({"anyOf": [{"type": "integer"}, {"const": SHORTEST}]}),
            _ if setting.is_switch() => json!({"type": "boolean"}),
            _ if setting.is_duration() => json!({"type": "integer", "description": "Seconds."}),
            _ => json!({}),
        };
        let properties: Map<String, Value> = Setting::iter()
            .map(|setting| (setting.to_string(), value(setting)))
            .collect();
        json_schema!({"type": "object", "properties": properties, "additionalProperties": false})
    }
}

impl JsonSchema for Setting {
    fn schema_name() -> Cow<'static, str> {
        "Setting".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        schema_of_names(Setting::iter())
    }
}
