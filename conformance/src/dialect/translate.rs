//! Translates a config file from the RFC's dialect, key by key.
//!
//! All else stays as it was, flaws included. A file that is meant to be refused for a trailing
//! comma would otherwise be refused for its keys, and prove nothing.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use super::config_file::{ConfigExtras, RfcFile, below};
use super::document::{Body, Document, Key, Member, Node};
use super::keys::{is_group, is_within, no_counterpart, rfc_server_key, rfc_setting};
use super::lookup::Dialect;
use super::subscription::Subscription;
use super::template::{Bindings, plain};
use crate::schema;
use crate::types::{Gap, Mode, Reference, ServerKey, Setting};

impl Dialect {
    /// `schema` is the target's. It tells whether a key that the RFC lacks is one of the target's
    /// own.
    pub fn config_file(
        &self,
        original: &RfcFile,
        extras: &ConfigExtras,
        schema: &Value,
    ) -> Result<Vec<u8>, Gap> {
        if self.is_rfc {
            return Ok(original.bytes.clone());
        }
        let mut document = Document::read(&original.bytes, original.is_yaml)?;
        if document.has_json_comments() {
            self.require_comments()?;
        }
        let mut extras = Some(extras);
        for root in document
            .roots
            .iter_mut()
            .filter(|root| matches!(root.body, Body::Map(_)))
        {
            let translation = Translation {
                dialect: self,
                original,
                schema,
                declared: server_names(root),
            };
            translation.root(root, extras.take().cloned().unwrap_or_default())?;
        }
        document.write()
    }

    /// Translates the references to secrets in a text.
    pub(super) fn with_references(&self, text: &str) -> Result<String, Gap> {
        static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"\{\{secret(-file)?:([^{}]*)\}\}").expect("a valid pattern")
        });
        if self.tables.references == Dialect::rfc().tables.references {
            return Ok(text.into());
        }
        if REFERENCE.replace_all(text, "").contains("{{secret") {
            return Err(Gap(
                "a malformed reference has no counterpart in the dialect".into(),
            ));
        }
        let kind = |found: &Captures| {
            if found.get(1).is_some() {
                Reference::File
            } else {
                Reference::Variable
            }
        };
        Ok(REFERENCE
            .replace_all(text, |found: &Captures| {
                self.reference(kind(found), &found[2])
            })
            .into())
    }
}

struct Translation<'t> {
    dialect: &'t Dialect,
    original: &'t RfcFile,
    schema: &'t Value,
    /// The names of the file's servers.
    declared: Vec<String>,
}

