//! What the policy and the runtime folder hold, once they are read and validated.

use std::collections::BTreeSet;
use std::sync::{Arc, LazyLock};

use super::folder::Folder;
use super::hook::Hook;
use super::job::Job;
use crate::config::Config;
use crate::util::opaque::Opaque;

/// The policy, and the runtime folder as it was last applied.
#[derive(Debug, Default)]
pub struct Layers {
    pub policy: Arc<Policy>,
    pub hooks: Vec<Hook>,
    pub jobs: Vec<Job>,
    /// How many of the config's servers, counted from the end, are the folder's.
    pub server_count: usize,
    pub own_agent: Agent,
    pub other_agents: BTreeSet<String>,
}

/// The policy file and the flags that go with it: what only a restart can change.
#[derive(Debug, Default)]
pub struct Policy {
    pub folder: Option<Folder>,
    pub agent_name: String,
    pub hooks: Vec<Hook>,
    pub jobs: Vec<Job>,
    pub may_add_hooks: bool,
    pub max_hook_driven_turns: u64,
    pub enable_exec: Vec<String>,
}

/// What `agents/NAME/` holds.
#[derive(Debug, Default)]
pub struct Agent {
    pub name: String,
    pub profile: Profile,
    pub hooks: Vec<Hook>,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Profile {
    /// `None` allows every server.
    pub allowed_mcp: Option<BTreeSet<String>>,
    pub tool_deny: BTreeSet<String>,
}

impl Layers {
    /// The layers of `config`. They are empty until [`Self::store_in`].
    pub fn of(config: &Config) -> &Arc<Self> {
        static EMPTY: LazyLock<Arc<Layers>> = LazyLock::new(Arc::default);
        config.layers.get().unwrap_or(&EMPTY)
    }

    pub fn store_in(self, config: &mut Config) {
        config.layers = Arc::new(Opaque::new(Arc::new(self)));
    }

    pub fn enabled_jobs(&self) -> impl Iterator<Item = &Job> {
        self.policy
            .jobs
            .iter()
            .chain(&self.jobs)
            .filter(|job| job.enabled)
    }
}

impl Profile {
    /// A tool may be denied by any of its `names`.
    pub fn allows(&self, server: Option<&str>, names: &[&str]) -> bool {
        let is_server_allowed = server
            .zip(self.allowed_mcp.as_ref())
            .is_none_or(|(name, list)| list.contains(name));
        is_server_allowed && !names.iter().any(|name| self.tool_deny.contains(*name))
    }
}
