//! Keeps one server's subscriptions, on its worker's thread, so that no update is missed and none
//! is made up.

use std::collections::BTreeSet;

use super::last_reads::LastReads;
use super::protocol::STATELESS_VERSION;
use super::session::Session;
use super::worker::ServerEvent;
use super::{McpError, REQUEST_TIMEOUT};
use crate::config::Subscription;
use crate::log::event;
use crate::secret::inline;
use crate::util::wait::Cancel;

/// Content read on subscribing may wait in a queue. Anything larger is read again by its run.
const MAX_KEPT_CONTENT_BYTES: usize = 16 << 10;

/// Lasts for one connection.
pub struct Subscriber<'a> {
    pub server: &'a str,
    pub session: &'a Session,
    pub stop: &'a Cancel,
    pub reads: &'a LastReads,
    pub held: BTreeSet<String>,
    /// The last few connections were all short. A run for each would be an endless, paid loop.
    pub is_flapping: bool,
    /// The last connection was lost to a proxy, which says nothing of the resources.
    pub follows_outage: bool,
    /// The resources during whose read a connection was lost.
    pub fatal: &'a mut BTreeSet<String>,
}

impl Subscriber<'_> {
    /// It reads after subscribing, so that no change is missed (RFC 0017 §5.3).
    pub fn subscribe(&mut self, Subscription { server, uri }: Subscription) -> ServerEvent {
        let (session, deadline) = (self.session, self.stop.deadline(REQUEST_TIMEOUT));
        if let Err(error) = session.subscribe(&uri, &deadline) {
            return self.refused(uri, &error);
        }
        let read = if self.is_flapping && self.fatal.contains(&uri) {
            Err(McpError::Violation("does not survive a read of it"))
        } else {
            session.read(&uri, &deadline)
        };
        if read.is_err() && self.is_lost() {
            self.fatal.insert(uri.clone());
        }
        match &read {
            // In this era a server acknowledges any URI, so only a read shows whose it is.
            Err(error @ McpError::Refused { .. })
                if server.is_none() && session.version() == STATELESS_VERSION =>
            {
                let _ = session.unsubscribe(&uri, &deadline);
                return self.refused(uri, error);
            }
            _ => self.held.insert(uri.clone()),
        };
        if self.reads.record(&uri, &read) && (self.is_flapping || self.follows_outage) {
            return ServerEvent::Unchanged { uri };
        }
        let content = read.ok().map(|contents| contents.text);
        ServerEvent::Subscribed {
            uri,
            content: content.filter(|content| content.len() <= MAX_KEPT_CONTENT_BYTES),
        }
    }

    pub fn unsubscribe(&mut self, uri: String) -> ServerEvent {
        self.held.remove(&uri);
        self.reads.forget(&uri);
        // Updates are no longer routed, whatever the server says.
        let _ = (self.session).unsubscribe(&uri, &self.stop.deadline(REQUEST_TIMEOUT));
        ServerEvent::Unsubscribed { uri }
    }

    /// Reads what the streams in `gaps` carry the updates of, and reports what has changed.
    pub fn catch_up(&self, gaps: &BTreeSet<Option<u64>>, report: impl Fn(ServerEvent)) {
        let session = self.session;
        // Some servers tie a subscription to the stream, and not to the session.
        let may_have_forgotten = session.version() != STATELESS_VERSION;
        let exposed = (self.held.iter()).filter(|uri| gaps.contains(&session.listen_id(uri)));
        for uri in exposed {
            let deadline = self.stop.deadline(REQUEST_TIMEOUT);
            let is_unrenewed = may_have_forgotten && session.subscribe(uri, &deadline).is_err();
            if is_unrenewed && !session.client().has_session_id() {
                let reason = "the server did not renew a subscription";
                session.client().inbox.lose(reason.into());
            }
            let read = session.read(uri, &deadline);
            if self.is_lost() {
                return;
            }
            if self.reads.shows_missed_update(uri, &read) {
                report(ServerEvent::Updated { uri: uri.clone() });
            }
        }
    }

    pub fn is_lost(&self) -> bool {
        self.stop.is_cancelled() || self.session.client().inbox.loss().is_some()
    }

    fn refused(&self, uri: String, error: &McpError) -> ServerEvent {
        event!(
            Info,
            "subscribe.refused",
            server = self.server,
            uri = inline::masked_uri(&uri),
            error = error.for_log()
        );
        ServerEvent::Refused { uri }
    }
}
