//! Which keys a schema names.

use referencing::Resolver;
use serde_json::Value;

use super::shape::{Shape, ask};

/// Whether an entry of `mcp_servers` may have this key.
pub fn has_server_key(schema: &Value, key: &str) -> bool {
    has_key(schema, &["mcp_servers", "*", key])
}

/// Whether the schema names the key at the end of this path. `*` is any item of a list or a map.
pub fn has_key(schema: &Value, path: &[&str]) -> bool {
    let Some((last, way)) = path.split_last() else {
        return false;
    };
    ask(schema, |root, shapes| {
        let holders = way.iter().fold(shapes, |holders, key| {
            holders
                .iter()
                .flat_map(|holder| below(root, holder, key))
                .collect()
        });
        holders
            .iter()
            .any(|holder| !holder.property(last).is_empty())
    })
}

pub fn has_any_key(schema: &Value) -> bool {
    ask(schema, |_, shapes| {
        shapes.iter().any(|own| !own.keys().is_empty())
    })
}

fn below<'s>(root: &Resolver<'s>, holder: &Shape<'s>, key: &str) -> Vec<Shape<'s>> {
    let routes = match key {
        "*" => vec![holder.keyword("items").collect(), holder.other_keys()],
        key => vec![holder.property(key)],
    };
    let routes = routes.iter().filter(|nodes| !nodes.is_empty());
    routes
        .flat_map(|nodes| Shape::alternatives(root, nodes).unwrap_or_default())
        .collect()
}
