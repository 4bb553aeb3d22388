//! One request that reached the mock model, in any API.

use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::Instant;

use hyper::HeaderMap;
use parking_lot::Mutex;
use regex::Regex;
use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::api::ModelApi;
use super::conversation::{Conversation, ResponseStore, list};
use super::reply::{Reply, TASK, ToolUse, USUAL_TOKENS};
use crate::types::{Outcome, ensure, ensure_eq, mismatch};
use crate::world::fact::Fact;
use crate::world::http::{Request, notable_headers};
use crate::world::mcp::{LONE_SURROGATE, Resource};
use crate::world::timeline::{Mark, Timeline};

/// Begins the argument of a tool call. The number of the model call that asked for it follows.
pub const QUERY: &str = "quince-";

static EARLIER_CALL: LazyLock<Regex> = LazyLock::new(|| {
    let task = regex::escape(TASK);
    Regex::new(&format!(r"(?:{QUERY}|{task} \()([0-9]+)[.)]")).expect("a valid pattern")
});

pub struct ModelCall {
    pub number: usize,
    pub arrived: Instant,
    pub path: String,
    pub api: ModelApi,
    pub body: Value,
    pub(super) conversation: Conversation,
    /// The number of the last call whose reply it shows, as a tool's argument or a subagent's task.
    pub follows: Option<usize>,
    /// The resource whose contents it holds, with their revision.
    pub quotes: Option<(Resource, u32)>,
    step: usize,
    tools: Vec<String>,
    headers: HeaderMap,
    text: String,
    responder: Mutex<Option<oneshot::Sender<Reply>>>,
    abandoned: AtomicBool,
    // The call notes its own ending on the timeline. Weak, because the timeline holds the call.
    timeline: std::sync::Weak<Timeline>,
}

impl ModelCall {
    pub(super) fn new(
        number: usize,
        request: Request,
        store: &ResponseStore,
        timeline: Arc<Timeline>,
    ) -> (Arc<Self>, oneshot::Receiver<Reply>) {
        let (head, bytes) = request.into_parts();
        let (responder, reply) = oneshot::channel();
        // A target may pass on the half of a character that a mock server has sent.
        let mended = || String::from_utf8_lossy(&bytes).replace(LONE_SURROGATE, "?");
        let body: Value = serde_json::from_slice(&bytes)
            .or_else(|_| serde_json::from_str(&mended()))
            .unwrap_or_default();
        let api = ModelApi::of(head.uri.path(), &body);
        let mut conversation = Conversation::of(api, &body, store);
        let text = std::mem::take(&mut conversation.recalled) + &String::from_utf8_lossy(&bytes);
        let numbers = EARLIER_CALL.captures_iter(&text);
        let names = (list(&body["tools"]).iter())
            .filter_map(|tool| tool["function"]["name"].as_str().or(tool["name"].as_str()));
        let call = ModelCall {
            number,
            arrived: Instant::now(),
            path: head.uri.path().into(),
            api,
            headers: head.headers,
            follows: numbers.filter_map(|found| found[1].parse().ok()).max(),
            quotes: Resource::quoted_in(&text),
            step: conversation.replies() + 1,
            tools: names.map(String::from).collect(),
            body,
            conversation,
            text,
            responder: Mutex::new(Some(responder)),
            abandoned: AtomicBool::new(false),
            timeline: Arc::downgrade(&timeline),
        };
        (Arc::new(call), reply)
    }

    /// The whole request body, behind the stored messages that it refers to.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Whether the body holds this text, as it is or within a JSON string.
    pub fn holds(&self, text: &str) -> bool {
        let quoted = Value::from(text).to_string();
        let quoted = &quoted[1..quoted.len() - 1];
        self.text.contains(text)
            || self.text.contains(quoted)
            || self.body.to_string().contains(quoted)
    }

    pub fn model(&self) -> &str {
        self.body["model"].as_str().unwrap_or_default()
    }

    /// Every value that was sent under this name.
    pub fn header(&self, name: &str) -> Vec<String> {
        let values = self.headers.get_all(name).iter();
        values
            .map(|value| String::from_utf8_lossy(value.as_bytes()).into())
            .collect()
    }

    /// Which step of its run this is, from 1.
    pub fn step(&self) -> usize {
        self.step
    }

    pub fn last_message(&self) -> String {
        (self.conversation.messages)
            .last()
            .map(Value::to_string)
            .unwrap_or_default()
    }

    pub fn tools(&self) -> Vec<&str> {
        self.tools.iter().map(String::as_str).collect()
    }

