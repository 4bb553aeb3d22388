//! Sorts what a server sends into replies, notifications and requests. It does no I/O.

use std::collections::{HashMap, HashSet};
use std::sync::Mutex;

use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::McpError;
use super::protocol::{
    self, ACKNOWLEDGED, CANCELLED, META_SUBSCRIPTION, RESOURCE_UPDATED, RpcError, TOOLS_CHANGED,
};
use super::salvage::ReplyFinder;
use crate::secret::Redactor;
use crate::util::json::{self, Members};
use crate::util::wait::{self, Awaited, Reply, lock};

pub enum Notice {
    Updated(String),
    /// A stream was closed, and notifications may have been missed. With the id of its
    /// `subscriptions/listen`, if it is not the one stream of a session.
    Gap(Option<u64>),
    /// The connection was lost, its stream was refused, or the tools changed. It is raised once
    /// however often that happens, and its handler must not block.
    StateChanged,
}

/// A request's result, still as text.
pub struct Payload {
    pub result: Box<RawValue>,
    /// Knows the request's secrets, in case the server echoes them.
    pub redactor: Redactor,
}

pub struct Inbox {
    state: Mutex<InboxState>,
    notify: Box<dyn Fn(Notice) + Send + Sync>,
}

#[derive(Default)]
struct InboxState {
    awaited: HashMap<u64, Reply<Result<Payload, McpError>>>,
    /// `subscriptions/listen` requests that were acknowledged. A reply to one means that it ended.
    listening: HashSet<u64>,
    loss: Option<String>,
    is_outage: bool,
    tools_changed: bool,
    has_no_stream: bool,
    /// A notification was sent since the last reply, so an error without an id may be about that.
    has_notified: bool,
    /// Has read what was not JSON since the last message, in case a reply has line breaks in it.
    broken: ReplyFinder,
}

impl Payload {
    pub fn members(&self) -> Members<'_> {
        Members::of(&self.result)
    }

    /// For a result that is small.
    pub fn to_value(&self) -> Value {
        serde_json::from_str(self.result.get()).unwrap_or_default()
    }
}

impl Inbox {
    pub fn new(notify: impl Fn(Notice) + Send + Sync + 'static) -> Self {
        Self {
            state: Mutex::default(),
            notify: Box::new(notify),
        }
    }

    /// Prepares for the reply to request `id`.
    pub fn expect(&self, id: u64) -> Result<Awaited<Result<Payload, McpError>>, McpError> {
        let mut state = lock(&self.state);
        if let Some(reason) = &state.loss {
            return Err(McpError::Lost(reason.clone()));
        }
        let (reply, awaited) = wait::oneshot();
        state.awaited.insert(id, reply);
        Ok(awaited)
    }

    pub fn forget(&self, id: u64) {
        let mut state = lock(&self.state);
        state.awaited.remove(&id);
        state.listening.remove(&id);
    }

    pub fn is_awaited(&self, id: u64) -> bool {
        lock(&self.state).awaited.contains_key(&id)
    }

    pub fn is_listening(&self, id: u64) -> bool {
        lock(&self.state).listening.contains(&id)
    }

    pub fn is_idle(&self) -> bool {
        lock(&self.state).awaited.is_empty()
    }

    /// Takes a message or a batch, and gives the responses to send. `None` means that it was not
    /// JSON. `asked` is the request that it came in answer to, if the transport knows.
    pub fn receive(
        &self,
        bytes: Vec<u8>,
        asked: Option<u64>,
        redactor: &Redactor,
    ) -> Option<Vec<Value>> {
        let text = json::to_unicode(bytes);
        let messages = if text.trim_start().starts_with('[') {
            serde_json::from_str(&text)
        } else {
            serde_json::from_str(&text).map(|message| vec![message])
        };
        let Ok(messages) = messages else {
            let unreadable = McpError::Violation("sent a reply that is not valid JSON");
            let mut state = lock(&self.state);
            state.broken.read(text.as_bytes());
            let id = ReplyFinder::id_in(text.as_bytes()).or(state.broken.id());
            drop(state);
            self.resolve(id?, Err(unreadable));
            return None;
        };
        let deliver = |message| self.deliver(&Members::of(message), asked, redactor);
        Some(messages.into_iter().filter_map(deliver).collect())
    }

