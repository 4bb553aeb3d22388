//! Merges the servers and subscriptions of the file and the flags (RFC 0017 §5.4).

use std::collections::HashSet;

use super::resolver::{Resolver, Scope};
use crate::config::cautions;
use crate::config::choices::Tag;
use crate::config::document::describe::{Describe, FromText, Indexed};
use crate::config::document::{Data, Document, Place, Report};
use crate::config::file::{ServerFile, ServersFile};
use crate::config::inputs::Given;
use crate::config::problem::{Code, Problem};
use crate::config::servers::{ServerSpec, Subscription, Tags, Transport};
use crate::config::settings::{MCP, MCP_CONFIG, MCP_TAGS, SUBSCRIBE};
use crate::secret::conceal;
use crate::util::hints;

/// Hints are looked for among this many names, which keeps a huge, wrong file linear.
const MAX_HINT_CANDIDATES: usize = 32;

type ServerList = Vec<Indexed<ServerFile>>;

/// The file's servers, or those of `--mcp-config` instead, and then each `--mcp` and `--mcp-tags`.
pub fn servers(
    resolver: &mut Resolver<'_>,
    from_file: Option<ServerList>,
    server_file: Option<&Document<'_>>,
) -> Vec<ServerSpec> {
    let flagged = from_flags(resolver);
    let place = resolver.file.key("mcp_servers");
    resolver.complete &= from_file.is_some() || !place.is_set();
    let listed = resolver.file_value(&MCP, from_file);
    // A server that a higher origin replaces must still be well formed, but needs no secrets.
    let scope = resolver.scope;
    let needs_secrets =
        |name: &str| scope == Scope::Pod && flagged.iter().all(|server| server.name != name);
    let mut servers = from_list(listed, &place, &[], resolver.report, |name| {
        server_file.is_none() && needs_secrets(name)
    });

    if let Some((document, given)) = server_file.zip(resolver.inputs.winner(&MCP_CONFIG)) {
        resolver.record_origin(&MCP, given.origin);
        let root = Place::root(document);
        let (listed, place) = match root.data() {
            Some(Data::Array(_)) => {
                let place = root.named("mcp_servers");
                (ServerList::read(&place, resolver.report), place)
            }
            _ => (
                ServersFile::read(&root, resolver.report).and_then(|file| file.mcp_servers),
                root.key("mcp_servers"),
            ),
        };
        resolver.complete &= listed.is_some();
        let listed = listed.unwrap_or_default();
        servers = from_list(listed, &place, &[], resolver.report, needs_secrets);
    }

    for server in flagged {
        match servers.iter_mut().find(|listed| listed.name == server.name) {
            Some(listed) => *listed = server,
            None => servers.push(server),
        }
    }
    apply_tag_flags(resolver, &mut servers);
    servers
}

/// The subscriptions of the file, the variable and the flags, which all add up.
pub fn subscriptions(
    resolver: &mut Resolver<'_>,
    from_file: Option<Vec<Indexed<String>>>,
    servers: &[ServerSpec],
) -> Vec<Subscription> {
    let declared: HashSet<&str> = servers.iter().map(|server| server.name.as_str()).collect();
    let complete = resolver.complete;
    let parse = |mut text: String| {
        let (server, uri) = Subscription::split(&text, |name| declared.contains(name))?;
        if let Some(name) = server.filter(|name| complete && !declared.contains(name)) {
            return Err(unknown_server(name, servers));
        }
        let server = server.map(str::to_owned);
        text.drain(..text.len() - uri.len());
        Ok(Subscription { server, uri: text })
    };
    let list = resolver.file.key("subscribe");
    let listed = resolver.file_value(&SUBSCRIBE, from_file).into_iter();
    let mut subscriptions: Vec<_> = listed
        .filter_map(|Indexed(index, text)| resolver.report.accept(&list.index(index), parse(text)))
        .collect();
    for given in resolver.inputs.all(&SUBSCRIBE) {
        resolver.record_origin(&SUBSCRIBE, given.origin);
        for text in given.items(',') {
            let parsed = String::from_text(text).and_then(parse);
            subscriptions.extend(resolver.report.accept(&given.place(), parsed));
        }
    }
    subscriptions
}

/// The servers of one file, whose names must differ from each other and from those `taken`.
pub fn from_list(
    listed: ServerList,
    list: &Place<'_>,
    taken: &[ServerSpec],
    report: &mut Report,
    needs_secrets: impl Fn(&str) -> bool,
) -> Vec<ServerSpec> {
    let mut names = HashSet::with_capacity(taken.len() + listed.len());
    names.extend(taken.iter().map(|server| server.name.as_str()));
    for Indexed(index, server) in &listed {
        if let Some(name) = &server.name
            && !names.insert(name.0.as_str())
        {
            report.add(&list.index(*index).key("name"), duplicate_server(&name.0));
        }
    }
    let build = |Indexed(index, file)| {
        let place = list.index(index);
        let server = ServerSpec::from_file(file, &place, report)?;
        if let Transport::Http { headers, .. } = &server.transport
            && needs_secrets(&server.name)
        {
            headers.check_secrets(&place.key("headers"), report);
        }
        Some(server)
    };
    listed.into_iter().filter_map(build).collect()
}

fn from_flags(resolver: &mut Resolver<'_>) -> Vec<ServerSpec> {
    let mut servers: Vec<ServerSpec> = Vec::new();
    for given in resolver.inputs.all(&MCP) {
        resolver.record_origin(&MCP, given.origin);
        let (place, report) = (given.place(), &mut *resolver.report);
        match report.accept(&place, ServerSpec::from_text(&given.text)) {
            Some(server) if servers.iter().any(|known| known.name == server.name) => {
                report.add(&place, duplicate_server(&server.name));
            }
            Some(server) => {
                for (_, caution) in cautions::about_server(&server.transport) {
                    report.add(&place, caution);
                }
                servers.push(server);
            }
            None => resolver.complete = false,
        }
    }
    servers
}

/// A server's `--mcp-tags` flags add up, and together replace the tags that its file gave it.
fn apply_tag_flags(resolver: &mut Resolver<'_>, servers: &mut [ServerSpec]) {
    let mut retagged = HashSet::new();
    for given in resolver.inputs.all(&MCP_TAGS) {
        resolver.record_origin(&MCP, given.origin);
        let place = given.place().named("mcp_servers");
        let Some((name, mut tags)) = resolver.report.accept(&place, parse_tag_flag(given)) else {
            continue;
        };
        match servers.iter().position(|server| server.name == name) {
            Some(index) => {
                if !retagged.insert(name) {
                    tags.extend(servers[index].tags.legs());
                }
                servers[index].tags = Tags(vec![("*".into(), tags)]);
            }
            None if resolver.complete => resolver.report.add(&place, unknown_server(name, servers)),
            None => {}
        }
    }
}

fn parse_tag_flag(given: &Given) -> Result<(&str, Vec<Tag>), Problem> {
    let (name, tags) = given
        .text
        .split_once('=')
        .ok_or_else(|| Problem::invalid("expected NAME=TAG,TAG"))?;
    let tags = tags.split(',').map(|tag| Tag::from_text(tag.trim()));
    Ok((name, tags.collect::<Result<_, _>>()?))
}

fn duplicate_server(name: &str) -> Problem {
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
    .suggest(hints::nearest(name, candidates))
}
