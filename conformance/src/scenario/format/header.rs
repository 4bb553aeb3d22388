//! The top of a scenario's file: what it is about, and what it takes for granted.

use std::borrow::Cow;
use std::fmt::Display;

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use strum::IntoEnumIterator;
use toml::Spanned;

use super::shorthand::{by_name, schema_of_names};
use super::step::Step;
use crate::types::{Capability, Era, Part, Wire};

/// A check for agentd-conformance, written as a list of steps.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "agentd-conformance scenario")]
pub struct ScenarioFile {
    /// The id of a requirement, from the contract or from your requirements.toml.
    #[schemars(with = "String")]
    pub requirement: Spanned<String>,
    /// What the scenario shows.
    pub about: String,
    /// The ids of the checks that must pass before this one can tell anything.
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    pub after: Vec<Spanned<String>>,
    /// Capabilities without which it is skipped, besides those that its steps imply.
    #[serde(default, deserialize_with = "capabilities")]
    #[schemars(with = "Vec<Capability>")]
    pub needs: Vec<Capability>,
    /// Entries that a dialect may lack. The scenario then goes on without them.
    #[serde(default)]
    pub optional: Vec<Part>,
    /// How the mock servers are reached. A list makes one check for each way.
    pub over: Option<Wires>,
    /// Start it early, because it waits out a timeout.
    #[serde(default)]
    pub slow: bool,
    #[schemars(with = "Vec<Step>")]
    pub steps: Spanned<Vec<Spanned<Step>>>,
}

#[derive(Debug)]
pub enum Wires {
    One(Wire),
    /// Each ends the id of its check.
    Each(Vec<Wire>),
}

impl Wires {
    pub fn all(&self) -> &[Wire] {
        match self {
            Wires::One(wire) => std::slice::from_ref(wire),
            Wires::Each(wires) => wires,
        }
    }
}

pub fn json_schema() -> String {
    let generator = SchemaSettings::draft07()
        .with_transform(RecursiveTransform(without_null))
        .into_generator();
    let schema = generator.into_root_schema_for::<ScenarioFile>();
    format!("{:#}\n", schema.as_value())
}

/// TOML has no null, so an editor should not offer it.
fn without_null(schema: &mut Schema) {
    for key in ["type", "enum", "anyOf"] {
        if let Some(Value::Array(choices)) = schema.get_mut(key) {
            choices.retain(|choice| {
                !(choice.is_null() || choice == "null" || choice["type"] == "null")
            });
        }
    }
}

fn capabilities<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Capability>, D::Error> {
    let known = |name: &String| {
        Capability::parse(name)
            .or_else(|_| by_name("capability", name, Capability::iter().collect()))
    };
    Vec::deserialize(deserializer)?.iter().map(known).collect()
}

/// A wire as `over` names it.
struct NamedWire(Wire);

impl Display for NamedWire {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.0.to_string().trim_start_matches("over-"))
    }
}

fn wires() -> Vec<NamedWire> {
    let in_each_era = |wire: Wire| [wire, wire.in_era(Era::Old), wire.in_era(Era::New)];
    let all = [Wire::STDIO, Wire::HTTP].into_iter().flat_map(in_each_era);
    all.map(NamedWire).collect()
}

impl<'de> Deserialize<'de> for Wires {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let wire = |value: &Value| {
            let name = String::deserialize(value).map_err(D::Error::custom)?;
            by_name("transport", &name, wires()).map(|named| named.0)
        };
        match Value::deserialize(deserializer)? {
            Value::Array(names) if names.is_empty() => {
                Err(D::Error::custom("an empty list would make no check"))
            }
            Value::Array(names) => {
                let wires: Result<_, D::Error> = names.iter().map(wire).collect();
                wires.map(Wires::Each)
            }
            name => wire(&name).map(Wires::One),
        }
    }
}

impl JsonSchema for Wires {
    fn schema_name() -> Cow<'static, str> {
        "Wires".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let one = schema_of_names(wires());
        json_schema!({"anyOf": [one, {"type": "array", "items": one, "minItems": 1}]})
    }
}

impl<'de> Deserialize<'de> for Part {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = String::deserialize(deserializer)?;
        by_name("entry of a dialect", &name, Part::all())
    }
}

impl JsonSchema for Part {
    fn schema_name() -> Cow<'static, str> {
        "DialectEntry".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        schema_of_names(Part::all())
    }
}

impl JsonSchema for Capability {
    fn schema_name() -> Cow<'static, str> {
        "Capability".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        schema_of_names(Capability::iter())
    }
}
