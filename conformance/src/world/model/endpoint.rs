//! The mock model. It answers at once unless a check says otherwise.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use hyper::{Method, StatusCode};
use parking_lot::Mutex;
use serde_json::json;

use super::api;
use super::call::ModelCall;
use super::reply::Reply;
use crate::world::fact::Fact;
use crate::world::http::{self, Request, Response};
use crate::world::timeline::{Mark, Timeline};

/// Decides a call's reply; `None` holds the call for the check to answer.
type ReplyPolicy = Box<dyn FnMut(&ModelCall) -> Option<Reply> + Send>;

pub struct Model {
    timeline: Arc<Timeline>,
    policy: Mutex<ReplyPolicy>,
    calls: AtomicUsize,
}

impl Model {
    pub fn new(timeline: Arc<Timeline>) -> Arc<Self> {
        let policy: ReplyPolicy = Box::new(|_| Some(Reply::Answer));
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

    pub async fn serve(&self, request: Request) -> Option<Response> {
        // A health probe or a model listing is no model call. `{}` is also a valid config,
        // should a target ever fetch one.
        if request.method() != Method::POST {
            return Some(http::json(StatusCode::OK, json!({}).to_string()));
        }
        let number = self.calls.fetch_add(1, Ordering::Relaxed) + 1;
        let (call, reply) = ModelCall::new(number, request, self.timeline.clone());
        {
            // Locked until the policy has run, so that a check never sees a call before it has been
            // answered or held.
            let mut policy = self.policy.lock();
            self.timeline.record(Fact::Call(call.clone()));
            if let Some(reply) = policy(&call) {
                call.reply(reply);
            }
        }
        let _waiting = AbandonGuard(&call);
        api::render(&call, reply.await.ok()?)
    }
}

/// Dropped while the call is unanswered when the target closes the connection.
struct AbandonGuard<'c>(&'c ModelCall);

impl Drop for AbandonGuard<'_> {
    fn drop(&mut self) {
        self.0.abandon();
    }
}
