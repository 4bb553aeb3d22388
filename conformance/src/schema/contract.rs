//! What the contract fixes about a schema: its baseline and its version.

use serde_json::Value;

/// What RFC 0017 itself promises (§3.3, §4.2).
pub fn baseline() -> Value {
    serde_json::from_str(include_str!("../../golden/baseline-1.0.schema.json"))
        .expect("the baseline is JSON")
}

pub fn major(version: &str) -> Option<u32> {
    version.split('.').next()?.parse().ok()
}
