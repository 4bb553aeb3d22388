//! Fans notifications out to the open streams. Publishing never waits for a subscriber.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Mutex;
use std::sync::mpsc::{self, Receiver, SyncSender};

use serde_json::{Value, json};

use crate::mcp::protocol::{
    self, ACKNOWLEDGED, META_SUBSCRIPTION, RESOURCE_UPDATED, TOOLS_CHANGED,
};
use crate::util::wait::lock;

const MAX_STREAMS: usize = 64;
/// Sessions with subscriptions. Clients seldom end theirs, so the oldest unused one makes room.
const MAX_SESSIONS: usize = 1024;
/// A stream that falls this far behind is closed, and its client must open another and read again.
const MAX_BACKLOG: usize = 256;

/// Whom a stream is for.
pub enum Audience {
    /// A GET stream, which gets what its session has subscribed to.
    Session(String),
    /// A `subscriptions/listen` request, with its filter.
    Listen {
        id: Value,
        uris: Vec<&'static str>,
        tools: bool,
    },
}

#[derive(Default)]
pub struct Notifier(Mutex<NotifierState>);

#[derive(Default)]
struct NotifierState {
    streams: BTreeMap<u64, Follower>,
    /// Oldest first.
    sessions: VecDeque<(String, BTreeSet<&'static str>)>,
    next_key: u64,
}

struct Follower {
    audience: Audience,
    messages: SyncSender<String>,
}

impl Notifier {
    /// A key for `hang_up` and the stream's messages, unless too many are open.
    pub fn open(&self, audience: Audience) -> Option<(u64, Receiver<String>)> {
        let mut state = lock(&self.0);
        if state.streams.len() >= MAX_STREAMS {
            return None;
        }
        let (messages, receiver) = mpsc::sync_channel(MAX_BACKLOG);
        let stream = Follower { audience, messages };
        if let Audience::Listen { uris, tools, .. } = &stream.audience {
            let mut agreed = json!({"resourceSubscriptions": uris});
            if *tools {
                agreed["toolsListChanged"] = true.into();
            }
            stream.notify(ACKNOWLEDGED, json!({"notifications": agreed}));
        }
        state.next_key += 1;
        let key = state.next_key;
        state.streams.insert(key, stream);
        Some((key, receiver))
    }

    pub fn close_stream(&self, key: u64) {
        lock(&self.0).streams.remove(&key);
    }

    pub fn set_subscribed(&self, session: &str, uri: &'static str, subscribed: bool) {
        let NotifierState {
            streams, sessions, ..
        } = &mut *lock(&self.0);
        let known = sessions
            .iter()
            .position(|(id, _)| id == session)
            .and_then(|index| sessions.remove(index));
        let mut uris = known.map(|(_, uris)| uris).unwrap_or_default();
        if subscribed {
            uris.insert(uri)
        } else {
            uris.remove(uri)
        };
        if sessions.len() >= MAX_SESSIONS {
            let unused = sessions
                .iter()
                .position(|(id, _)| !streams.values().any(|stream| stream.is_of(id)));
            sessions.remove(unused.unwrap_or_default());
        }
        sessions.push_back((session.into(), uris));
    }

    pub fn end_session(&self, session: &str) {
        let mut state = lock(&self.0);
        state.sessions.retain(|(id, _)| id != session);
        state.streams.retain(|_, stream| !stream.is_of(session));
    }

    pub fn resources_updated(&self) {
        let NotifierState {
            streams, sessions, ..
        } = &mut *lock(&self.0);
        streams.retain(|_, stream| {
            let uris: Vec<_> = match &stream.audience {
                Audience::Listen { uris, .. } => uris.iter().collect(),
                Audience::Session(session) => sessions
                    .iter()
                    .filter(|(id, _)| id == session)
                    .flat_map(|(_, uris)| uris)
                    .collect(),
            };
            uris.into_iter()
                .all(|uri| stream.notify(RESOURCE_UPDATED, json!({"uri": uri})))
        });
    }

    pub fn tools_changed(&self) {
        let has_opted_out =
            |stream: &Follower| matches!(stream.audience, Audience::Listen { tools: false, .. });
        lock(&self.0)
            .streams
            .retain(|_, stream| has_opted_out(stream) || stream.notify(TOOLS_CHANGED, json!({})));
    }

    /// Ends every stream. A listen request gets the result that marks an orderly end.
    pub fn close(&self) {
        for stream in std::mem::take(&mut lock(&self.0).streams).into_values() {
            if let Audience::Listen { id, .. } = &stream.audience {
                let result = json!({"resultType": "complete", "_meta": {META_SUBSCRIPTION: id}});
                let _ = stream
                    .messages
                    .try_send(protocol::response(id, Ok(result)).to_string());
            }
        }
    }
}

impl Follower {
    /// False if the stream has fallen too far behind, or is gone.
    fn notify(&self, method: &str, mut params: Value) -> bool {
        if let Audience::Listen { id, .. } = &self.audience {
            params["_meta"] = json!({META_SUBSCRIPTION: id});
        }
        self.messages
            .try_send(protocol::notification(method, params).to_string())
            .is_ok()
    }

    fn is_of(&self, session: &str) -> bool {
        matches!(&self.audience, Audience::Session(id) if id == session)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const URI: &str = "agent://config/effective";

    #[test]
    fn a_session_hears_only_what_it_is_subscribed_to() {
        let notifier = Notifier::default();
        let [a, b] =
            ["a", "b"].map(|session| notifier.open(Audience::Session(session.into())).unwrap().1);
        notifier.set_subscribed("a", URI, true);
        notifier.resources_updated();
        notifier.set_subscribed("a", URI, false);
        notifier.resources_updated();
        assert_eq!([a, b].map(|messages| messages.try_iter().count()), [1, 0]);
    }

    #[test]
    fn a_subscriber_that_stops_reading_is_dropped_instead_of_waited_for() {
        let notifier = Notifier::default();
        let (_, messages) = notifier
            .open(Audience::Listen {
                id: json!(1),
                uris: vec![URI],
                tools: false,
            })
            .unwrap();
        (0..2 * MAX_BACKLOG).for_each(|_| notifier.resources_updated());
        assert_eq!(messages.iter().count(), MAX_BACKLOG);
    }

    #[test]
    fn abandoned_sessions_do_not_push_out_one_with_a_stream() {
        let notifier = Notifier::default();
        let (_, messages) = notifier.open(Audience::Session("live".into())).unwrap();
        notifier.set_subscribed("live", URI, true);
        (0..2 * MAX_SESSIONS)
            .for_each(|session| notifier.set_subscribed(&session.to_string(), URI, true));
        notifier.resources_updated();
        assert_eq!(
            (
                messages.try_iter().count(),
                lock(&notifier.0).sessions.len()
            ),
            (1, MAX_SESSIONS)
        );
    }
}
