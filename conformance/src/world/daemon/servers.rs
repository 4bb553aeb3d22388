//! Waits for what a daemon does at its MCP servers.

use std::time::Duration;

use super::running::Daemon;
use crate::types::{Form, Outcome, ensure_eq};
use crate::world::fact::{SessionId, Traffic};
use crate::world::server::Server;
use crate::world::timeline::Mark;

/// The longest that a target may take to stop a server: end of input, SIGTERM, then SIGKILL.
pub const SERVER_STOP_TIME: Duration = Duration::from_secs(7);

impl Daemon<'_> {
    /// Waits for the run that follows a new subscription, if the target starts such runs. After a
    /// gap, none is owed for contents that a run has already had.
    pub fn expect_to_catch_up(&self, since: Mark, server: &Server) -> Outcome {
        self.expect_subscribe_then_read(since, server)?;
        let crashes = (self.world.timeline).collect(since, |fact| server.crash_in(fact));
        let calls = self.world.calls(self.started);
        let has_had_them = calls.iter().any(|call| call.holds(&server.contents()));
        let is_owed = crashes.is_empty() || !has_had_them;
        if self.world.mcp_behaviour().runs_at_start && is_owed {
            self.expect_update_noticed(since, server)
        } else {
            self.allow_calls(since, 1)
        }
    }

    /// Returns the session that is subscribed.
    pub fn await_subscriber(&self, server: &Server) -> Outcome<SessionId> {
        let since = self.world.mark();
        server.subscriber().map_or_else(
            || {
                self.expect(since, format!("a subscription to {}", server.uri()), |_| {
                    server.subscriber()
                })
            },
            Ok,
        )
    }

    /// A read before the subscription would miss a change between the two, so it does not count.
    /// A session that has only lost its stream is still subscribed once it has opened another.
    pub fn expect_subscribe_then_read(&self, since: Mark, server: &Server) -> Outcome {
        let (mut subscribed, mut has_crashed) = (false, false);
        self.expect(
            since,
            format!("a subscription to {}, then a read of it", server.uri()),
            |fact| {
                has_crashed |= server.crash_in(fact).is_some();
                subscribed |= match server.traffic(fact)? {
                    Traffic::Subscribed(_) => true,
                    Traffic::StreamReopened => has_crashed && fact.session() == server.subscriber(),
                    _ => false,
                };
                server
                    .request(fact, "resources/read")
                    .filter(|_| subscribed)
                    .map(drop)
            },
        )
    }

    /// Waits until a stdio server's process has ended, or an HTTP server's subscription has.
    pub fn expect_disconnect(&self, server: &Server, session: SessionId) -> Outcome {
        let is_http = self.world.form() == Form::Http;
        let expected = format!("the daemon to disconnect from {}#{session}", server.name());
        self.expect_within(self.stop_timeout(), self.started, expected, |fact| {
            let is_end = match server.traffic(fact)? {
                Traffic::Ended => true,
                Traffic::Unsubscribed(_) | Traffic::StreamClosed => is_http,
                _ => false,
            };
            (is_end && fact.session() == Some(session)).then_some(())
        })
    }

    /// Waits until none of a stdio server's processes is left.
    pub fn expect_gone(&self, server: &Server) -> Outcome {
        let left = || server.open_sessions();
        let within = match self.exit() {
            Some(_) => self.world.short_timeout(),
            None => self.stop_timeout(),
        };
        let since = self.world.mark();
        if left() > 0 {
            let timeline = &self.world.timeline;
            timeline.find(since, within, |_| (left() == 0).then_some(()))?;
        }
        ensure_eq("the number of server processes", 0, left())
    }

    /// Waits until the server is holding a reply.
    pub fn await_held(&self, server: &Server) -> Outcome {
        let since = self.world.mark();
        let expected = format!("a connection to server {}", server.name());
        if !server.is_holding() {
            self.expect(since, expected, |_| server.is_holding().then_some(()))?;
        }
        Ok(())
    }

    /// How long a target may take to kill a server that will not stop: a run's copy, and then its
    /// own.
    pub fn stop_timeout(&self) -> Duration {
        self.world.timeout() + SERVER_STOP_TIME * 2
    }
}
