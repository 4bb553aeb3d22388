//! The shape of the config file (RFC 0017 §3.3), and its schema (§4.2).

use serde_json::{Value, json};

use super::cautions;
use super::choices::Mode;
use super::document::describe::{Defs, Describe, FromText, Indexed, Textual, describe};
use super::document::{Place, Report};
use super::headers::Headers;
use super::problem::{Code, Problem};
use super::servers::{EnvName, Launch, ServerName, ServerSpec, Tags, Transport, TransportKind};
use super::settings;
use super::values::{Count, NonEmpty, Timeout, TokenCount};
use crate::log::Level;
use crate::net::Url;

/// The version of the schema and of the capabilities manifest.
pub const CONTRACT_VERSION: &str = "1.0";

describe!(
    /// The agentd config file: JSON with comments. Variables and flags override it.
    #[schema(title = "Config")]
    pub struct ConfigFile {
        /// The schema version that the file was written for, such as "1.0". Its major must be 1.
        config_version: Version,
        #[setting(settings::MODEL)]
        model: String,
        #[setting(settings::MAX_TOKENS)]
        max_tokens: TokenCount,
        /// Bounds on a run and its subagents.
        limits: LimitsFile,
        #[setting(settings::MCP)]
        mcp_servers: Vec<Indexed<ServerFile>>,
        #[setting(settings::SUBSCRIBE)]
        subscribe: Vec<Indexed<String>>,
        #[setting(settings::LOG_LEVEL)]
        log_level: Level,
        #[setting(settings::INTELLIGENCE_HEADER)]
        intelligence_headers: Headers,
        #[setting(settings::MODE)]
        mode: Mode,
        #[setting(settings::RUN_ID)]
        run_id: NonEmpty,
        #[setting(settings::INTELLIGENCE)]
        intelligence: Url,
        #[setting(settings::SERVE_MCP)]
        serve_mcp: Url,
        #[setting(settings::ENABLE_EXEC)]
        enable_exec: Vec<Indexed<NonEmpty>>,
        #[setting(settings::DRAIN_TIMEOUT)]
        drain_timeout_secs: Timeout,
    }
);

describe!(
    /// Bounds on a run and its subagents.
    #[schema(title = "Limits")]
    pub struct LimitsFile {
        #[setting(settings::MAX_STEPS)]
        max_steps: Count<1>,
        #[setting(settings::MAX_DEPTH)]
        max_depth: Count<0>,
        #[setting(settings::DEADLINE)]
        deadline_secs: Timeout,
        #[setting(settings::TREE_TOKEN_BUDGET)]
        tree_token_budget: Count<1>,
        #[setting(settings::MAX_TOTAL_SUBAGENTS)]
        max_total_subagents: Count<0>,
    }
);

describe!(
    /// An MCP server. It has either a command or an endpoint.
    #[schema(title = "McpServer", required = ["name"])]
    pub struct ServerFile {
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
);

describe!(
    /// The file that `--mcp-config` names, when it is not a bare array.
    #[schema(title = "Servers", required = ["mcp_servers"])]
    pub struct ServersFile {
        #[setting(settings::MCP)]
        mcp_servers: Vec<Indexed<ServerFile>>,
    }
);

/// The JSON Schema (Draft 2020-12) of the config file.
pub fn schema() -> Value {
    let mut defs = Defs::new();
    ConfigFile::schema(&mut defs);
    let root = defs.remove("Config").unwrap_or_default();
    schema_document("config", root, defs)
}

/// Makes `schema` a whole document, with its dialect, id, version and `$defs`.
pub fn schema_document(name: &str, mut schema: Value, defs: Defs) -> Value {
    schema["$schema"] = json!("https://json-schema.org/draft/2020-12/schema");
    schema["$id"] = json!(format!(
        "https://agentd.dev/schema/{name}/{CONTRACT_VERSION}"
    ));
    schema["x-agent-contract-version"] = json!(CONTRACT_VERSION);
    schema["title"] = json!(format!("agentd {name}"));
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

impl ServerSpec {
    /// Checks that the keys of a file's server fit together. A server with problems still gives a
    /// spec if it has a name, so that its subscriptions are not reported as well.
    pub(super) fn from_file(
        file: ServerFile,
        place: &Place<'_>,
        report: &mut Report,
    ) -> Option<Self> {
        let is_set = |key| place.entry(key).is_set();
        let (kind, foreign_keys): (_, &[_]) = match (is_set("command"), is_set("endpoint")) {
            (true, _) => (Some(TransportKind::Stdio), &["endpoint", "headers"]),
            (false, true) => (Some(TransportKind::Http), &["argv", "env_passthrough"]),
            (false, false) => (None, &[]),
        };
        for &key in foreign_keys.iter().filter(|key| is_set(key)) {
            let msg = "a server has either a command (with argv and env_passthrough) or an \
                endpoint (with headers)";
            report.add(&place.key(key).on_key(), Problem::new(Code::Conflict, msg));
        }
        match (kind, file.transport) {
            (None, _) => report.add(
                place,
                Problem::new(Code::Missing, "a server needs a 'command' or an 'endpoint'"),
            ),
            (Some(kind), Some(stated)) if kind != stated => {
                let msg = "transport stdio goes with a command, and http with an endpoint";
                report.add(&place.key("transport"), Problem::new(Code::Conflict, msg));
            }
            _ => {}
        }
        let transport = match file.endpoint {
            Some(endpoint) => Transport::Http {
                endpoint,
                headers: file.headers.unwrap_or_default(),
            },
            None => Transport::Stdio(Launch {
                command: file.command.map(|command| command.0).unwrap_or_default(),
                argv: file.argv.unwrap_or_default(),
                env_passthrough: file
                    .env_passthrough
                    .unwrap_or_default()
                    .into_iter()
                    .map(|name| name.0)
                    .collect(),
            }),
        };
        for (key, caution) in cautions::about_server(&transport) {
            report.add(&place.key(key), caution);
        }
        Some(Self {
            name: file.name?.0,
            transport,
            tags: file.tags.unwrap_or_default(),
        })
    }
}
