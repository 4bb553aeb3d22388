//! The keys of the config file, and the other places where a target names them.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::lookup::Dialect;
use crate::types::{Gap, ServerKey, Setting};

impl Dialect {
    /// A setting's dotted key.
    pub fn key(&self, setting: Setting) -> Result<&str, Gap> {
        let key = self.setting_entry(setting)?.key.as_deref();
        key.ok_or_else(|| Gap(format!("the dialect has no key for settings.{setting}")))
    }

    pub fn keys(&self) -> impl Iterator<Item = (Setting, &str)> {
        self.tables
            .settings
            .iter()
            .filter_map(|(&setting, entry)| Some((setting, entry.key.as_deref()?)))
    }

    pub fn server_key(&self, key: ServerKey) -> Result<&str, Gap> {
        self.look_up(&self.tables.server, key).map(String::as_str)
    }

    /// Whether a server's program and arguments are one list.
    pub(super) fn joins_argv(&self) -> bool {
        self.has(ServerKey::Argv)
            && self.server_key(ServerKey::Argv) == self.server_key(ServerKey::Command)
    }

    /// The objects that hold its keys, below the top of the file.
    pub fn sections(&self) -> BTreeSet<&str> {
        self.keys()
            .flat_map(|(_, key)| key.match_indices('.').map(|(end, _)| &key[..end]))
            .collect()
    }

    /// The way to a key of any server, as `schema::has_key` takes it.
    pub fn path_in_server<'k>(&'k self, key: &'k str) -> Vec<&'k str> {
        let servers = self.key(Setting::Servers).unwrap_or_default();
        servers
            .split('.')
            .chain(["*"])
            .chain(key.split('.'))
            .collect()
    }

    /// What a reload's list of changes calls a setting.
    pub fn group(&self, setting: Setting) -> Result<&str, Gap> {
        let top_level_key = self.key(setting)?.split('.').next().unwrap_or_default();
        Ok(self
            .setting_entry(setting)?
            .group
            .as_deref()
            .unwrap_or(top_level_key))
    }

    /// The same for several, in order and each once.
    pub fn groups(&self, settings: &[Setting]) -> Result<BTreeSet<&str>, Gap> {
        settings
            .iter()
            .map(|&setting| self.group(setting))
            .collect()
    }

    /// What a reload may call a change to this key of the RFC's file.
    pub fn groups_for<'k>(&'k self, rfc_key: &'k str) -> Result<Vec<&'k str>, Gap> {
        let groups: Vec<&str> = settings_within(rfc_key)
            .flat_map(|setting| self.names_of_a_change(setting).unwrap_or_default())
            .chain(self.is_rfc.then_some(rfc_key))
            .unique()
            .collect();
        if groups.is_empty() {
            Err(no_counterpart(rfc_key))
        } else {
            Ok(groups)
        }
    }

    /// The key for a fixture's `field`, which may be only the start of the RFC's key.
    pub fn key_for<'k>(&'k self, field: &'k str) -> Result<&'k str, Gap> {
        if self.is_rfc {
            return Ok(field);
        }
        let candidates = Dialect::rfc()
            .keys()
            .filter(|(_, key)| key.starts_with(field));
        candidates
            .min_by_key(|(_, key)| key.len())
            .map_or(Ok(field), |(setting, _)| self.key(setting))
    }

    /// Whether a reload must refuse a change to this key of the RFC's file.
    pub fn require_restart_only(&self, field: &str) -> Result<(), Gap> {
        let key = self.key_for(field)?;
        let reloadable = self.keys().find(|(setting, own)| {
            *own == key
                && !setting.reloads()
                && !self.tables.restart_only.settings.contains(setting)
        });
        reloadable.map_or(Ok(()), |(setting, _)| {
            Err(Gap(format!(
                "settings.{setting} is not restart-only in the dialect"
            )))
        })
    }

    /// The segments of a diagnostic's path in the RFC's file, as they are in the dialect's. A
    /// segment that the dialect leaves open is `None`.
    pub fn path_for<'p>(&'p self, rfc_path: &[&'p str]) -> Vec<Option<&'p str>> {
        let known = |segments: &[&'p str]| segments.iter().copied().map(Some).collect::<Vec<_>>();
        let dotted = |key: &'p str| {
            key.split('.')
                .filter(|segment| !segment.is_empty())
                .map(Some)
                .collect::<Vec<_>>()
        };
        let joined = rfc_path.join(".");
        let Some((setting, rfc_key)) = Dialect::rfc()
            .keys()
            .find(|(_, key)| is_within(&joined, key))
        else {
            return match rfc_path.split_first() {
                Some((group, rest)) if is_group(group) => {
                    [dotted(self.home_of(group)), known(rest)].concat()
                }
                _ => known(rfc_path),
            };
        };
        let below = match (setting, &rfc_path[rfc_key.split('.').count()..]) {
            (Setting::Servers, [index, inside @ ..]) => {
                let entry = self.has(ServerKey::Name).then_some(*index);
                let key = inside.first().and_then(|key| rfc_server_key(key));
                let inside = if key == Some(ServerKey::Argv) && self.joins_argv() {
                    &inside[..1]
                } else {
                    inside
                };
                match key.map(|key| self.server_key(key)) {
                    Some(key) => [
                        vec![entry],
                        dotted(key.unwrap_or_default()),
                        known(&inside[1..]),
                    ]
                    .concat(),
                    None => [vec![entry], known(inside)].concat(),
                }
            }
            (Setting::Headers, [_, ..])
                if self
                    .setting_entry(setting)
                    .is_ok_and(|own| own.value.is_some()) =>
            {
                vec![None]
            }
            (_, rest) => known(rest),
        };
        [dotted(self.key(setting).unwrap_or_default()), below].concat()
    }

    /// The innermost object that holds all the settings of one of the RFC's objects, such as
    /// `limits`. It is empty if that is the top of the file.
    pub(super) fn home_of(&self, rfc_group: &str) -> &str {
        let keys: Vec<&str> = settings_within(rfc_group)
            .filter_map(|setting| self.key(setting).ok())
            .collect();
        let first = keys.first().copied().unwrap_or_default();
        let mut parents = first.rmatch_indices('.').map(|(end, _)| &first[..end]);
        parents
            .find(|parent| keys.iter().all(|key| is_within(key, parent)))
            .unwrap_or_default()
    }
}

fn settings_within(rfc_key: &str) -> impl Iterator<Item = Setting> {
    Dialect::rfc()
        .keys()
        .filter(move |(_, key)| is_within(key, rfc_key))
        .map(|(setting, _)| setting)
}

pub(super) fn rfc_setting(key: &str) -> Option<Setting> {
    Dialect::rfc()
        .keys()
        .find(|(_, own)| *own == key)
        .map(|(setting, _)| setting)
}

pub(super) fn rfc_server_key(key: &str) -> Option<ServerKey> {
    Dialect::rfc()
        .tables
        .server
        .iter()
        .find(|(_, own)| *own == key)
        .map(|(&key, _)| key)
}

/// Whether this key of the RFC's file holds several settings.
pub(super) fn is_group(key: &str) -> bool {
    rfc_setting(key).is_none() && settings_within(key).next().is_some()
}

pub(super) fn no_counterpart(rfc_key: &str) -> Gap {
    Gap(format!(
        "the key {rfc_key} has no counterpart in the dialect"
    ))
}

/// Whether a dotted key is `outer` or lies below it.
pub(super) fn is_within(key: &str, outer: &str) -> bool {
    key.strip_prefix(outer)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}
