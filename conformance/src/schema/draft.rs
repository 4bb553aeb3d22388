//! Which draft of JSON Schema a schema is written in.

use anyhow::{anyhow, ensure};
use jsonschema::Draft;
use serde_json::Value;

/// The draft that `schema` declares, or else that of the schema around it.
pub fn declared(schema: &Value, around: Draft) -> anyhow::Result<Draft> {
    let draft = around.detect(schema);
    ensure!(
        draft != Draft::Unknown,
        "its $schema is {}, and only drafts 4, 6, 7, 2019-09 and 2020-12 can be read",
        schema["$schema"]
    );
    Ok(draft)
}

/// A file that declares none is in the draft that RFC 0017 §4.2 asks for.
pub fn of_file(schema: &Value) -> anyhow::Result<Draft> {
    declared(schema, Draft::Draft202012)
}

/// Fails unless `schema` is an object that is valid under its own draft.
pub fn validate(schema: &Value) -> anyhow::Result<()> {
    ensure!(schema.is_object(), "it holds no object");
    of_file(schema)?;
    jsonschema::meta::validate(schema)
        .map_err(|error| anyhow!("{error}, at #{}", error.instance_path()))
}

/// The empty schema counts as having one.
pub fn has_a_keyword(schema: &Value) -> bool {
    let is_known = |key: &String| of_file(schema).is_ok_and(|own| own.is_known_keyword(key));
    schema
        .as_object()
        .is_some_and(|own| own.is_empty() || own.keys().any(is_known))
}
