//! The HTTP side of `/mcp`: who may ask, and what counts as a request.

use std::sync::Arc;

use serde_json::{Value, json};

use super::SharedView;
use super::methods::{self, Call, respond};
use super::notifier::Audience;
use crate::config::Config;
use crate::http::Fields;
use crate::http::server::{Request, Response};
use crate::log::event;
use crate::mcp::headers;
use crate::mcp::protocol::{
    META_VERSION, RpcError, SESSION_HEADER, SESSION_VERSIONS, STATELESS_VERSION, VERSION_HEADER,
};
use crate::net::Url;

const MAX_SESSION_ID_BYTES: usize = 128;

pub(super) fn handle(view: &Arc<SharedView>, request: &Request) -> Response {
    let fields = &request.head.fields;
    if let Some(refusal) = refusal(&view.running().0, fields) {
        return refusal;
    }
    if !matches!(request.path(), "/mcp" | "/mcp/") {
        return Response::text(404, "the path is /mcp");
    }
    // A session only ties subscriptions to a stream. Clients without one share the empty id.
    let session = fields.get(SESSION_HEADER).unwrap_or_default();
    match request.head.method.as_str() {
        _ if session.len() > MAX_SESSION_ID_BYTES => Response::text(404, "no such session"),
        "POST" => post(view, request, session),
        "GET" => methods::stream(view, Audience::Session(session.into())),
        "DELETE" => {
            view.notifier.end_session(session);
            Response::empty(200)
        }
        _ => Response::empty(405).with("allow", "GET, POST, DELETE"),
    }
}

/// A client certificate, where one is required, was checked by the handshake.
fn refusal(config: &Config, fields: &Fields) -> Option<Response> {
    let is_ours = |origin: Url| {
        origin.is_loopback()
            || config
                .serve_mcp
                .as_ref()
                .is_some_and(|own| own.origin() == origin.origin())
    };
    if fields
        .get("origin")
        .is_some_and(|origin| !Url::parse(origin).is_ok_and(is_ours))
    {
        return Some(Response::text(403, "requests from this origin are refused"));
    }
    let offered = fields
        .get("authorization")
        .and_then(|value| value.split_once(' '));
    let offered = offered
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        .map(|(_, token)| token.trim_start());
    match config.pod.serve_bearer.as_ref()?.read() {
        Ok(bearer) if offered.is_some_and(|offered| bearer.matches(offered)) => return None,
        Ok(_) => {}
        Err(error) => event!(Warn, "control.bearer.fail", error = error.to_string()),
    }
    Some(Response::text(401, "a valid bearer token is required").with("www-authenticate", "Bearer"))
}

fn post(view: &Arc<SharedView>, request: &Request, session: &str) -> Response {
    let Ok(message) = serde_json::from_slice::<Value>(&request.body) else {
        return respond(
            &Value::Null,
            Err(RpcError::new(RpcError::PARSE, "the body is not JSON")),
        );
    };
    let (id, params) = (&message["id"], &message["params"]);
    let is_response = message.get("result").or(message.get("error")).is_some();
    let method = match message["method"].as_str() {
        Some(method)
            if (id.is_string() || id.is_number()) && (params.is_object() || params.is_null()) =>
        {
            method
        }
        // Answering 202 to a drain that lacks its id would look like success.
        Some(method) if id.is_null() && method.starts_with("notifications/") => {
            return Response::empty(202);
        }
        None if is_response => return Response::empty(202),
        _ => {
            let msg = "expected one JSON-RPC request, with an id and a method";
            return respond(id, Err(RpcError::new(RpcError::INVALID_REQUEST, msg)));
        }
    };
    match is_stateless(method, params, &request.head.fields) {
        Ok(stateless) => methods::dispatch(
            view,
            &Call {
                id,
                method,
                params,
                session,
                stateless,
            },
        ),
        Err(error) => respond(id, Err(error)),
    }
}

/// Finds a request's era.
/// Headers may be left out, for `curl`'s sake, but may not contradict the body.
fn is_stateless(method: &str, params: &Value, fields: &Fields) -> Result<bool, RpcError> {
    let in_header = fields.get(VERSION_HEADER);
    let in_body = params["_meta"][META_VERSION].as_str();
    let contradicts =
        |(name, value): &(String, String)| fields.get(name).is_some_and(|sent| sent != value);
    if in_header
        .zip(in_body)
        .is_some_and(|(header, body)| header != body)
        || headers::routing_headers(method, params)
            .iter()
            .any(contradicts)
    {
        return Err(RpcError::new(
            RpcError::HEADER_MISMATCH,
            "an MCP header contradicts the body",
        ));
    }
    match in_body.or(in_header) {
        Some(STATELESS_VERSION) => Ok(true),
        Some(requested) if !SESSION_VERSIONS.contains(&requested) && method != "initialize" => {
            let data = json!({"requested": requested, "supported": methods::versions()});
            Err(RpcError::new(
                RpcError::UNSUPPORTED_VERSION,
                "unsupported protocol version",
            )
            .with(data))
        }
        _ => Ok(method == "server/discover"),
    }
}
