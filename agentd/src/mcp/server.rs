//! A configured server, and the keeper thread that connects it, restarts it and stops it.
//!
//! Everything slow about a server happens on its keeper, so the supervisor never waits for one.

use std::io;
use std::sync::mpsc::{
    Receiver, Sender, {self},
};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde_json::Value;

use super::client::Client;
use super::inbox::Notice;
use super::protocol::STATELESS_VERSION;
use super::session::{
    Opening, Session, {self},
};
use super::{McpError, PATIENCE};
use crate::config::{ServerSpec, Subscription};
use crate::log::event;
use crate::net::Connector;
use crate::tool::{Tool, ToolResult};
use crate::util::clock::{
    FOREVER, {self},
};
use crate::util::wait::{
    Cancel, Deadline, Reply, lock, {self},
};

/// A connection that lasted this long starts the backoff afresh.
const STABLE_AFTER: Duration = Duration::from_secs(10);
/// Content read on subscribing may wait in a queue. Anything larger is read again by its run.
const MAX_KEPT_CONTENT_BYTES: usize = 16 << 10;

/// What a keeper tells the supervisor.
#[derive(Debug)]
pub enum News {
    Up,
    /// It failed to connect or was lost, with its subscriptions. It will be tried again.
    Down,
    /// Its processes are gone, and this is its last news.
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

/// The server is stopped when this is dropped, so it lives for as long as any step holds it.
pub struct Server {
    pub name: String,
    orders: Sender<Order>,
    stop: Cancel,
    slot: Arc<Mutex<Slot>>,
}

#[derive(Default)]
struct Slot {
    session: Option<Arc<Session>>,
    awaiting_next: Vec<Reply<Arc<Session>>>,
}

enum Order {
    Connect,
    Subscribe(Subscription),
    Unsubscribe(String),
    /// Look at the inbox and the stop switch.
    Wake,
}

impl Server {
    /// Starts the keeper, which does nothing until [`Self::connect`].
    pub fn new(
        spec: ServerSpec,
        tls: Connector,
        report: impl Fn(News) + Send + Sync + 'static,
    ) -> io::Result<Self> {
        let (orders, inbound) = mpsc::channel();
        let server = Self {
            name: spec.name.clone(),
            orders,
            stop: Cancel::default(),
            slot: Arc::default(),
        };
        let keeper = Keeper {
            spec,
            tls,
            report: Arc::new(report),
            orders: inbound,
            to_self: server.orders.clone(),
            stop: server.stop.clone(),
            slot: Arc::clone(&server.slot),
        };
        wait::spawn("mcp-keeper", move || keeper.run())?;
        Ok(server)
    }

    /// Connects now, cutting any backoff short. `Up` or `Down` follows.
    pub fn connect(&self) {
        self.order(Order::Connect);
    }

    /// Subscribes and then reads. `Subscribed`, `Refused` or `Down` follows.
    pub fn subscribe(&self, subscription: Subscription) {
        self.order(Order::Subscribe(subscription));
    }

    /// `Unsubscribed` or `Down` follows.
    pub fn unsubscribe(&self, uri: String) {
        self.order(Order::Unsubscribe(uri));
    }

    /// None while the server is down.
    pub fn tools(&self) -> Vec<Arc<Tool>> {
        self.session()
            .map(|session| session.tools())
            .unwrap_or_default()
    }

    pub fn call(
        &self,
        tool: &Tool,
        arguments: &Value,
        deadline: &Deadline,
    ) -> Result<ToolResult, McpError> {
        self.with_session(deadline, |session| session.call(tool, arguments, deadline))
    }

    pub fn read(&self, uri: &str, deadline: &Deadline) -> Result<String, McpError> {
        self.with_session(deadline, |session| {
            session.read(uri, &deadline.within(PATIENCE))
        })
    }

    fn order(&self, order: Order) {
        // The keeper ends only after this handle is dropped.
        let _ = self.orders.send(order);
    }

    fn session(&self) -> Result<Arc<Session>, McpError> {
        lock(&self.slot)
            .session
            .clone()
            .ok_or_else(|| McpError::Lost("the server is not connected".into()))
    }

