//! What a shard's report holds so that `merge` needs nothing else.

use serde::{Deserialize, Serialize};

use crate::requirements::Profile;

#[derive(Debug, Serialize, Deserialize)]
pub struct ShardSummary {
    pub index: usize,
    pub count: usize,
    /// A digest of the checks that were dealt out, and of the options that decide their results.
    pub plan: String,
    /// How many checks the suite has, in all and in each profile.
    pub total: usize,
    pub profile_sizes: Vec<(Profile, usize)>,
    /// For each of the report's checks, its place among all.
    pub places: Vec<usize>,
    /// The known failures that only all shards together can show to be stale.
    pub known_everywhere: Vec<String>,
}
