//! The schema of the shim's settings. It names the keys, and leaves their values to the validator.

use serde_json::{Value, json};

use crate::words::{KEYS, PEER_KEYS, Table};

pub fn schema() -> Value {
    let mut schema = closed(KEYS);
    schema["$schema"] = "https://json-schema.org/draft/2020-12/schema".into();
    schema["properties"]["peers"] =
        json!({"type": "object", "additionalProperties": closed(PEER_KEYS)});
    schema
}

fn closed(table: Table) -> Value {
    let mut root = json!({});
    for (path, _) in table {
        *path.split('.').fold(&mut root, |object, key| {
            object["additionalProperties"] = false.into();
            &mut object["properties"][key]
        }) = json!({});
    }
    root
}
