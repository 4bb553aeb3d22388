//! What the mock MCP servers answer, over any transport.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use super::RESOURCE;

pub const TOOL: &str = "echo";

#[derive(Default)]
pub struct Answers {
    /// Whether the servers speak 2026-07-28 instead of a revision with sessions.
    pub is_stateless: bool,
    /// A server that answers nothing.
    pub hung: Option<&'static str>,
    /// A method, and the text of the result that replaces its usual one.
    pub replaced: Option<(&'static str, String)>,
    pub handshakes: usize,
    subscribed: HashSet<String>,
    /// The URIs of each open `subscriptions/listen`, by server and request id.
    listens: HashMap<(String, Value), Vec<String>>,
}

/// A resource that no other server has.
pub fn uri_on(server: &str, index: usize) -> String {
    format!("bench://{server}/{index}")
}

impl Answers {
    /// How many resources a daemon would be sent the updates of.
    pub fn watched(&self) -> usize {
        let uris = self.listens.values().flatten().chain(&self.subscribed);
        uris.collect::<HashSet<_>>().len()
    }

    pub(super) fn end_listen(&mut self, server: &str, id: &Value) {
        self.listens.remove(&(server.into(), id.clone()));
    }

    pub(super) fn reply(&mut self, server: &str, request: &Value) -> Option<String> {
        let (method, params) = (request["method"].as_str()?, &request["params"]);
        if method == "notifications/cancelled" {
            self.end_listen(server, &params["requestId"]);
        }
        let id = request.get("id").filter(|_| self.hung != Some(server))?;
        if method == "subscriptions/listen" {
            return Some(self.acknowledge(server, id, &params["notifications"]));
        }
        let (key, outcome) = match &self.replaced {
            Some((replaced, result)) if *replaced == method => ("result", result.clone()),
            _ => match self.result(server, method, params) {
                Ok(result) => ("result", result.to_string()),
                Err(code) => ("error", json!({"code": code, "message": "no"}).to_string()),
            },
        };
        Some(format!(
            r#"{{"jsonrpc":"2.0","id":{id},"{key}":{outcome}}}"#
        ))
    }

    fn result(&mut self, server: &str, method: &str, params: &Value) -> Result<Value, i64> {
        let uri = params["uri"].as_str().unwrap_or(RESOURCE);
        if uri != RESOURCE && uri.split('/').nth(2) != Some(server) {
            return Err(-32002);
        }
        let capabilities = || json!({"tools": {}, "resources": {"subscribe": true}});
        Ok(match method {
            "server/discover" if self.is_stateless => {
                self.handshakes += 1;
                json!({"supportedVersions": ["2026-07-28"], "capabilities": capabilities()})
            }
            "initialize" => {
                self.handshakes += 1;
                json!({
                    "protocolVersion": params["protocolVersion"],
                    "capabilities": capabilities(),
                    "serverInfo": {"name": "mock", "version": "1"},
                })
            }
            "tools/list" => json!({"tools": [{"name": TOOL, "inputSchema": {"type": "object"}}]}),
            "resources/list" => json!({"resources": [{"uri": RESOURCE, "name": "resource"}]}),
            "resources/read" => json!({"contents": [{"uri": uri, "text": "content"}]}),
            "resources/subscribe" => {
                self.subscribed.insert(uri.into());
                json!({})
            }
            "resources/unsubscribe" => {
                self.subscribed.remove(uri);
                json!({})
            }
            "ping" => json!({}),
            _ => return Err(-32601),
        })
    }

    fn acknowledge(&mut self, server: &str, id: &Value, filter: &Value) -> String {
        let uris = serde_json::from_value(filter["resourceSubscriptions"].clone());
        self.listens
            .insert((server.into(), id.clone()), uris.unwrap_or_default());
        let meta = json!({"io.modelcontextprotocol/subscriptionId": id});
        let acknowledgement = json!({
            "jsonrpc": "2.0",
            "method": "notifications/subscriptions/acknowledged",
            "params": {"_meta": meta, "notifications": filter},
        });
        acknowledgement.to_string()
    }
}
