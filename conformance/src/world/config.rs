//! A config file, kept as small as the check allows.
//!
//! It is held in the RFC's dialect, as fixtures are, so that one translation serves both.

use std::sync::Arc;

use itertools::Itertools;
use serde_json::{Value, json};

use super::files::CONFIG_FILE;
use super::sandbox::World;
use super::server::Server;
use crate::dialect::{Dialect, RfcFile};
use crate::types::{Outcome, Reference, ServerKey, Setting};

/// A key that no target has, one letter away from one of the RFC's.
pub const TYPO: &str = "max_token";

#[must_use]
#[derive(Debug, Clone)]
pub struct Config {
    document: Value,
    /// Keys that only the target has.
    own_keys: Vec<(String, Value)>,
}

/// The smallest config: a model and nothing else.
pub fn config() -> Config {
    Config::empty().model("old")
}

/// A reference to the secret in a variable, for a value in a `Config`.
pub fn secret_in_variable(name: &str) -> String {
    Dialect::rfc().reference(Reference::Variable, name)
}

pub fn secret_in_file(path: &str) -> String {
    Dialect::rfc().reference(Reference::File, path)
}

impl World<'_> {
    /// The smallest reactive config: one server, whose updates start runs.
    pub fn inbox_config(&self) -> Config {
        config().watching(&self.inbox())
    }

    pub fn write_config(&self, config: &Config) -> Outcome {
        self.write_config_bytes(self.render_config(config)?)
    }

    pub fn write_config_bytes(&self, bytes: impl AsRef<[u8]>) -> Outcome {
        self.write(CONFIG_FILE, bytes).map(drop)
    }

    /// The file's text in the dialect, with whatever the last launch had to put into the file.
    pub fn render_config(&self, config: &Config) -> Outcome<String> {
        // In the RFC's dialect nothing is translated, so the target's own keys go in here.
        let own_keys = config.own_keys.iter().filter(|_| self.dialect().is_rfc());
        let whole = own_keys.fold(config.clone(), |whole, (key, value)| {
            whole.with(key.split('.'), value.clone())
        });
        // The order of keys means nothing, so it changes with the model: "old" and "new" differ.
        let model = whole.document[rfc_key(Setting::Model)]
            .as_str()
            .unwrap_or_default();
        let text = match model.bytes().last().is_some_and(|last| last % 2 == 1) {
            true => backwards(&whole.document),
            false => whole.document.to_string(),
        };
        let original = RfcFile {
            bytes: text.into(),
            is_yaml: false,
            may_be_invalid: true,
        };
        let mut extras = self.extras.lock().clone();
        extras.keys.splice(0..0, config.own_keys.iter().cloned());
        let schema = &self.target.offers.schema;
        let bytes = self.dialect().config_file(&original, &extras, schema)?;
        if config.own_keys.is_empty() {
            (self.composed.lock()).insert(bytes.clone(), Arc::new(whole.document));
        }
        Ok(String::from_utf8(bytes)?)
    }

    /// The same for a file that is more than its keys and values.
    pub fn translate(&self, original: &RfcFile) -> Outcome<Vec<u8>> {
        Ok(self
            .dialect()
            .config_file(original, &self.extras.lock(), &self.target.offers.schema)?)
    }
}

impl Config {
    pub fn empty() -> Self {
        Config {
            document: json!({}),
            own_keys: Vec::new(),
        }
    }

    pub fn set(&self, setting: Setting, value: impl Into<Value>) -> Self {
        self.with(rfc_key(setting).split('.'), value.into())
    }

    /// Sets a key by the target's own name for it, which may be dotted.
    pub fn set_own(&self, key: &str, value: &Value) -> Self {
        let mut config = self.clone();
        config.own_keys.retain(|(own, _)| own != key);
        config.own_keys.push((key.into(), value.clone()));
        config
    }

    pub fn model(&self, name: &str) -> Self {
        self.set(Setting::Model, name)
    }

    pub fn header(&self, name: &str, value: &str) -> Self {
        self.with([rfc_key(Setting::Headers), name], value.into())
    }

    /// Makes the config invalid in a way that every target must notice.
    pub fn with_typo(&self) -> Self {
        self.with_unknown_key(TYPO, 5)
    }

    pub fn with_unknown_key(&self, key: &str, value: impl Into<Value>) -> Self {
        self.with([key], value.into())
    }

    pub fn server(&self, server: &Server) -> Self {
        self.push(Setting::Servers, server.entry())
    }

    pub fn server_entry(&self, entry: Value) -> Self {
        self.push(Setting::Servers, entry)
    }

    /// A server with one more key in its entry.
    pub fn server_with(&self, server: &Server, key: ServerKey, value: Value) -> Self {
        self.push(Setting::Servers, server.entry_with(key, value))
    }

    pub fn subscribe(&self, entry: String) -> Self {
        self.push(Setting::Subscriptions, entry.into())
    }

    /// A server and a subscription to its resource.
    pub fn watching(&self, server: &Server) -> Self {
        self.server(server).subscribe(server.subscription())
    }

    /// The same without its servers, and their list.
    pub fn apart_from_its_servers(&self) -> (Self, Value) {
        let mut rest = self.clone();
        let servers = rest
            .document
            .as_object_mut()
            .and_then(|own| own.remove(rfc_key(Setting::Servers)));
        (rest, servers.unwrap_or(json!([])))
    }

    pub(super) fn subscriptions(&self) -> usize {
        self.document[rfc_key(Setting::Subscriptions)]
            .as_array()
            .map_or(0, Vec::len)
    }

    fn push(&self, list: Setting, item: Value) -> Self {
        let mut items = self.document[rfc_key(list)]
            .as_array()
            .cloned()
            .unwrap_or_default();
        items.push(item);
        self.set(list, items)
    }

    fn with<'k>(&self, path: impl IntoIterator<Item = &'k str>, value: Value) -> Self {
        let mut config = self.clone();
        *path.into_iter().fold(&mut config.document, |object, key| {
            if !object.is_object() {
                *object = json!({});
            }
            &mut object[key]
        }) = value;
        config
    }
}

/// As JSON, with the keys of each object in reverse order.
fn backwards(value: &Value) -> String {
    match value {
        Value::Object(members) => {
            let member =
                |(key, value): (&String, &Value)| format!("{}:{}", json!(key), backwards(value));
            format!("{{{}}}", members.iter().rev().map(member).join(","))
        }
        Value::Array(items) => format!("[{}]", items.iter().map(backwards).join(",")),
        _ => value.to_string(),
    }
}

fn rfc_key(setting: Setting) -> &'static str {
    Dialect::rfc()
        .key(setting)
        .expect("a setting that RFC 0017's file holds")
}
