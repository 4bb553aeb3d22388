//! Follows each session's handshake, and records a complaint for each objection to a message.

use serde_json::Value;

use super::objections;
use super::protocol::Mock;
use super::versions::agreed_for;
use crate::types::Era;
use crate::world::complaint::{Complaint, Peer};
use crate::world::fact::{Fact, SessionId};
use crate::world::http::Request;

/// How far a session of the old era has got, once it has sent `initialize`.
pub struct Greeting {
    pub version: &'static str,
    pub is_finished: bool,
}

impl Mock {
    /// `subject` is the method, of JSON-RPC or else of HTTP.
    pub(super) fn complain(&self, session: SessionId, subject: &str, objection: Option<String>) {
        if let Some(objection) = objection {
            self.timeline.record(Fact::Complaint(Complaint {
                peer: Peer::Server,
                request: format!("{subject} to {}#{session}", self.name),
                objection,
            }));
        }
    }

    pub(super) fn scrutinize(
        &mut self,
        session: SessionId,
        message: &Value,
        request: Option<&Request>,
    ) {
        let (method, params) = (message["method"].as_str(), &message["params"]);
        let subject = method.unwrap_or("a message");
        if !self.may_be_no_object(session, message) {
            self.complain(session, subject, objections::to_message(message));
        }
        let objection = match (self.era, method) {
            (Era::Old, Some(method)) => self.follow_greeting(session, method, message),
            (Era::New, Some(method)) if message.get("id").is_some() => {
                let to_headers = || objections::to_routing_headers(request?, method, params);
                (!is_of_the_old_era(message))
                    .then(|| objections::to_meta(params).or_else(to_headers))
                    .flatten()
            }
            _ => None,
        };
        self.complain(session, subject, objection);
    }

    /// A blank line, one that a dying process has left unfinished, or a batch where that is lawful.
    fn may_be_no_object(&self, session: SessionId, message: &Value) -> bool {
        match message {
            Value::String(line) => serde_json::from_str::<Value>(line).is_err_and(|it| it.is_eof()),
            Value::Array(_) => {
                (self.greetings.get(&session)).is_some_and(|own| own.version == "2025-03-26")
            }
            _ => false,
        }
    }

    fn follow_greeting(
        &mut self,
        session: SessionId,
        method: &str,
        message: &Value,
    ) -> Option<String> {
        if method == "initialize" {
            let greeting = Greeting {
                version: agreed_for(&message["params"]["protocolVersion"]),
                is_finished: false,
            };
            self.greetings.insert(session, greeting);
            return None;
        }
        let greeting = self.greetings.get_mut(&session);
        if method == "notifications/initialized" {
            greeting?.is_finished = true;
            return None;
        }
        let may_come_first = message.get("id").is_none()
            || method == "ping"
            || objections::is_of_the_new_era(message, None);
        let awaited = match greeting {
            _ if may_come_first => return None,
            None => "initialize",
            Some(own) => (!own.is_finished).then_some("notifications/initialized")?,
        };
        Some(format!("it comes before {awaited}"))
    }
}

/// Whether it is a request with which a client of the old era may begin.
pub fn is_of_the_old_era(message: &Value) -> bool {
    message["method"] == "initialize"
        || (message["method"] == "ping" && !objections::is_of_the_new_era(message, None))
}
