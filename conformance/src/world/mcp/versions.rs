//! The versions of MCP that the mocks speak, and where a message names its own.

pub const OLD_VERSION: &str = "2025-11-25";
pub const NEW_VERSION: &str = "2026-07-28";
pub const OLD_VERSIONS: [&str; 4] = ["2024-11-05", "2025-03-26", "2025-06-18", OLD_VERSION];

pub const VERSION_HEADER: &str = "mcp-protocol-version";
pub const VERSION_KEY: &str = "io.modelcontextprotocol/protocolVersion";
pub const CAPABILITIES_KEY: &str = "io.modelcontextprotocol/clientCapabilities";

/// What a session speaks whose `initialize` asks for this version.
pub fn agreed_for(asked: &serde_json::Value) -> &'static str {
    let known = OLD_VERSIONS.into_iter().find(|own| asked == own);
    known.unwrap_or(OLD_VERSION)
}
