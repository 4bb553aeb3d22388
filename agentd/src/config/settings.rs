//! The one table of settings. It drives flags, variables, `--help`, the schema's annotations,
//! provenance and the reload diff.

use serde_json::{Value, json};

use super::resolved::Config;

pub struct Setting {
    pub flag: &'static str,
    /// What the flag takes, as `--help` shows it. A switch takes nothing.
    pub operand: &'static str,
    /// The first of these that is set counts.
    pub variables: &'static [&'static str],
    pub help: &'static str,
    pub file: Option<FileKey>,
}

/// How a setting appears in the file and in the running config.
pub struct FileKey {
    /// Dotted, such as `limits.max_steps`.
    pub key: &'static str,
    pub on_reload: OnReload,
    pub(super) differs: fn(&Config, &Config) -> bool,
    pub(super) redacted: fn(&Config) -> Value,
}

/// The binding partition of RFC 0017 §5.1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnReload {
    Apply,
    Restart,
}

impl Setting {
    /// The value that a file key has when nothing sets it, or null.
    pub fn default_value(&self) -> Value {
        self.file
            .as_ref()
            .map_or(Value::Null, |file| (file.redacted)(&Config::default()))
    }

    /// Adds this setting's description, default and reload class to its property in the schema.
    pub(super) fn annotate(&self, property: &mut Value) {
        property["description"] = json!(self.help);
        let default = self.default_value();
        if !default.is_null() {
            property["default"] = default;
        }
        if self
            .file
            .as_ref()
            .is_some_and(|file| file.on_reload == OnReload::Restart)
        {
            property["x-restart-only"] = json!(true);
        }
    }
}

/// The settings that a file can hold.
pub fn file_keys() -> impl Iterator<Item = &'static FileKey> {
    ALL.iter().filter_map(|setting| setting.file.as_ref())
}

/// A row is `NAME: flag operand [variables]`, then `, Reload at field` if a file can hold it.
macro_rules! settings {
    ($(
        #[doc = $help:literal]
        $name:ident: $flag:literal $operand:literal [$($variable:literal),*] $(, $on_reload:ident at $first:ident $(.$second:ident)?)?;
    )+) => {
        $(
            #[doc = $help]
            pub static $name: Setting = Setting {
                flag: $flag,
                operand: $operand,
                variables: &[$($variable),*],
                help: $help.trim_ascii(),
                file: settings!(@file $($on_reload $first $($second)?)?),
            };
        )+
        pub static ALL: &[&Setting] = &[$(&$name),+];
    };
    (@file) => { None };
    (@file $on_reload:ident $first:ident $($second:ident)?) => {
        Some(FileKey {
            key: concat!(stringify!($first) $(, ".", stringify!($second))?),
            on_reload: OnReload::$on_reload,
            differs: |a, b| a.$first$(.$second)? != b.$first$(.$second)?,
            redacted: |config| json!(config.$first$(.$second)?),
        })
    };
}

