//! The shape of the config file (RFC 0017 §3.3), and its schema (§4.2).

use serde_json::{Value, json};

use super::describe::{Defs, Describe, Indexed, Textual, describe};
use super::diagnostic::{Code, Problem, Report};
use super::headers::Headers;
use super::place::Place;
use super::servers::{EnvName, ServerName, Tags, TransportKind};
use super::values::{Count, FromText, NonEmpty, Timeout, TokenCount};
use super::words::Mode;
use crate::log::Level;
use crate::net::Url;

/// The version of the schema and of the capabilities manifest.
pub const CONTRACT_VERSION: &str = "1.0";

describe! {
    /// The agentd config file: JSON with comments. Variables and flags override it.
    pub struct ConfigFile as "Config", requires [] {
        /// The schema version that the file was written for, such as "1.0". Its major must be 1.
        config_version: Version,
        model: String = MODEL,
        max_tokens: TokenCount = MAX_TOKENS,
        /// Bounds on a run and its subagents.
        limits: LimitsFile,
        mcp_servers: Vec<Indexed<ServerFile>> = MCP,
        subscribe: Vec<Indexed<String>> = SUBSCRIBE,
        log_level: Level = LOG_LEVEL,
        intelligence_headers: Headers = INTELLIGENCE_HEADER,
        mode: Mode = MODE,
        run_id: NonEmpty = RUN_ID,
        intelligence: Url = INTELLIGENCE,
        serve_mcp: Url = SERVE_MCP,
        enable_exec: Vec<Indexed<NonEmpty>> = ENABLE_EXEC,
        drain_timeout_secs: Timeout = DRAIN_TIMEOUT,
    }
}

describe! {
    /// Bounds on a run and its subagents.
    pub struct LimitsFile as "Limits", requires [] {
        max_steps: Count<1> = MAX_STEPS,
        max_depth: Count<0> = MAX_DEPTH,
        deadline_secs: Timeout = DEADLINE,
        tree_token_budget: Count<1> = TREE_TOKEN_BUDGET,
        max_total_subagents: Count<0> = MAX_TOTAL_SUBAGENTS,
    }
}

describe! {
    /// An MCP server. It has either a command or an endpoint.
    pub struct ServerFile as "McpServer", requires ["name"] {
        /// Unique among the servers. A reload matches servers by name.
        name: ServerName,
        /// The program to start and talk to over stdio. No shell is involved.
        command: NonEmpty,
        /// The arguments of the command.
        argv: Vec<String>,
        /// The names of variables that the command gets, besides PATH, HOME, LANG and TMPDIR.
        env_passthrough: Vec<EnvName>,
        /// The URL of a Streamable HTTP server. Plain http is for loopback only.
        endpoint: Url,
        /// Headers sent to the endpoint. Values may hold {{secret:NAME}} and {{secret-file:PATH}}.
        headers: Headers,
        /// Optional: a command implies stdio, and an endpoint implies http.
        transport: TransportKind,
        /// Maps a tool-name glob to its trifecta tags. A server with no tags is untrusted_input.
        tags: Tags,
    }
}

describe! {
    /// The file that `--mcp-config` names, when it is not a bare array.
    pub struct ServersFile as "Servers", requires ["mcp_servers"] {
        mcp_servers: Vec<Indexed<ServerFile>> = MCP,
    }
}

/// The JSON Schema (Draft 2020-12) of the config file.
pub fn schema() -> Value {
    let mut defs = Defs::new();
    ConfigFile::schema(&mut defs);
    let mut schema = defs.remove("Config").unwrap_or_default();
    schema["$schema"] = json!("https://json-schema.org/draft/2020-12/schema");
    schema["$id"] = json!(format!(
        "https://agentd.dev/schema/config/{CONTRACT_VERSION}"
    ));
    schema["x-agent-contract-version"] = json!(CONTRACT_VERSION);
    schema["title"] = json!("agentd config");
    schema["$defs"] = defs.into();
    // The bytes must not depend on whether another crate turns on serde_json's `preserve_order`.
    schema.sort_all_objects();
    schema
}

/// A `config_version` that this daemon understands.
pub struct Version;

impl Textual for Version {}

impl FromText for Version {
    fn from_text(text: &str) -> Result<Self, Problem> {
        let is_number =
            |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
        if !text.split('.').all(is_number) {
            return Err(Problem::invalid(format!(
                "expected a version such as \"{CONTRACT_VERSION}\""
            )));
        }
        if text.split('.').next() != CONTRACT_VERSION.split('.').next() {
            let msg = format!("unknown major version; this agentd reads {CONTRACT_VERSION}");
            return Err(Problem::new(Code::Unsupported, msg));
        }
        Ok(Self)
    }
}
