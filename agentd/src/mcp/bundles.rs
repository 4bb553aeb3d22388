//! Subscriptions that share a `subscriptions/listen`. Over HTTP each such request holds a
//! connection and a thread, so thousands cannot have one each.

use std::collections::{BTreeMap, HashMap};

use serde_json::json;

use super::client::{Client, Listening};
use crate::util::wait::Deadline;

/// With fewer subscriptions than this, each keeps its own stream.
const BUNDLE_SIZE: usize = 100;

#[derive(Default)]
pub struct Bundles {
    /// The id of the stream that carries each URI.
    carriers: HashMap<String, u64>,
    whole: HashMap<u64, Listening>,
    /// Streams that still carry a URI which is no longer theirs.
    thinned: Vec<Listening>,
    /// The server has declined a bundle, and is not offered another.
    is_declined: bool,
}

impl Bundles {
    pub fn listen_id(&self, uri: &str) -> Option<u64> {
        self.carriers.get(uri).copied()
    }

    /// The stream goes on carrying it until [`Self::regroup`].
    pub fn take_out(&mut self, uri: &str) {
        let id = self.carriers.remove(uri);
        self.thinned
            .extend(id.and_then(|id| self.whole.remove(&id)));
    }

    /// Whether there is something to regroup, when `singles` URIs have streams of their own.
    pub fn is_due(&self, singles: usize) -> bool {
        !self.thinned.is_empty() || (singles >= BUNDLE_SIZE && !self.is_declined)
    }

    /// Replaces the thinned streams, and bundles `singles`. A stream is closed only once its
    /// successor is open. Gives the new streams' ids: what the old ones had yet to deliver is lost.
    pub fn regroup(
        &mut self,
        singles: &mut HashMap<String, Listening>,
        client: &Client,
        deadline: impl Fn() -> Deadline,
    ) -> Vec<u64> {
        let mut rests: BTreeMap<u64, Vec<String>> = BTreeMap::new();
        let carried = self.carriers.iter();
        for (uri, id) in carried.filter(|(_, id)| !self.whole.contains_key(id)) {
            rests.entry(*id).or_default().push(uri.clone());
        }
        let mut opened = Vec::new();
        for old in std::mem::take(&mut self.thinned) {
            if let Some(rest) = rests.get(&old.id) {
                let Some(id) = self.open(rest, client, &deadline()) else {
                    // Updates of what is no longer wanted are ignored.
                    self.whole.insert(old.id, old);
                    continue;
                };
                opened.push(id);
            }
            client.close_stream(&old);
        }
        let mut uris: Vec<_> = singles.keys().cloned().collect();
        uris.sort();
        for bundle in uris.chunks_exact(BUNDLE_SIZE) {
            let may_ask = !self.is_declined;
            let Some(Some(id)) = may_ask.then(|| self.open(bundle, client, &deadline())) else {
                self.is_declined = true;
                break;
            };
            opened.push(id);
            for old in bundle.iter().filter_map(|uri| singles.remove(uri)) {
                client.close_stream(&old);
            }
        }
        opened
    }

    /// `None` unless the server agrees to all of `uris`.
    fn open(&mut self, uris: &[String], client: &Client, deadline: &Deadline) -> Option<u64> {
        let filter = json!({"resourceSubscriptions": uris});
        let mut listening = client.listen(filter, deadline).ok()?;
        let agreed = listening.agreed.take();
        if agreed["resourceSubscriptions"].as_array().map(Vec::len) != Some(uris.len()) {
            client.close_stream(&listening);
            return None;
        }
        let id = listening.id;
        (self.carriers).extend(uris.iter().map(|uri| (uri.clone(), id)));
        self.whole.insert(id, listening);
        Some(id)
    }
}
