//! A config file, kept as small as the check allows.

use serde_json::{Value, json};

use super::World;
use super::mcp::Server;

#[must_use]
#[derive(Debug, Clone)]
pub struct Config(Value);

/// The smallest config: a model and nothing else.
pub fn config() -> Config {
    Config(json!({"model": "old"}))
}

impl World<'_> {
    /// The smallest reactive config: one server, whose updates start runs.
    pub fn inbox_config(&self) -> Config {
        config().watching(&self.inbox())
    }
}

impl Config {
    /// `path` is dotted, as in `limits.max_steps`.
    pub fn set(&self, path: &str, value: impl Into<Value>) -> Self {
        let mut root = self.0.clone();
        *path.split('.').fold(&mut root, |object, key| &mut object[key]) = value.into();
        Config(root)
    }

    pub fn model(&self, name: &str) -> Self {
        self.set("model", name)
    }

    pub fn header(&self, name: &str, value: &str) -> Self {
        self.set(&format!("intelligence_headers.{name}"), value)
    }

    /// Makes the config invalid in a way that every target must notice.
    pub fn with_typo(&self) -> Self {
        self.set("max_token", 5)
    }

    pub fn server(&self, server: &Server) -> Self {
        self.push("mcp_servers", server.entry())
    }

    /// A server with one more key in its entry.
    pub fn server_with(&self, server: &Server, key: &str, value: Value) -> Self {
        let mut entry = server.entry();
        entry[key] = value;
        self.push("mcp_servers", entry)
    }

    pub fn subscribe(&self, entry: String) -> Self {
        self.push("subscribe", entry.into())
    }

    /// A server and a subscription to its resource.
    pub fn watching(&self, server: &Server) -> Self {
        self.server(server).subscribe(server.subscription())
    }

    pub(super) fn subscriptions(&self) -> usize {
        self.0["subscribe"].as_array().map_or(0, Vec::len)
    }

    fn push(&self, key: &str, item: Value) -> Self {
        let mut items = self.0[key].as_array().cloned().unwrap_or_default();
        items.push(item);
        self.set(key, items)
    }
}

impl std::fmt::Display for Config {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}
