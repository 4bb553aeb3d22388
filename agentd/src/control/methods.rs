//! The MCP methods of the control surface, in both eras, and its three resources (RFC 0017 §4.2).

use std::sync::Arc;

use serde_json::{Value, json};

use super::commands::{self, Command};
use super::notifier::Audience;
use super::{SharedView, manifest};
use crate::config;
use crate::http::server::Response;
use crate::mcp::protocol::{
    self, META_SERVER_INFO, RpcError, SESSION_HEADER, SESSION_VERSIONS, STATELESS_VERSION,
};
use crate::util::clock::{self, FOREVER};
use crate::util::wait::{self, Deadline};

pub(super) struct Call<'a> {
    pub id: &'a Value,
    pub method: &'a str,
    pub params: &'a Value,
    pub session: &'a str,
    pub stateless: bool,
}

struct Resource {
    uri: &'static str,
    description: &'static str,
    mime_type: &'static str,
    read: fn(&SharedView) -> Value,
}

static RESOURCES: [Resource; 3] = [
    Resource {
        uri: "agent://config/schema",
        description: "The JSON Schema of the config file.",
        mime_type: "application/schema+json",
        read: |_| config::schema(),
    },
    Resource {
        uri: "agent://config/effective",
        description: "The running config, with secrets masked, its generation and \
            each key's provenance.",
        mime_type: "application/json",
        read: effective_config,
    },
    Resource {
        uri: "agent://capabilities",
        description: "The capabilities manifest.",
        mime_type: "application/json",
        read: |view| manifest::build(&view.running().0, &view.run_id),
    },
];

pub(super) fn versions() -> Vec<&'static str> {
    [STATELESS_VERSION]
        .into_iter()
        .chain(SESSION_VERSIONS)
        .collect()
}

pub(super) fn dispatch(view: &Arc<SharedView>, call: &Call<'_>) -> Response {
    let mut outcome = match call.method {
        "initialize" => {
            return respond(call.id, Ok(initialize_result(call.params)))
                .with(SESSION_HEADER, &clock::ulid());
        }
        "subscriptions/listen" => return listen(view, call),
        "ping" => Ok(json!({})),
        "server/discover" => {
            Ok(json!({"supportedVersions": versions(), "capabilities": capabilities()}))
        }
        "tools/list" => Ok(json!({"tools": commands::tools()})),
        "resources/list" => {
            Ok(json!({"resources": RESOURCES.iter().map(Resource::listing).collect::<Value>()}))
        }
        "resources/templates/list" => Ok(json!({"resourceTemplates": []})),
        "resources/read" => named_resource(call).map(|resource| resource.contents(view)),
        "resources/subscribe" | "resources/unsubscribe" => named_resource(call).map(|resource| {
            view.notifier.set_subscribed(
                call.session,
                resource.uri,
                call.method == "resources/subscribe",
            );
            json!({})
        }),
        method => Command::parse(method, call.params).and_then(|command| submit(view, command)),
    };
    if call.stateless {
        outcome = outcome.map(|result| add_stateless_fields(result, call.method));
    }
    match outcome {
        // The stateless era asks for this status. In a session, it would mean "no such session".
        Err(error) if call.stateless && error.code == RpcError::METHOD_NOT_FOUND => {
            respond_with(404, call.id, Err(error))
        }
        outcome => respond(call.id, outcome),
    }
}

fn listen(view: &Arc<SharedView>, call: &Call<'_>) -> Response {
    let filter = &call.params["notifications"];
    if !filter.is_object() {
        return respond(call.id, Err(commands::invalid("notifications")));
    }
    let is_wanted = |uri: &&str| {
        filter["resourceSubscriptions"]
            .as_array()
            .is_some_and(|uris| uris.iter().any(|wanted| wanted == uri))
    };
    let uris = RESOURCES
        .iter()
        .map(|resource| resource.uri)
        .filter(is_wanted)
        .collect();
    stream(
        view,
        Audience::Listen {
            id: call.id.clone(),
            uris,
            tools: filter["toolsListChanged"] == true,
        },
    )
}

