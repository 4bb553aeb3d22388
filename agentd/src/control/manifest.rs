//! The capabilities manifest, which tells a control plane what it may rely on.

use serde_json::{Value, json};

use super::commands;
use crate::config::{CONTRACT_VERSION, Config, ServerSpec};
use crate::net::Url;
use crate::util::{clock, features};

/// It holds no endpoint, header or secret.
pub fn build(config: &Config, run_id: &str) -> Value {
    let pod_field = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
    let server = |server: &ServerSpec| {
        json!({
            "name": server.name,
            "tags": server.tags.legs().collect::<Vec<_>>(),
        })
    };
    let address_or_false = |address: Option<String>| address.map_or(json!(false), Value::String);
    json!({
        "contract_version": CONTRACT_VERSION,
        "agent_version": env!("CARGO_PKG_VERSION"),
        "build_features": features::names(),
        "identity": {
            "run_id": run_id,
            "instance": pod_field("AGENT_POD_NAME"),
            "uid": pod_field("AGENT_POD_UID"),
            "node": pod_field("AGENT_NODE_NAME"),
            "namespace": pod_field("AGENT_POD_NAMESPACE"),
        },
        "mode": config.mode,
        "model": config.model,
        "intelligence": {
            "transport": config.intelligence.as_ref().map(Url::scheme),
            "endpoints": config.intelligence.iter().count(),
            "healthy": "unknown",
        },
        "mcp_servers": config.mcp_servers.iter().map(server).collect::<Value>(),
        "exec_enabled": !config.enable_exec.is_empty(),
        "allow_trifecta": config.pod.allow_trifecta,
        "limits": {
            "max_steps": config.limits.max_steps,
            "max_tokens": config.max_tokens,
            "max_depth": config.limits.max_depth,
            "max_total_subagents": config.limits.max_total_subagents,
            "tree_token_budget": config.limits.tree_token_budget,
            "deadline_ms": clock::millis(config.deadline()),
            "drain_timeout_ms": clock::millis(config.drain_timeout()),
        },
        "surfaces": {
            "config_validate": true,
            "config_schema": true,
            "config_preflight": true,
            "config_effective": true,
            "hot_reload": features::HOT_RELOAD,
            "config_watch": features::CONFIG_WATCH,
            "config_yaml": features::CONFIG_YAML,
            "tls": features::TLS,
            "runtime_layers": features::RUNTIME_LAYERS,
            "operator_tools": commands::operator_methods(),
            "management": address_or_false(config.serve_mcp.as_ref().map(Url::to_string)),
            "metrics": address_or_false(config.pod.metrics_addr.clone()),
        },
    })
}
