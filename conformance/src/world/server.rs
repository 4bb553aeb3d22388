//! A check's handle on one mock server: how to declare it, and how to steer it.

use std::sync::Arc;

use hyper::HeaderMap;
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::fact::{Fact, SessionId, Traffic};
use super::mcp::{Mock, MockBehaviour, ScriptedReply, send};
use super::sandbox::World;
use super::timeline::Mark;
use crate::dialect::Dialect;
use crate::process::relay::{self, ServerStart, ToRelay};
use crate::types::{Era, Form, Outcome, ServerKey, ensure_none};

/// The server whose updates start runs.
pub const INBOX: &str = "inbox";

#[derive(Clone)]
pub struct Server<'w> {
    world: &'w World<'w>,
    name: String,
    mock: Arc<Mutex<Mock>>,
}

impl World<'_> {
    /// The server of this name, made on first use. It has one tool and one resource.
    pub fn server(&self, name: &str) -> Outcome<Server<'_>> {
        if self.servers.find(name).is_none() {
            self.write_launcher(name, name, "exec ")?;
        }
        Ok(self.handle(name))
    }

    pub fn inbox(&self) -> Server<'_> {
        self.handle(INBOX)
    }

    pub(super) fn install_inbox(&self) -> Outcome {
        self.write_launcher(INBOX, INBOX, "exec ").map(drop)
    }

    fn handle(&self, name: &str) -> Server<'_> {
        let era = self.era();
        let fresh = || Arc::new(Mutex::new(Mock::new(name, era, self.timeline.clone())));
        let mock = self
            .servers
            .mocks
            .lock()
            .entry(name.into())
            .or_insert_with(fresh)
            .clone();
        Server {
            world: self,
            name: name.into(),
            mock,
        }
    }

    /// A script, so that `command` needs no arguments and the config's `argv` is the check's own.
    fn write_launcher(&self, file: &str, server: &str, exec: &str) -> Outcome<String> {
        let suite = std::env::current_exe()?.display().to_string();
        let port = self
            .servers
            .relay_port
            .get()
            .copied()
            .unwrap_or_default()
            .to_string();
        let relay = shlex::try_join([&suite, relay::ARGUMENT, &port, server])?;
        self.write_program(
            &format!("servers/{file}"),
            &format!("#!/bin/sh\n{exec}{relay} \"$@\"\nexit\n"),
        )
    }
}

