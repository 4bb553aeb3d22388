//! The MCP servers, keyed by name, so that a reload touches only those that changed.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::starts::Starts;
use super::{Event, EventSender};
use crate::config::{ServerSpec, Transport};
use crate::log::event;
use crate::mcp::{Server, ServerEvent};
use crate::metrics;
use crate::net::Connector;

/// Tells a server from its replacement of the same name.
pub type ServerId = u64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ServerState {
    Connecting,
    Up,
    Down,
}

/// A server that a subscription might go to.
pub struct Candidate<'a> {
    pub id: ServerId,
    pub name: &'a str,
    pub state: ServerState,
}

pub struct ServerSet {
    /// In the config's order.
    current: Vec<ManagedServer>,
    /// Retired servers whose processes may still be there.
    retired: BTreeMap<ServerId, RetiredServer>,
    /// A server's worker thread could not be started.
    spawn_failed: bool,
    next_id: ServerId,
    starts: Starts,
    /// When a server that was waited for last connected, failed or stopped.
    progress_at: Instant,
    tls: Connector,
    connect_timeout: Duration,
    events: EventSender,
}

struct ManagedServer {
    id: ServerId,
    spec: ServerSpec,
    server: Arc<Server>,
    state: ServerState,
    /// The last reconcile started it, and waits for it.
    is_awaited: bool,
    /// It was waited for in vain, and is not again until it has been up.
    is_late: bool,
}

struct RetiredServer {
    name: String,
    /// False while a step still uses it: then neither the reload nor its replacement waits for it.
    is_stopping: bool,
    /// A reload waited for its end in vain, and no other does.
    is_late: bool,
}

impl ManagedServer {
    fn start(&self, starts: &mut Starts) {
        match self.spec.transport {
            Transport::Stdio(_) => starts.queue(self.id),
            Transport::Http { .. } => self.server.connect(),
        }
    }
}

impl ServerSet {
    pub fn new(tls: Connector, connect_timeout: Duration, events: EventSender) -> Self {
        Self {
            current: Vec::new(),
            retired: BTreeMap::new(),
            spawn_failed: false,
            next_id: 0,
            starts: Starts::default(),
            progress_at: Instant::now(),
            tls,
            connect_timeout,
            events,
        }
    }

    /// Takes out the servers that are not in `specs` exactly as they are. Pass each to `retire`.
    pub fn remove_stale(&mut self, specs: &[ServerSpec]) -> Vec<(ServerId, Arc<Server>)> {
        let wanted: HashMap<_, _> = specs.iter().map(|spec| (&spec.name, spec)).collect();
        let stale = self.current.extract_if(.., |managed| {
            wanted.get(&managed.spec.name) != Some(&&managed.spec)
        });
        stale.map(|managed| (managed.id, managed.server)).collect()
    }

    pub fn retire(&mut self, id: ServerId, server: Arc<Server>) {
        self.starts.finish(id);
        if server.is_launching() {
            return;
        }
        let name = server.name.clone();
        self.retired.insert(
            id,
            RetiredServer {
                name,
                is_stopping: Arc::into_inner(server).is_some(),
                is_late: false,
            },
        );
    }

    /// Adds the servers of `specs` that are missing, and tries again those that are down.
    pub fn add_missing(&mut self, specs: &[ServerSpec]) {
        let mut kept: HashMap<_, _> = self
            .current
            .drain(..)
            .map(|managed| (managed.spec.name.clone(), managed))
            .collect();
        for spec in specs {
            let Some(mut managed) = kept.remove(&spec.name).or_else(|| self.create(spec)) else {
                continue;
            };
            let is_down = managed.state == ServerState::Down;
            managed.is_awaited = is_down && !managed.is_late;
            if is_down {
                managed.state = ServerState::Connecting;
                // The old process may hold a lock or a port that the new one needs.
                if !self.is_stopping(&spec.name) {
                    managed.start(&mut self.starts);
                }
            }
            self.current.push(managed);
        }
        self.update_metrics();
    }

    /// Starts the programs whose turn has come.
    pub fn start_due(&mut self, now: Instant) {
        while let Some(id) = self.starts.next_turn(now) {
            self.with(id, Server::connect);
        }
    }

    pub fn next_wake(&self) -> Option<Instant> {
        self.starts.next_wake()
    }

    /// Goes on without the servers that `is_settled` waits for, and says so.
    pub fn stop_waiting(&mut self) {
        (self.retired.values_mut()).for_each(|retired| retired.is_late = true);
        for managed in self.current.iter_mut().filter(|managed| managed.is_awaited) {
            (managed.is_awaited, managed.is_late) = (false, true);
            event!(
                Warn,
                "mcp.connect.fail",
                server = managed.spec.name,
                error = "it has not connected yet; runs go on without it until it does",
                pending = true
            );
        }
    }

