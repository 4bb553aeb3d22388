//! A server's own thread, which connects it, restarts it and stops it.
//!
//! Everything slow about a server happens here, so the supervisor never waits for one.

use std::sync::mpsc::{Receiver, Sender};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::client::Client;
use super::handshake;
use super::inbox::Notice;
use super::protocol::STATELESS_VERSION;
use super::session::Session;
use super::{McpError, REQUEST_TIMEOUT};
use crate::config::{ServerSpec, Subscription};
use crate::log::event;
use crate::net::Connector;
use crate::util::clock::{self, FOREVER};
use crate::util::wait::{Cancel, Reply, lock};

/// A connection that lasted this long starts the backoff afresh.
const STABLE_AFTER: Duration = Duration::from_secs(10);
/// Content read on subscribing may wait in a queue. Anything larger is read again by its run.
const MAX_KEPT_CONTENT_BYTES: usize = 16 << 10;

/// What a worker tells the supervisor.
#[derive(Debug)]
pub enum ServerEvent {
    Up,
    /// It failed to connect or was lost, with its subscriptions. It will be tried again.
    Down,
    /// Its processes are gone, and this is its last event.
    Stopped,
    ToolsChanged,
    Subscribed {
        uri: String,
        content: Option<String>,
    },
    Refused {
        uri: String,
    },
    Unsubscribed {
        uri: String,
    },
    Updated {
        uri: String,
    },
}

pub enum WorkerCommand {
    Connect,
    Subscribe(Subscription),
    Unsubscribe(String),
    /// Look at the inbox and the stop switch.
    Wake,
}

/// The connected session, which the worker shares with the server's handle.
#[derive(Default)]
pub struct SessionSlot {
    pub session: Option<Arc<Session>>,
    pub awaiting_next: Vec<Reply<Arc<Session>>>,
}

pub struct Worker {
    pub spec: ServerSpec,
    pub tls: Connector,
    pub report: Arc<dyn Fn(ServerEvent) + Send + Sync>,
    pub commands: Receiver<WorkerCommand>,
    pub to_self: Sender<WorkerCommand>,
    pub stop: Cancel,
    pub slot: Arc<Mutex<SessionSlot>>,
}

impl Worker {
    pub fn run(self) {
        let (mut failures, mut pause) = (0_u32, FOREVER);
        while self.wait_to_connect(pause) {
            let began = Instant::now();
            let mut client = None;
            match self.connect(&mut client) {
                Ok(session) => {
                    self.serve(&Arc::new(session));
                    if began.elapsed() >= STABLE_AFTER {
                        failures = 0;
                    }
                }
                Err(_) if self.stop.is_cancelled() => {}
                Err(error) => event!(
                    Warn,
                    "mcp.connect.fail",
                    server = self.spec.name,
                    error = error.for_log()
                ),
            }
            (self.report)(ServerEvent::Down);
            client.inspect(Client::close);
            failures = failures.saturating_add(1);
            pause = clock::backoff(failures);
        }
        (self.report)(ServerEvent::Stopped);
    }

    /// Waits out `pause` or for a command to connect. False means that the server is to stop.
    fn wait_to_connect(&self, pause: Duration) -> bool {
        let deadline = self.stop.deadline(pause);
        // Commands about subscriptions are void: `Down` has answered them.
        while deadline.remaining().is_ok_and(|left| {
            !matches!(self.commands.recv_timeout(left), Ok(WorkerCommand::Connect))
        }) {}
        !self.stop.is_cancelled()
    }

    /// Whatever happens, `client` is left holding what must be closed.
    fn connect(&self, client: &mut Option<Client>) -> Result<Session, McpError> {
        let deadline = self.stop.deadline(REQUEST_TIMEOUT);
        let first = client.insert(self.open()?);
        let mut negotiated = handshake::negotiate(first, &deadline);
        // Some servers die of a request that comes before `initialize`.
        if matches!(negotiated, Err(McpError::Lost(_))) && deadline.remaining().is_ok() {
            first.close();
            negotiated = handshake::initialize(client.insert(self.open()?), &deadline);
        }
        Session::begin(negotiated?, &deadline)
            .inspect(|session| *client = Some(session.client().clone()))
    }

