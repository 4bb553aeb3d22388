//! What a mock server answers, whatever the transport.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use super::names::{HALF_A_CHARACTER, LONE_SURROGATE, Resource, ResourceKind, result_of, tool_of};
use super::scrutiny::{Greeting, is_of_the_old_era};
use super::versions::{NEW_VERSION, OLD_VERSION, VERSION_KEY, agreed_for};
use crate::process::relay::ToRelay;
use crate::types::Era;
use crate::world::deed::{Deed, Steering};
use crate::world::fact::{Fact, SessionId, Traffic};
use crate::world::http::Request;
use crate::world::timeline::Timeline;

const SUBSCRIPTION_KEY: &str = "io.modelcontextprotocol/subscriptionId";
const NOT_FOUND: (i32, &str) = (-32002, "Resource not found");

pub type Outbox = UnboundedSender<ToRelay>;

/// The ways in which a check can make a server awkward.
#[derive(Debug, Clone, Default)]
pub struct MockBehaviour {
    /// Tools besides the server's usual one.
    pub extra_tools: Vec<String>,
    /// Lists one tool to a page.
    pub paged: bool,
    /// Ignores the end of its input and SIGTERM.
    pub stubborn: bool,
    /// Exits at once, or answers 503.
    pub down: bool,
    /// How many bytes follow the contents of a resource, and the result of a tool.
    pub padding: usize,
    /// The same for single resources.
    pub padding_of: BTreeMap<ResourceKind, usize>,
    /// Closes a tool call's stream after an event id, and replies on the GET that resumes it.
    pub replies_on_resumption: bool,
    /// Answers each POST of a request with an event stream (HTTP only).
    pub streams_replies: bool,
    /// Written before anything else (stdio only).
    pub preamble: Vec<ToRelay>,
}

pub struct Mock {
    pub name: String,
    pub era: Era,
    pub behaviour: MockBehaviour,
    /// How often each resource has changed.
    revisions: BTreeMap<Resource, u32>,
    /// Replies to these methods are held until the check releases them.
    pub holding: Vec<&'static str>,
    /// Every reply is held.
    pub is_stalled: bool,
    pub held: Vec<(Outbox, Value)>,
    /// What the next requests get in place of the usual reply, by method.
    pub scripts: BTreeMap<&'static str, VecDeque<ScriptedReply>>,
    pub subscribers: Vec<Subscriber>,
    /// Where each open session's notifications go.
    pub sessions: BTreeMap<SessionId, Outbox>,
    /// Notifications that wait for an HTTP session to open its stream.
    pub backlog: BTreeMap<SessionId, UnboundedReceiver<ToRelay>>,
    /// Replies that wait for a stream to be resumed, by its session and the id of its last event.
    pub unsent: BTreeMap<(SessionId, String), String>,
    /// The processes that will ignore a request to stop, and those that have.
    pub stubborn: BTreeSet<SessionId>,
    pub lingering: Vec<Outbox>,
    pub(super) greetings: BTreeMap<SessionId, Greeting>,
    refuses_foreign_uris: Arc<AtomicBool>,
    last_session: SessionId,
    pub(super) timeline: Arc<Timeline>,
}

pub struct Subscriber {
    pub session: SessionId,
    pub uri: String,
    /// The id of the `subscriptions/listen` request, in the new era.
    listen: Option<Value>,
}

/// A result, or the message of an error.
pub type ScriptedReply = Result<serde_json::Map<String, Value>, String>;