    /// Takes one message. If it is a request, the result is the response to send.
    fn deliver(
        &self,
        message: &Members<'_>,
        asked: Option<u64>,
        redactor: &Redactor,
    ) -> Option<Value> {
        let params = message.object("params").unwrap_or_default();
        // Anything else is no id, and might be large.
        let id = (message.get::<serde_json::Number>("id").map(Value::from))
            .or_else(|| message.text("id").map(Value::from));
        match (message.text("method").as_deref(), &id) {
            (Some("ping"), Some(id)) => return Some(protocol::response(id, Ok(json!({})))),
            (Some(_), Some(id)) => {
                return Some(protocol::response(id, Err(RpcError::method_not_found())));
            }
            (Some(RESOURCE_UPDATED), None) => (self.notify)(Notice::Updated(params.text("uri")?)),
            (Some(TOOLS_CHANGED), None) => self.note_tools_changed(),
            (Some(ACKNOWLEDGED), None) => {
                let id = params.object("_meta")?.get(META_SUBSCRIPTION)?;
                let mut state = lock(&self.state);
                state
                    .awaited
                    .remove(&id)?
                    .send(payload(message.raw("params"), redactor));
                state.listening.insert(id);
            }
            (Some(CANCELLED), None) => self.end_listening(params.get("requestId")?),
            (None, Some(id)) => {
                let id = id
                    .to_string()
                    .trim_matches('"')
                    .trim_end_matches(".0")
                    .parse()
                    .ok()?;
                lock(&self.state).has_notified = false;
                self.end_listening(id);
                self.resolve(id, outcome(message, redactor));
            }
            // A server that cannot read a request cannot give its id.
            (None, None) => {
                message.object("error")?.get::<i64>("code")?;
                let id = asked.or_else(|| self.only_awaited())?;
                self.resolve(id, outcome(message, redactor));
            }
            _ => {}
        }
        None
    }

    pub fn note_gap(&self, listen_id: Option<u64>) {
        (self.notify)(Notice::Gap(listen_id));
    }

    /// Ends the wait for request `id`, if there is one.
    pub fn resolve(&self, id: u64, outcome: Result<Payload, McpError>) {
        let mut state = lock(&self.state);
        state.broken = ReplyFinder::default();
        if let Some(reply) = state.awaited.remove(&id) {
            reply.send(outcome);
        }
    }

    /// Refuses new requests. Those in flight may still be answered.
    pub fn lose(&self, reason: String) {
        self.lose_to(reason, false);
    }

    pub fn lose_to(&self, reason: String, is_outage: bool) {
        let mut state = lock(&self.state);
        if state.loss.is_none() {
            (state.loss, state.is_outage) = (Some(reason), is_outage);
            (self.notify)(Notice::StateChanged);
        }
    }

    /// Like [`Self::lose`], when no more replies can come.
    pub fn close(&self, reason: String) {
        self.lose(reason.clone());
        for (_, reply) in lock(&self.state).awaited.drain() {
            reply.send(Err(McpError::Lost(reason.clone())));
        }
    }

    pub fn loss(&self) -> Option<String> {
        lock(&self.state).loss.clone()
    }

    /// Whether the connection was lost to a proxy, and not to the server.
    pub fn is_outage(&self) -> bool {
        lock(&self.state).is_outage
    }

    pub fn note_no_stream(&self) {
        lock(&self.state).has_no_stream = true;
        (self.notify)(Notice::StateChanged);
    }

    /// True once, if the server offers no stream for its notifications.
    pub fn take_no_stream(&self) -> bool {
        std::mem::take(&mut lock(&self.state).has_no_stream)
    }

    pub fn note_notification(&self) {
        lock(&self.state).has_notified = true;
    }

    pub fn take_tools_changed(&self) -> bool {
        std::mem::take(&mut lock(&self.state).tools_changed)
    }

    fn note_tools_changed(&self) {
        if !std::mem::replace(&mut lock(&self.state).tools_changed, true) {
            (self.notify)(Notice::StateChanged);
        }
    }

    fn only_awaited(&self) -> Option<u64> {
        let state = lock(&self.state);
        let first = state.awaited.keys().next().copied();
        first.filter(|_| state.awaited.len() == 1 && !state.has_notified)
    }

