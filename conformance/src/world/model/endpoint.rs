//! The mock model. It answers at once unless a check says otherwise.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use hyper::{Method, StatusCode};
use parking_lot::Mutex;
use serde_json::json;

use super::api::ModelApi;
use super::call::ModelCall;
use super::conversation::ResponseStore;
use super::objections::objections;
use super::render::render;
use super::reply::{Reply, USUAL_TOKENS};
use super::responses;
use crate::world::complaint::{Complaint, Peer};
use crate::world::fact::Fact;
use crate::world::http::{self, Request, Response};
use crate::world::timeline::{Mark, Timeline};

/// Decides a call's reply; `None` holds the call for the check to answer.
type ReplyPolicy = Box<dyn FnMut(&ModelCall) -> Option<Reply> + Send>;

pub struct Model {
    timeline: Arc<Timeline>,
    policy: Mutex<ReplyPolicy>,
    calls: AtomicUsize,
    store: Mutex<ResponseStore>,
    volunteers_usage: AtomicBool,
}

impl Model {
    pub fn new(timeline: Arc<Timeline>) -> Arc<Self> {
        let policy: ReplyPolicy = Box::new(|_| Some(Reply::Answer));
        Arc::new(Model {
            timeline,
            policy: Mutex::new(policy),
            calls: AtomicUsize::new(0),
            store: Mutex::default(),
            volunteers_usage: AtomicBool::new(true),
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

    /// From now on a stream has no usage unless the request asks for it, as at OpenAI. That is not
    /// the default, since the mock's counts are made up and no estimate could match them.
    pub fn withhold_unasked_usage(&self) {
        self.volunteers_usage.store(false, Ordering::Relaxed);
    }

    pub async fn serve(&self, request: Request) -> Option<Response> {
        // A health probe or a model listing is no model call. `{}` is also a valid config,
        // should a target ever fetch one.
        if request.method() != Method::POST {
            return Some(http::json(StatusCode::OK, json!({}).to_string()));
        }
        // Nor is a request to count a prompt's tokens.
        if let Some((_, "count_tokens" | "input_tokens")) = request.uri().path().rsplit_once('/') {
            let count = json!({"input_tokens": USUAL_TOKENS / 2});
            return Some(http::json(StatusCode::OK, count.to_string()));
        }
        let number = self.calls.fetch_add(1, Ordering::Relaxed) + 1;
        let (call, reply) =
            ModelCall::new(number, request, &self.store.lock(), self.timeline.clone());
        {
            // Locked until the policy has run, so that a check never sees a call before it has been
            // answered or held.
            let mut policy = self.policy.lock();
            self.timeline.record(Fact::Call(call.clone()));
            self.complain_of(&call);
            if let Some(reply) = policy(&call) {
                call.reply(reply);
            }
        }
        let _waiting = AbandonGuard(&call);
        let reply = reply.await.ok()?;
        self.remember(&call, &reply);
        render(&call, &reply, self.volunteers_usage.load(Ordering::Relaxed))
    }

    fn complain_of(&self, call: &ModelCall) {
        for objection in objections(call) {
            self.timeline.record(Fact::Complaint(Complaint {
                peer: Peer::Model,
                request: format!("call {}", call.number),
                objection,
            }));
        }
    }

    fn remember(&self, call: &ModelCall, reply: &Reply) {
        if call.api == ModelApi::Responses
            && let Some(turn) = reply.turn()
        {
            let (id, output) = (responses::id(call), responses::output(call, &turn));
            let is_stored = call.body["store"] != false;
            (self.store.lock()).keep(id, &call.conversation, &output, is_stored);
        }
    }
}

/// Dropped while the call is unanswered when the target closes the connection.
struct AbandonGuard<'c>(&'c ModelCall);

impl Drop for AbandonGuard<'_> {
    fn drop(&mut self) {
        self.0.abandon();
    }
}
