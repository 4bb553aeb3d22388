//! The servers, secrets, files and placeholders that a step names must exist.

use std::collections::BTreeSet;

use super::{Finding, require};
use crate::mistake::did_you_mean;
use crate::scenario::file::Scenario;
use crate::scenario::format::{CallTraits, Exchange, Leak, ModelReply, Script, ServerEntry, Step};
use crate::types::Mode;
use crate::world::{
    CONFIG_FILE, INBOX, OWN_FILES, Resource, check_placeholders, secrets_in_placeholders,
    servers_in_placeholders,
};

const MAX_NAME: usize = 64;

pub struct KnownNames {
    /// The mocks that some config or placeholder leads to.
    servers: BTreeSet<String>,
    /// The secrets that some step or file hands to the target.
    secrets: BTreeSet<String>,
    /// The files that exist after the steps so far.
    files: BTreeSet<String>,
}

impl KnownNames {
    pub fn of(scenario: &Scenario) -> Self {
        let (mut servers, mut secrets) = (BTreeSet::new(), BTreeSet::new());
        for step in scenario.steps().filter(|step| !step.is_an_expectation()) {
            let text = step.to_string();
            secrets.extend(secrets_in_placeholders(text.as_bytes()));
            if let Step::Rotate(rotation) = step {
                secrets.insert(rotation.to.clone());
            }
            servers.extend(entries(step).map(|entry| entry.mock().to_string()));
            servers.extend(servers_in_placeholders(text.as_bytes()));
            if matches!(step, Step::Start(start) if start.mode() == Mode::Reactive) {
                servers.insert(INBOX.into());
            }
        }
        for bytes in scenario.extra_files.values() {
            servers.extend(servers_in_placeholders(bytes));
            secrets.extend(secrets_in_placeholders(bytes));
        }
        let files = scenario.extra_files.keys().cloned().collect();
        KnownNames {
            servers,
            secrets,
            files,
        }
    }

    pub fn of_servers(servers: &[String]) -> Self {
        KnownNames {
            servers: servers.iter().cloned().collect(),
            secrets: BTreeSet::new(),
            files: BTreeSet::new(),
        }
    }

    pub fn check(&mut self, step: &Step) -> Finding {
        let text = step.to_string();
        check_placeholders(text.as_bytes())?;
        servers_in_placeholders(text.as_bytes()).try_for_each(|name| check_server_name(&name))?;
        entries(step).try_for_each(|entry| check_server_name(entry.mock()))?;
        let subscriptions = step.edit().and_then(|edit| edit.subscriptions.as_ref());
        (subscriptions.into_iter().flatten())
            .try_for_each(|name| check_server_name(&Resource::named(name).server))?;
        for name in servers_used(step) {
            let name = &Resource::named(name).server;
            let hint = || did_you_mean(name, &self.servers);
            if !self.servers.contains(name) {
                return Err(format!("`{name}` is in no list of servers{}", hint()));
            }
        }
        self.check_secrets(step, &text)?;
        if let Some((name, _)) = step.file_written() {
            self.check_file_name(name)?;
            self.files.insert(name.into());
        }
        match step {
            Step::Delete(name) if !self.files.remove(name) => {
                let hint = did_you_mean(name, &self.files);
                Err(format!("there is no file `{name}` to delete{hint}"))
            }
            _ => Ok(()),
        }
    }

    /// A secret that the target never had is in none of its output.
    fn check_secrets(&self, step: &Step, text: &str) -> Finding {
        require(
            *step != Step::ExpectNoLeak(Leak::Secret) || !self.secrets.is_empty(),
            "no step gives the target a secret that it could leak",
        )?;
        let tokens = step
            .call_traits()
            .into_iter()
            .flat_map(|own| own.token.clone());
        let mut expected = secrets_in_placeholders(text.as_bytes()).chain(tokens);
        match expected.find(|name| step.is_an_expectation() && !self.secrets.contains(name)) {
            Some(name) => {
                let hint = did_you_mean(&name, &self.secrets);
                Err(format!(
                    "no step gives the target the secret `{name}`{hint}"
                ))
            }
            None => Ok(()),
        }
    }

    fn check_file_name(&self, name: &str) -> Finding {
        let is_plain = |part: &str| {
            let is_allowed = |c: char| c.is_alphanumeric() || "-_.".contains(c);
            let has_room = (1..=MAX_NAME).contains(&part.len());
            has_room && part != "." && !part.starts_with("..") && part.chars().all(is_allowed)
        };
        require(
            name.split('/').all(is_plain) && name.len() <= MAX_NAME * 4,
            format!(
                "`{name}` is not a path below the sandbox's folder, in letters, digits, - _ and ."
            ),
        )?;
        require(
            name != CONFIG_FILE,
            format!("`{name}` is called config here"),
        )?;
        let is_below = |inner: &str, outer: &str| {
            outer != Step::CONFIG
                && inner
                    .strip_prefix(outer)
                    .is_some_and(|r| r.starts_with('/'))
        };
        let is_taken = (OWN_FILES.iter())
            .any(|own| (name == *own && name != Step::CONFIG) || is_below(name, own));
        require(!is_taken, format!("the sandbox uses `{name}` itself"))?;
        let clash = (self.files.iter()).find(|own| is_below(name, own) || is_below(own, name));
        clash.map_or(Ok(()), |other| {
            Err(format!("`{name}` and {other} cannot both be files"))
        })
    }
}

/// A mock's name goes into a path, a URL and a tool's name.
pub fn check_server_name(name: &str) -> Finding {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
    require(
        (1..=MAX_NAME).contains(&name.len()) && name.chars().all(is_allowed),
        format!("`{name}` is no name for a server: use 1 to {MAX_NAME} of a-z, A-Z, 0-9, - and _"),
    )
}

fn entries(step: &Step) -> impl Iterator<Item = &ServerEntry> {
    let servers = step.edit().and_then(|edit| edit.servers.as_ref());
    servers.into_iter().flatten().map(|entry| &entry.0)
}

/// The mocks that a step steers or judges.
fn servers_used(step: &Step) -> Vec<&String> {
    match step {
        Step::Update(update) => vec![&update.server],
        Step::Hold(exchange) | Step::Release(exchange) => match exchange {
            Exchange::ModelCall => Vec::new(),
            Exchange::ToolCall(name) | Exchange::Handshake(name) => vec![name],
        },
        Step::Script(Script::ToolCall(script) | Script::Handshake(script)) => vec![&script.server],
        Step::Server(action) => vec![&action.name],
        Step::ExpectServer(expected) => vec![&expected.name],
        _ => {
            let asked = step.replies().flat_map(|reply: &ModelReply| &reply.tool);
            let judged = step.call_traits().into_iter().flat_map(servers_in_traits);
            asked.chain(judged).collect()
        }
    }
}

fn servers_in_traits(traits: &CallTraits) -> impl Iterator<Item = &String> {
    let lists = [&traits.tools, &traits.no_tools].into_iter().flatten();
    let single = [&traits.result, &traits.from, &traits.sees];
    lists.flatten().chain(single.into_iter().flatten())
}