impl Translation<'_> {
    fn root(&self, root: &mut Node, mut extras: ConfigExtras) -> Result<(), Gap> {
        self.references(root)?;
        let members = root.take_members();
        if let Some(again) = repeated(
            members
                .iter()
                .map(|member| &member.key.text)
                .filter(|key| is_group(key)),
        ) {
            return Err(no_counterpart(&format!("{again}, given twice,")));
        }
        for member in members {
            match rfc_setting(&member.key.text).filter(|_| !member.key.text.contains('.')) {
                Some(setting) => self.setting(root, setting, member, &mut extras)?,
                None if is_group(&member.key.text) => self.group(root, member, &mut extras)?,
                None => self.stray(root, "", member)?,
            }
        }
        for (setting, value) in std::mem::take(&mut extras.settings) {
            let key = self.dialect.key(setting)?;
            if root.find(key).is_some() {
                return Err(Gap(format!(
                    "the dialect has no flag or variable to outrank the file's {key}"
                )));
            }
            root.insert(key, Member::new(self.value(setting, Node::from(&value))?))?;
        }
        extras
            .keys
            .iter()
            .try_for_each(|(key, value)| root.merge(key, Node::from(value)))
    }

    fn setting(
        &self,
        root: &mut Node,
        setting: Setting,
        mut member: Member,
        extras: &mut ConfigExtras,
    ) -> Result<(), Gap> {
        let key = self.dialect.key(setting)?;
        if let (Setting::Mode, Some(Ok(mode))) =
            (setting, member.value.text().map(str::parse::<Mode>))
        {
            let additions = self.dialect.look_up(&self.dialect.tables.modes, mode)?;
            if mode != Mode::Once
                && !(additions.args.is_empty()
                    && additions.env.is_empty()
                    && additions.command.is_none())
            {
                return Err(Gap(format!(
                    "the dialect cannot give the mode {mode} in the file alone"
                )));
            }
            extras.add(&Bindings::default().value(&additions.file.clone().into())?);
        }
        member.value = self.value(setting, member.value)?;
        root.insert(key, member)
    }

    /// One of the RFC's objects, whose settings the dialect may scatter.
    fn group(
        &self,
        root: &mut Node,
        mut group: Member,
        extras: &mut ConfigExtras,
    ) -> Result<(), Gap> {
        let name = group.key.text.clone();
        let home = self.dialect.home_of(&group.key.text);
        if !matches!(group.value.body, Body::Map(_)) {
            return if home.is_empty() {
                Err(no_counterpart(&name))
            } else {
                root.insert(home, group)
            };
        }
        root.inherit_flaws(&group);
        for member in group.value.take_members() {
            match rfc_setting(&below(&name, &member.key.text)) {
                Some(setting) => self.setting(root, setting, member, extras)?,
                None => self.stray(root, home, member)?,
            }
        }
        Ok(())
    }

    /// A key that the RFC lacks keeps its meaning only if the target lacks it too.
    fn stray(&self, root: &mut Node, home: &str, member: Member) -> Result<(), Gap> {
        let key = below(home, &member.key.text);
        let is_taken = self.dialect.keys().any(|(_, own)| is_within(own, &key))
            || schema::has_key(self.schema, &key.split('.').collect::<Vec<_>>());
        self.allow_stray(&member.key, is_taken)?;
        root.insert_as_it_is(home, member)
    }

    fn allow_stray(&self, key: &Key, is_taken: bool) -> Result<(), Gap> {
        match (self.original.may_be_invalid, is_taken) {
            (false, _) => Err(no_counterpart(&key.text)),
            (true, true) => Err(Gap(format!(
                "{}, which RFC 0017 lacks, is a key in the dialect",
                key.text
            ))),
            (true, false) => Ok(()),
        }
    }

    fn value(&self, setting: Setting, mut node: Node) -> Result<Node, Gap> {
        match (setting, &mut node.body) {
            (Setting::Servers, _) => return self.servers(node),
            (Setting::Subscriptions, Body::List(items)) => items
                .iter_mut()
                .try_for_each(|item| self.subscription(item))?,
            (Setting::Subscriptions, _) => {}
            (Setting::Headers, _) => return self.headers(node),
            _ => {
                node.map_strings(|text| self.dialect.value_for(setting, text).map(String::from))?
            }
        }
        if let Some(template) = &self.dialect.setting_entry(setting)?.value {
            // Only a value of the RFC's type has one meaning: "10m" is wrong there, and may be
            // right here.
            let value = node
                .scalar()
                .filter(|value| value.is_u64() || !setting.is_duration());
            let value = value.ok_or_else(|| {
                Gap(format!(
                    "this value of settings.{setting} has no counterpart in the dialect"
                ))
            })?;
            node.replace(
                &Bindings::default()
                    .with_duration(&plain(value))
                    .with("value", value.clone())
                    .value(template)?,
            );
        }
        Ok(node)
    }

    /// A dialect with a `value` for them keeps a list, with one such item for each header.
    fn headers(&self, mut node: Node) -> Result<Node, Gap> {
        let Some(template) = &self.dialect.setting_entry(Setting::Headers)?.value else {
            return Ok(node);
        };
        let malformed = || Gap("these headers have no counterpart in the dialect's list".into());
        let Body::Map(members) = &node.body else {
            return Err(malformed());
        };
        let item = |Member { key, value, .. }: &Member| {
            let (name, rest) = (key.text.as_str(), value.text().ok_or_else(malformed)?);
            Bindings::default()
                .with("name", name)
                .with("rest", rest)
                .with("value", format!("{name}={rest}"))
                .value(template)
        };
        node.replace(&members.iter().map(item).collect::<Result<_, _>>()?);
        Ok(node)
    }

    fn subscription(&self, item: &mut Node) -> Result<(), Gap> {
        match (item.text(), &item.body) {
            (Some(entry), _) => {
                item.replace(&Subscription::read(entry, &self.declared).item(self.dialect)?)
            }
            (None, Body::Map(_)) => {
                return Err(Gap(
                    "an object as a subscription has no counterpart in the dialect".into(),
                ));
            }
            (None, _) => {}
        }
        Ok(())
    }

    fn servers(&self, mut node: Node) -> Result<Node, Gap> {
        if self.dialect.has(ServerKey::Name) {
            if let Body::List(servers) = &mut node.body {
                servers
                    .iter_mut()
                    .try_for_each(|server| self.server(server))?;
            }
            return Ok(node);
        }
        let unnamed = || {
            Gap("the dialect keeps servers by name, and these have no names of their own".into())
        };
        let Body::List(servers) = std::mem::replace(&mut node.body, Body::Map(Vec::new())) else {
            return Err(unnamed());
        };
        if self.declared.len() != servers.len() || repeated(self.declared.iter()).is_some() {
            return Err(unnamed());
        }
        for (name, mut server) in self.declared.iter().zip(servers) {
            self.server(&mut server)?;
            node.insert_as_it_is(
                "",
                Member {
                    key: Key::new(name),
                    ..Member::new(server)
                },
            )?;
        }
        Ok(node)
    }

    fn server(&self, server: &mut Node) -> Result<(), Gap> {
        let has = |key| {
            Dialect::rfc()
                .server_key(key)
                .is_ok_and(|key| server.find(key).is_some())
        };
        let implied_transport = if has(ServerKey::Endpoint) {
            "http"
        } else {
            "stdio"
        };
        let mut members = server.take_members();
        if self.dialect.joins_argv() {
            join_argv(&mut members)?;
        }
        for mut member in members {
            let Some(key) = rfc_server_key(&member.key.text) else {
                let is_taken = self
                    .dialect
                    .tables
                    .server
                    .values()
                    .any(|own| is_within(own, &member.key.text))
                    || schema::has_key(self.schema, &self.dialect.path_in_server(&member.key.text));
                self.allow_stray(&member.key, is_taken)?;
                server.insert_as_it_is("", member)?;
                continue;
            };
            let goes_without_saying = key == ServerKey::Name
                || (key == ServerKey::Transport && member.value.text() == Some(implied_transport));
            if key == ServerKey::Tags {
                member
                    .value
                    .map_strings(|tag| Ok(self.dialect.word(tag).into()))?;
            }
            if self.dialect.has(key) || !goes_without_saying {
                server.insert(self.dialect.server_key(key)?, member)?;
            }
        }
        Ok(())
    }

    fn references(&self, root: &mut Node) -> Result<(), Gap> {
        root.map_strings(|text| self.dialect.with_references(text))
    }
}