type RpcResult = Result<Value, (i32, &'static str)>;

impl Mock {
    pub fn new(
        name: &str,
        era: Era,
        timeline: Arc<Timeline>,
        refuses_foreign_uris: Arc<AtomicBool>,
    ) -> Self {
        Mock {
            name: name.into(),
            era,
            behaviour: MockBehaviour::default(),
            revisions: BTreeMap::new(),
            holding: Vec::new(),
            is_stalled: false,
            held: Vec::new(),
            scripts: BTreeMap::new(),
            subscribers: Vec::new(),
            sessions: BTreeMap::new(),
            backlog: BTreeMap::new(),
            unsent: BTreeMap::new(),
            stubborn: BTreeSet::new(),
            lingering: Vec::new(),
            greetings: BTreeMap::new(),
            refuses_foreign_uris,
            last_session: 0,
            timeline,
        }
    }

    pub fn contents(&self, resource: &Resource) -> String {
        resource.contents(self.revisions.get(resource).copied().unwrap_or(0))
    }

    /// Gives the resource new contents, and records that before anybody can read them.
    pub fn revise(&mut self, resource: &Resource, is_told: bool, words: String) {
        let revision = self.revisions.entry(resource.clone()).or_default();
        *revision += 1;
        let deed = Deed::Update {
            resource: resource.clone(),
            revision: *revision,
            is_told,
        };
        self.timeline.record(Fact::Deed(deed, words));
    }

    fn own(&self, uri: &str) -> Option<Resource> {
        Resource::at(&self.name, uri)
    }

    pub fn record(&self, session: SessionId, what: Traffic) {
        self.timeline.record(Fact::Server {
            name: self.name.clone(),
            session,
            what,
        });
    }

    /// `request` is what carried it over HTTP.
    pub fn record_request(
        &self,
        session: SessionId,
        method: &str,
        params: &Value,
        request: Option<&Request>,
    ) {
        let what = Traffic::Request {
            method: method.into(),
            params: params.clone(),
            headers: request.map(Request::headers).cloned().unwrap_or_default(),
            path: request.map(|own| own.uri().to_string()).unwrap_or_default(),
        };
        self.record(session, what);
    }

    pub fn open(&mut self) -> (SessionId, Outbox, UnboundedReceiver<ToRelay>) {
        let (outbox, outgoing) = unbounded_channel();
        self.last_session += 1;
        self.sessions.insert(self.last_session, outbox.clone());
        (self.last_session, outbox, outgoing)
    }

    pub fn close(&mut self, session: SessionId) {
        self.unsubscribe(|subscriber| subscriber.session == session);
        self.backlog.remove(&session);
        self.greetings.remove(&session);
        if self.sessions.remove(&session).is_some() {
            self.record(session, Traffic::Ended);
        }
    }

    /// Tells its subscribers that the resource has changed.
    pub fn publish(&self, uri: &str) {
        for subscriber in self.subscribers.iter().filter(|own| own.uri == uri) {
            let mut params = json!({"uri": subscriber.uri});
            if let Some(id) = &subscriber.listen {
                params["_meta"] = json!({SUBSCRIPTION_KEY: id});
            }
            if let Some(outbox) = self.sessions.get(&subscriber.session) {
                send(
                    outbox,
                    &notification("notifications/resources/updated", params),
                );
            }
        }
    }

    pub fn receive(
        &mut self,
        session: SessionId,
        message: &Value,
        request: Option<&Request>,
        out: &Outbox,
    ) {
        let Some(method) = message["method"].as_str() else {
            self.record(session, Traffic::Response(message.clone()));
            return self.scrutinize(session, message, request);
        };
        let params = &message["params"];
        self.record_request(session, method, params, request);
        self.scrutinize(session, message, request);
        let Some(id) = message.get("id") else {
            if method == "notifications/cancelled" {
                let id = Some(&params["requestId"]);
                self.unsubscribe(|found| found.session == session && found.listen.as_ref() == id);
            }
            return;
        };
        let version = params["_meta"][VERSION_KEY].as_str();
        let is_unsupported =
            is_of_the_old_era(message) || version.is_some_and(|own| own != NEW_VERSION);
        let reply = match (self.era, method) {
            (Era::New, _) if is_unsupported => {
                let requested = version
                    .or(params["protocolVersion"].as_str())
                    .unwrap_or(OLD_VERSION);
                let data = json!({"supported": [NEW_VERSION], "requested": requested});
                let error = json!({"code": -32022, "message": "Unsupported version", "data": data});
                json!({"jsonrpc": "2.0", "id": id, "error": error})
            }
            (Era::New, "subscriptions/listen") => self.listen(session, id, params),
            _ => self.respond(session, id, method, params),
        };
        if self.is_stalled || self.holding.contains(&method) {
            self.held.push((out.clone(), reply));
            let how = match method {
                "tools/call" if !self.is_stalled => Steering::HoldCall,
                _ => Steering::Stall,
            };
            let (server, words) = (
                self.name.clone(),
                format!("holds {}'s reply to {method}", self.name),
            );
            (self.timeline).record(Fact::Deed(Deed::Steer { server, how }, words));
        } else {
            send(out, &reply);
        }
    }

    fn respond(&mut self, session: SessionId, id: &Value, method: &str, params: &Value) -> Value {
        let scripted = self.scripts.get_mut(method).and_then(VecDeque::pop_front);
        let answer = match &scripted {
            Some(Ok(result)) => Ok(result.clone().into()),
            Some(Err(message)) => Err((-32603, message.as_str())),
            None => self.answer(session, method, params),
        };
        match answer {
            Ok(mut result) => {
                if self.era == Era::New {
                    result["resultType"] = "complete".into();
                    result["ttlMs"] = 0.into();
                    result["cacheScope"] = "private".into();
                }
                json!({"jsonrpc": "2.0", "id": id, "result": result})
            }
            Err((code, message)) => {
                json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}})
            }
        }
    }

    fn answer(&mut self, session: SessionId, method: &str, params: &Value) -> RpcResult {
        let capabilities = json!({"tools": {}, "resources": {"subscribe": true}});
        let uri = params["uri"].as_str().unwrap_or_default();
        let words = self.behaviour.padding / 5;
        let padding = || " more".repeat(words);
        Ok(match (self.era, method) {
            (Era::Old, "initialize") => {
                json!({
                    "protocolVersion": agreed_for(&params["protocolVersion"]),
                    "capabilities": capabilities,
                    "serverInfo": {"name": self.name, "version": "1"},
                })
            }
            (Era::New, "server/discover") => {
                json!({"supportedVersions": [NEW_VERSION], "capabilities": capabilities})
            }
            (_, "ping") => json!({}),
            (_, "tools/list") => self.list_tools(params["cursor"].as_str()),
            (_, "tools/call") if self.tools().iter().any(|tool| params["name"] == **tool) => {
                let text =
                    format!("{} for {}", result_of(&self.name), params["arguments"]) + &padding();
                json!({"content": [{"type": "text", "text": text}], "isError": false})
            }
            (_, "tools/call") => return Err((-32602, "Unknown tool")),
            (_, "resources/list") => {
                let describe = |own: Resource| json!({"uri": own.uri(), "name": own.name()});
                json!({"resources": Vec::from_iter(Resource::all_of(&self.name).map(describe))})
            }
            (_, "resources/templates/list") => json!({"resourceTemplates": []}),
            (_, "resources/read") => {
                let resource = self.own(uri).ok_or(NOT_FOUND)?;
                let own = self.behaviour.padding_of.get(&resource.kind).unwrap_or(&0);
                let text = self.contents(&resource) + &padding() + &" more".repeat(own / 5);
                json!({"contents": [{"uri": uri, "mimeType": "text/plain", "text": text}]})
            }
            (Era::Old, "resources/subscribe") => {
                // A bare URI may be offered to each server in turn.
                self.own(uri).ok_or(NOT_FOUND)?;
                self.subscribe(session, uri, None);
                json!({})
            }
            (Era::Old, "resources/unsubscribe") => {
                self.unsubscribe(|found| found.session == session && found.uri == uri);
                json!({})
            }
            _ => return Err((-32601, "Method not found")),
        })
    }

    fn tools(&self) -> Vec<String> {
        [tool_of(&self.name)]
            .into_iter()
            .chain(self.behaviour.extra_tools.clone())
            .collect()
    }

    fn list_tools(&self, cursor: Option<&str>) -> Value {
        let tools = self.tools();
        let first = cursor.and_then(|cursor| cursor.parse().ok()).unwrap_or(0);
        let size = if self.behaviour.paged { 1 } else { tools.len() };
        let schema = json!({"type": "object", "properties": {"query": {"type": "string"}}});
        let describe =
            |name| json!({"name": name, "description": "Looks it up.", "inputSchema": schema});
        let page: Vec<Value> = tools.iter().skip(first).take(size).map(describe).collect();
        let mut result = json!({"tools": page});
        if first.saturating_add(size) < tools.len() {
            result["nextCursor"] = (first + size).to_string().into();
        }
        result
    }

    fn listen(&mut self, session: SessionId, id: &Value, params: &Value) -> Value {
        let asked = params["notifications"]["resourceSubscriptions"].as_array();
        let mut granted = json!({});
        let uris = asked.into_iter().flatten().filter_map(Value::as_str);
        let (own, foreign): (Vec<&str>, Vec<&str>) = uris.partition(|uri| self.own(uri).is_some());
        let is_all_foreign = own.is_empty() && !foreign.is_empty();
        if is_all_foreign && self.refuses_foreign_uris.load(Ordering::Relaxed) {
            let error = json!({"code": -32602, "message": NOT_FOUND.1});
            return json!({"jsonrpc": "2.0", "id": id, "error": error});
        }
        for uri in &own {
            self.subscribe(session, uri, Some(id.clone()));
            granted["resourceSubscriptions"] = json!(own);
        }
        let params = json!({"notifications": granted, "_meta": {SUBSCRIPTION_KEY: id}});
        notification("notifications/subscriptions/acknowledged", params)
    }

    fn subscribe(&mut self, session: SessionId, uri: &str, listen: Option<Value>) {
        self.subscribers
            .retain(|found| found.session != session || found.listen != listen || found.uri != uri);
        self.subscribers.push(Subscriber {
            session,
            uri: uri.into(),
            listen,
        });
        self.record(session, Traffic::Subscribed(uri.into()));
    }

    fn unsubscribe(&mut self, leaves: impl Fn(&Subscriber) -> bool) {
        let gone: Vec<_> = self
            .subscribers
            .extract_if(.., |found| leaves(found))
            .collect();
        for subscriber in gone {
            self.record(subscriber.session, Traffic::Unsubscribed(subscriber.uri));
        }
    }
}

/// A closed outbox means that the client has gone, which the timeline shows by itself.
pub fn send(outbox: &Outbox, message: &Value) {
    let line = (message.to_string()).replace(HALF_A_CHARACTER, LONE_SURROGATE);
    let _ = outbox.send(ToRelay::Stdout(line));
}

fn notification(method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "method": method, "params": params})
}
