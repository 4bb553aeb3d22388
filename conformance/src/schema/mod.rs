//! Config schemas, compared by what they accept rather than by their bytes.

mod diff;
pub mod golden;
mod pattern;
mod shape;

use serde_json::Value;

pub use diff::{Break, breaks};
use shape::Shape;

/// What RFC 0017 itself promises (§3.3, §4.2).
pub fn baseline() -> Value {
    serde_json::from_str(include_str!("../../golden/baseline-1.0.schema.json")).expect("the baseline is JSON")
}

pub fn major(version: &str) -> Option<u32> {
    version.split('.').next()?.parse().ok()
}

/// Whether an entry of `mcp_servers` may have this key.
pub fn has_server_key(schema: &Value, key: &str) -> bool {
    let shapes = |nodes: Vec<_>| Shape::alternatives(schema, &nodes).unwrap_or_default();
    let lists = shapes(vec![schema]).into_iter().flat_map(|root| shapes(root.property("mcp_servers")));
    let mut servers = lists.flat_map(|list| shapes(list.keyword("items").collect()));
    servers.any(|server| !server.property(key).is_empty())
}
