//! The settings that the file can hold, and whether a reload may change each (RFC 0017 §5.1).

use serde_json::json;

use super::setting::{FileKey, OnReload, Setting};

/// The key of a field of the config. Naming the field once keeps the three uses of it in step.
macro_rules! file_key {
    ($first:ident $(.$second:ident)?, $on_reload:expr) => {
        FileKey {
            key: concat!(stringify!($first) $(, ".", stringify!($second))?),
            on_reload: $on_reload,
            differs: |a, b| a.$first$(.$second)? != b.$first$(.$second)?,
            redacted: |config| json!(config.$first$(.$second)?),
        }
    };
}

pub static MODEL: Setting = Setting::with_operand("--model", "NAME")
    .variables(&["AGENT_MODEL"])
    .file(file_key!(model, OnReload::Apply))
    .help("The model to ask for.");

pub static MAX_TOKENS: Setting = Setting::with_operand("--max-tokens", "N")
    .variables(&["AGENT_MAX_TOKENS"])
    .file(file_key!(max_tokens, OnReload::Apply))
    .help("The tokens that one run may use in all, up to 4294967295.");

pub static MAX_STEPS: Setting = Setting::with_operand("--max-steps", "N")
    .variables(&["AGENT_MAX_STEPS"])
    .file(file_key!(limits.max_steps, OnReload::Apply))
    .help("The model calls that one run may make.");

pub static MAX_DEPTH: Setting = Setting::with_operand("--max-depth", "N")
    .variables(&["AGENT_MAX_DEPTH"])
    .file(file_key!(limits.max_depth, OnReload::Apply))
    .help("How deep subagents may nest; 0 allows none.");

pub static DEADLINE: Setting = Setting::with_operand("--deadline", "DURATION")
    .variables(&["AGENT_DEADLINE"])
    .file(file_key!(limits.deadline_secs, OnReload::Apply))
    .help("The time that one run may take.");

pub static TREE_TOKEN_BUDGET: Setting = Setting::with_operand("--tree-token-budget", "N")
    .variables(&["AGENT_TREE_TOKEN_BUDGET"])
    .file(file_key!(limits.tree_token_budget, OnReload::Apply))
    .help("The tokens that a run and its subagents may use together.");

pub static MAX_TOTAL_SUBAGENTS: Setting = Setting::with_operand("--max-total-subagents", "N")
    .variables(&["AGENT_MAX_TOTAL_SUBAGENTS"])
    .file(file_key!(limits.max_total_subagents, OnReload::Apply))
    .help("The subagents that a run may have in all.");

pub static MCP: Setting = Setting::with_operand("--mcp", "NAME=COMMAND|URL...")
    .file(file_key!(mcp_servers, OnReload::Apply))
    .help("The MCP servers whose tools the model gets.");

pub static SUBSCRIBE: Setting = Setting::with_operand("--subscribe", "URI...")
    .variables(&["AGENT_SUBSCRIBE"])
    .file(file_key!(subscribe, OnReload::Apply))
    .help("Resources whose updates start a run in reactive mode: SERVER:URI, or a bare URI.");

pub static LOG_LEVEL: Setting = Setting::with_operand("--log-level", "error|warn|info|debug|trace")
    .variables(&["AGENT_LOG_LEVEL"])
    .file(file_key!(log_level, OnReload::Apply))
    .help("The least severe events that are logged.");

pub static INTELLIGENCE_HEADER: Setting =
    Setting::with_operand("--intelligence-header", "NAME=VALUE...")
        .file(file_key!(intelligence_headers, OnReload::Apply))
        .help(
            "Headers sent to the model endpoint. Values may hold {{secret:NAME}} and \
        {{secret-file:PATH}}.",
        );

pub static MODE: Setting = Setting::with_operand("--mode", "once|loop|reactive|schedule")
    .variables(&["AGENT_MODE"])
    .file(file_key!(mode, OnReload::Restart))
    .help("What starts a run.");

pub static RUN_ID: Setting = Setting::with_operand("--run-id", "ID")
    .variables(&["AGENT_RUN_ID"])
    .file(file_key!(run_id, OnReload::Restart))
    .help("The id in every event. Without it, one is minted for the process.");

pub static INTELLIGENCE: Setting = Setting::with_operand("--intelligence", "URL")
    .variables(&["AGENT_INTELLIGENCE", "INTELLIGENCE"])
    .file(file_key!(intelligence, OnReload::Restart))
    .help("The model endpoint. Plain http is for loopback only.");

pub static SERVE_MCP: Setting = Setting::with_operand("--serve-mcp", "URL")
    .variables(&["AGENT_SERVE_MCP"])
    .file(file_key!(serve_mcp, OnReload::Restart))
    .help("Where to serve the control surface.");

pub static ENABLE_EXEC: Setting = Setting::with_operand("--enable-exec", "PATH...")
    .variables(&["AGENT_ENABLE_EXEC"])
    .file(file_key!(enable_exec, OnReload::Restart))
    .help("The programs that the model's exec tool may run.");

pub static DRAIN_TIMEOUT: Setting = Setting::with_operand("--drain-timeout", "DURATION")
    .variables(&["AGENT_DRAIN_TIMEOUT"])
    .file(file_key!(drain_timeout_secs, OnReload::Restart))
    .help("How long a drain may take before the daemon exits anyway.");