    /// The name under which a tool is offered, whether bare or prefixed.
    pub fn tool(&self, name: &str) -> Option<&str> {
        let offered = self.tools.iter().find(|offered| offered.ends_with(name));
        offered.map(String::as_str)
    }

    pub fn expect_tool(&self, name: &str) -> Outcome<&str> {
        let seen = || format!("the tools {:?}", self.tools());
        self.tool(name)
            .ok_or_else(|| mismatch(format!("{name} among the model's tools"), seen()))
    }

    pub fn expect_no_tool(&self, name: &str) -> Outcome {
        let seen = format!("the tools {:?}", self.tools());
        ensure(
            self.tool(name).is_none(),
            format!("no {name} among the model's tools"),
            seen,
        )
    }

    pub fn expect_model(&self, model: &str) -> Outcome {
        ensure_eq(
            &format!("the model of call {}", self.number),
            model,
            self.model(),
        )
    }

    pub fn headers(&self) -> &HeaderMap {
        &self.headers
    }

    pub fn expect_header(&self, name: &str, value: &str) -> Outcome {
        ensure_eq(
            &format!("header {name} of call {}", self.number),
            [value],
            self.header(name),
        )
    }

    pub fn expect_no_header(&self, name: &str) -> Outcome {
        let sent = self.header(name);
        ensure(
            sent.is_empty(),
            format!("no {name} header on call {}", self.number),
            sent.join(", "),
        )
    }

    pub fn expect_bearer(&self, token: &str) -> Outcome {
        self.expect_header("authorization", &format!("Bearer {token}"))
    }

    pub fn expect_still_awaited(&self) -> Outcome {
        let expected = format!("the target to wait for the reply to call {}", self.number);
        ensure(
            !self.abandoned.load(Ordering::SeqCst),
            expected,
            "it closed the connection",
        )
    }

    /// Answers a held call, and returns the mark just before. A second reply is ignored.
    pub fn reply(&self, reply: Reply) -> Mark {
        let since = self
            .timeline
            .upgrade()
            .map(|timeline| timeline.mark())
            .unwrap_or_default();
        if let Some(responder) = self.responder.lock().take() {
            self.note(Some(reply.clone()));
            let _ = responder.send(reply);
        }
        since
    }

    pub fn tool_request(&self, tool: &str) -> Reply {
        self.request_for_tools(&[tool])
    }

    /// A reply that asks for these tools in one step, or for the last if the request allows only
    /// one. No two calls have the same arguments, so a target's loop detection has nothing to find.
    pub fn request_for_tools(&self, tools: &[&str]) -> Reply {
        let skipped = if self.allows_several_tools() {
            0
        } else {
            tools.len() - 1
        };
        let uses = (tools.iter().enumerate().skip(skipped)).map(|(index, name)| ToolUse {
            name: name.to_string(),
            arguments: json!({"query": format!("{QUERY}{}.{index}", self.number)}),
        });
        Reply::Tools {
            uses: uses.collect(),
            tokens: USUAL_TOKENS,
        }
    }

    pub fn allows_several_tools(&self) -> bool {
        self.body["parallel_tool_calls"] != false
            && self.body["tool_choice"]["disable_parallel_tool_use"] != true
    }

    pub fn is_anthropic(&self) -> bool {
        self.api == ModelApi::Anthropic
    }

    pub fn streams(&self) -> bool {
        self.body["stream"] == true
    }

    /// Whether a real endpoint would say how many tokens the reply has used.
    pub fn is_owed_usage(&self) -> bool {
        self.api != ModelApi::Chat
            || !self.streams()
            || self.body["stream_options"]["include_usage"] == true
    }

    /// The id that the reply to this call gives to one of its tool calls.
    pub fn id_of_tool_use(&self, index: usize) -> String {
        let prefix = if self.is_anthropic() { "toolu" } else { "call" };
        format!("{prefix}_{}_{index}", self.number)
    }

    /// The message or the block that answers the tool call with this id.
    pub fn result_for(&self, id: &str) -> Option<&Value> {
        self.conversation.result_for(id)
    }

    pub(super) fn abandon(&self) {
        if self.responder.lock().take().is_some() {
            self.abandoned.store(true, Ordering::SeqCst);
            self.note(None);
        }
    }

    fn note(&self, reply: Option<Reply>) {
        if let Some(timeline) = self.timeline.upgrade() {
            let number = self.number;
            timeline.record(Fact::CallEnded { number, reply });
        }
    }
}

impl fmt::Display for ModelCall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "call {}: step {}, model {:?}",
            self.number,
            self.step(),
            self.model()
        )?;
        f.write_str(&notable_headers(&self.headers))?;
        write!(f, ", tools {:?}", self.tools())
    }
}
