//! The ways in which conforming targets may differ in their use of an MCP server.

use crate::types::Era;

#[derive(Debug, Clone, Copy)]
pub struct McpBehaviour {
    /// An MCP era that it speaks.
    pub era: Era,
    /// It takes a subscription only as `SERVER:URI`.
    pub prefixes: bool,
    /// It runs once for each subscription at start-up.
    pub runs_at_start: bool,
    /// It puts a resource's contents into the prompt.
    pub passes_contents: bool,
}
