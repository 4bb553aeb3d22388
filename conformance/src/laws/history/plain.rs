//! Tells a config that every target must accept from one that some target may refuse.

use serde_json::{Value, json};
use strum::IntoEnumIterator;

use super::settings::{value_in, verbosity};
use crate::dialect::Dialect;
use crate::types::{ServerKey, Setting};

/// Whether every target must accept each key and value of the document.
pub fn is_plain(document: &Value) -> bool {
    let is_known = |key: &String| {
        let mut own = Setting::iter()
            .filter(|own| own.reloads() || matches!(own, Setting::Mode | Setting::RunId));
        own.any(|own| Dialect::rfc().key(own) == Ok(key))
    };
    let are_known = |(key, value): (&String, &Value)| match value.as_object() {
        Some(section) if !is_known(key) => {
            !section.is_empty()
                && section
                    .keys()
                    .all(|inner| is_known(&format!("{key}.{inner}")))
        }
        _ => is_known(key),
    };
    let is_sound = |setting: Setting| match (setting, value_in(document, setting)) {
        (_, None) | (Setting::Subscriptions, _) => true,
        (Setting::Model, Some(model)) => model.as_str().is_some_and(|own| !own.contains("{{")),
        (Setting::LogLevel, Some(level)) => level.as_str().and_then(verbosity).is_some(),
        (Setting::Servers, Some(servers)) => servers
            .as_array()
            .is_some_and(|all| all.iter().all(is_a_plain_server)),
        (Setting::Headers, Some(headers)) => {
            let mut all = headers.as_object().into_iter().flatten();
            all.all(|(name, value)| {
                name.to_lowercase().starts_with("x-") && !is_a_bare_key(name, value)
            })
        }
        (Setting::MaxDepth | Setting::MaxSubagents, Some(count)) => count.is_u64(),
        (_, Some(budget)) => budget.as_u64().is_some_and(|budget| budget > 0),
    };
    document
        .as_object()
        .is_some_and(|keys| keys.iter().all(are_known))
        && Setting::iter().filter(|own| own.reloads()).all(is_sound)
}

fn is_a_plain_server(entry: &Value) -> bool {
    let is_sound = |(name, value): (&String, &Value)| {
        let key = ServerKey::iter().find(|key| Dialect::rfc().server_key(*key) == Ok(name));
        let mut members = value.as_object().into_iter().flatten();
        match key {
            Some(ServerKey::Name) => value
                .as_str()
                .is_some_and(|own| own.chars().all(|c| c.is_ascii_alphabetic())),
            Some(ServerKey::Tags) => members.all(|(_, tags)| {
                *tags == json!(["sensitive"]) || *tags == json!(["untrusted_input"])
            }),
            Some(ServerKey::Headers) => {
                members.all(|(_, own)| own.as_str().is_some_and(|own| own.ends_with("}}")))
            }
            Some(ServerKey::Transport) | None => false,
            Some(_) => true,
        }
    };
    entry
        .as_object()
        .is_some_and(|keys| keys.iter().all(is_sound))
}

fn is_a_bare_key(header: &str, value: &Value) -> bool {
    let is_credential = ["key", "token", "secret", "auth"]
        .iter()
        .any(|word| header.contains(word));
    is_credential && !value.as_str().is_some_and(|own| own.starts_with("{{"))
}
