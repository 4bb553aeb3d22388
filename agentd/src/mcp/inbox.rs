//! Sorts what a server sends into replies, notifications and requests. It does no I/O.

use std::collections::{HashMap, HashSet};
use std::sync::Mutex;

use serde_json::{Value, json};

use super::McpError;
use super::protocol::{
    self, ACKNOWLEDGED, CANCELLED, META_SUBSCRIPTION, RESOURCE_UPDATED, RpcError, TOOLS_CHANGED,
};
use crate::util::wait::{self, Awaited, Reply, lock};

pub enum Notice {
    Updated(String),
    /// The connection was lost, or the tools changed. It is raised once however often that happens,
    /// and its handler must not block.
    StateChanged,
}

pub struct Inbox {
    state: Mutex<InboxState>,
    notify: Box<dyn Fn(Notice) + Send + Sync>,
}

#[derive(Default)]
struct InboxState {
    awaited: HashMap<u64, Reply<Result<Value, McpError>>>,
    /// `subscriptions/listen` requests that were acknowledged. A reply to one means that it ended.
    listening: HashSet<u64>,
    loss: Option<String>,
    tools_changed: bool,
}

impl Inbox {
    pub fn new(notify: impl Fn(Notice) + Send + Sync + 'static) -> Self {
        Self {
            state: Mutex::default(),
            notify: Box::new(notify),
        }
    }

    /// Prepares for the reply to request `id`.
    pub fn expect(&self, id: u64) -> Result<Awaited<Result<Value, McpError>>, McpError> {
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

    /// Takes one message. If it is a request, the result is the response to send.
    pub fn deliver(&self, mut message: Value) -> Option<Value> {
        let params = &message["params"];
        match (message["method"].as_str(), message.get("id")) {
            (Some("ping"), Some(id)) => return Some(protocol::response(id, Ok(json!({})))),
            (Some(_), Some(id)) => {
                return Some(protocol::response(id, Err(RpcError::method_not_found())));
            }
            (Some(RESOURCE_UPDATED), None) => {
                (self.notify)(Notice::Updated(params["uri"].as_str()?.into()))
            }
            (Some(TOOLS_CHANGED), None)
                if !std::mem::replace(&mut lock(&self.state).tools_changed, true) =>
            {
                (self.notify)(Notice::StateChanged)
            }
            (Some(ACKNOWLEDGED), None) => {
                let id = params["_meta"][META_SUBSCRIPTION].as_u64()?;
                let mut state = lock(&self.state);
                state.awaited.remove(&id)?.send(Ok(params.clone()));
                state.listening.insert(id);
            }
            (Some(CANCELLED), None) => self.end_listening(params["requestId"].as_u64()?),
            (None, Some(id)) => {
                let id = id.as_u64()?;
                self.end_listening(id);
                self.resolve(id, outcome(&mut message));
            }
            _ => {}
        }
        None
    }

    /// Ends the wait for request `id`, if there is one.
    pub fn resolve(&self, id: u64, outcome: Result<Value, McpError>) {
        if let Some(reply) = lock(&self.state).awaited.remove(&id) {
            reply.send(outcome);
        }
    }

    /// Refuses new requests. Those in flight may still be answered.
    pub fn lose(&self, reason: String) {
        let mut state = lock(&self.state);
        if state.loss.is_none() {
            state.loss = Some(reason);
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

    pub fn take_tools_changed(&self) -> bool {
        std::mem::take(&mut lock(&self.state).tools_changed)
    }

    fn end_listening(&self, id: u64) {
        if self.is_listening(id) {
            self.lose("the server ended a subscription".into());
        }
    }
}

fn outcome(response: &mut Value) -> Result<Value, McpError> {
    if let Some(error) = response.get("error").filter(|error| !error.is_null()) {
        let message = error["message"].as_str().unwrap_or_default().into();
        return Err(McpError::Refused {
            code: error["code"].as_i64().unwrap_or_default(),
            message,
        });
    }
    response
        .get_mut("result")
        .map(Value::take)
        .filter(Value::is_object)
        .ok_or(McpError::Violation("sent a reply with no result"))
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

    #[test]
    fn a_ping_with_the_id_of_our_request_is_answered_and_is_not_its_reply() {
        let (inbox, _) = inbox();
        let _awaited = inbox.expect(1).unwrap();
        let pong = inbox.deliver(json!({"id": 1, "method": "ping"}));
        assert_eq!(pong, Some(json!({"jsonrpc": "2.0", "id": 1, "result": {}})));
        assert!(inbox.is_awaited(1));
    }

    #[test]
    fn a_flood_of_tool_changes_raises_one_notice() {
        let (inbox, notices) = inbox();
        (0..100).for_each(|_| drop(inbox.deliver(json!({"method": TOOLS_CHANGED}))));
        assert_eq!(notices.try_iter().count(), 1);
    }

    #[test]
    fn a_reply_to_an_acknowledged_listen_loses_the_connection() {
        let (inbox, _) = inbox();
        let awaited = inbox.expect(7).unwrap();
        inbox.deliver(json!({"method": ACKNOWLEDGED, "params": {"_meta": {META_SUBSCRIPTION: 7}}}));
        assert!(matches!(
            awaited.wait(&Deadline::after(FOREVER)),
            Ok(Some(Ok(_)))
        ));
        assert_eq!(inbox.loss(), None);
        inbox.deliver(json!({"id": 7, "result": {}}));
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
            assert_eq!(inbox.deliver(message), None);
        }
        assert_eq!(notices.try_iter().count(), 0);
    }
}
