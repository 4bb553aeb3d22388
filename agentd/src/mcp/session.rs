//! What agentd asks of a connected server: its tools, its resources and their updates.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Once};

use serde_json::json;

use super::bundles::Bundles;
use super::client::{Client, Era, Listening};
use super::content::{self, Contents};
use super::handshake::{Handshake, PROBE_TIMEOUT};
use super::protocol::STATELESS_VERSION;
use super::{MAX_MESSAGE_BYTES, McpError};
use crate::tool::{Arguments, Tool, ToolResult};
use crate::util::clock;
use crate::util::wait::{Deadline, lock};

const MAX_TOOL_PAGES: usize = 1000;
const MAX_READ_REPEATS: u32 = 4;

pub struct Session {
    client: Client,
    /// Whether the server announces changes to its tools.
    pub announces_tools: bool,
    tools: Mutex<Vec<Arc<Tool>>>,
    /// By URI, in the stateless era.
    /// One request for each lets it be dropped without a gap in the rest.
    listening: Mutex<HashMap<String, Listening>>,
    /// Takes them over when there are many.
    bundles: Mutex<Bundles>,
    session_stream: Once,
}

impl Session {
    /// Finishes the handshake: listens for tool changes, and then lists the tools.
    pub fn begin(handshake: Handshake, deadline: &Deadline) -> Result<Self, McpError> {
        let capabilities = handshake.capabilities;
        let session = Self {
            client: handshake.client,
            announces_tools: capabilities["tools"]["listChanged"] == true,
            tools: Mutex::default(),
            listening: Mutex::default(),
            bundles: Mutex::default(),
            session_stream: Once::new(),
        };
        if session.announces_tools {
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
            let payload = self.client.request("tools/list", params, deadline)?;
            bytes += payload.result.get().len();
            if bytes > MAX_MESSAGE_BYTES {
                break;
            }
            let page = payload.members();
            let listed = page.objects("tools");
            let usable = listed.filter_map(|listing| content::tool(&listing, &payload.redactor));
            tools.extend(usable.map(Arc::new));
            let Some(cursor) = page.text("nextCursor").filter(|cursor| !cursor.is_empty()) else {
                return Ok(std::mem::replace(&mut *lock(&self.tools), tools.clone()) != tools);
            };
            params = json!({"cursor": cursor});
        }
        Err(McpError::Violation("lists tools without end"))
    }

    pub fn call(
        &self,
        tool: &Tool,
        arguments: &Arguments,
        deadline: &Deadline,
    ) -> Result<ToolResult, McpError> {
        let result = self.client.call_tool(
            &tool.name,
            &tool.input_schema.to_value(),
            arguments,
            deadline,
        )?;
        content::tool_result(&result)
    }

    /// A read does nothing, so one that meets an outage is sent again.
    pub fn read(&self, uri: &str, deadline: &Deadline) -> Result<Contents, McpError> {
        let mut failures = 0;
        loop {
            match self
                .client
                .request("resources/read", json!({"uri": uri}), deadline)
            {
                Err(error) if error.is_outage() && failures < MAX_READ_REPEATS => {
                    failures += 1;
                    deadline.sleep(clock::backoff(failures).max(error.asked_wait()))?;
                }
                read => return content::resource(&read?),
            }
        }
    }

    /// The id of the `subscriptions/listen` that carries the updates of `uri`.
    pub fn listen_id(&self, uri: &str) -> Option<u64> {
        let own = lock(&self.listening).get(uri).map(|listening| listening.id);
        own.or_else(|| lock(&self.bundles).listen_id(uri))
    }

    pub fn needs_regrouping(&self) -> bool {
        let singles = lock(&self.listening).len();
        self.client.has_costly_streams() && lock(&self.bundles).is_due(singles)
    }

    /// Moves subscriptions to fewer streams. Each stream that it gives begins with a gap.
    pub fn regroup(&self, deadline: impl Fn() -> Deadline) -> Vec<u64> {
        if !self.needs_regrouping() {
            return Vec::new();
        }
        lock(&self.bundles).regroup(&mut lock(&self.listening), &self.client, deadline)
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
        lock(&self.bundles).take_out(uri);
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
        lock(&self.bundles).take_out(uri);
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
