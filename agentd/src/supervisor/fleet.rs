//! The MCP servers, keyed by name, so that a reload touches only those that changed.

use std::collections::{BTreeMap, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use super::subscriptions::{Candidate, Standing};
use super::{Event, Events};
use crate::config::ServerSpec;
use crate::log::event;
use crate::mcp::{News, Server};
use crate::metrics;
use crate::net::Connector;

/// Tells a server from its replacement of the same name.
pub type ServerId = u64;

pub struct Fleet {
    /// In the config's order.
    members: Vec<Member>,
    /// Retired servers whose processes may still be there.
    leaving: BTreeMap<ServerId, Leaver>,
    /// A keeper thread could not be started.
    is_short: bool,
    next_id: ServerId,
    tls: Connector,
    events: Events,
}

struct Member {
    id: ServerId,
    spec: ServerSpec,
    server: Arc<Server>,
    standing: Standing,
}

struct Leaver {
    name: String,
    /// False while a step still uses it: then neither the reload nor its replacement waits for it.
    is_stopping: bool,
}

impl Fleet {
    pub fn new(tls: Connector, events: Events) -> Self {
        Self {
            members: Vec::new(),
            leaving: BTreeMap::new(),
            is_short: false,
            next_id: 0,
            tls,
            events,
        }
    }

    /// Takes out the servers that are not in `specs` exactly as they are. Pass each to `retire`.
    pub fn remove_stale(&mut self, specs: &[ServerSpec]) -> Vec<(ServerId, Arc<Server>)> {
        let wanted: HashMap<_, _> = specs.iter().map(|spec| (&spec.name, spec)).collect();
        let stale = self.members.extract_if(.., |member| {
            wanted.get(&member.spec.name) != Some(&&member.spec)
        });
        stale.map(|member| (member.id, member.server)).collect()
    }

    pub fn retire(&mut self, id: ServerId, server: Arc<Server>) {
        let name = server.name.clone();
        self.leaving.insert(
            id,
            Leaver {
                name,
                is_stopping: Arc::into_inner(server).is_some(),
            },
        );
    }

    /// Adds the servers of `specs` that are missing, and tries again those that are down.
    pub fn complete(&mut self, specs: &[ServerSpec]) {
        let mut kept: HashMap<_, _> = self
            .members
            .drain(..)
            .map(|member| (member.spec.name.clone(), member))
            .collect();
        for spec in specs {
            let Some(mut member) = kept.remove(&spec.name).or_else(|| self.recruit(spec)) else {
                continue;
            };
            if member.standing == Standing::Down {
                member.standing = Standing::Connecting;
                // The old process may hold a lock or a port that the new one needs.
                if !self.is_stopping(&spec.name) {
                    member.server.connect();
                }
            }
            self.members.push(member);
        }
        self.count();
    }

    /// Takes note of a server's news, and says whether it is still a member.
    pub fn hear(&mut self, id: ServerId, news: &News) -> bool {
        if let News::Stopped = news
            && let Some(leaver) = self.leaving.remove(&id).filter(|leaver| leaver.is_stopping)
            && let Some(heir) = self
                .members
                .iter()
                .find(|member| member.spec.name == leaver.name)
        {
            heir.server.connect();
        }
        let Some(member) = self.members.iter_mut().find(|member| member.id == id) else {
            return false;
        };
        member.standing = match news {
            News::Up => Standing::Up,
            News::Down => Standing::Down,
            _ => return true,
        };
        metrics::HANDSHAKES.add((member.standing == Standing::Up).into());
        self.count();
        true
    }

    pub fn get(&self, id: ServerId) -> Option<&Arc<Server>> {
        self.members
            .iter()
            .find(|member| member.id == id)
            .map(|member| &member.server)
    }

    pub fn with(&self, id: ServerId, act: impl FnOnce(&Server)) {
        self.get(id).map(Arc::as_ref).map(act);
    }

    pub fn servers(&self) -> Vec<Arc<Server>> {
        self.members
            .iter()
            .map(|member| Arc::clone(&member.server))
            .collect()
    }

    pub fn candidates(&self) -> Vec<Candidate<'_>> {
        self.members
            .iter()
            .map(|member| Candidate {
                id: member.id,
                name: &member.spec.name,
                standing: member.standing,
            })
            .collect()
    }

    pub fn is_settled(&self) -> bool {
        self.in_standing(Standing::Connecting) == 0
            && !self.leaving.values().any(|leaver| leaver.is_stopping)
    }

    pub fn is_up(&self, name: &str) -> bool {
        self.members
            .iter()
            .any(|known| known.spec.name == name && known.standing == Standing::Up)
    }

    pub fn has_failure(&self) -> bool {
        self.is_short || self.in_standing(Standing::Down) > 0
    }

    /// The servers that have yet to stop.
    pub fn alive(&self) -> usize {
        self.members.len() + self.leaving.len()
    }

    /// Changes when the tools that the model is offered do, and is zero while there are none.
    pub fn tools_fingerprint(&self) -> u64 {
        let mut fingerprint = 0_u64;
        for member in &self.members {
            for tool in member.server.tools() {
                let mut hasher = DefaultHasher::new();
                (
                    &member.spec.name,
                    &tool.name,
                    &tool.description,
                    &tool.input_schema,
                )
                    .hash(&mut hasher);
                fingerprint = fingerprint.wrapping_add(hasher.finish());
            }
        }
        fingerprint
    }

    fn recruit(&mut self, spec: &ServerSpec) -> Option<Member> {
        let (id, events) = (self.next_id, self.events.clone());
        self.next_id += 1;
        match Server::new(spec.clone(), self.tls.clone(), move |news| {
            events.send(Event::Server(id, news))
        }) {
            Ok(server) => Some(Member {
                id,
                spec: spec.clone(),
                server: Arc::new(server),
                standing: Standing::Down,
            }),
            Err(error) => {
                event!(
                    Warn,
                    "mcp.connect.fail",
                    server = spec.name,
                    error = error.to_string()
                );
                self.is_short = true;
                None
            }
        }
    }

    fn is_stopping(&self, name: &str) -> bool {
        self.leaving
            .values()
            .any(|leaver| leaver.is_stopping && leaver.name == name)
    }

    fn in_standing(&self, standing: Standing) -> usize {
        self.members
            .iter()
            .filter(|member| member.standing == standing)
            .count()
    }

    fn count(&self) {
        let up = self.in_standing(Standing::Up);
        metrics::SERVERS_UP.set(up as u64);
        metrics::SERVERS_DOWN.set((self.members.len() - up) as u64);
    }
}