/// Makes a server's command the list of its program and its arguments.
fn join_argv(members: &mut Vec<Member>) -> Result<(), Gap> {
    let is = |key| move |member: &Member| rfc_server_key(&member.key.text) == Some(key);
    let mut lists: Vec<Member> = members
        .extract_if(.., |member| is(ServerKey::Argv)(member))
        .collect();
    let command = members
        .iter_mut()
        .find(|member| is(ServerKey::Command)(member));
    let arguments = lists.pop().map(|list| list.value.body);
    match (command, arguments) {
        (Some(command), arguments @ (None | Some(Body::List(_))))
            if lists.is_empty() && command.value.text().is_some() =>
        {
            let program = Node::from(&Value::from(command.value.text()));
            let arguments = if let Some(Body::List(arguments)) = arguments {
                arguments
            } else {
                Vec::new()
            };
            command.value.body = Body::List([program].into_iter().chain(arguments).collect());
            Ok(())
        }
        (None, None) => Ok(()),
        _ => Err(Gap(
            "this command and argv have no counterpart in the dialect's one list".into(),
        )),
    }
}

fn server_names(root: &Node) -> Vec<String> {
    let rfc = Dialect::rfc();
    let Some(Body::List(servers)) = rfc
        .key(Setting::Servers)
        .ok()
        .and_then(|key| Some(&root.find(key)?.body))
    else {
        return Vec::new();
    };
    servers
        .iter()
        .filter_map(|server| {
            Some(
                server
                    .find(rfc.server_key(ServerKey::Name).ok()?)?
                    .text()?
                    .into(),
            )
        })
        .collect()
}

fn repeated<'n>(mut names: impl Iterator<Item = &'n String>) -> Option<&'n String> {
    let mut seen = std::collections::HashSet::new();
    names.find(|name| !seen.insert(*name))
}