    /// Takes note of a server's event, and says whether the server is still in the config.
    pub fn record(&mut self, id: ServerId, event: &ServerEvent) -> bool {
        if let ServerEvent::Stopped = event
            && let Some(retired) = self
                .retired
                .remove(&id)
                .filter(|retired| retired.is_stopping)
            && let Some(replacement) = self
                .current
                .iter()
                .find(|managed| managed.spec.name == retired.name)
        {
            replacement.start(&mut self.starts);
            self.progress_at = Instant::now();
        }
        let Some(managed) = self.current.iter_mut().find(|managed| managed.id == id) else {
            return false;
        };
        let state = match event {
            ServerEvent::Up => ServerState::Up,
            ServerEvent::Down => ServerState::Down,
            _ => return true,
        };
        if std::mem::replace(&mut managed.state, state) == ServerState::Connecting {
            self.progress_at = Instant::now();
            self.starts.finish(id);
        }
        managed.is_awaited = false;
        managed.is_late &= state == ServerState::Down;
        metrics::HANDSHAKES.add((managed.state == ServerState::Up).into());
        self.update_metrics();
        true
    }

    pub fn get(&self, id: ServerId) -> Option<&Arc<Server>> {
        self.current
            .iter()
            .find(|managed| managed.id == id)
            .map(|managed| &managed.server)
    }

    pub fn with(&self, id: ServerId, act: impl FnOnce(&Server)) {
        self.get(id).map(Arc::as_ref).map(act);
    }

    pub fn all(&self) -> Vec<Arc<Server>> {
        self.current
            .iter()
            .map(|managed| Arc::clone(&managed.server))
            .collect()
    }

    pub fn candidates(&self) -> Vec<Candidate<'_>> {
        self.current
            .iter()
            .map(|managed| Candidate {
                id: managed.id,
                name: &managed.spec.name,
                state: managed.state,
            })
            .collect()
    }

    pub fn is_connecting(&self) -> bool {
        self.count_in(ServerState::Connecting) > 0
    }

    /// A server that waits for the one that it replaces is making progress: stops are bounded.
    pub fn progress_at(&self, now: Instant) -> Instant {
        let stopping = self.retired.values().filter(|retired| retired.is_stopping);
        let stopping: HashSet<_> = stopping.map(|retired| &retired.name).collect();
        let is_held_back =
            |managed: &ManagedServer| managed.is_awaited && stopping.contains(&managed.spec.name);
        if self.current.iter().any(is_held_back) {
            now
        } else {
            self.progress_at
        }
    }

    /// Whether what the last reconcile began is done.
    pub fn is_settled(&self) -> bool {
        !self.current.iter().any(|managed| managed.is_awaited)
            && !self
                .retired
                .values()
                .any(|retired| retired.is_stopping && !retired.is_late)
    }

    pub fn is_up(&self, name: &str) -> bool {
        self.current
            .iter()
            .any(|known| known.spec.name == name && known.state == ServerState::Up)
    }

    pub fn has_failure(&self) -> bool {
        self.spawn_failed || self.count_in(ServerState::Down) > 0
    }

    pub fn has_retired(&self) -> bool {
        !self.retired.is_empty()
    }

    /// The servers that have yet to stop.
    pub fn alive(&self) -> usize {
        self.current.len() + self.retired.len()
    }

    /// Changes when the tools that the model is offered do, and is zero while there are none.
    pub fn tools_fingerprint(&self) -> u64 {
        let mut fingerprint = 0_u64;
        for managed in &self.current {
            for tool in managed.server.tools() {
                let mut hasher = DefaultHasher::new();
                (
                    &managed.spec.name,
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

    fn create(&mut self, spec: &ServerSpec) -> Option<ManagedServer> {
        let (id, events) = (self.next_id, self.events.clone());
        self.next_id += 1;
        match Server::new(
            spec.clone(),
            self.tls.clone(),
            self.connect_timeout,
            move |event| events.send(Event::Server(id, event)),
        ) {
            Ok(server) => Some(ManagedServer {
                id,
                spec: spec.clone(),
                server: Arc::new(server),
                state: ServerState::Down,
                is_awaited: false,
                is_late: false,
            }),
            Err(error) => {
                event!(
                    Warn,
                    "mcp.connect.fail",
                    server = spec.name,
                    error = error.to_string()
                );
                self.spawn_failed = true;
                None
            }
        }
    }

    fn is_stopping(&self, name: &str) -> bool {
        self.retired
            .values()
            .any(|retired| retired.is_stopping && retired.name == name)
    }

    fn count_in(&self, state: ServerState) -> usize {
        self.current
            .iter()
            .filter(|managed| managed.state == state)
            .count()
    }

    fn update_metrics(&self) {
        let up = self.count_in(ServerState::Up);
        metrics::SERVERS_UP.set(up as u64);
        metrics::SERVERS_DOWN.set((self.current.len() - up) as u64);
    }
}
