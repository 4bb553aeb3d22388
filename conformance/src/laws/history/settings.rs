//! The settings that a config file gives, once the flags and variables are laid over it.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use strum::IntoEnumIterator;

use super::setup::{Setup, seconds};
use crate::dialect::{Dialect, Route};
use crate::types::{Mode, ServerKey, Setting};
use crate::world::{LEVELS, Resource, World};

#[derive(Debug, Default)]
pub struct InForce {
    /// Each setting that is one word or number.
    pub values: BTreeMap<Setting, FileSetting>,
    /// By names in lower case, with their references to secrets unresolved.
    pub headers: BTreeMap<String, String>,
    /// By the name of their mock.
    pub servers: BTreeMap<String, ServerSpec>,
    pub subscriptions: BTreeSet<Resource>,
    /// Those of them that name their server.
    pub prefixed: BTreeSet<Resource>,
}

#[derive(Debug, PartialEq)]
pub struct FileSetting {
    pub value: Value,
    /// `file`, `env` or `flag`.
    pub source: &'static str,
}

#[derive(Debug, Default, PartialEq)]
pub struct ServerSpec {
    pub name: String,
    /// The last part of its command or its URL, which tells a mock's addresses apart.
    pub address: String,
    pub argv: Vec<String>,
    pub tags: Value,
    pub passthrough: Vec<String>,
    pub headers: BTreeMap<String, String>,
}

impl InForce {
    pub fn differs_only_in(&self, setting: Setting, other: &InForce) -> bool {
        let value = |all: &'_ InForce, key| all.values.get(&key).map(|own| own.value.clone());
        let mut rest = Setting::iter().filter(|own| *own != setting);
        value(self, setting) != value(other, setting)
            && rest.all(|own| value(self, own) == value(other, own))
            && self.headers == other.headers
            && self.servers == other.servers
            && self.subscriptions == other.subscriptions
    }

    /// `None` if the document, which is in the RFC's dialect, holds what the laws cannot read.
    pub fn read(document: &Value, setup: &Setup, world: &World) -> Option<Self> {
        let mut all = InForce::default();
        for setting in Setting::iter().filter(|setting| is_single(*setting)) {
            let in_the_file = value_in(document, setting).map(|value| (value.clone(), "file"));
            let given = setup.given_with_source(setting).map(|(text, source)| {
                let number = seconds(text).filter(|_| setting != Setting::Model);
                (number.map_or(text.into(), Value::from), source)
            });
            let winner = given.or(in_the_file);
            (all.values)
                .extend(winner.map(|(value, source)| (setting, FileSetting { value, source })));
        }
        all.headers = texts(value_in(document, Setting::Headers))?;
        for (header, _) in setup.all_given(Setting::Headers) {
            let (name, value) = header.split_once('=')?;
            all.headers
                .insert(name.to_lowercase(), value.into())
                .is_none()
                .then_some(())?;
        }
        let in_the_file = items(document, Setting::Servers)?
            .iter()
            .map(ServerSpec::read);
        let flagged =
            (setup.all_given(Setting::Servers)).map(|(flag, _)| ServerSpec::from_flag(flag));
        for server in in_the_file.chain(flagged) {
            let server = server?;
            let is_unique = all.servers.values().all(|other| other.name != server.name);
            let mock = world.mock_at(&server.address).filter(|_| is_unique)?;
            all.servers.insert(mock, server).is_none().then_some(())?;
        }
        let in_the_file = items(document, Setting::Subscriptions)?;
        let mut entries: Vec<&str> = in_the_file
            .iter()
            .map(Value::as_str)
            .collect::<Option<_>>()?;
        for (list, route) in setup.all_given(Setting::Subscriptions) {
            // The contract does not say whether the variable adds to the file's list.
            (route != Route::Variable || in_the_file.is_empty()).then_some(())?;
            entries.extend(list.split(|mark| mark == ',' && route == Route::Variable));
        }
        for entry in entries {
            let (prefix, uri) = entry.split_at(entry.find("file:///")?);
            let resource = match prefix.strip_suffix(':') {
                Some(name) => {
                    Resource::at(all.servers.iter().find(|own| own.1.name == name)?.0, uri)?
                }
                None => Resource::alone_at(uri).filter(|_| prefix.is_empty())?,
            };
            if setup.mode == Mode::Reactive {
                all.prefixed
                    .extend((!prefix.is_empty()).then(|| resource.clone()));
                // Whether a repeated one starts two runs is the target's choice.
                all.subscriptions.insert(resource).then_some(())?;
            }
        }
        Some(all)
    }

