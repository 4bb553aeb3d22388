//! The messages that a request puts before the model, with those that it only refers to.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::api::ModelApi;

pub struct Conversation {
    api: ModelApi,
    /// Oldest first. In the Responses API, tool calls and their outputs are items like messages.
    pub messages: Vec<Value>,
    /// The text of those messages that the request only refers to.
    pub recalled: String,
    /// The ids that it refers to, under which a real endpoint would have nothing.
    pub unknown_ids: Vec<String>,
}

/// What the Responses API keeps, by the id of a response or of one item.
#[derive(Default)]
pub struct ResponseStore(HashMap<String, StoredItems>);

struct StoredItems {
    items: Vec<Value>,
    /// What was not to be stored is kept too, so that the mock can complain and still go on.
    is_stored: bool,
}

impl ResponseStore {
    pub fn keep(&mut self, id: String, input: &Conversation, output: &[Value], is_stored: bool) {
        let mut keep = |id, items| self.0.insert(id, StoredItems { items, is_stored });
        keep(id, [&input.messages, output].concat());
        for item in output {
            let id = item["id"].as_str().unwrap_or_default();
            keep(id.into(), vec![item.clone()]);
        }
    }
}

impl Conversation {
    pub fn of(api: ModelApi, body: &Value, store: &ResponseStore) -> Self {
        let mut own = Conversation {
            api,
            messages: Vec::new(),
            recalled: String::new(),
            unknown_ids: Vec::new(),
        };
        if api != ModelApi::Responses {
            own.messages = list(&body["messages"]).to_vec();
            return own;
        }
        if let Some(id) = body["previous_response_id"].as_str() {
            own.recall(id, store);
        }
        if let Some(text) = body["input"].as_str() {
            own.messages.push(json!({"role": "user", "content": text}));
        }
        for item in list(&body["input"]) {
            let is_untyped = item["type"].is_null() && item["role"].is_null();
            match item["id"].as_str() {
                Some(id) if is_untyped || item["type"] == "item_reference" => own.recall(id, store),
                _ => own.messages.push(item.clone()),
            }
        }
        own
    }

    /// How many replies of the model it holds.
    pub fn replies(&self) -> usize {
        let is_assistant = |own: &Value| own["role"] == "assistant";
        if self.api != ModelApi::Responses {
            return self.messages.iter().filter(|own| is_assistant(own)).count();
        }
        // One reply is several items, and each tool call's output may stand right behind it.
        let (mut replies, mut is_within_one, mut last_origin) = (0, false, None);
        for item in &self.messages {
            let is_the_models = is_assistant(item) || item["type"] == "function_call";
            if is_the_models {
                let origin = item["call_id"].as_str().and_then(origin_of);
                let goes_on = match (origin, last_origin) {
                    (Some(own), Some(last)) => own == last,
                    _ => is_within_one,
                };
                replies += usize::from(!goes_on);
                last_origin = origin.or(last_origin.filter(|_| goes_on));
            }
            is_within_one = is_the_models;
        }
        replies
    }

    /// The message, block or item that answers the tool call with this id.
    pub fn result_for(&self, id: &str) -> Option<&Value> {
        let blocks = self.messages.iter().flat_map(|own| list(&own["content"]));
        self.messages.iter().chain(blocks).find(|part| {
            let is_output = part["type"] == "function_call_output" && part["call_id"] == id;
            is_output || part["tool_call_id"] == id || part["tool_use_id"] == id
        })
    }

    fn recall(&mut self, id: &str, store: &ResponseStore) {
        let kept = store.0.get(id);
        if !kept.is_some_and(|own| own.is_stored) {
            self.unknown_ids.push(id.into());
        }
        for item in kept.iter().flat_map(|own| &own.items) {
            self.recalled += &format!("{item}\n");
            self.messages.push(item.clone());
        }
    }
}

/// The elements of an array, and none of anything else.
pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The number of the call whose reply gave a tool call this id.
fn origin_of(id: &str) -> Option<&str> {
    Some(id.strip_prefix("call_")?.split_once('_')?.0)
}
