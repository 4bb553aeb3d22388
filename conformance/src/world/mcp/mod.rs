//! Mock MCP servers, in both eras, over stdio and Streamable HTTP.

mod handle;
mod protocol;
mod stdio;
mod streamable;

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use tokio::runtime::Runtime;

pub use handle::Server;
pub use protocol::{NEW_VERSION, OLD_VERSION};

use super::http;
use protocol::Mock;

/// All the servers of one sandbox, by name.
pub struct Servers {
    mocks: Mutex<HashMap<String, Arc<Mutex<Mock>>>>,
    relay_port: OnceLock<u16>,
}

impl Servers {
    pub fn start(runtime: &Runtime) -> std::io::Result<Arc<Self>> {
        let (mocks, relay_port) = Default::default();
        let servers = Arc::new(Servers { mocks, relay_port });
        let shared = servers.clone();
        let address = http::listen(runtime, move |relay| stdio::serve(shared.clone(), relay))?;
        servers.relay_port.get_or_init(|| address.port());
        Ok(servers)
    }

    fn find(&self, name: &str) -> Option<Arc<Mutex<Mock>>> {
        self.mocks.lock().get(name).cloned()
    }
}