    pub fn text(&self, setting: Setting) -> Option<&str> {
        self.values.get(&setting)?.value.as_str()
    }

    pub fn number(&self, setting: Setting) -> Option<u64> {
        self.values.get(&setting)?.value.as_u64()
    }

    /// Whether it subscribes to the resource, and declares its server.
    pub fn subscribes(&self, resource: &Resource) -> bool {
        self.subscriptions.contains(resource) && self.servers.contains_key(&resource.server)
    }

    /// Each header's value, whether it is the model's or a server's.
    pub fn templates(&self) -> impl Iterator<Item = &String> {
        let of_servers = self.servers.values().flat_map(|own| own.headers.values());
        self.headers.values().chain(of_servers)
    }
}

impl ServerSpec {
    /// Whether the contract has a change from one to the other replace the server.
    pub fn must_be_replaced_by(&self, other: &ServerSpec) -> bool {
        (&self.name, &self.address, &self.argv, &self.tags)
            != (&other.name, &other.address, &other.argv, &other.tags)
    }

    fn read(entry: &Value) -> Option<Self> {
        let member = |key| entry.get(Dialect::rfc().server_key(key).ok()?);
        let list = |key| {
            member(key).map_or(Some(Vec::new()), |own| {
                serde_json::from_value(own.clone()).ok()
            })
        };
        let address = member(ServerKey::Command).xor(member(ServerKey::Endpoint))?;
        Some(ServerSpec {
            name: member(ServerKey::Name)?.as_str()?.into(),
            address: last_part(address.as_str()?).into(),
            argv: list(ServerKey::Argv)?,
            tags: member(ServerKey::Tags).cloned().unwrap_or_default(),
            passthrough: list(ServerKey::Passthrough)?,
            headers: texts(member(ServerKey::Headers))?,
        })
    }

    fn from_flag(flag: &str) -> Option<Self> {
        let (name, address) = flag.split_once('=').filter(|_| !flag.contains(' '))?;
        Some(ServerSpec {
            name: name.into(),
            address: last_part(address).into(),
            ..ServerSpec::default()
        })
    }
}

pub fn last_part(address: &str) -> &str {
    address.rsplit('/').next().unwrap_or(address)
}

pub fn value_in(document: &Value, setting: Setting) -> Option<&Value> {
    let key = Dialect::rfc().key(setting).ok()?;
    key.split('.')
        .try_fold(document, |object, key| object.get(key))
}

fn is_single(setting: Setting) -> bool {
    use Setting::*;
    let is_a_list = matches!(setting, Headers | Servers | Subscriptions);
    (setting.reloads() && !is_a_list) || matches!(setting, Mode | RunId)
}

fn items(document: &Value, list: Setting) -> Option<&[Value]> {
    value_in(document, list).map_or(Some(&[]), |items| items.as_array().map(Vec::as_slice))
}

fn texts(headers: Option<&Value>) -> Option<BTreeMap<String, String>> {
    let Some(headers) = headers else {
        return Some(BTreeMap::new());
    };
    let text =
        |(name, value): (&String, &Value)| Some((name.to_lowercase(), value.as_str()?.into()));
    headers.as_object()?.iter().map(text).collect()
}

/// From 0 for `error`. `None` for a word that the RFC does not have.
pub fn verbosity(level: &str) -> Option<usize> {
    LEVELS.iter().position(|own| *own == level)
}
