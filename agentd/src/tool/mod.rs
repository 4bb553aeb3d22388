//! What a tool and its result are, whoever provides it, and the built-in `exec` tool.

pub mod exec;
pub mod schema;

use std::ops::Deref;

use serde_json::Value;

use crate::util::json;
use schema::SchemaText;

#[derive(Debug, PartialEq)]
pub struct Tool {
    pub name: String,
    pub description: String,
    pub input_schema: SchemaText,
}

/// A call's arguments. Anything but an object means that the model wrote bad ones.
#[derive(Clone, Default)]
pub struct Arguments {
    value: Value,
    /// What a server is sent, since a `Value` rounds long numbers.
    pub text: String,
}

pub struct ToolResult {
    pub text: String,
    pub is_error: bool,
}

impl Arguments {
    /// Models write nothing at all for a tool that takes none.
    pub fn parse(text: &str) -> Self {
        let text = if text.trim().is_empty() { "{}" } else { text };
        let text = json::to_unicode(text.into());
        Self {
            value: serde_json::from_str(&text).unwrap_or_default(),
            text: serde_json::from_str(&text)
                .map(json::compact)
                .unwrap_or_default(),
        }
    }
}

impl Deref for Arguments {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.value
    }
}

impl ToolResult {
    pub fn success(text: String) -> Self {
        Self {
            text,
            is_error: false,
        }
    }

    pub fn error(text: String) -> Self {
        Self {
            text,
            is_error: true,
        }
    }
}
