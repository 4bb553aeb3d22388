//! What a tool and its result are, whoever provides it, and the built-in `exec` tool.

pub mod exec;

use serde_json::Value;

#[derive(Debug, PartialEq)]
pub struct Tool {
    pub name: String,
    pub description: String,
    pub input_schema: Value,
}

pub struct ToolResult {
    pub text: String,
    pub is_error: bool,
}
