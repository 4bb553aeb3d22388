//! A server's own thread, which connects it, restarts it and stops it.
//!
//! Everything slow about a server happens here, so the supervisor never waits for one.

use std::collections::BTreeSet;
use std::sync::mpsc::{Receiver, Sender};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::client::Client;
use super::handshake;
use super::inbox::Notice;
use super::last_reads::LastReads;
use super::session::Session;
use super::subscriber::Subscriber;
use super::{McpError, REQUEST_TIMEOUT};
use crate::config::{ServerSpec, Subscription, Transport};
use crate::log::event;
use crate::net::Connector;
use crate::secret::Redactor;
use crate::util::clock::{self, FOREVER};
use crate::util::wait::{Cancel, Reply, lock};

/// A connection that lasted this long starts the backoff afresh.
const STABLE_AFTER: Duration = Duration::from_secs(10);
/// This many short connections in a row are flapping.
const FLAPPING_AFTER: u32 = 3;
/// After a gap, a server that replays what was missed gets this long to do so.
const REPLAY_GRACE: Duration = Duration::from_millis(250);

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
    /// Subscribed again, to what a run has seen as it is.
    Unchanged {
        uri: String,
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
    /// A stream was closed, and is being opened again.
    CatchUp(Option<u64>),
    /// Look at the inbox and the stop switch.
    Wake,
}

/// The connected session, which the worker shares with the server's handle.
#[derive(Default)]
pub struct SessionSlot {
    pub session: Option<Arc<Session>>,
    pub awaiting_next: Vec<Reply<Arc<Session>>>,
    /// The worker is waiting for the kernel to load a program, which nothing can cut short.
    pub is_launching: bool,
}

pub struct Worker {
    pub spec: ServerSpec,
    pub tls: Connector,
    pub connect_timeout: Duration,
    pub report: Arc<dyn Fn(ServerEvent) + Send + Sync>,
    pub commands: Receiver<WorkerCommand>,
    pub to_self: Sender<WorkerCommand>,
    pub stop: Cancel,
    pub slot: Arc<Mutex<SessionSlot>>,
    pub reads: Arc<LastReads>,
}

impl Worker {
    pub fn run(self) {
        let (mut failures, mut pause) = (0_u32, FOREVER);
        let (mut short_connections, mut fatal) = (0_u32, BTreeSet::new());
        let mut follows_outage = false;
        while self.wait_to_connect(pause) {
            let mut client = None;
            match self.connect(&mut client) {
                Ok(session) => {
                    let (began, session) = (Instant::now(), Arc::new(session));
                    let subscriber = Subscriber {
                        server: &self.spec.name,
                        session: &session,
                        stop: &self.stop,
                        reads: &self.reads,
                        held: BTreeSet::new(),
                        is_flapping: short_connections >= FLAPPING_AFTER,
                        follows_outage,
                        fatal: &mut fatal,
                    };
                    self.serve(&session, subscriber);
                    follows_outage = session.client().inbox.is_outage();
                    short_connections = short_connections.saturating_add(1);
                    if began.elapsed() >= STABLE_AFTER {
                        (failures, short_connections) = (0, 0);
                    }
                }
                Err(_) if self.stop.is_cancelled() => {}
                Err(error) => event!(
                    Warn,
                    "mcp.connect.fail",
                    server = self.spec.name,
                    error = self.explain(&error)
                ),
            }
            (self.report)(ServerEvent::Down);
            client.inspect(Client::close);
            failures = failures.saturating_add(1);
            pause = clock::backoff(failures);
        }
        (self.report)(ServerEvent::Stopped);
    }

    fn explain(&self, error: &McpError) -> String {
        match (error, &self.spec.transport) {
            (McpError::Interrupted(_), _) => format!(
                "no answer within --mcp-connect-timeout ({:?})",
                self.connect_timeout
            ),
            // A handshake has no arguments to quote, and the headers' secrets are masked.
            (_, Transport::Http { .. }) => Redactor::default().quote(&error.to_string()),
            (_, Transport::Stdio(_)) => error.for_log(),
        }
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
        let deadline = self.stop.deadline(self.connect_timeout);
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
        let reads = Arc::clone(&self.reads);
        lock(&self.slot).is_launching = true;
        let client = Client::open(&self.spec, &self.tls, move |notice| match notice {
            Notice::Updated(uri) => {
                reads.forget(&uri);
                report(ServerEvent::Updated { uri });
            }
            Notice::Gap(stream) => drop(to_self.send(WorkerCommand::CatchUp(stream))),
            Notice::StateChanged => drop(to_self.send(WorkerCommand::Wake)),
        });
        lock(&self.slot).is_launching = false;
        client
    }

    /// Takes commands until the connection is lost or the server is to stop.
    fn serve(&self, session: &Arc<Session>, mut subscriber: Subscriber<'_>) {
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
        let (mut gaps, mut catch_up_at) = (BTreeSet::new(), None::<Instant>);
        while !subscriber.is_lost() {
            let wait = catch_up_at.map(|at| at.saturating_duration_since(Instant::now()));
            match self.commands.recv_timeout(wait.unwrap_or(FOREVER)) {
                Ok(WorkerCommand::Subscribe(subscription)) => {
                    (self.report)(subscriber.subscribe(subscription))
                }
                Ok(WorkerCommand::Unsubscribe(uri)) => (self.report)(subscriber.unsubscribe(uri)),
                Ok(WorkerCommand::CatchUp(stream)) => {
                    gaps.insert(stream);
                    catch_up_at.get_or_insert(Instant::now() + REPLAY_GRACE);
                }
                Ok(WorkerCommand::Wake) if inbox.take_tools_changed() => {
                    self.refresh_tools(session)
                }
                _ => {}
            }
            if !subscriber.held.is_empty() && inbox.take_no_stream() {
                event!(
                    Warn,
                    "mcp.stream.refused",
                    server = self.spec.name,
                    msg = "the server offers no event stream, so its updates will not arrive"
                );
            }
            if session.needs_regrouping() {
                catch_up_at.get_or_insert(Instant::now() + REPLAY_GRACE);
            }
            if catch_up_at.take_if(|at| *at <= Instant::now()).is_some() {
                let regrouped = session.regroup(|| self.stop.deadline(REQUEST_TIMEOUT));
                gaps.extend(regrouped.into_iter().map(Some));
                subscriber.catch_up(&std::mem::take(&mut gaps), &*self.report);
                if session.announces_tools && !subscriber.is_lost() {
                    self.refresh_tools(session);
                }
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
        match session.refresh_tools(&self.stop.deadline(self.connect_timeout)) {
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
}
