//! The one table of settings. It drives flags, variables, `--help`, the schema's annotations,
//! provenance and the reload diff.

mod commands;
mod in_file;
mod outside_file;
mod setting;

pub use commands::*;
pub use in_file::*;
pub use outside_file::*;
pub use setting::{FileKey, OnReload, Setting};

/// Every setting, in the order of `--help`.
pub static ALL: &[&Setting] = &[
    &VALIDATE_CONFIG,
    &FILE_ONLY,
    &AGAINST,
    &CONFIG_SCHEMA,
    &POLICY_SCHEMA,
    &RUNTIME_SCHEMA,
    &CAPABILITIES,
    &HELP,
    &VERSION,
    &MODEL,
    &MAX_TOKENS,
    &MAX_STEPS,
    &MAX_DEPTH,
    &DEADLINE,
    &TREE_TOKEN_BUDGET,
    &MAX_TOTAL_SUBAGENTS,
    &MCP,
    &SUBSCRIBE,
    &LOG_LEVEL,
    &INTELLIGENCE_HEADER,
    &MODE,
    &RUN_ID,
    &INTELLIGENCE,
    &SERVE_MCP,
    &ENABLE_EXEC,
    &DRAIN_TIMEOUT,
    &CONFIG,
    &WATCH_CONFIG,
    &MCP_CONFIG,
    &MCP_TAGS,
    &MCP_CONNECT_TIMEOUT,
    &INSTRUCTION,
    &INSTRUCTION_FILE,
    &INTERVAL,
    &CRON,
    &INTELLIGENCE_TOKEN,
    &INTELLIGENCE_TOKEN_FILE,
    &INTELLIGENCE_DIALECT,
    &MAX_OUTPUT_TOKENS,
    &ALLOW_TRIFECTA,
    &RELOAD_QUIESCE,
    &POD_GRACE,
    &LOG_FORMAT,
    &METRICS_ADDR,
    &SERVE_CERT,
    &SERVE_KEY,
    &SERVE_CLIENT_CA,
    &SERVE_BEARER,
    &SERVE_BEARER_FILE,
    &TLS_CA,
    &POLICY,
    &RUNTIME_DIR,
    &AGENT,
];

/// The settings that a file can hold.
pub fn file_keys() -> impl Iterator<Item = &'static FileKey> {
    ALL.iter().filter_map(|setting| setting.file.as_ref())
}
