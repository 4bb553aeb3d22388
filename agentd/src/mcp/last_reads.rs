//! What each resource of a server held when it was last read, so that a run which would see nothing
//! new is not started. It does no I/O.

use std::collections::HashMap;
use std::sync::Mutex;

use super::McpError;
use super::content::Contents;
use crate::util::wait::lock;

/// A digest by URI, or `None` if the read failed. A resource is absent while a run is due for it.
#[derive(Default)]
pub struct LastReads(Mutex<HashMap<String, Option<u64>>>);

impl LastReads {
    /// Takes note of a read, and says whether it found what the last one did.
    pub fn record(&self, uri: &str, read: &Result<Contents, McpError>) -> bool {
        lock(&self.0).insert(uri.into(), digest(read)) == Some(digest(read))
    }

    /// Whether a read shows an update for which no run is due. If so, one is due from now.
    pub fn shows_missed_update(&self, uri: &str, read: &Result<Contents, McpError>) -> bool {
        let mut reads = lock(&self.0);
        let differs = reads.get(uri).is_some_and(|last| *last != digest(read));
        differs && reads.remove(uri).is_some()
    }

    pub fn forget(&self, uri: &str) {
        lock(&self.0).remove(uri);
    }
}

fn digest(read: &Result<Contents, McpError>) -> Option<u64> {
    read.as_ref().ok().map(|contents| contents.digest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_update_is_missed_once_and_not_while_its_run_is_due() {
        let read = |digest| {
            let text = String::new();
            Ok(Contents { text, digest })
        };
        let reads = LastReads::default();
        assert_eq!(
            [1, 1].map(|digest| reads.record("a", &read(digest))),
            [false, true]
        );
        let missed = [1, 2, 3].map(|digest| reads.shows_missed_update("a", &read(digest)));
        assert_eq!(missed, [false, true, false]);
    }
}
