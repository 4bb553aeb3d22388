//! The config file of a story, and the steps' keys that lead from one version to the next.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use crate::scenario::format::{OrShort, ServerEntry};
use crate::types::Setting;

/// The server that is edited. It stands second, behind the inbox.
pub const GUEST: &str = "guest";
pub const GUESTS_SECOND: &str = "guest/second";

#[derive(Clone, Default, PartialEq)]
pub struct StoryFile {
    pub values: BTreeMap<Setting, Value>,
    pub headers: BTreeMap<String, String>,
    pub servers: Vec<ServerEntry>,
    pub subscriptions: Vec<String>,
}

impl StoryFile {
    pub fn has(&self, server: &str) -> bool {
        self.servers.iter().any(|own| own.name == server)
    }

    /// With its subscriptions.
    pub fn remove(&mut self, server: &str) {
        self.servers.retain(|own| own.name != server);
        (self.subscriptions).retain(|own| own.split('/').next() != Some(server));
    }

    /// Adds a plain server and a subscription to it, or removes them if they are there.
    pub fn toggle_server(&mut self, server: &str) {
        if self.has(server) {
            return self.remove(server);
        }
        self.servers.push(OrShort::short(server).0);
        self.subscriptions.push(server.into());
    }

    /// The keys of a `start` or a `write` that turn `earlier` into this.
    pub fn changes_from(&self, earlier: &StoryFile) -> Map<String, Value> {
        let mut edit = Map::new();
        for (setting, value) in &self.values {
            if earlier.values.get(setting) != Some(value) {
                edit.insert(setting.to_string(), value.clone());
            }
        }
        let mut gone: Vec<&Setting> = earlier.values.keys().collect();
        gone.retain(|setting| !self.values.contains_key(setting));
        if self.headers.is_empty() && !earlier.headers.is_empty() {
            gone.push(&Setting::Headers);
        }
        let lists = [
            (
                "headers",
                self.headers != earlier.headers && !self.headers.is_empty(),
                json!(self.headers),
            ),
            (
                "servers",
                self.servers != earlier.servers,
                json!(self.servers),
            ),
            (
                "subscriptions",
                self.subscriptions != earlier.subscriptions,
                json!(self.subscriptions),
            ),
            ("unset", !gone.is_empty(), json!(gone)),
        ];
        let changed = lists.into_iter().filter(|(_, differs, _)| *differs);
        edit.extend(changed.map(|(key, _, value)| (key.into(), value)));
        edit
    }
}
