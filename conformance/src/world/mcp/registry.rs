//! All the mock servers of one sandbox, by name.

use std::collections::HashMap;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::names::mock_at;
use super::protocol::Mock;

#[derive(Default)]
pub struct Servers {
    pub mocks: Mutex<HashMap<String, Arc<Mutex<Mock>>>>,
    pub relay_port: OnceLock<u16>,
    /// In the new era, a subscription to nothing but another's URIs gets an error, and not an
    /// acknowledgement that leaves them out.
    pub refuse_foreign_uris: Arc<AtomicBool>,
}

impl Servers {
    pub fn find(&self, name: &str) -> Option<Arc<Mutex<Mock>>> {
        self.mocks.lock().get(name).cloned()
    }

    /// The mock that a command or a URL's path leads to.
    pub fn at(&self, address: &str) -> Option<Arc<Mutex<Mock>>> {
        (self.find(address)).or_else(|| self.find(mock_at(address).0))
    }
}
