//! What a real endpoint would refuse in a request.
//!
//! Tool names are left out: they have a requirement and checks of their own.

use chrono::NaiveDate;
use serde_json::Value;

use super::api::ModelApi;
use super::call::ModelCall;
use super::conversation::list;
use crate::world::complaint::content_type_objection;

/// What a config brings about that has no model, or declares a version header of its own.
pub const DUE_TO_THE_CONFIG: [&str; 2] = [NO_MODEL, UNDATED_VERSION];

const NO_MODEL: &str = "it names no model";
const UNDATED_VERSION: &str = "its anthropic-version is not a date";

/// A part of a conversation, as far as it bears on whether each tool call is answered.
enum Link<'c> {
    Call(&'c Value),
    Result(&'c Value),
    /// Something that may not come while a tool call is open.
    Break,
}

pub fn objections(call: &ModelCall) -> Vec<String> {
    let mut found = Vec::from_iter(content_type_objection(call.headers()));
    if !call.body.is_object() {
        found.push("its body is not a JSON object".into());
        return found;
    }
    let rules = match call.api {
        ModelApi::Chat => chat(call),
        ModelApi::Responses => responses(call),
        ModelApi::Anthropic => anthropic(call),
    };
    let rules = rules
        .into_iter()
        .chain([(call.model().is_empty(), NO_MODEL)]);
    found.extend(rules.filter(|rule| rule.0).map(|rule| rule.1.into()));
    match call.conversation.unknown_ids.first() {
        Some(id) => found.push(format!("it refers to {id}, which was not stored")),
        None => found.extend(unpaired(call)),
    }
    found
}

/// Whether each rule is broken, and the words for that.
type Rules = Vec<(bool, &'static str)>;

const NO_MESSAGES: &str = "it has no messages";
const UNKNOWN_ROLE: &str = "a message has a role that the API lacks";
const ARGUMENTS_NOT_TEXT: &str = "a tool call's arguments are not a string";
const RESULT_NOT_TEXT: &str = "a tool's result is neither a string nor a list of parts";

fn chat(call: &ModelCall) -> Rules {
    let (body, messages) = (&call.body, &call.conversation.messages);
    let roles = [
        "system",
        "developer",
        "user",
        "assistant",
        "tool",
        "function",
    ];
    let is_empty = |value: &Value| value.as_array().is_some_and(Vec::is_empty);
    let is_a_tool = |tool: &Value| {
        let kind = tool["type"].as_str().unwrap_or_default();
        tool[kind]["name"].is_string()
    };
    let mut calls = messages.iter().flat_map(|own| list(&own["tool_calls"]));
    let mut results = messages.iter().filter(|own| own["role"] == "tool");
    vec![
        (messages.is_empty(), NO_MESSAGES),
        (!messages.iter().all(|own| has(own, &roles)), UNKNOWN_ROLE),
        (
            is_empty(&body["tools"]) || messages.iter().any(|own| is_empty(&own["tool_calls"])),
            "its tools, or a message's tool_calls, are an empty list",
        ),
        (
            !list(&body["tools"]).iter().all(is_a_tool),
            "a tool lacks its type or function.name",
        ),
        (
            !calls.all(|own| own["function"]["arguments"].is_string()),
            ARGUMENTS_NOT_TEXT,
        ),
        (
            !results.all(|own| is_text(&own["content"])),
            RESULT_NOT_TEXT,
        ),
        (
            !body["stream_options"].is_null() && !call.streams(),
            "it has stream_options, but does not stream",
        ),
    ]
}

fn responses(call: &ModelCall) -> Rules {
    let items = &call.conversation.messages;
    let of_type = |kind: &'static str| items.iter().filter(move |own| own["type"] == kind);
    let is_a_message = |own: &&Value| own["type"].is_null() || own["type"] == "message";
    let roles = ["system", "developer", "user", "assistant"];
    let is_a_tool = |tool: &Value| match tool["type"].as_str() {
        Some("function") => tool["name"].is_string(),
        kind => kind.is_some(),
    };
    vec![
        (
            items.is_empty() && call.conversation.unknown_ids.is_empty(),
            "it has no input",
        ),
        (
            !items
                .iter()
                .filter(is_a_message)
                .all(|own| has(own, &roles)),
            UNKNOWN_ROLE,
        ),
        (
            !list(&call.body["tools"]).iter().all(is_a_tool),
            "a tool lacks its type or name",
        ),
        (
            !of_type("function_call").all(|own| own["arguments"].is_string()),
            ARGUMENTS_NOT_TEXT,
        ),
        (
            !of_type("function_call_output").all(|own| is_text(&own["output"])),
            RESULT_NOT_TEXT,
        ),
    ]
}

fn anthropic(call: &ModelCall) -> Rules {
    let messages = &call.conversation.messages;
    let versions = call.header("anthropic-version");
    let is_a_date = |text: &String| text.parse::<NaiveDate>().is_ok();
    // The provider's own tools have a type, and no schema.
    let is_a_tool = |tool: &Value| match tool["type"].as_str() {
        None | Some("custom") => tool["name"].is_string() && tool["input_schema"].is_object(),
        Some(kind) => kind != "function",
    };
    let blocks = || messages.iter().flat_map(|own| list(&own["content"]));
    let of_type = |kind: &'static str| blocks().filter(move |own| own["type"] == kind);
    let roles = ["user", "assistant", "system"];
    vec![
        (versions.is_empty(), "it has no anthropic-version header"),
        (!versions.iter().all(is_a_date), UNDATED_VERSION),
        (!call.body["max_tokens"].is_u64(), "it has no max_tokens"),
        (messages.is_empty(), NO_MESSAGES),
        (!messages.iter().all(|own| has(own, &roles)), UNKNOWN_ROLE),
        (
            !list(&call.body["tools"]).iter().all(is_a_tool),
            "a tool lacks its name or input_schema",
        ),
        (
            !of_type("tool_use").all(|own| own["input"].is_object()),
            "a tool call's input is not an object",
        ),
        (
            !of_type("tool_result").all(|own| own.get("content").is_none_or(is_text)),
            RESULT_NOT_TEXT,
        ),
    ]
}

fn has(message: &Value, roles: &[&str]) -> bool {
    roles.iter().any(|role| message["role"] == *role)
}

fn is_text(content: &Value) -> bool {
    content.is_string() || content.is_array()
}

/// The first result without its tool call, or tool call without its result.
fn unpaired(call: &ModelCall) -> Option<String> {
    let key = match call.api {
        ModelApi::Chat => "tool_call_id",
        ModelApi::Responses => "call_id",
        ModelApi::Anthropic => "tool_use_id",
    };
    let mut open: Vec<&Value> = Vec::new();
    for link in links(call).into_iter().chain([Link::Break]) {
        match link {
            Link::Call(id) => open.push(id),
            Link::Result(result) => {
                let Some(id) = result[key].as_str() else {
                    return Some(format!("a tool's result has no {key}"));
                };
                let Some(index) = open.iter().position(|own| *own == id) else {
                    return Some(format!("the {key} {id:?} is that of no open tool call"));
                };
                open.remove(index);
            }
            Link::Break if open.is_empty() => {}
            Link::Break => return Some(format!("the tool call {} is left unanswered", open[0])),
        }
    }
    None
}

fn links(call: &ModelCall) -> Vec<Link<'_>> {
    let (mut links, mut last_role) = (Vec::new(), &Value::Null);
    for message in &call.conversation.messages {
        let role = &message["role"];
        match call.api {
            ModelApi::Chat if role == "tool" => links.push(Link::Result(message)),
            ModelApi::Chat => {
                let calls = list(&message["tool_calls"]).iter();
                links.push(Link::Break);
                links.extend(calls.map(|own| Link::Call(&own["id"])));
            }
            // An output may stand anywhere behind its call.
            ModelApi::Responses => match message["type"].as_str() {
                Some("function_call") => links.push(Link::Call(&message["call_id"])),
                Some("function_call_output") => links.push(Link::Result(message)),
                _ => {}
            },
            // Neighbours of one role count as one message, in which the results come first.
            ModelApi::Anthropic if role == "assistant" => {
                let blocks = list(&message["content"]).iter();
                let calls = blocks.filter(|own| own["type"] == "tool_use");
                links.extend((last_role != role).then_some(Link::Break));
                links.extend(calls.map(|own| Link::Call(&own["id"])));
            }
            ModelApi::Anthropic => {
                let link = |block| match Value::get(block, "type") {
                    Some(kind) if kind == "tool_result" => Link::Result(block),
                    _ => Link::Break,
                };
                links.extend(message["content"].is_string().then_some(Link::Break));
                links.extend(list(&message["content"]).iter().map(link));
            }
        }
        last_role = role;
    }
    links
}