    fn end_listening(&self, id: u64) {
        if self.is_listening(id) {
            self.lose("the server ended a subscription".into());
        }
    }
}

fn outcome(response: &Members<'_>, redactor: &Redactor) -> Result<Payload, McpError> {
    let Some(error) = response.object("error") else {
        return payload(response.raw("result"), redactor);
    };
    let data = error.raw("data").map(json::compact);
    let message = error.text("message").or_else(|| response.text("error"));
    let words: Vec<_> = message.into_iter().chain(data).collect();
    Err(McpError::Refused {
        code: error.get("code").unwrap_or_default(),
        message: redactor.error(words.join(": ")),
    })
}

fn payload(result: Option<&RawValue>, redactor: &Redactor) -> Result<Payload, McpError> {
    let result = result.filter(|result| result.get().starts_with('{'));
    Ok(Payload {
        result: result
            .ok_or(McpError::Violation("sent a reply with no result"))?
            .to_owned(),
        redactor: redactor.clone(),
    })
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;
    use crate::util::clock::FOREVER;
    use crate::util::wait::Deadline;

    fn inbox() -> (Inbox, mpsc::Receiver<Notice>) {
        let (sender, notices) = mpsc::channel();
        (Inbox::new(move |notice| drop(sender.send(notice))), notices)
    }

    fn deliver(inbox: &Inbox, message: impl ToString) -> Option<Value> {
        let bytes = message.to_string().into();
        inbox.receive(bytes, None, &Redactor::default())?.pop()
    }

    #[test]
    fn a_reply_in_any_state_ends_its_wait() {
        let deep = format!(
            r#"{{"id":1,"result":{{"a":{}{}}}}}"#,
            "[".repeat(999),
            "]".repeat(999)
        );
        for (reply, is_ok) in [
            (r#"{"id":1,"result":{"text":"\ud83d"}}"#, true),
            (r#"[{"id":"1","result":{"a":1e999}}]"#, true),
            (&deep, true),
            (r#"{"result":{"mean":NaN},"id":1}"#, false),
            (r#"{"id":null,"error":{"code":-32700}}"#, false),
            (r#"{"id":1}"#, false),
        ] {
            let (inbox, _) = inbox();
            let awaited = inbox.expect(1).unwrap();
            deliver(&inbox, reply);
            assert!(!inbox.is_awaited(1), "{reply}");
            let outcome = awaited.wait(&Deadline::after(FOREVER)).unwrap().unwrap();
            assert_eq!(outcome.is_ok(), is_ok, "{reply}");
        }
    }

    #[test]
    fn a_ping_with_the_id_of_our_request_is_answered_and_is_not_its_reply() {
        let (inbox, _) = inbox();
        let _awaited = inbox.expect(1).unwrap();
        let pong = deliver(&inbox, json!({"id": 1, "method": "ping"}));
        assert_eq!(pong, Some(json!({"jsonrpc": "2.0", "id": 1, "result": {}})));
        assert!(inbox.is_awaited(1));
    }

    #[test]
    fn a_flood_of_tool_changes_raises_one_notice() {
        let (inbox, notices) = inbox();
        (0..100).for_each(|_| drop(deliver(&inbox, json!({"method": TOOLS_CHANGED}))));
        assert_eq!(notices.try_iter().count(), 1);
    }

    #[test]
    fn a_reply_to_an_acknowledged_listen_loses_the_connection() {
        let (inbox, _) = inbox();
        let awaited = inbox.expect(7).unwrap();
        deliver(
            &inbox,
            json!({"method": ACKNOWLEDGED, "params": {"_meta": {META_SUBSCRIPTION: 7}}}),
        );
        assert!(matches!(
            awaited.wait(&Deadline::after(FOREVER)),
            Ok(Some(Ok(_)))
        ));
        assert_eq!(inbox.loss(), None);
        deliver(&inbox, json!({"id": 7, "result": {}}));
        assert!(inbox.loss().is_some());
    }

    #[test]
    fn messages_of_any_shape_are_ignored() {
        let (inbox, notices) = inbox();
        for message in [
            json!(null),
            json!([1]),
            json!({"id": "x"}),
            json!({"method": RESOURCE_UPDATED, "params": 3}),
        ] {
            assert_eq!(deliver(&inbox, message), None);
        }
        assert_eq!(notices.try_iter().count(), 0);
    }
}
