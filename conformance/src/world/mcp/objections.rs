//! What a real server would refuse in a message, or in the HTTP request that carries it.
//!
//! A client may try the other era's opening to see which one a server speaks, so that is let pass.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hyper::Method;
use serde_json::Value;

use super::versions::{CAPABILITIES_KEY, OLD_VERSIONS, VERSION_HEADER, VERSION_KEY};
use crate::world::complaint::{content_type_objection, media_types};
use crate::world::http::Request;

/// The first version that asks for `mcp-protocol-version`.
const HEADER_SINCE: &str = "2025-06-18";

/// Objections that hold in both eras, and over both transports.
pub fn to_message(message: &Value) -> Option<String> {
    let id = message.get("id");
    let objection = if !message.is_object() {
        "it is not one JSON object"
    } else if message["jsonrpc"] != "2.0" {
        "it lacks \"jsonrpc\": \"2.0\""
    } else if !message["method"].is_string() {
        let has_one = message["result"].is_object() != message["error"].is_object();
        (!has_one).then_some("it has no method, and not exactly one of result and error")?
    } else if id.is_some_and(|id| !(id.is_string() || id.is_i64() || id.is_u64())) {
        "its id is neither a string nor an integer"
    } else if message.get("params").is_some_and(|own| !own.is_object()) {
        "its params are not an object"
    } else {
        return to_params(message["method"].as_str()?, &message["params"]);
    };
    Some(objection.into())
}

fn to_params(method: &str, params: &Value) -> Option<String> {
    type Kind = (&'static str, fn(&Value) -> bool);
    const STRING: Kind = ("a string", Value::is_string);
    const OBJECT: Kind = ("an object", Value::is_object);
    type Members = &'static [(&'static str, Kind)];
    let (required, optional): (Members, Members) = match method {
        "initialize" => (
            &[
                ("protocolVersion", STRING),
                ("capabilities", OBJECT),
                ("clientInfo.name", STRING),
                ("clientInfo.version", STRING),
            ],
            &[],
        ),
        "tools/call" => (&[("name", STRING)], &[("arguments", OBJECT)]),
        "tools/list" | "resources/list" | "resources/templates/list" => {
            (&[], &[("cursor", STRING)])
        }
        "resources/read" | "resources/subscribe" | "resources/unsubscribe" => {
            (&[("uri", STRING)], &[])
        }
        "subscriptions/listen" => (&[("notifications", OBJECT)], &[]),
        _ => return None,
    };
    let at = |path: &str| path.split('.').try_fold(params, |own, key| own.get(key));
    let given = optional.iter().filter(|(path, _)| at(path).is_some());
    let mut members = required.iter().chain(given);
    let (path, (kind, _)) = members.find(|(path, (_, fits))| !at(path).is_some_and(fits))?;
    Some(format!("its params.{path} is not {kind}"))
}

/// For a request of the era without sessions.
pub fn to_meta(params: &Value) -> Option<String> {
    let meta = &params["_meta"];
    let members = [
        (VERSION_KEY, meta[VERSION_KEY].is_string()),
        (CAPABILITIES_KEY, meta[CAPABILITIES_KEY].is_object()),
    ];
    let (key, _) = members.into_iter().find(|(_, fits)| !fits)?;
    Some(format!("its _meta lacks {key}"))
}

/// For any POST, and for the GET of a session's stream.
pub fn to_media_types(request: &Request) -> Option<String> {
    let is_post = request.method() == Method::POST;
    let needed: &[&str] = match *request.method() {
        Method::POST => &["application/json", "text/event-stream"],
        Method::GET => &["text/event-stream"],
        _ => &[],
    };
    let is_listed = |kind: &str| media_types(request.headers(), "accept").any(|own| own == kind);
    match needed.iter().find(|kind| !is_listed(kind)) {
        Some(kind) => Some(format!("its accept header does not list {kind}")),
        None => content_type_objection(request.headers()).filter(|_| is_post),
    }
}

/// For an HTTP request in a session that has agreed on this version.
pub fn to_version_header(request: &Request, agreed: &str) -> Option<String> {
    match header(request, VERSION_HEADER) {
        None => (agreed >= HEADER_SINCE).then(|| format!("it has no {VERSION_HEADER} header")),
        Some(sent) if OLD_VERSIONS.contains(&sent) => None,
        Some(sent) => Some(format!("its {VERSION_HEADER} is {sent}, and not {agreed}")),
    }
}

/// For an HTTP request of the era without sessions, whose headers repeat parts of its body.
pub fn to_routing_headers(request: &Request, method: &str, params: &Value) -> Option<String> {
    let subject = match method {
        "tools/call" | "prompts/get" => params["name"].as_str(),
        "resources/read" => params["uri"].as_str(),
        _ => None,
    };
    let repeated = [
        (VERSION_HEADER, params["_meta"][VERSION_KEY].as_str()),
        ("mcp-method", Some(method)),
        ("mcp-name", subject),
    ];
    repeated.into_iter().find_map(|(name, value)| {
        let (sent, value) = (header(request, name), value?);
        let wrapped = format!("=?base64?{}?=", BASE64_STANDARD.encode(value));
        (sent != Some(value) && sent != Some(&wrapped))
            .then(|| format!("its {name} header does not repeat {value:?}"))
    })
}

/// Whether it is meant for a server of the era without sessions.
pub fn is_of_the_new_era(message: &Value, request: Option<&Request>) -> bool {
    let version = request.and_then(|own| header(own, VERSION_HEADER));
    message["method"] == "server/discover"
        || message["params"]["_meta"][VERSION_KEY].is_string()
        || version.is_some_and(|own| !OLD_VERSIONS.contains(&own))
}

pub fn header<'r>(request: &'r Request, name: &str) -> Option<&'r str> {
    request.headers().get(name)?.to_str().ok()
}
