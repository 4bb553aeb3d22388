//! The shim's words beside the reference's.

pub type Table = &'static [(&'static str, &'static str)];

/// Begins a name of the shim's that the reference must not take for one of its own.
pub const STRAY: &str = "~";

pub const KEYS: Table = &[
    ("llm.url", "intelligence"),
    ("llm.name", "model"),
    ("llm.extraHeaders", "intelligence_headers"),
    ("peers", "mcp_servers"),
    ("triggers", "subscribe"),
    ("budget.tokens", "max_tokens"),
    ("budget.calls", "limits.max_steps"),
    ("budget.helpers.depth", "limits.max_depth"),
    ("budget.helpers.count", "limits.max_total_subagents"),
    ("budget.helpers.tokens", "limits.tree_token_budget"),
    ("budget.millis", "limits.deadline_secs"),
    ("process.style", "mode"),
    ("process.label", "run_id"),
    ("process.stopMillis", "drain_timeout_secs"),
    ("logging.threshold", "log_level"),
    // The reference takes these two only as flags.
    ("task.prompt", "--instruction"),
    ("llm.keyFile", "--intelligence-token-file"),
];

pub const PEER_KEYS: Table = &[
    ("spawn.program", "command"),
    ("spawn.args", "argv"),
    ("spawn.inherit", "env_passthrough"),
    ("url", "endpoint"),
    ("sendHeaders", "headers"),
    ("traits", "tags"),
];

pub const STYLES: Table = &[
    ("single", "once"),
    ("repeat", "loop"),
    ("clock", "schedule"),
    ("onChange", "reactive"),
];

pub const SEVERITIES: Table = &[
    ("SEVERE", "error"),
    ("WARNING", "warn"),
    ("NOTICE", "info"),
    ("FINE", "debug"),
    ("FINEST", "trace"),
];

pub const TRAITS: Table = &[
    ("hearsay", "untrusted_input"),
    ("private", "sensitive"),
    ("outbound", "egress"),
];

pub fn theirs(table: Table, ours: &str) -> Option<&'static str> {
    table.iter().find(|pair| pair.0 == ours).map(|pair| pair.1)
}

pub fn theirs_or_stray(table: Table, ours: &str) -> String {
    theirs(table, ours).map_or(format!("{STRAY}{ours}"), String::from)
}

/// A word that the table lacks stays.
pub fn ours(table: Table, theirs: &str) -> &str {
    table
        .iter()
        .find(|pair| pair.1 == theirs)
        .map_or(theirs, |pair| pair.0)
}

/// `<env:NAME>` and `<file:PATH>` become the reference's, and its own become text.
pub fn references(text: &str) -> String {
    static REFERENCE: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
        regex::Regex::new("<(?:env|(file)):([^>]*)>").expect("a valid pattern")
    });
    let respell = |found: &regex::Captures| {
        format!(
            "{{{{{}:{}}}}}",
            if found.get(1).is_some() {
                "secret-file"
            } else {
                "secret"
            },
            &found[2]
        )
    };
    REFERENCE
        .replace_all(&text.replace("{{secret", "((secret"), respell)
        .into()
}
