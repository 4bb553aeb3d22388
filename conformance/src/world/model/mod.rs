//! The mock model endpoint. It answers at once unless a check says otherwise.

mod api;
mod call;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use hyper::{Method, StatusCode};
use parking_lot::Mutex;
use serde_json::{Value, json};

pub use call::ModelCall;

use super::Server;
use super::fact::Fact;
use super::http::{self, Request, Response};
use super::timeline::{Mark, Timeline};

pub const ANSWER: &str = "The marmalade figures are up.";

#[derive(Debug, Clone)]
pub enum Reply {
    Answer,
    /// Asks for one tool, and reports this many tokens as used.
    Tool {
        name: String,
        arguments: Value,
        tokens: u64,
    },
    /// Any status and body.
    Raw {
        status: u16,
        body: String,
    },
    /// A body that never ends.
    Endless,
    HangUp,
}

impl Reply {
    pub fn tool(name: &str, arguments: Value) -> Self {
        Reply::Tool {
            name: name.into(),
            arguments,
            tokens: api::USUAL_TOKENS,
        }
    }

    /// The same tool call, reported as having used this many tokens.
    pub fn costing(mut self, cost: u64) -> Self {
        if let Reply::Tool { tokens, .. } = &mut self {
            *tokens = cost;
        }
        self
    }

    pub fn error(status: u16, message: &str) -> Self {
        Reply::Raw {
            status,
            body: json!({"error": {"message": message}}).to_string(),
        }
    }
}

/// Decides a call's reply; `None` holds the call for the check to answer.
type Policy = Box<dyn FnMut(&ModelCall) -> Option<Reply> + Send>;

pub struct Model {
    timeline: Arc<Timeline>,
    policy: Mutex<Policy>,
    calls: AtomicUsize,
}

impl Model {
    pub(super) fn new(timeline: Arc<Timeline>) -> Arc<Self> {
        let policy: Policy = Box::new(|_| Some(Reply::Answer));
        Arc::new(Model {
            timeline,
            policy: Mutex::new(policy),
            calls: AtomicUsize::new(0),
        })
    }

    pub fn reply_with(&self, policy: impl FnMut(&ModelCall) -> Option<Reply> + Send + 'static) {
        *self.policy.lock() = Box::new(policy);
    }

    /// Gives these replies in turn, and answers as usual afterwards.
    pub fn script(&self, replies: impl IntoIterator<Item = Reply>) {
        let mut replies = replies.into_iter().collect::<Vec<_>>().into_iter();
        self.reply_with(move |_| replies.next().or(Some(Reply::Answer)));
    }

    /// Asks for the server's tool in each run's first step, and then answers.
    pub fn use_tool_once(&self, server: &Server) {
        let tool = server.tool();
        self.reply_with(move |call| {
            let offered = call.tool(&tool).filter(|_| call.step() == 1);
            Some(offered.map_or(Reply::Answer, |name| call.lookup(name)))
        });
    }

    /// Every call after the returned mark is held, and none before it.
    pub fn hold(&self) -> Mark {
        let mut policy = self.policy.lock();
        *policy = Box::new(|_| None);
        self.timeline.mark()
    }

    /// Answers every held call, and every later one.
    pub fn release(&self) {
        self.script([]);
        for call in self.timeline.collect(Mark::default(), Fact::call) {
            call.reply(Reply::Answer);
        }
    }

    pub(super) async fn serve(&self, request: Request) -> Option<Response> {
        // A health probe or a model listing is no model call. `{}` is also a valid config,
        // should a target ever fetch one.
        if request.method() != Method::POST {
            return Some(http::json(StatusCode::OK, json!({}).to_string()));
        }
        let number = self.calls.fetch_add(1, Ordering::Relaxed) + 1;
        let (call, reply) = ModelCall::new(number, request, self.timeline.clone());
        {
            // Held across both, so that a check which sees the call knows its fate is decided.
            let mut policy = self.policy.lock();
            self.timeline.record(Fact::Call(call.clone()));
            if let Some(reply) = policy(&call) {
                call.reply(reply);
            }
        }
        let _waiting = Waiting(&call);
        api::render(&call, reply.await.ok()?)
    }
}

/// Dropped while the call is unanswered when the target closes the connection.
struct Waiting<'c>(&'c ModelCall);

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.0.abandon();
    }
}
