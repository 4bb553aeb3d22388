//! Merges the servers and subscriptions of every layer, and checks that they agree (RFC 0017 §5.4).

use std::collections::HashSet;

use super::Scope;
use super::describe::{Describe, Indexed};
use super::diagnostic::{Code, Problem};
use super::document::{Data, Document};
use super::file::{ServerFile, ServersFile};
use super::inputs::Given;
use super::place::Place;
use super::resolve::Layers;
use super::servers::{ServerSpec, Subscription, Tags, Transport};
use super::settings::{MCP, MCP_CONFIG, MCP_TAGS, SUBSCRIBE};
use super::values::FromText;
use super::words::{
    Tag, {self},
};
use crate::secret::conceal;

/// Hints are looked for among this many names, which keeps a huge, wrong file linear.
const MAX_HINT_CANDIDATES: usize = 32;

type ServerList = Vec<Indexed<ServerFile>>;

/// The file's servers, or those of `--mcp-config` instead, and then each `--mcp` and `--mcp-tags`.
pub fn servers(
    layers: &mut Layers<'_>,
    from_file: Option<ServerList>,
    server_file: Option<&Document<'_>>,
) -> Vec<ServerSpec> {
    let flagged = from_flags(layers);
    let place = layers.file.key("mcp_servers");
    layers.complete &= from_file.is_some() || !place.is_set();
    let listed = layers.base(&MCP, from_file);
    let is_in_use = |name: &str| flagged.iter().all(|server| server.name != name);
    let mut servers = from_list(layers, listed, &place, |name| {
        server_file.is_none() && is_in_use(name)
    });

    if let Some((document, given)) = server_file.zip(layers.inputs.winner(&MCP_CONFIG)) {
        layers.credit(&MCP, given.layer);
        let root = Place::root(document);
        let (listed, place) = match root.data() {
            Some(Data::Array(_)) => {
                let place = root.named("mcp_servers");
                (ServerList::read(&place, layers.report), place)
            }
            _ => (
                ServersFile::read(&root, layers.report).and_then(|file| file.mcp_servers),
                root.key("mcp_servers"),
            ),
        };
        layers.complete &= listed.is_some();
        servers = from_list(layers, listed.unwrap_or_default(), &place, is_in_use);
    }

    for server in flagged {
        match servers.iter_mut().find(|listed| listed.name == server.name) {
            Some(listed) => *listed = server,
            None => servers.push(server),
        }
    }
    apply_tag_flags(layers, &mut servers);
    servers
}

/// The subscriptions of the file, the variable and the flags, which all add up.
pub fn subscriptions(
    layers: &mut Layers<'_>,
    from_file: Option<Vec<Indexed<String>>>,
    servers: &[ServerSpec],
) -> Vec<Subscription> {
    let declared: HashSet<&str> = servers.iter().map(|server| server.name.as_str()).collect();
    let complete = layers.complete;
    let parse = |mut text: String| {
        let (server, uri) = Subscription::split(&text, |name| declared.contains(name))?;
        if let Some(name) = server.filter(|name| complete && !declared.contains(name)) {
            return Err(unknown_server(name, servers));
        }
        let server = server.map(str::to_owned);
        text.drain(..text.len() - uri.len());
        Ok(Subscription { server, uri: text })
    };
    let list = layers.file.key("subscribe");
    let listed = layers.base(&SUBSCRIBE, from_file).into_iter();
    let mut subscriptions: Vec<_> = listed
        .filter_map(|Indexed(index, text)| layers.report.accept(&list.index(index), parse(text)))
        .collect();
    for given in layers.inputs.all(&SUBSCRIBE) {
        layers.credit(&SUBSCRIBE, given.layer);
        for text in given.items(',') {
            subscriptions.extend(
                layers
                    .report
                    .accept(&given.place(), String::from_text(text).and_then(parse)),
            );
        }
    }
    subscriptions
}

/// A server that a higher layer replaces must still be well formed, but needs no secrets.
fn from_list(
    layers: &mut Layers<'_>,
    listed: ServerList,
    list: &Place<'_>,
    is_in_use: impl Fn(&str) -> bool,
) -> Vec<ServerSpec> {
    let mut names = HashSet::with_capacity(listed.len());
    for Indexed(index, server) in &listed {
        if let Some(name) = server
            .name
            .as_ref()
            .filter(|name| !names.insert(name.0.as_str()))
        {
            layers
                .report
                .add(&list.index(*index).key("name"), duplicate_server(&name.0));
        }
    }
    let build = |Indexed(index, file)| {
        let place = list.index(index);
        let server = ServerSpec::from_file(file, &place, layers.report)?;
        if let Transport::Http { headers, .. } = &server.transport
            && layers.scope == Scope::Pod
            && is_in_use(&server.name)
        {
            headers.check_secrets(&place.key("headers"), layers.report);
        }
        Some(server)
    };
    listed.into_iter().filter_map(build).collect()
}

fn from_flags(layers: &mut Layers<'_>) -> Vec<ServerSpec> {
    let mut servers: Vec<ServerSpec> = Vec::new();
    for given in layers.inputs.all(&MCP) {
        layers.credit(&MCP, given.layer);
        match layers
            .report
            .accept(&given.place(), ServerSpec::from_text(&given.text))
        {
            Some(server) if servers.iter().any(|known| known.name == server.name) => {
                layers
                    .report
                    .add(&given.place(), duplicate_server(&server.name));
            }
            Some(server) => servers.push(server),
            None => layers.complete = false,
        }
    }
    servers
}

/// A server's `--mcp-tags` flags add up, and together replace the tags that its file gave it.
fn apply_tag_flags(layers: &mut Layers<'_>, servers: &mut [ServerSpec]) {
    let mut retagged = HashSet::new();
    for given in layers.inputs.all(&MCP_TAGS) {
        layers.credit(&MCP, given.layer);
        let place = given.place().named("mcp_servers");
        let Some((name, mut tags)) = layers.report.accept(&place, parse_tag_flag(given)) else {
            continue;
        };
        match servers.iter().position(|server| server.name == name) {
            Some(index) => {
                if !retagged.insert(name) {
                    tags.extend(servers[index].tags.legs());
                }
                servers[index].tags = Tags(vec![("*".into(), tags)]);
            }
            None if layers.complete => layers.report.add(&place, unknown_server(name, servers)),
            None => {}
        }
    }
}

fn parse_tag_flag(given: &Given) -> Result<(&str, Vec<Tag>), Problem> {
    let (name, tags) = given
        .text
        .split_once('=')
        .ok_or_else(|| Problem::invalid("expected NAME=TAG,TAG"))?;
    Ok((
        name,
        tags.split(',')
            .map(|tag| Tag::from_text(tag.trim()))
            .collect::<Result<_, _>>()?,
    ))
}

pub fn duplicate_server(name: &str) -> Problem {
    Problem::new(
        Code::DuplicateServer,
        format!("duplicate server name '{}'", conceal(name)),
    )
}

fn unknown_server(name: &str, servers: &[ServerSpec]) -> Problem {
    let candidates = servers
        .iter()
        .take(MAX_HINT_CANDIDATES)
        .map(|server| server.name.as_str());
    Problem::new(
        Code::UnknownServer,
        format!("no server named '{}' is declared", conceal(name)),
    )
    .suggest(words::nearest(name, candidates))
}
