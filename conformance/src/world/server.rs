//! A check's handle on one mock server: how to declare it, and what it has seen.

use std::sync::Arc;

use hyper::HeaderMap;
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::fact::{Fact, SessionId, Traffic};
use super::mcp::{LAUNCHER, Mock, OTHER_ADDRESS, Resource, ResourceKind, result_of, tool_of};
use super::sandbox::World;
use super::timeline::Mark;
use crate::dialect::Dialect;
use crate::process::relay::ServerStart;
use crate::process::{HelperSession, Program};
use crate::types::{Form, Outcome, ServerKey, ensure_none};

/// The server whose updates start runs.
pub const INBOX: &str = "inbox";

#[derive(Clone)]
pub struct Server<'w> {
    pub(super) world: &'w World<'w>,
    /// The server's name, and which of its resources this handle is about.
    pub(super) resource: Resource,
    pub(super) mock: Arc<Mutex<Mock>>,
}

impl World<'_> {
    /// The server of this name, made on first use. It has one tool and three resources:
    /// `NAME/second` and `NAME/shared` are about the later two.
    pub fn server(&self, name: &str) -> Outcome<Server<'_>> {
        let resource = Resource::named(name);
        if self.servers.find(&resource.server).is_none() {
            self.write_server(&resource.server, &resource.server, None)?;
        }
        Ok(self.handle(resource))
    }

    /// The name of the mock that a command or an endpoint leads to.
    pub fn mock_at(&self, address: &str) -> Option<String> {
        Some(self.servers.at(address)?.lock().name.clone())
    }

    pub fn inbox(&self) -> Server<'_> {
        self.handle(Resource::named(INBOX))
    }

    pub(super) fn install_inbox(&self) -> Outcome {
        self.write_server(INBOX, INBOX, None).map(drop)
    }

    fn handle(&self, resource: Resource) -> Server<'_> {
        let (era, name) = (self.era(), resource.server.as_str());
        let (timeline, refuses) = (&self.timeline, &self.servers.refuse_foreign_uris);
        let fresh = || {
            Arc::new(Mutex::new(Mock::new(
                name,
                era,
                timeline.clone(),
                refuses.clone(),
            )))
        };
        let mock = self
            .servers
            .mocks
            .lock()
            .entry(name.into())
            .or_insert_with(fresh)
            .clone();
        Server {
            world: self,
            resource,
            mock,
        }
    }

    /// A command of its own, so that the config's `argv` is the check's. The server reports `name`.
    fn write_server(&self, file: &str, name: &str, helper: Option<String>) -> Outcome<String> {
        let port = self.servers.relay_port.get().copied().unwrap_or_default();
        let name = name.into();
        self.write_command(file, &Program::Server { port, name, helper })
    }

    fn write_command(&self, file: &str, program: &Program) -> Outcome<String> {
        self.write_program(&format!("servers/{file}"), program)
    }
}

impl Server<'_> {
    pub fn name(&self) -> &str {
        &self.resource.server
    }

    pub fn uri(&self) -> String {
        self.resource.uri()
    }

    pub fn tool(&self) -> String {
        tool_of(self.name())
    }

    /// What its tools return.
    pub fn result(&self) -> String {
        result_of(self.name())
    }

    /// What its resource holds now.
    pub fn contents(&self) -> String {
        self.mock.lock().contents(&self.resource)
    }

    /// Whether `text` holds its resource's contents, however stale.
    pub fn is_quoted_in(&self, text: &str) -> bool {
        Resource::quoted_in(text).is_some_and(|(quoted, _)| quoted == self.resource)
    }

    /// The command or the endpoint.
    pub fn address(&self, form: Form) -> String {
        match form {
            Form::Stdio => self.world.path(&format!("servers/{}", self.name())),
            Form::Http => self.world.url(&format!("/mcp/{}", self.name())),
        }
    }

    /// A command that stays in place as the server's parent, as `npx` and `sh -c` do.
    pub fn behind_launcher(&self) -> Outcome<String> {
        let (world, name) = (self.world, format!("{}{LAUNCHER}", self.name()));
        let child = world.write_server(&format!("{name}.child"), &name, None)?;
        world.write_command(&name, &Program::Launcher { child })
    }

    /// A command whose server starts a process that would outlive it.
    pub fn with_a_helper(&self, session: HelperSession) -> Outcome<String> {
        let (world, name) = (self.world, format!("{}{LAUNCHER}", self.name()));
        let file = format!("{}.helper", self.name());
        let helper = world.write_command(&file, &Program::Helper(session))?;
        world.write_server(&name, &name, Some(helper))
    }

    /// Another command or endpoint that leads to the same server.
    pub fn other_address(&self) -> Outcome<String> {
        match self.world.form() {
            Form::Stdio => {
                let name = format!("{}{OTHER_ADDRESS}", self.name());
                self.world.write_server(&name, &name, None)
            }
            Form::Http => Ok(self.address(Form::Http) + OTHER_ADDRESS),
        }
    }

    /// Its entry in a list of servers, in the RFC's dialect.
    pub fn entry(&self) -> Value {
        self.entry_with(ServerKey::Name, self.name().into())
    }

    pub fn entry_with(&self, key: ServerKey, value: Value) -> Value {
        let form = self.world.form();
        let members = [
            (ServerKey::Name, json!(self.name())),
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
        format!("{}={}", self.name(), self.address(self.world.form()))
    }

    /// Its entry in `subscribe`, in the form that the target is known to take.
    pub fn subscription(&self) -> String {
        self.subscription_as(self.name())
    }

    /// The same, where the config calls it by another name.
    pub fn subscription_as(&self, name: &str) -> String {
        if self.resource.kind == ResourceKind::Shared || self.world.settle_on_prefixes() {
            format!("{name}:{}", self.uri())
        } else {
            self.uri()
        }
    }

    pub fn prefixed_uri(&self) -> String {
        format!("{}:{}", self.name(), self.uri())
    }

    /// The session that is subscribed now. That is the daemon's own, even on a target whose runs
    /// each make their own connections.
    pub fn subscriber(&self) -> Option<SessionId> {
        self.mock
            .lock()
            .subscribers
            .iter()
            .rfind(|subscriber| subscriber.uri == self.uri())
            .map(|subscriber| subscriber.session)
    }

    pub fn open_sessions(&self) -> usize {
        self.mock.lock().sessions.len()
    }

    pub fn traffic<'f>(&self, fact: &'f Fact) -> Option<&'f Traffic> {
        match fact {
            Fact::Server { name, what, .. } if name == self.name() => Some(what),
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
                ..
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
        ensure_none(
            &format!("{}#{session} to be left alone", self.name()),
            signs,
        )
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
                } if name == self.name() && *session == of => pick(what),
                _ => None,
            })
    }
}
