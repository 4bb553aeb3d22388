//! The MCP and JSON-RPC vocabulary that the client and the control surface share.

use serde_json::{Value, json};

/// The revision with `server/discover`, per-request `_meta` and no sessions.
pub const STATELESS_VERSION: &str = "2026-07-28";
/// The revisions that begin with `initialize`, newest first.
pub const SESSION_VERSIONS: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];

pub const META_VERSION: &str = "io.modelcontextprotocol/protocolVersion";
pub const META_CLIENT_INFO: &str = "io.modelcontextprotocol/clientInfo";
pub const META_CLIENT_CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
pub const META_SERVER_INFO: &str = "io.modelcontextprotocol/serverInfo";
pub const META_SUBSCRIPTION: &str = "io.modelcontextprotocol/subscriptionId";

pub const VERSION_HEADER: &str = "mcp-protocol-version";
pub const SESSION_HEADER: &str = "mcp-session-id";

pub const ACKNOWLEDGED: &str = "notifications/subscriptions/acknowledged";
pub const RESOURCE_UPDATED: &str = "notifications/resources/updated";
pub const TOOLS_CHANGED: &str = "notifications/tools/list_changed";
pub const CANCELLED: &str = "notifications/cancelled";

/// The error of a JSON-RPC response.
#[derive(Clone, Debug, PartialEq)]
pub struct RpcError {
    pub code: i64,
    pub message: String,
    pub data: Option<Value>,
}

impl RpcError {
    pub const PARSE: i64 = -32700;
    pub const INVALID_REQUEST: i64 = -32600;
    pub const METHOD_NOT_FOUND: i64 = -32601;
    pub const INVALID_PARAMS: i64 = -32602;
    /// The daemon cannot do this now (RFC 0017 §5.3).
    pub const UNAVAILABLE: i64 = -32000;
    pub const RESOURCE_NOT_FOUND: i64 = -32002;
    pub const RELOAD_REJECTED: i64 = -32010;
    pub const HEADER_MISMATCH: i64 = -32020;
    pub const UNSUPPORTED_VERSION: i64 = -32022;

    pub fn new(code: i64, message: impl Into<String>) -> Self {
        Self {
            code,
            message: message.into(),
            data: None,
        }
    }

    pub fn unavailable(message: &str) -> Self {
        Self::new(Self::UNAVAILABLE, message)
    }

    pub fn method_not_found() -> Self {
        Self::new(Self::METHOD_NOT_FOUND, "method not found")
    }

    pub fn with(self, data: Value) -> Self {
        Self {
            data: Some(data),
            ..self
        }
    }
}

/// How agentd names itself to a peer.
pub fn implementation() -> Value {
    json!({"name": "agentd", "version": env!("CARGO_PKG_VERSION")})
}

pub fn notification(method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "method": method, "params": params})
}

pub fn response(id: &Value, outcome: Result<Value, RpcError>) -> Value {
    match outcome {
        Ok(result) => json!({"jsonrpc": "2.0", "id": id, "result": result}),
        Err(refusal) => {
            let mut error = json!({"code": refusal.code, "message": refusal.message});
            if let Some(data) = refusal.data {
                error["data"] = data;
            }
            json!({"jsonrpc": "2.0", "id": id, "error": error})
        }
    }
}