settings! {
    /// Check the config and exit: 0 if it is valid, 2 if not.
    VALIDATE_CONFIG: "--validate-config" "" [];
    /// With --validate-config: skip what needs the pod (instruction, endpoint, secrets, exec paths).
    FILE_ONLY: "--file-only" "" [];
    /// With --validate-config: dry-run a reload from the file OLD.
    AGAINST: "--against" "OLD" [];
    /// Print the config file's JSON Schema and exit.
    CONFIG_SCHEMA: "--config-schema" "" [];
    /// Print the policy's JSON Schema and exit (feature runtime-layers).
    POLICY_SCHEMA: "--policy-schema" "" [];
    /// Print the runtime files' JSON Schema and exit (feature runtime-layers).
    RUNTIME_SCHEMA: "--runtime-schema" "" [];
    /// Print the capabilities manifest and exit.
    CAPABILITIES: "--capabilities" "" [];
    /// Print this help and exit.
    HELP: "--help" "" [];
    /// Print the version and exit.
    VERSION: "--version" "" [];

    /// The model to ask for.
    MODEL: "--model" "NAME" ["AGENT_MODEL"], Apply at model;
    /// The tokens that one run may use in all, up to 4294967295.
    MAX_TOKENS: "--max-tokens" "N" ["AGENT_MAX_TOKENS"], Apply at max_tokens;
    /// The model calls that one run may make.
    MAX_STEPS: "--max-steps" "N" ["AGENT_MAX_STEPS"], Apply at limits.max_steps;
    /// How deep subagents may nest; 0 allows none.
    MAX_DEPTH: "--max-depth" "N" ["AGENT_MAX_DEPTH"], Apply at limits.max_depth;
    /// The time that one run may take.
    DEADLINE: "--deadline" "DURATION" ["AGENT_DEADLINE"], Apply at limits.deadline_secs;
    /// The tokens that a run and its subagents may use together.
    TREE_TOKEN_BUDGET: "--tree-token-budget" "N" ["AGENT_TREE_TOKEN_BUDGET"], Apply at limits.tree_token_budget;
    /// The subagents that a run may have in all.
    MAX_TOTAL_SUBAGENTS: "--max-total-subagents" "N" ["AGENT_MAX_TOTAL_SUBAGENTS"], Apply at limits.max_total_subagents;
    /// The MCP servers whose tools the model gets.
    MCP: "--mcp" "NAME=COMMAND|URL..." [], Apply at mcp_servers;
    /// Resources whose updates start a run in reactive mode: SERVER:URI, or a bare URI.
    SUBSCRIBE: "--subscribe" "URI..." ["AGENT_SUBSCRIBE"], Apply at subscribe;
    /// The least severe events that are logged.
    LOG_LEVEL: "--log-level" "error|warn|info|debug|trace" ["AGENT_LOG_LEVEL"], Apply at log_level;
    /// Headers sent to the model endpoint. Values may hold {{secret:NAME}} and {{secret-file:PATH}}.
    INTELLIGENCE_HEADER: "--intelligence-header" "NAME=VALUE..." [], Apply at intelligence_headers;

    /// What starts a run.
    MODE: "--mode" "once|loop|reactive|schedule" ["AGENT_MODE"], Restart at mode;
    /// The id in every event. Without it, one is minted for the process.
    RUN_ID: "--run-id" "ID" ["AGENT_RUN_ID"], Restart at run_id;
    /// The model endpoint. Plain http is for loopback only.
    INTELLIGENCE: "--intelligence" "URL" ["AGENT_INTELLIGENCE", "INTELLIGENCE"], Restart at intelligence;
    /// Where to serve the control surface.
    SERVE_MCP: "--serve-mcp" "URL" ["AGENT_SERVE_MCP"], Restart at serve_mcp;
    /// The programs that the model's exec tool may run.
    ENABLE_EXEC: "--enable-exec" "PATH..." ["AGENT_ENABLE_EXEC"], Restart at enable_exec;
    /// How long a drain may take before the daemon exits anyway.
    DRAIN_TIMEOUT: "--drain-timeout" "DURATION" ["AGENT_DRAIN_TIMEOUT"], Restart at drain_timeout_secs;

    /// The config file.
    CONFIG: "--config" "FILE" ["AGENT_CONFIG"];
    /// Reload when the config file changes (feature config-watch).
    WATCH_CONFIG: "--watch-config" "" ["AGENT_WATCH_CONFIG"];
    /// A file of MCP servers, which replace the config file's.
    MCP_CONFIG: "--mcp-config" "FILE" ["AGENT_MCP_CONFIG"];
    /// Set a server's trifecta tags.
    MCP_TAGS: "--mcp-tags" "NAME=TAG,TAG..." [];
    /// What each run is asked to do.
    INSTRUCTION: "--instruction" "TEXT" ["AGENT_INSTRUCTION", "INSTRUCTION"];
    /// A file that holds the instruction. It is read once.
    INSTRUCTION_FILE: "--instruction-file" "FILE" ["AGENT_INSTRUCTION_FILE"];
    /// The pause between runs in loop mode, or the period in schedule mode.
    INTERVAL: "--interval" "DURATION" ["AGENT_INTERVAL"];
    /// When to run in schedule mode: five fields, in UTC (feature cron).
    CRON: "--cron" "EXPRESSION" ["AGENT_CRON"];
    /// The model endpoint's credential.
    INTELLIGENCE_TOKEN: "--intelligence-token" "TOKEN" ["AGENT_INTELLIGENCE_TOKEN", "INTELLIGENCE_TOKEN"];
    /// A file that holds that credential. It is read at each model call.
    INTELLIGENCE_TOKEN_FILE: "--intelligence-token-file" "FILE" ["AGENT_INTELLIGENCE_TOKEN_FILE"];
    /// The model endpoint's API; openai unless set.
    INTELLIGENCE_DIALECT: "--intelligence-dialect" "openai|anthropic" ["AGENT_INTELLIGENCE_DIALECT"];
    /// The tokens in one reply; 4096 for anthropic unless set.
    MAX_OUTPUT_TOKENS: "--max-output-tokens" "N" ["AGENT_MAX_OUTPUT_TOKENS"];
    /// Allow untrusted_input, sensitive and egress in one process.
    ALLOW_TRIFECTA: "--allow-trifecta" "" ["AGENT_ALLOW_TRIFECTA"];
    /// How long a reload waits for steps in flight; the lesser of 10s and half the drain timeout unless set.
    RELOAD_QUIESCE: "--reload-quiesce" "DURATION" ["AGENT_RELOAD_QUIESCE"];
    /// The pod's termination grace, which the drain timeout must be below.
    POD_GRACE: "--pod-grace" "DURATION" ["AGENT_POD_GRACE_SECONDS"];
    /// The form of stderr; text on a terminal and json elsewhere unless set.
    LOG_FORMAT: "--log-format" "json|text" ["AGENT_LOG_FORMAT"];
    /// Where to serve /metrics, /healthz and /readyz.
    METRICS_ADDR: "--metrics-addr" "HOST:PORT" ["AGENT_METRICS_ADDR"];
    /// The control surface's certificate chain, in PEM.
    SERVE_CERT: "--serve-cert" "FILE" ["AGENT_SERVE_CERT"];
    /// The control surface's private key, in PEM.
    SERVE_KEY: "--serve-key" "FILE" ["AGENT_SERVE_KEY"];
    /// Require control clients to have a certificate from one of these authorities.
    SERVE_CLIENT_CA: "--serve-client-ca" "FILE" ["AGENT_SERVE_CLIENT_CA"];
    /// Require control clients to send this bearer token.
    SERVE_BEARER: "--serve-bearer" "TOKEN" ["AGENT_SERVE_BEARER"];
    /// A file that holds that token. It is read at each request.
    SERVE_BEARER_FILE: "--serve-bearer-file" "FILE" ["AGENT_SERVE_BEARER_FILE"];
    /// Authorities to trust for outbound HTTPS, besides the public roots.
    TLS_CA: "--tls-ca" "FILE" ["AGENT_TLS_CA"];
    /// Hooks, jobs and permissions that only a restart can change (feature runtime-layers).
    POLICY: "--policy" "FILE" ["AGENT_POLICY"];
    /// A folder of servers, jobs, hooks and agents, read at each reload (feature runtime-layers).
    RUNTIME_DIR: "--runtime-dir" "DIR" ["AGENT_RUNTIME_DIR"];
    /// The daemon's own agent in that folder; default unless set (feature runtime-layers).
    AGENT: "--agent" "NAME" ["AGENT_AGENT"];
}
