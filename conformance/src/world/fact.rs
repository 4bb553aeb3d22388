//! The kinds of thing that a timeline holds.

use std::fmt;
use std::sync::Arc;

use hyper::HeaderMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::complaint::{Complaint, Peer};
use super::deed::{Answer, Deed};
use super::event::Event;
use super::http::notable_headers;
use super::model::{ModelCall, Reply};
use crate::process::Exit;
use crate::process::relay::ServerStart;

/// One thing that happened in a sandbox.
pub enum Fact {
    /// Something that the suite did.
    Action(String),
    /// The same, where it bears on what the daemon may do.
    Deed(Deed, String),
    /// A scenario's step begins.
    Step(StepPlace),
    Process {
        pid: i32,
        what: Output,
    },
    Call(Arc<ModelCall>),
    /// What became of a model call.
    CallEnded {
        number: usize,
        /// `None` if the target gave it up.
        reply: Option<Reply>,
    },
    Server {
        name: String,
        session: SessionId,
        what: Traffic,
    },
    /// A real peer would have refused what a mock has just got.
    Complaint(Complaint),
    /// What the daemon's control surface answered or pushed.
    Control(Answer, String),
}

/// One step of a scenario, and where it is written.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct StepPlace {
    pub file: String,
    pub line: usize,
    pub text: String,
}

/// What became of a process of the target.
pub enum Output {
    Stdout(String),
    /// A line of stderr that is an event.
    Event(Event),
    /// Any other line of stderr.
    Stderr(String),
    /// The check is over, and the suite is about to kill the target.
    KilledBySuite,
    Exit(Exit),
    LeftBehind(Vec<String>),
}

/// One connection to a mock server: a process, an HTTP session or a sessionless request.
pub type SessionId = u64;

/// What a mock server saw.
pub enum Traffic {
    Started(ServerStart),
    Request {
        method: String,
        params: Value,
        headers: HeaderMap,
        /// The URL's path, or nothing over stdio.
        path: String,
    },
    /// The daemon's answer to a request from the server.
    Response(Value),
    Subscribed(String),
    Unsubscribed(String),
    /// An HTTP session's notification stream is closed.
    StreamClosed,
    /// The session has opened another, and keeps its subscriptions.
    StreamReopened,
    InputEnded,
    Terminated,
    Ended,
}

/// The column in which a report shows a fact.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Lane {
    Suite,
    Daemon,
    Model,
    Servers,
}

impl Fact {
    pub fn call(&self) -> Option<Arc<ModelCall>> {
        match self {
            Fact::Call(call) => Some(call.clone()),
            _ => None,
        }
    }

    pub fn output_of(&self, process: i32) -> Option<&Output> {
        match self {
            Fact::Process { pid, what } if *pid == process => Some(what),
            _ => None,
        }
    }

    pub fn event(&self) -> Option<&Event> {
        match self {
            Fact::Process {
                what: Output::Event(event),
                ..
            } => Some(event),
            _ => None,
        }
    }

    pub fn session(&self) -> Option<SessionId> {
        match self {
            Fact::Server { session, .. } => Some(*session),
            _ => None,
        }
    }

    pub fn lane(&self) -> Lane {
        match self {
            Fact::Action(_)
            | Fact::Deed(..)
            | Fact::Step(_)
            | Fact::Process {
                what: Output::KilledBySuite,
                ..
            } => Lane::Suite,
            Fact::Process { .. } | Fact::Control(..) => Lane::Daemon,
            Fact::Call(_) | Fact::CallEnded { .. } => Lane::Model,
            Fact::Server { .. } => Lane::Servers,
            Fact::Complaint(complaint) => match complaint.peer {
                Peer::Model => Lane::Model,
                Peer::Server => Lane::Servers,
            },
        }
    }

    /// Roughly how many bytes the target made us keep.
    pub(super) fn size_in_bytes(&self) -> usize {
        match self {
            Fact::Process {
                what: Output::Stdout(line) | Output::Stderr(line),
                ..
            } => line.len(),
            Fact::Process {
                what: Output::Event(event),
                ..
            } => event.line().len(),
            Fact::Call(call) => call.text().len(),
            Fact::Control(_, text) => text.len(),
            _ => 0,
        }
    }
}

impl Traffic {
    pub fn start_record(&self) -> Option<&ServerStart> {
        match self {
            Traffic::Started(start) => Some(start),
            _ => None,
        }
    }

    /// Names each argument, variable, header or message that holds this text.
    pub fn parts_that_hold(&self, text: &str) -> Vec<String> {
        let parts: Vec<(String, String)> = match self {
            Traffic::Started(start) => {
                let argv = start
                    .argv
                    .iter()
                    .map(|arg| ("an argument".into(), arg.clone()));
                argv.chain(start.env.clone()).collect()
            }
            Traffic::Request {
                method,
                params,
                headers,
                ..
            } => {
                let headers = headers.iter().map(|(name, value)| {
                    let value = String::from_utf8_lossy(value.as_bytes());
                    (format!("header {name} of {method}"), value.into())
                });
                headers
                    .chain([(method.clone(), params.to_string())])
                    .collect()
            }
            Traffic::Response(message) => vec![("a response".into(), message.to_string())],
            _ => Vec::new(),
        };
        let found = parts.into_iter().filter(|(_, value)| value.contains(text));
        found.map(|(part, _)| part).collect()
    }
}

impl fmt::Display for Fact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Fact::Action(text) | Fact::Deed(_, text) => f.write_str(text),
            Fact::CallEnded { number, reply } => match reply {
                Some(reply) => write!(f, "call {number} {reply}"),
                None => write!(f, "call {number} is abandoned by the target"),
            },
            Fact::Step(step) => write!(f, "» line {}: {}", step.line, step.text),
            Fact::Control(_, text) => write!(f, "control: {text}"),
            Fact::Process { what, .. } => what.fmt(f),
            Fact::Call(call) => call.fmt(f),
            Fact::Complaint(complaint) => complaint.fmt(f),
            Fact::Server {
                name,
                session,
                what,
            } => write!(f, "{name}#{session} {what}"),
        }
    }
}

impl fmt::Display for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Output::Stdout(line) => write!(f, "stdout: {line}"),
            Output::Stderr(line) => write!(f, "stderr: {line}"),
            Output::Event(event) => event.fmt(f),
            Output::KilledBySuite => f.write_str("is done with the target and kills it"),
            Output::Exit(exit) => exit.fmt(f),
            Output::LeftBehind(names) => write!(f, "left running: {}", names.join(", ")),
        }
    }
}

impl fmt::Display for Traffic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Traffic::Started(start) => write!(f, "is started with {:?}", start.argv),
            Traffic::Request {
                method,
                params,
                headers,
                ..
            } => {
                let subject = params["uri"].as_str().or(params["name"].as_str());
                write!(f, "receives {method} {}", subject.unwrap_or_default())?;
                f.write_str(&notable_headers(headers))
            }
            Traffic::Response(message) => write!(f, "receives {message}"),
            Traffic::Subscribed(uri) => write!(f, "has a subscriber to {uri}"),
            Traffic::Unsubscribed(uri) => write!(f, "loses its subscriber to {uri}"),
            Traffic::StreamClosed => f.write_str("loses its notification stream"),
            Traffic::StreamReopened => f.write_str("has its notification stream again"),
            Traffic::InputEnded => f.write_str("sees the end of its input"),
            Traffic::Terminated => f.write_str("receives SIGTERM"),
            Traffic::Ended => f.write_str("ends"),
        }
    }
}
