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

pub static MODEL: Setting = Setting {
    flag: "--model",
    operand: "NAME",
    variables: &["AGENT_MODEL"],
    help: "The model to ask for.",
    file: Some(file_key!(model, OnReload::Apply)),
};

pub static MAX_TOKENS: Setting = Setting {
    flag: "--max-tokens",
    operand: "N",
    variables: &["AGENT_MAX_TOKENS"],
    help: "The tokens that one run may use in all, up to 4294967295.",
    file: Some(file_key!(max_tokens, OnReload::Apply)),
};

pub static MAX_STEPS: Setting = Setting {
    flag: "--max-steps",
    operand: "N",
    variables: &["AGENT_MAX_STEPS"],
    help: "The model calls that one run may make.",
    file: Some(file_key!(limits.max_steps, OnReload::Apply)),
};

pub static MAX_DEPTH: Setting = Setting {
    flag: "--max-depth",
    operand: "N",
    variables: &["AGENT_MAX_DEPTH"],
    help: "How deep subagents may nest; 0 allows none.",
    file: Some(file_key!(limits.max_depth, OnReload::Apply)),
};

pub static DEADLINE: Setting = Setting {
    flag: "--deadline",
    operand: "DURATION",
    variables: &["AGENT_DEADLINE"],
    help: "The time that one run may take.",
    file: Some(file_key!(limits.deadline_secs, OnReload::Apply)),
};

pub static TREE_TOKEN_BUDGET: Setting = Setting {
    flag: "--tree-token-budget",
    operand: "N",
    variables: &["AGENT_TREE_TOKEN_BUDGET"],
    help: "The tokens that a run and its subagents may use together.",
    file: Some(file_key!(limits.tree_token_budget, OnReload::Apply)),
};

pub static MAX_TOTAL_SUBAGENTS: Setting = Setting {
    flag: "--max-total-subagents",
    operand: "N",
    variables: &["AGENT_MAX_TOTAL_SUBAGENTS"],
    help: "The subagents that a run may have in all.",
    file: Some(file_key!(limits.max_total_subagents, OnReload::Apply)),
};

pub static MCP: Setting = Setting {
    flag: "--mcp",
    operand: "NAME=COMMAND|URL...",
    variables: &[],
    help: "The MCP servers whose tools the model gets.",
    file: Some(file_key!(mcp_servers, OnReload::Apply)),
};

pub static SUBSCRIBE: Setting = Setting {
    flag: "--subscribe",
    operand: "URI...",
    variables: &["AGENT_SUBSCRIBE"],
    help: "Resources whose updates start a run in reactive mode: SERVER:URI, or a bare URI.",
    file: Some(file_key!(subscribe, OnReload::Apply)),
};

pub static LOG_LEVEL: Setting = Setting {
    flag: "--log-level",
    operand: "error|warn|info|debug|trace",
    variables: &["AGENT_LOG_LEVEL"],
    help: "The least severe events that are logged.",
    file: Some(file_key!(log_level, OnReload::Apply)),
};

pub static INTELLIGENCE_HEADER: Setting = Setting {
    flag: "--intelligence-header",
    operand: "NAME=VALUE...",
    variables: &[],
    help: "Headers sent to the model endpoint. Values may hold {{secret:NAME}} and \
        {{secret-file:PATH}}.",
    file: Some(file_key!(intelligence_headers, OnReload::Apply)),
};

pub static MODE: Setting = Setting {
    flag: "--mode",
    operand: "once|loop|reactive|schedule",
    variables: &["AGENT_MODE"],
    help: "What starts a run.",
    file: Some(file_key!(mode, OnReload::Restart)),
};

pub static RUN_ID: Setting = Setting {
    flag: "--run-id",
    operand: "ID",
    variables: &["AGENT_RUN_ID"],
    help: "The id in every event. Without it, one is minted for the process.",
    file: Some(file_key!(run_id, OnReload::Restart)),
};

pub static INTELLIGENCE: Setting = Setting {
    flag: "--intelligence",
    operand: "URL",
    variables: &["AGENT_INTELLIGENCE", "INTELLIGENCE"],
    help: "The model endpoint. Plain http is for loopback only.",
    file: Some(file_key!(intelligence, OnReload::Restart)),
};

pub static SERVE_MCP: Setting = Setting {
    flag: "--serve-mcp",
    operand: "URL",
    variables: &["AGENT_SERVE_MCP"],
    help: "Where to serve the control surface.",
    file: Some(file_key!(serve_mcp, OnReload::Restart)),
};

pub static ENABLE_EXEC: Setting = Setting {
    flag: "--enable-exec",
    operand: "PATH...",
    variables: &["AGENT_ENABLE_EXEC"],
    help: "The programs that the model's exec tool may run.",
    file: Some(file_key!(enable_exec, OnReload::Restart)),
};

pub static DRAIN_TIMEOUT: Setting = Setting {
    flag: "--drain-timeout",
    operand: "DURATION",
    variables: &["AGENT_DRAIN_TIMEOUT"],
    help: "How long a drain may take before the daemon exits anyway.",
    file: Some(file_key!(drain_timeout_secs, OnReload::Restart)),
};
