//! Values with a short form for the usual case, such as `"HUP"` for `{ name = "HUP" }`, and names
//! that come from a list.

use std::borrow::Cow;
use std::fmt::Display;
use std::ops::Deref;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use crate::mistake::did_you_mean_or;

pub trait Shorthand: PartialEq + Serialize + DeserializeOwned + JsonSchema {
    type Short: Clone + Serialize + DeserializeOwned + JsonSchema;

    fn expand(short: Self::Short) -> Self;

    /// The key that the short form stands for.
    fn gist(&self) -> Option<Self::Short>;
}

/// A table, or its short form. Serde's untagged enums would hide what is wrong with either.
#[derive(Debug, Clone, PartialEq)]
pub struct OrShort<T>(pub T);

impl<T: Shorthand> OrShort<T> {
    pub fn short(short: impl Into<T::Short>) -> Self {
        OrShort(T::expand(short.into()))
    }
}

impl<T> Deref for OrShort<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<'de, T: Shorthand> Deserialize<'de> for OrShort<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(deserializer)?;
        let read = if value.is_object() {
            T::deserialize(value)
        } else {
            T::Short::deserialize(value).map(T::expand)
        };
        read.map(OrShort).map_err(D::Error::custom)
    }
}

impl<T: Shorthand> Serialize for OrShort<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.gist().filter(|gist| T::expand(gist.clone()) == self.0) {
            Some(short) => short.serialize(serializer),
            None => self.0.serialize(serializer),
        }
    }
}

impl<T: Shorthand> JsonSchema for OrShort<T> {
    fn schema_name() -> Cow<'static, str> {
        format!("{}OrShort", T::schema_name()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let forms = [
            generator.subschema_for::<T::Short>(),
            generator.subschema_for::<T>(),
        ];
        json_schema!({"anyOf": forms})
    }
}

/// The one of `all` that has this name. `what` is the word for such a thing.
pub fn by_name<T: Display, E: Error>(what: &str, name: &str, all: Vec<T>) -> Result<T, E> {
    let names: Vec<String> = all.iter().map(T::to_string).collect();
    let found = all.into_iter().find(|known| known.to_string() == name);
    found.ok_or_else(|| {
        let all = format!(", expected one of {}", names.join(", "));
        let hint = did_you_mean_or(name, &names, &all);
        E::custom(format!("unknown {what} `{name}`{hint}"))
    })
}

pub fn schema_of_names(all: impl IntoIterator<Item = impl Display>) -> Schema {
    let names: Vec<String> = all.into_iter().map(|name| name.to_string()).collect();
    json_schema!({"type": "string", "enum": names})
}