    /// A request that met an expired session was not acted on, so it is safe to send again.
    fn with_session<T>(
        &self,
        deadline: &Deadline,
        request: impl Fn(&Session) -> Result<T, McpError>,
    ) -> Result<T, McpError> {
        let expired = self.session()?;
        match request(&expired) {
            Err(McpError::SessionExpired) => {}
            result => return result,
        }
        let (reply, next) = wait::oneshot();
        {
            let mut slot = lock(&self.slot);
            match slot
                .session
                .clone()
                .filter(|session| !Arc::ptr_eq(session, &expired))
            {
                Some(renewed) => reply.send(renewed),
                None => slot.awaiting_next.push(reply),
            }
        }
        let renewed = next
            .wait(&deadline.within(PATIENCE))?
            .ok_or(McpError::SessionExpired)?;
        request(&renewed)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stop.cancel();
        self.order(Order::Wake);
    }
}

struct Keeper {
    spec: ServerSpec,
    tls: Connector,
    report: Arc<dyn Fn(News) + Send + Sync>,
    orders: Receiver<Order>,
    to_self: Sender<Order>,
    stop: Cancel,
    slot: Arc<Mutex<Slot>>,
}

impl Keeper {
    fn run(self) {
        let (mut failures, mut pause) = (0_u32, FOREVER);
        while self.rest(pause) {
            let began = Instant::now();
            let mut client = None;
            match self.connect(&mut client) {
                Ok(session) => {
                    self.serve(&Arc::new(session));
                    failures = if began.elapsed() >= STABLE_AFTER {
                        0
                    } else {
                        failures
                    };
                }
                Err(_) if self.stop.is_cancelled() => {}
                Err(error) => event!(
                    Warn,
                    "mcp.connect.fail",
                    server = self.spec.name,
                    error = error.for_log()
                ),
            }
            (self.report)(News::Down);
            client.inspect(Client::close);
            failures = failures.saturating_add(1);
            pause = clock::backoff(failures);
        }
        (self.report)(News::Stopped);
    }

    /// Waits out `pause` or for an order to connect. False means that the server is to stop.
    fn rest(&self, pause: Duration) -> bool {
        let deadline = self.stop.deadline(pause);
        // Orders about subscriptions are void: `Down` has answered them.
        while deadline
            .remaining()
            .is_ok_and(|left| !matches!(self.orders.recv_timeout(left), Ok(Order::Connect)))
        {
        }
        !self.stop.is_cancelled()
    }

    /// Whatever happens, `client` is left holding what must be closed.
    fn connect(&self, client: &mut Option<Client>) -> Result<Session, McpError> {
        let deadline = self.stop.deadline(PATIENCE);
        let first = client.insert(self.open()?);
        let mut greeting = session::greet(first, Opening::Probe, &deadline);
        // Some servers die of a request that comes before `initialize`.
        if matches!(greeting, Err(McpError::Lost(_))) && deadline.remaining().is_ok() {
            first.close();
            greeting = session::greet(
                client.insert(self.open()?),
                Opening::InitializeOnly,
                &deadline,
            );
        }
        Session::begin(greeting?, &deadline)
            .inspect(|session| *client = Some(session.client().clone()))
    }

    fn open(&self) -> Result<Client, McpError> {
        let (report, to_self) = (Arc::clone(&self.report), self.to_self.clone());
        Client::open(&self.spec, &self.tls, move |notice| match notice {
            Notice::Updated(uri) => report(News::Updated { uri }),
            Notice::Attention => drop(to_self.send(Order::Wake)),
        })
    }

    /// Takes orders until the connection is lost or the server is to stop.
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
        (self.report)(News::Up);

        let inbox = &session.client().inbox;
        while !self.stop.is_cancelled() && inbox.loss().is_none() {
            match self.orders.recv() {
                Ok(Order::Subscribe(subscription)) => {
                    (self.report)(self.subscribe(session, subscription))
                }
                Ok(Order::Unsubscribe(uri)) => {
                    // Updates are no longer routed, whatever the server says.
                    let _ = session.unsubscribe(&uri, &self.stop.deadline(PATIENCE));
                    (self.report)(News::Unsubscribed { uri });
                }
                Ok(Order::Wake) if inbox.take_tools_changed() => self.refresh_tools(session),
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
        match session.refresh_tools(&self.stop.deadline(PATIENCE)) {
            Ok(true) => (self.report)(News::ToolsChanged),
            Ok(false) => {}
            Err(error) => event!(
                Warn,
                "mcp.tools.fail",
                server = self.spec.name,
                error = error.for_log()
            ),
        }
    }

    /// Reading after subscribing turns an edge into a level, so no change is missed (RFC 0017 §5.3).
    fn subscribe(&self, session: &Session, Subscription { server, uri }: Subscription) -> News {
        let deadline = self.stop.deadline(PATIENCE);
        let content =
            session
                .subscribe(&uri, &deadline)
                .and_then(|()| match session.read(&uri, &deadline) {
                    // In this era a server acknowledges any URI, so only the read shows whose a bare one is.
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
            Ok(content) => News::Subscribed { uri, content },
            Err(error) => {
                event!(
                    Info,
                    "subscribe.refused",
                    server = self.spec.name,
                    uri = uri,
                    error = error.for_log()
                );
                News::Refused { uri }
            }
        }
    }
}
