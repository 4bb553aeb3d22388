//! What a daemon runs among: the mocks, and a folder for its config file.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::peers::Peers;
use crate::relay;

/// How a daemon reaches a mock server.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Carrier {
    Stdio,
    Http,
}

pub struct Rig {
    pub peers: Peers,
    socket: PathBuf,
    relay: PathBuf,
    folder: TempDir,
}

impl Rig {
    pub fn new() -> Result<Self> {
        let folder = TempDir::new()?;
        let socket = folder.path().join("mcp.sock");
        Ok(Self {
            peers: Peers::start(&socket)?,
            socket,
            relay: std::env::current_exe()?,
            folder,
        })
    }

    /// An entry of `mcp_servers`.
    pub fn server(&self, name: &str, carrier: Carrier) -> Value {
        match carrier {
            Carrier::Stdio => json!({
                "name": name,
                "command": self.relay,
                "argv": [relay::FLAG, self.socket, name],
            }),
            Carrier::Http => {
                let endpoint = format!("http://{}/mcp/{name}", self.peers.address);
                json!({"name": name, "endpoint": endpoint})
            }
        }
    }

    /// Writes the config file, and gives its path.
    pub fn write(&self, config: &Value) -> Result<PathBuf> {
        let file = self.folder.path().join("config.json");
        fs::write(&file, config.to_string())?;
        Ok(file)
    }

    /// The live processes that have this rig's folder among their arguments.
    pub fn processes(&self) -> Result<usize> {
        let folder = self.folder.path().to_string_lossy();
        let processes = fs::read_dir("/proc")?.flatten();
        Ok(processes
            .filter_map(|process| fs::read_to_string(process.path().join("cmdline")).ok())
            .filter(|arguments| arguments.contains(&*folder))
            .count())
    }
}
