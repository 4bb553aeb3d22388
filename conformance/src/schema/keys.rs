//! Which keys a schema names.

use serde_json::Value;

use super::shape::Shape;

/// Whether an entry of `mcp_servers` may have this key.
pub fn has_server_key(schema: &Value, key: &str) -> bool {
    has_key(schema, &["mcp_servers", "*", key])
}

/// Whether the schema names the key at the end of this path. `*` is any item of a list or a map.
pub fn has_key(schema: &Value, path: &[&str]) -> bool {
    let shapes = |nodes: Vec<_>| {
        if nodes.is_empty() {
            Vec::new()
        } else {
            Shape::alternatives(schema, &nodes).unwrap_or_default()
        }
    };
    let Some((last, way)) = path.split_last() else {
        return false;
    };
    let holders = way.iter().fold(shapes(vec![schema]), |holders, &key| {
        holders
            .iter()
            .flat_map(|holder| match key {
                "*" => [
                    shapes(holder.keyword("items").collect()),
                    shapes(holder.other_keys()),
                ]
                .concat(),
                key => shapes(holder.property(key)),
            })
            .collect()
    });
    holders
        .iter()
        .any(|holder| !holder.property(last).is_empty())
}

pub fn has_any_key(schema: &Value) -> bool {
    Shape::alternatives(schema, &[schema])
        .is_ok_and(|roots| roots.iter().any(|root| !root.keys().is_empty()))
}
