//! Makes a mock server hold its replies, misbehave, recover, or change its resource.

use serde_json::json;

use super::deed::{Deed, Steering};
use super::fact::{Fact, SessionId, Traffic};
use super::mcp::{MockBehaviour, ScriptedReply, send};
use super::server::Server;
use super::timeline::Mark;
use crate::process::relay::ToRelay;
use crate::types::{Era, Form, Outcome};

impl Server<'_> {
    /// For the ways to be awkward that have no method of their own.
    pub fn behave(&self, change: impl FnOnce(&mut MockBehaviour)) {
        self.steer(Steering::Fail, format!("makes {} awkward", self.name()));
        change(&mut self.mock.lock().behaviour);
    }

    /// Makes its resources and its results this much longer.
    pub fn pad(&self, bytes: usize) {
        self.mock.lock().behaviour.padding = bytes;
    }

    /// Makes this one resource so long that a target may be unable to read it.
    pub fn swell(&self, bytes: usize) {
        self.behave(|server| server.padding_of.extend([(self.resource.kind, bytes)]));
    }

    /// Answers each POST with an event stream, and not with JSON.
    pub fn stream_replies(&self) {
        self.mock.lock().behaviour.streams_replies = true;
    }

    /// From now on its processes exit at once, or it answers 503.
    pub fn refuse_connections(&self) {
        let words = format!("makes {} refuse connections", self.name());
        self.steer(Steering::Fail, words);
        self.mock.lock().behaviour.down = true;
    }

    /// From now on its processes survive the end of their input and SIGTERM.
    pub fn ignore_stops(&self) {
        let words = format!("makes {} ignore requests to stop", self.name());
        self.steer(Steering::IgnoreStop, words);
        let mut mock = self.mock.lock();
        mock.behaviour.stubborn = true;
        mock.stubborn = mock.sessions.keys().copied().collect();
    }

    /// Its new processes behave, and those that it has stay as they are.
    pub fn heed_stops(&self) {
        self.mock.lock().behaviour.stubborn = false;
    }

    /// It does what it owes, and behaves from now on.
    pub fn recover(&self) {
        self.steer(Steering::Recover, format!("lets {} recover", self.name()));
        let mut mock = self.mock.lock();
        (mock.behaviour.down, mock.behaviour.stubborn) = (false, false);
        mock.stubborn.clear();
        for outbox in mock.lingering.drain(..) {
            let _ = outbox.send(ToRelay::Exit);
        }
        drop(mock);
        self.release();
    }

    /// Holds its replies to this method until `release`.
    pub fn hold(&self, method: &'static str) {
        self.mock.lock().holding.push(method);
    }

    pub fn hold_handshake(&self) {
        let methods: &[_] = match self.world.era() {
            Era::Old => &["initialize"],
            Era::New => &["server/discover", "tools/list"],
        };
        self.mock.lock().holding.extend(methods);
    }

    /// Holds every reply until `release`.
    pub fn stall(&self) {
        self.steer(Steering::Stall, format!("makes {} stall", self.name()));
        self.mock.lock().is_stalled = true;
    }

    /// Gives these replies to this method in turn, and the usual one afterwards.
    pub fn script(&self, method: &'static str, replies: impl Iterator<Item = ScriptedReply>) {
        let words = format!("scripts {}'s replies to {method}", self.name());
        self.steer(Steering::Fail, words);
        self.mock.lock().scripts.insert(method, replies.collect());
    }

    /// How many of the replies that were scripted for this method have not been asked for.
    pub fn replies_left(&self, method: &str) -> usize {
        let mock = self.mock.lock();
        mock.scripts.get(method).map_or(0, |left| left.len())
    }

    /// The request that opens a connection.
    pub fn handshake(&self) -> &'static str {
        match self.world.era() {
            Era::Old => "initialize",
            Era::New => "server/discover",
        }
    }

    /// Whether one of its processes has ignored a request to stop.
    pub fn is_lingering(&self) -> bool {
        !self.mock.lock().lingering.is_empty()
    }

    pub fn is_holding(&self) -> bool {
        !self.mock.lock().held.is_empty()
    }

    pub fn release(&self) -> Mark {
        // Locked first, so that no reply is held after the entry that says otherwise.
        let mut mock = self.mock.lock();
        let since = self.steer(Steering::Release, format!("lets {} reply", self.name()));
        mock.holding.clear();
        mock.is_stalled = false;
        mock.held
            .drain(..)
            .for_each(|(outbox, reply)| send(&outbox, &reply));
        since
    }

    /// Changes its resource and tells the subscribers.
    pub fn update(&self) -> Mark {
        let (since, uri) = (self.world.mark(), self.uri());
        let mut mock = self.mock.lock();
        mock.revise(&self.resource, true, format!("updates {uri}"));
        mock.publish(&uri);
        since
    }

    /// Changes its resource as if nobody were subscribed, so that only a read can tell.
    pub fn change_in_silence(&self) {
        let words = format!("changes {} without a notification", self.uri());
        self.mock.lock().revise(&self.resource, false, words);
    }

    /// Tells every open session of an update, whether or not it is subscribed.
    pub fn announce_to_all(&self) -> Mark {
        let (since, uri) = (self.world.mark(), self.uri());
        let words = format!("updates {uri}, and tells every connection");
        self.mock.lock().revise(&self.resource, true, words);
        let notification = json!({
            "jsonrpc": "2.0",
            "method": "notifications/resources/updated",
            "params": {"uri": uri},
        });
        self.tell_all(&ToRelay::Stdout(notification.to_string()));
        since
    }

    /// Sends a line to every open session, asked for or not.
    pub fn broadcast(&self, line: &str) -> Mark {
        let since = self.steer(Steering::Fail, format!("makes {} send {line}", self.name()));
        self.tell_all(&ToRelay::Stdout(line.into()));
        since
    }

    /// Ends its processes, or drops its streams.
    pub fn crash(&self) -> Mark {
        let words = format!("makes {} drop its connections", self.name());
        let since = self.steer(Steering::Crash, words);
        self.tell_all(&ToRelay::Exit);
        since
    }

    /// The same, and waits until that has happened, so that no later look sees the old state.
    pub fn crash_and_wait(&self) -> Outcome {
        let mut open: Vec<SessionId> = match self.world.form() {
            Form::Stdio => self.mock.lock().sessions.keys().copied().collect(),
            Form::Http => self.subscriber().into_iter().collect(),
        };
        let since = self.crash();
        if !open.is_empty() {
            let (timeline, within) = (&self.world.timeline, self.world.short_timeout());
            timeline.find(since, within, |fact| {
                if matches!(self.traffic(fact)?, Traffic::Ended | Traffic::StreamClosed) {
                    open.retain(|&session| Some(session) != fact.session());
                }
                open.is_empty().then_some(())
            })?;
        }
        Ok(())
    }

    /// `Some` if the fact is that it was made to crash, or to forget its sessions.
    pub fn crash_in(&self, fact: &Fact) -> Option<()> {
        let Fact::Deed(Deed::Steer { server, how }, _) = fact else {
            return None;
        };
        (server == self.name() && *how == Steering::Crash).then_some(())
    }

    /// Forgets its HTTP sessions, as a restarted server does.
    pub fn forget_sessions(&self) -> Mark {
        let words = format!("makes {} forget its sessions", self.name());
        let since = self.steer(Steering::Crash, words);
        let mut mock = self.mock.lock();
        let sessions: Vec<SessionId> = mock.sessions.keys().copied().collect();
        sessions.into_iter().for_each(|session| mock.close(session));
        since
    }

    fn steer(&self, how: Steering, words: String) -> Mark {
        let server = self.name().into();
        self.world.log_deed(Deed::Steer { server, how }, words)
    }

    fn tell_all(&self, command: &ToRelay) {
        for outbox in self.mock.lock().sessions.values() {
            let _ = outbox.send(command.clone());
        }
    }
}
