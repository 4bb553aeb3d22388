//! All the mock servers of one sandbox, by name.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::protocol::Mock;

#[derive(Default)]
pub struct Servers {
    pub mocks: Mutex<HashMap<String, Arc<Mutex<Mock>>>>,
    pub relay_port: OnceLock<u16>,
}

impl Servers {
    pub fn find(&self, name: &str) -> Option<Arc<Mutex<Mock>>> {
        self.mocks.lock().get(name).cloned()
    }
}