impl Server<'_> {
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn uri(&self) -> String {
        self.mock.lock().uri()
    }

    pub fn tool(&self) -> String {
        self.mock.lock().tool()
    }

    /// What its tools return.
    pub fn result(&self) -> String {
        self.mock.lock().result()
    }

    /// What its resource holds now.
    pub fn contents(&self) -> String {
        self.mock.lock().contents()
    }

    /// Whether `text` holds its resource's contents, however stale.
    pub fn is_quoted_in(&self, text: &str) -> bool {
        text.contains(&self.mock.lock().contents_ending())
    }

    /// The command or the endpoint.
    pub fn address(&self, form: Form) -> String {
        match form {
            Form::Stdio => self.world.path(&format!("servers/{}", self.name)),
            Form::Http => self.world.url(&format!("/mcp/{}", self.name)),
        }
    }

    /// A command that stays in place as the server's parent, as `npx` and `sh -c` do.
    pub fn behind_launcher(&self) -> Outcome<String> {
        self.world
            .write_launcher(&format!("{}-launcher", self.name), &self.name, "")
    }

    /// Another command or endpoint that leads to the same server.
    pub fn other_address(&self) -> Outcome<String> {
        match self.world.form() {
            Form::Stdio => {
                self.world
                    .write_launcher(&format!("{}-v2", self.name), &self.name, "exec ")
            }
            Form::Http => Ok(self.address(Form::Http) + "/v2"),
        }
    }

    /// Its entry in a list of servers, in the RFC's dialect.
    pub fn entry(&self) -> Value {
        self.entry_with(ServerKey::Name, self.name.as_str().into())
    }

    pub fn entry_with(&self, key: ServerKey, value: Value) -> Value {
        let form = self.world.form();
        let members = [
            (ServerKey::Name, json!(self.name)),
            (form.server_key(), json!(self.address(form))),
            (key, value),
        ];
        members
            .into_iter()
            .map(|(key, value)| (Dialect::rfc().server_key(key).unwrap_or_default(), value))
            .collect()
    }

    /// Its value for `--mcp`.
    pub fn flag(&self) -> String {
        format!("{}={}", self.name, self.address(self.world.form()))
    }

    /// Its entry in `subscribe`, in the form that the target is known to take.
    pub fn subscription(&self) -> String {
        self.subscription_as(&self.name)
    }

    /// The same, where the config calls it by another name.
    pub fn subscription_as(&self, name: &str) -> String {
        if self.world.mcp_behaviour().prefixes {
            format!("{name}:{}", self.uri())
        } else {
            self.uri()
        }
    }

    pub fn prefixed_uri(&self) -> String {
        format!("{}:{}", self.name, self.uri())
    }

    pub fn behave(&self, change: impl FnOnce(&mut MockBehaviour)) {
        change(&mut self.mock.lock().behaviour);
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
        self.world.log_action(format!("makes {} stall", self.name));
        self.mock.lock().is_stalled = true;
    }

    /// Gives these replies to this method in turn, and the usual one afterwards.
    pub fn script(&self, method: &'static str, replies: impl Iterator<Item = ScriptedReply>) {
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

    pub fn is_holding(&self) -> bool {
        !self.mock.lock().held.is_empty()
    }

    pub fn release(&self) -> Mark {
        let since = self.world.log_action(format!("lets {} reply", self.name));
        let mut mock = self.mock.lock();
        mock.holding.clear();
        mock.is_stalled = false;
        mock.held
            .drain(..)
            .for_each(|(outbox, reply)| send(&outbox, &reply));
        since
    }

    /// Changes its resource and tells the subscribers.
    pub fn update(&self) -> Mark {
        let since = self.world.log_action(format!("updates {}", self.uri()));
        self.mock.lock().publish();
        since
    }

    /// Changes its resource as if nobody were subscribed, so that only a read can tell.
    pub fn change_in_silence(&self) {
        self.world
            .log_action(format!("changes {} without a notification", self.uri()));
        self.mock.lock().revision += 1;
    }

    /// Tells every open session of an update, whether or not it is subscribed.
    pub fn announce_to_all(&self) -> Mark {
        self.mock.lock().revision += 1;
        let notification = json!({
            "jsonrpc": "2.0",
            "method": "notifications/resources/updated",
            "params": {"uri": self.uri()},
        });
        self.broadcast(&notification.to_string())
    }

    /// Sends a line to every open session, asked for or not.
    pub fn broadcast(&self, line: &str) -> Mark {
        self.tell_all(
            format!("makes {} send {line}", self.name),
            &ToRelay::Stdout(line.into()),
        )
    }

    /// Ends its processes, or drops its streams.
    pub fn crash(&self) -> Mark {
        self.tell_all(
            format!("makes {} drop its connections", self.name),
            &ToRelay::Exit,
        )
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

    /// Forgets its HTTP sessions, as a restarted server does.
    pub fn forget_sessions(&self) -> Mark {
        let since = self
            .world
            .log_action(format!("makes {} forget its sessions", self.name));
        let mut mock = self.mock.lock();
        let sessions: Vec<SessionId> = mock.sessions.keys().copied().collect();
        sessions.into_iter().for_each(|session| mock.close(session));
        since
    }

    /// The session that is subscribed now. That is the daemon's own, even on a target whose runs
    /// each make their own connections.
    pub fn subscriber(&self) -> Option<SessionId> {
        self.mock
            .lock()
            .subscribers
            .last()
            .map(|subscriber| subscriber.session)
    }

    pub fn open_sessions(&self) -> usize {
        self.mock.lock().sessions.len()
    }

    pub fn traffic<'f>(&self, fact: &'f Fact) -> Option<&'f Traffic> {
        match fact {
            Fact::Server { name, what, .. } if *name == self.name => Some(what),
            _ => None,
        }
    }

    /// The parameters and headers, if the fact is this request to this server.
    pub fn request<'f>(&self, fact: &'f Fact, wanted: &str) -> Option<(&'f Value, &'f HeaderMap)> {
        match self.traffic(fact)? {
            Traffic::Request {
                method,
                params,
                headers,
            } if method == wanted => Some((params, headers)),
            _ => None,
        }
    }

    /// The parameters of each such request so far.
    pub fn requests(&self, since: Mark, method: &str) -> Vec<Value> {
        self.world
            .timeline
            .collect(since, |fact| Some(self.request(fact, method)?.0.clone()))
    }

    /// Each start of its process so far.
    pub fn starts(&self, since: Mark) -> Vec<ServerStart> {
        self.world
            .timeline
            .collect(since, |fact| self.traffic(fact)?.start_record().cloned())
    }

    pub fn start_record(&self, session: SessionId) -> Option<ServerStart> {
        self.history(session, |traffic| traffic.start_record().cloned())
            .pop()
    }

    pub fn contacts(&self, since: Mark) -> Vec<String> {
        self.world
            .timeline
            .collect(since, |fact| self.traffic(fact).map(|_| fact.to_string()))
    }

    /// Nothing has begun to stop this session.
    pub fn expect_undisturbed(&self, session: SessionId) -> Outcome {
        let signs = self.history(session, |traffic| {
            matches!(
                traffic,
                Traffic::InputEnded | Traffic::Terminated | Traffic::Ended
            )
            .then(|| format!("it {traffic}"))
        });
        ensure_none(&format!("{}#{session} to be left alone", self.name), signs)
    }

    /// The session is undisturbed, and nothing has subscribed afresh.
    pub fn expect_same_subscription(&self, since: Mark, session: SessionId) -> Outcome {
        self.expect_undisturbed(session)?;
        let changes = self.world.timeline.collect(since, |fact| {
            matches!(
                self.traffic(fact)?,
                Traffic::Subscribed(_) | Traffic::Unsubscribed(_)
            )
            .then(|| fact.to_string())
        });
        ensure_none(
            &format!("the subscription to {} to be left alone", self.uri()),
            changes,
        )
    }

    /// What has happened so far on one session.
    pub fn history<T>(&self, of: SessionId, mut pick: impl FnMut(&Traffic) -> Option<T>) -> Vec<T> {
        self.world
            .timeline
            .collect(Mark::default(), |fact| match fact {
                Fact::Server {
                    name,
                    session,
                    what,
                } if *name == self.name && *session == of => pick(what),
                _ => None,
            })
    }

    fn tell_all(&self, action: String, command: &ToRelay) -> Mark {
        let since = self.world.log_action(action);
        for outbox in self.mock.lock().sessions.values() {
            let _ = outbox.send(command.clone());
        }
        since
    }
}
