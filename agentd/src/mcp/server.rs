//! The handle on a configured server, which the supervisor and the runs share.

use std::io;
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::last_reads::LastReads;
use super::session::Session;
use super::worker::{ServerEvent, SessionSlot, Worker, WorkerCommand};
use super::{McpError, REQUEST_TIMEOUT};
use crate::config::{ServerSpec, Subscription};
use crate::net::Connector;
use crate::tool::{Arguments, Tool, ToolResult};
use crate::util::wait::{self, Cancel, Deadline, lock};

/// The server is stopped when this is dropped, so it lives for as long as any step holds it.
pub struct Server {
    pub name: String,
    commands: Sender<WorkerCommand>,
    stop: Cancel,
    slot: Arc<Mutex<SessionSlot>>,
    reads: Arc<LastReads>,
    /// A server that may be slow to start may be as slow over a read.
    patience: Duration,
}

impl Server {
    /// Starts the worker, which does nothing until [`Self::connect`].
    pub fn new(
        spec: ServerSpec,
        tls: Connector,
        connect_timeout: Duration,
        report: impl Fn(ServerEvent) + Send + Sync + 'static,
    ) -> io::Result<Self> {
        let (commands, inbound) = mpsc::channel();
        let server = Self {
            name: spec.name.clone(),
            commands,
            stop: Cancel::default(),
            slot: Arc::default(),
            reads: Arc::default(),
            patience: connect_timeout.max(REQUEST_TIMEOUT),
        };
        let worker = Worker {
            spec,
            tls,
            connect_timeout,
            report: Arc::new(report),
            commands: inbound,
            to_self: server.commands.clone(),
            stop: server.stop.clone(),
            slot: Arc::clone(&server.slot),
            reads: Arc::clone(&server.reads),
        };
        wait::spawn("mcp-worker", move || worker.run())?;
        Ok(server)
    }

    /// Connects now, cutting any backoff short. `Up` or `Down` follows.
    pub fn connect(&self) {
        self.send(WorkerCommand::Connect);
    }

    /// Subscribes and then reads. `Subscribed`, `Unchanged`, `Refused` or `Down` follows.
    pub fn subscribe(&self, subscription: Subscription) {
        self.send(WorkerCommand::Subscribe(subscription));
    }

    /// `Unsubscribed` or `Down` follows.
    pub fn unsubscribe(&self, uri: String) {
        self.send(WorkerCommand::Unsubscribe(uri));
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
        arguments: &Arguments,
        deadline: &Deadline,
    ) -> Result<ToolResult, McpError> {
        self.with_session(deadline, |session| session.call(tool, arguments, deadline))
    }

    pub fn read(&self, uri: &str, deadline: &Deadline) -> Result<String, McpError> {
        let read = self.with_session(deadline, |session| {
            session.read(uri, &deadline.within(self.patience))
        });
        self.reads.record(uri, &read);
        read.map(|contents| contents.text)
    }

    /// Whether its program is still being loaded. If so, it has nothing to finish.
    pub fn is_launching(&self) -> bool {
        lock(&self.slot).is_launching
    }

    fn send(&self, command: WorkerCommand) {
        // The worker ends only after this handle is dropped.
        let _ = self.commands.send(command);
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
            .wait(&deadline.within(REQUEST_TIMEOUT))?
            .ok_or(McpError::SessionExpired)?;
        request(&renewed)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stop.cancel();
        self.send(WorkerCommand::Wake);
    }
}