    fn open(&self) -> Result<Client, McpError> {
        let (report, to_self) = (Arc::clone(&self.report), self.to_self.clone());
        Client::open(&self.spec, &self.tls, move |notice| match notice {
            Notice::Updated(uri) => report(ServerEvent::Updated { uri }),
            Notice::StateChanged => drop(to_self.send(WorkerCommand::Wake)),
        })
    }

    /// Takes commands until the connection is lost or the server is to stop.
    fn serve(&self, session: &Arc<Session>) {
        let mut slot = lock(&self.slot);
        slot.session = Some(Arc::clone(session));
        slot.awaiting_next
            .drain(..)
            .for_each(|reply| reply.send(Arc::clone(session)));
        drop(slot);
        event!(
            Info,
            "mcp.connect",
            server = self.spec.name,
            protocol = session.version(),
            tools = session.tools().len()
        );
        (self.report)(ServerEvent::Up);

        let inbox = &session.client().inbox;
        while !self.stop.is_cancelled() && inbox.loss().is_none() {
            match self.commands.recv() {
                Ok(WorkerCommand::Subscribe(subscription)) => {
                    (self.report)(self.subscribe(session, subscription))
                }
                Ok(WorkerCommand::Unsubscribe(uri)) => {
                    // Updates are no longer routed, whatever the server says.
                    let _ = session.unsubscribe(&uri, &self.stop.deadline(REQUEST_TIMEOUT));
                    (self.report)(ServerEvent::Unsubscribed { uri });
                }
                Ok(WorkerCommand::Wake) if inbox.take_tools_changed() => {
                    self.refresh_tools(session)
                }
                _ => {}
            }
        }
        lock(&self.slot).session = None;
        match inbox.loss().filter(|_| !self.stop.is_cancelled()) {
            Some(reason) => event!(
                Warn,
                "mcp.disconnect",
                server = self.spec.name,
                reason = reason
            ),
            None => event!(
                Info,
                "mcp.disconnect",
                server = self.spec.name,
                reason = "stopped"
            ),
        }
    }

    fn refresh_tools(&self, session: &Session) {
        match session.refresh_tools(&self.stop.deadline(REQUEST_TIMEOUT)) {
            Ok(true) => (self.report)(ServerEvent::ToolsChanged),
            Ok(false) => {}
            Err(error) => event!(
                Warn,
                "mcp.tools.fail",
                server = self.spec.name,
                error = error.for_log()
            ),
        }
    }

    /// It reads after subscribing, so that no change is missed (RFC 0017 §5.3).
    fn subscribe(
        &self,
        session: &Session,
        Subscription { server, uri }: Subscription,
    ) -> ServerEvent {
        let deadline = self.stop.deadline(REQUEST_TIMEOUT);
        let content =
            session
                .subscribe(&uri, &deadline)
                .and_then(|()| match session.read(&uri, &deadline) {
                    // In this era a server acknowledges any URI,
                    // so only the read shows whose a bare one is.
                    Err(error @ McpError::Refused { .. })
                        if server.is_none() && session.version() == STATELESS_VERSION =>
                    {
                        session.unsubscribe(&uri, &deadline).and(Err(error))
                    }
                    read => Ok(read
                        .ok()
                        .filter(|content| content.len() <= MAX_KEPT_CONTENT_BYTES)),
                });
        match content {
            Ok(content) => ServerEvent::Subscribed { uri, content },
            Err(error) => {
                event!(
                    Info,
                    "subscribe.refused",
                    server = self.spec.name,
                    uri = uri,
                    error = error.for_log()
                );
                ServerEvent::Refused { uri }
            }
        }
    }
}
