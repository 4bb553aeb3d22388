//! What the config file holds after the edits so far, and the `Config` that says so.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::player::Player;
use crate::dialect::Dialect;
use crate::scenario::format::{Edit, ServerEntry, Via};
use crate::types::{Outcome, ServerKey, Setting};
use crate::world::{Config, Resource};

/// A target may insist on a deadline wherever one of these is given.
const LIMITS: [Setting; 4] = [
    Setting::MaxSteps,
    Setting::MaxDepth,
    Setting::MaxSubagents,
    Setting::TreeBudget,
];

#[derive(Clone, Default)]
pub struct FileSettings {
    pub values: BTreeMap<Setting, Value>,
    pub servers: Vec<ServerEntry>,
    pub subscriptions: Vec<String>,
    pub is_prefixed: bool,
    keys: Map<String, Value>,
}

impl FileSettings {
    pub fn apply(&mut self, edit: &Edit) {
        self.values.extend(edit.settings.0.clone());
        if let Some(headers) = &edit.headers {
            self.values.insert(Setting::Headers, json!(headers));
        }
        if let Some(servers) = &edit.servers {
            self.servers = servers.iter().map(|entry| entry.0.clone()).collect();
        }
        if let Some(subscriptions) = &edit.subscriptions {
            self.subscriptions = subscriptions.clone();
        }
        if let Some(keys) = &edit.keys {
            self.keys = keys.clone();
        }
        for setting in edit.unset.iter().flatten() {
            match setting {
                Setting::Servers => self.servers.clear(),
                Setting::Subscriptions => self.subscriptions.clear(),
                _ => drop(self.values.remove(setting)),
            }
        }
    }
}

impl Player<'_> {
    pub(super) fn config(&self, file: &FileSettings) -> Outcome<Config> {
        let mut config = Config::empty();
        let has_a_limit = LIMITS.iter().any(|limit| file.values.contains_key(limit));
        if has_a_limit && self.world.dialect().has(Setting::Deadline) {
            config = config.set(Setting::Deadline, 590);
        }
        for (&setting, value) in &file.values {
            if !self.goes_without(setting) {
                config = config.set(setting, value.clone());
            }
        }
        if !file.servers.is_empty() {
            let entries = file.servers.iter().map(|entry| self.server_entry(entry));
            config = config.set(Setting::Servers, entries.collect::<Outcome<Value>>()?);
        }
        for name in &file.subscriptions {
            let mut resource = Resource::named(name);
            let name = resource.server.clone();
            let declared = file.servers.iter().find(|entry| entry.name == name);
            resource.server = declared.map_or(name.as_str(), ServerEntry::mock).into();
            let server = self.world.server(&resource.name())?;
            config = config.subscribe(match file.is_prefixed {
                true => format!("{name}:{}", server.uri()),
                false => server.subscription_as(&name),
            });
        }
        let keys = file.keys.iter();
        Ok(keys.fold(config, |config, (key, value)| config.set_own(key, value)))
    }

    fn server_entry(&self, entry: &ServerEntry) -> Outcome<Value> {
        let (server, form) = (self.world.server(entry.mock())?, self.world.form());
        let address = match entry.via {
            None => server.address(form),
            Some(Via::OtherAddress) => server.other_address()?,
            Some(Via::Launcher) => server.behind_launcher()?,
        };
        let address = entry
            .query
            .iter()
            .fold(address, |own, query| format!("{own}?{query}"));
        let members = [
            (ServerKey::Name, json!(entry.name)),
            (form.server_key(), json!(address)),
            (ServerKey::Argv, json!(entry.argv)),
            (ServerKey::Passthrough, json!(entry.passthrough)),
            (ServerKey::Headers, json!(entry.headers)),
            (ServerKey::Tags, json!(entry.tags)),
        ];
        let given = members.into_iter().filter(|(_, value)| !value.is_null());
        given
            .map(|(key, value)| Ok((Dialect::rfc().server_key(key)?, value)))
            .collect()
    }
}
