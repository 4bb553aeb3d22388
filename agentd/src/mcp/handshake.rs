//! Finds out which era of the protocol a server speaks.

use std::io::ErrorKind;
use std::time::Duration;

use serde_json::{Value, json};

use super::McpError;
use super::client::{Client, Era};
use super::protocol::{self, SESSION_VERSIONS, STATELESS_VERSION};
use crate::http::HttpError;
use crate::util::wait::Deadline;

/// A server from before `server/discover` may ignore it instead of refusing it.
pub const PROBE_TIMEOUT: Duration = Duration::from_secs(2);

/// A server's era, and what it says it can do.
pub struct Handshake {
    pub client: Client,
    pub capabilities: Value,
}

/// Finds the server's era.
pub fn negotiate(client: &Client, deadline: &Deadline) -> Result<Handshake, McpError> {
    let was_slow = match discover(client, &deadline.within(PROBE_TIMEOUT)) {
        Ok(negotiated) => return Ok(negotiated),
        // The probe reached no server.
        // A server that came up just now must not be taken for an old one.
        Err(McpError::Http(HttpError::Io(error)))
            if error.kind() == ErrorKind::ConnectionRefused =>
        {
            return Err(HttpError::Io(error).into());
        }
        Err(error) => matches!(error, McpError::Interrupted(_)),
    };
    match initialize(client, deadline) {
        // A server that was only slow to start has taken the probe, and now refuses the old era.
        Err(McpError::Refused { .. }) if was_slow => discover(client, deadline),
        result => result,
    }
}

fn discover(client: &Client, deadline: &Deadline) -> Result<Handshake, McpError> {
    let client = client.in_era(Era::Stateless);
    let mut result = client
        .request("server/discover", json!({}), deadline)?
        .to_value();
    if !result["supportedVersions"]
        .as_array()
        .is_some_and(|versions| versions.contains(&STATELESS_VERSION.into()))
    {
        return Err(no_common_version());
    }
    Ok(Handshake {
        client,
        capabilities: result["capabilities"].take(),
    })
}

/// Opens a session, without a probe for the stateless era.
pub fn initialize(client: &Client, deadline: &Deadline) -> Result<Handshake, McpError> {
    let params = json!({
        "protocolVersion": SESSION_VERSIONS[0],
        "capabilities": {},
        "clientInfo": protocol::implementation(),
    });
    let mut result = client.request("initialize", params, deadline)?.to_value();
    let version = SESSION_VERSIONS
        .into_iter()
        .find(|&version| result["protocolVersion"] == version);
    let client = client.in_era(Era::Session(version.ok_or_else(no_common_version)?));
    client.notify("notifications/initialized", json!({}), deadline)?;
    Ok(Handshake {
        client,
        capabilities: result["capabilities"].take(),
    })
}

fn no_common_version() -> McpError {
    McpError::Violation("speaks no protocol version that agentd knows")
}
