//! Runtime layers: hooks, cron jobs, servers and profiles that an agent may change while it runs,
//! under a policy that it cannot (feature `runtime-layers`).
//!
//! The write gate is structural. [`load`] is the only code that opens the policy. [`reload`] gets
//! the running policy by value, and reaches the disk only through `folder`, which knows five names.

mod add;
mod append;
mod folder;
mod hook;
mod job;
mod read;
mod role;
mod session;
mod shapes;
mod template;

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::json;

pub use hook::Point;
pub use role::Role;
pub use session::{Session, Summons};
pub use shapes::{policy_schema, runtime_schema};

use crate::config::{Config, Diagnostic, Inputs, Loaded, Scope};
use crate::log::Field;
use folder::Folder;
use hook::Hook;
use job::Job;

/// The policy, and the runtime folder as it was last applied.
#[derive(Debug, Default)]
pub struct Layers {
    fixed: Arc<Fixed>,
    hooks: Vec<Hook>,
    jobs: Vec<Job>,
    /// How many of the config's servers, counted from the end, are the folder's.
    server_count: usize,
    own_agent: Agent,
    other_agents: BTreeSet<String>,
}

/// What only a restart can change.
#[derive(Debug, Default)]
struct Fixed {
    folder: Option<Folder>,
    agent_name: String,
    hooks: Vec<Hook>,
    jobs: Vec<Job>,
    may_add_hooks: bool,
    max_hook_driven_turns: u64,
    enable_exec: Vec<String>,
}

/// What `agents/NAME/` holds.
#[derive(Debug, Default)]
struct Agent {
    name: String,
    profile: Profile,
    hooks: Vec<Hook>,
}

#[derive(Debug, Default, PartialEq, Eq)]
struct Profile {
    /// `None` allows every server.
    allowed_mcp: Option<BTreeSet<String>>,
    tool_deny: BTreeSet<String>,
}

/// Adds the layers to a config at the start of a process. Faults of the flags and the policy go
/// into `loaded`. Bad runtime files are left out, and their faults are returned.
pub fn load(inputs: &Inputs, scope: Scope, loaded: &mut Loaded) -> Vec<Diagnostic> {
    let (fixed, faults) = read::fixed(inputs, &loaded.config, scope);
    loaded.diagnostics.extend(faults);
    read::runtime(Arc::new(fixed), &mut loaded.config, scope)
}

/// Gives a config the `running` policy and the runtime folder as it is now. Any fault is an error.
pub fn reload(running: &Config, loaded: &mut Loaded) {
    let config = &mut loaded.config;
    config
        .mcp_servers
        .truncate(config.mcp_servers.len() - config.layers.server_count);
    let faults = read::runtime(Arc::clone(&running.layers.fixed), config, Scope::Pod);
    loaded.diagnostics.extend(faults);
}

/// What `config.reloaded` says of the layers.
pub fn reload_fields(
    old: &Config,
    new: &Config,
    by_agent: bool,
    is_up: impl Fn(&str) -> bool,
) -> Vec<Field> {
    let [old_servers, servers] = [old, new]
        .map(|config| &config.mcp_servers[config.mcp_servers.len() - config.layers.server_count..]);
    let (old, new) = (&old.layers, &new.layers);
    let seams = [
        ("cron", old.jobs != new.jobs),
        ("mcp", old_servers != servers),
        (
            "per_agent_capability",
            old.own_agent.profile != new.own_agent.profile,
        ),
        ("new_agent", old.other_agents != new.other_agents),
        (
            "hooks",
            old.hooks != new.hooks || old.own_agent.hooks != new.own_agent.hooks,
        ),
    ];
    let components: Vec<_> = seams
        .into_iter()
        .filter_map(|(seam, differs)| differs.then_some(seam))
        .collect();
    // The other seams are swaps of validated values, which cannot fail.
    let failed = Vec::from_iter(
        servers
            .iter()
            .any(|server| !is_up(&server.name))
            .then_some("mcp"),
    );
    vec![
        (
            "source",
            json!(if by_agent { "llm_op" } else { "operator" }),
        ),
        ("components", json!(components)),
        ("failed", json!(failed)),
    ]
}

impl Layers {
    fn enabled_jobs(&self) -> impl Iterator<Item = &Job> {
        self.fixed
            .jobs
            .iter()
            .chain(&self.jobs)
            .filter(|job| job.enabled)
    }
}

impl Profile {
    /// A tool may be denied by any of its `names`.
    fn allows(&self, server: Option<&str>, names: &[&str]) -> bool {
        let is_server_allowed = server
            .zip(self.allowed_mcp.as_ref())
            .is_none_or(|(name, list)| list.contains(name));
        is_server_allowed && !names.iter().any(|name| self.tool_deny.contains(*name))
    }
}