pub(super) fn stream(view: &Arc<SharedView>, audience: Audience) -> Response {
    let Some((key, messages)) = view.notifier.open(audience) else {
        return Response::text(503, "too many streams are open");
    };
    let view = Arc::clone(view);
    Response::events(messages, move || view.notifier.close_stream(key))
}

/// The supervisor answers every command or drops it, so this wait needs no limit of its own.
fn submit(view: &SharedView, command: Command) -> Result<Value, RpcError> {
    let (responder, awaited) = wait::oneshot();
    (view.submit)(command, responder);
    let answered = awaited.wait(&Deadline::after(FOREVER)).ok().flatten();
    answered.unwrap_or_else(|| {
        Err(RpcError::unavailable(
            "the daemon is draining, or the request was cancelled",
        ))
    })
}

fn initialize_result(params: &Value) -> Value {
    let version = SESSION_VERSIONS
        .into_iter()
        .find(|&version| params["protocolVersion"] == version);
    json!({
        "protocolVersion": version.unwrap_or(SESSION_VERSIONS[0]),
        "capabilities": capabilities(),
        "serverInfo": protocol::implementation(),
    })
}

fn capabilities() -> Value {
    json!({"tools": {"listChanged": true}, "resources": {"subscribe": true}})
}

/// Adds what the stateless era requires of a result.
/// Nothing here may be cached: a reload changes it.
fn add_stateless_fields(mut result: Value, method: &str) -> Value {
    result["resultType"] = "complete".into();
    result["_meta"] = json!({META_SERVER_INFO: protocol::implementation()});
    if method.ends_with("/list") || matches!(method, "server/discover" | "resources/read") {
        result["ttlMs"] = 0.into();
        result["cacheScope"] = "private".into();
    }
    result
}

fn named_resource(call: &Call<'_>) -> Result<&'static Resource, RpcError> {
    let uri = call.params["uri"]
        .as_str()
        .ok_or_else(|| commands::invalid("uri"))?;
    let code = if call.stateless {
        RpcError::INVALID_PARAMS
    } else {
        RpcError::RESOURCE_NOT_FOUND
    };
    RESOURCES
        .iter()
        .find(|resource| resource.uri == uri)
        .ok_or_else(|| RpcError::new(code, "resource not found").with(json!({"uri": uri})))
}

fn effective_config(view: &SharedView) -> Value {
    let (config, generation) = view.running();
    let mut document = config.redacted(|_| true);
    document["run_id"] = view.run_id.as_str().into();
    document["generation"] = generation.into();
    document["provenance"] = config.provenance();
    document
}

impl Resource {
    fn listing(&self) -> Value {
        let name = self.uri.trim_start_matches("agent://");
        json!({
            "uri": self.uri,
            "name": name,
            "description": self.description,
            "mimeType": self.mime_type,
        })
    }

    /// The schema's text is byte for byte what `--config-schema` prints.
    fn contents(&self, view: &SharedView) -> Value {
        let text = format!("{:#}\n", (self.read)(view));
        json!({"contents": [{"uri": self.uri, "mimeType": self.mime_type, "text": text}]})
    }
}

/// The HTTP form of a JSON-RPC response.
pub(super) fn respond(id: &Value, outcome: Result<Value, RpcError>) -> Response {
    const BAD_REQUEST: [i64; 4] = [
        RpcError::PARSE,
        RpcError::INVALID_REQUEST,
        RpcError::HEADER_MISMATCH,
        RpcError::UNSUPPORTED_VERSION,
    ];
    let status = match &outcome {
        Err(error) if BAD_REQUEST.contains(&error.code) => 400,
        _ => 200,
    };
    respond_with(status, id, outcome)
}

fn respond_with(status: u16, id: &Value, outcome: Result<Value, RpcError>) -> Response {
    Response::new(
        status,
        "application/json",
        format!("{}\n", protocol::response(id, outcome)),
    )
}
