//! What agentd asks of a connected server: its tools, its resources and their updates.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Once};

use serde_json::{Value, json};

use super::client::{Client, Era, Listening};
use super::handshake::{Handshake, PROBE_TIMEOUT};
use super::protocol::STATELESS_VERSION;
use super::{MAX_MESSAGE_BYTES, McpError};
use crate::tool::{Tool, ToolResult};
use crate::util::wait::{Deadline, lock};

const MAX_TOOL_PAGES: usize = 1000;

pub struct Session {
    client: Client,
    tools: Mutex<Vec<Arc<Tool>>>,
    /// By URI, in the stateless era.
    /// One request for each lets it be dropped without a gap in the rest.
    listening: Mutex<HashMap<String, Listening>>,
    session_stream: Once,
}

impl Session {
    /// Finishes the handshake: listens for tool changes, and then lists the tools.
    pub fn begin(handshake: Handshake, deadline: &Deadline) -> Result<Self, McpError> {
        let capabilities = handshake.capabilities;
        let session = Self {
            client: handshake.client,
            tools: Mutex::default(),
            listening: Mutex::default(),
            session_stream: Once::new(),
        };
        if capabilities["tools"]["listChanged"] == true {
            // A server that will not announce changes still has tools worth using.
            let _ = session.listen_for_tool_changes(&deadline.within(PROBE_TIMEOUT));
        }
        if !capabilities["tools"].is_null() {
            session.refresh_tools(deadline)?;
        }
        Ok(session)
    }

    pub fn client(&self) -> &Client {
        &self.client
    }

    pub fn version(&self) -> &'static str {
        if let Era::Session(version) = self.client.era {
            version
        } else {
            STATELESS_VERSION
        }
    }

    pub fn tools(&self) -> Vec<Arc<Tool>> {
        lock(&self.tools).clone()
    }

    /// Reads every page of `tools/list`, and says whether the tools changed.
    pub fn refresh_tools(&self, deadline: &Deadline) -> Result<bool, McpError> {
        let (mut tools, mut bytes, mut params) = (Vec::new(), 0, json!({}));
        for _ in 0..MAX_TOOL_PAGES {
            let page = self.client.request("tools/list", params, deadline)?;
            bytes += page.to_string().len();
            if bytes > MAX_MESSAGE_BYTES {
                break;
            }
            tools.extend(
                page["tools"]
                    .as_array()
                    .into_iter()
                    .flatten()
                    .filter_map(tool_from_listing)
                    .map(Arc::new),
            );
            let Some(cursor) = page["nextCursor"]
                .as_str()
                .filter(|cursor| !cursor.is_empty())
            else {
                return Ok(std::mem::replace(&mut *lock(&self.tools), tools.clone()) != tools);
            };
            params = json!({"cursor": cursor});
        }
        Err(McpError::Violation("lists tools without end"))
    }

    pub fn call(
        &self,
        tool: &Tool,
        arguments: &Value,
        deadline: &Deadline,
    ) -> Result<ToolResult, McpError> {
        let result = self
            .client
            .call_tool(&tool.name, &tool.input_schema, arguments, deadline)
            .and_then(require_complete)?;
        let text = match result.get("structuredContent") {
            Some(structured) if result["content"][0].is_null() => structured.to_string(),
            _ => text_of(&result["content"]),
        };
        Ok(ToolResult {
            text,
            is_error: result["isError"] == true,
        })
    }

    pub fn read(&self, uri: &str, deadline: &Deadline) -> Result<String, McpError> {
        let params = json!({"uri": uri});
        let result = self.client.request("resources/read", params, deadline)?;
        Ok(text_of(&require_complete(result)?["contents"]))
    }

    pub fn subscribe(&self, uri: &str, deadline: &Deadline) -> Result<(), McpError> {
        if self.client.era != Era::Stateless {
            self.open_session_stream()?;
            return self
                .client
                .request("resources/subscribe", json!({"uri": uri}), deadline)
                .map(drop);
        }
        let listening = self
            .client
            .listen(json!({"resourceSubscriptions": [uri]}), deadline)?;
        if listening.agreed["resourceSubscriptions"][0].is_null() {
            self.client.stop_listening(&listening);
            return Err(McpError::Violation("declined the subscription"));
        }
        let replaced = lock(&self.listening).insert(uri.into(), listening);
        replaced.inspect(|replaced| self.client.stop_listening(replaced));
        Ok(())
    }

    pub fn unsubscribe(&self, uri: &str, deadline: &Deadline) -> Result<(), McpError> {
        if self.client.era != Era::Stateless {
            return self
                .client
                .request("resources/unsubscribe", json!({"uri": uri}), deadline)
                .map(drop);
        }
        let listening = lock(&self.listening).remove(uri);
        listening.inspect(|listening| self.client.stop_listening(listening));
        Ok(())
    }

    fn listen_for_tool_changes(&self, deadline: &Deadline) -> Result<(), McpError> {
        if self.client.era != Era::Stateless {
            return self.open_session_stream();
        }
        let listening = self
            .client
            .listen(json!({"toolsListChanged": true}), deadline)?;
        if listening.agreed["toolsListChanged"] != true {
            self.client.stop_listening(&listening);
        }
        Ok(())
    }

    fn open_session_stream(&self) -> Result<(), McpError> {
        let mut result = Ok(());
        self.session_stream
            .call_once(|| result = self.client.open_session_stream());
        result
    }
}

fn tool_from_listing(listing: &Value) -> Option<Tool> {
    // Model endpoints refuse the whole request over one schema that is not an object's.
    let mut input_schema = Some(&listing["inputSchema"])
        .filter(|schema| schema.is_object())
        .cloned()
        .unwrap_or_default();
    input_schema["type"] = "object".into();
    let description = listing["description"].as_str().unwrap_or_default().into();
    Some(Tool {
        name: listing["name"].as_str()?.into(),
        description,
        input_schema,
    })
}

fn require_complete(result: Value) -> Result<Value, McpError> {
    if result["resultType"] == "input_required" {
        return Err(McpError::Violation(
            "asked for input, which agentd cannot give",
        ));
    }
    Ok(result)
}

/// Content blocks or resource contents, as text. Binary data is named and left out.
fn text_of(blocks: &Value) -> String {
    let render = |block: &Value| {
        let block = block.get("resource").unwrap_or(block);
        match (
            block["text"].as_str(),
            block["type"].as_str(),
            block["uri"].as_str(),
        ) {
            (Some(text), ..) => text.to_owned(),
            (_, Some("resource_link"), Some(uri)) => format!("[link: {uri}]"),
            _ => format!(
                "[{} content left out]",
                block["mimeType"].as_str().unwrap_or("binary")
            ),
        }
    };
    blocks
        .as_array()
        .into_iter()
        .flatten()
        .map(render)
        .collect::<Vec<_>>()
        .join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn binary_blocks_are_named_and_text_is_kept() {
        let blocks = json!([
            {"type": "text", "text": "a"},
            {"type": "image", "mimeType": "image/png", "data": "AAAA"},
            {"type": "resource", "resource": {"uri": "x://y", "text": "b"}},
        ]);
        assert_eq!(text_of(&blocks), "a\n[image/png content left out]\nb");
    }

    #[test]
    fn a_tool_without_a_usable_schema_takes_an_object() {
        let tool = tool_from_listing(&json!({"name": "a", "inputSchema": true})).unwrap();
        assert_eq!(tool.input_schema, json!({"type": "object"}));
    }
}
