//! The tools of one step, under names that a model endpoint accepts.

use std::collections::{BTreeMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use serde_json::{Value, json};

use crate::config::Config;
use crate::extension::{Extension, ExtraTool, Role};
use crate::intel::{self, ToolOffer};
use crate::log::event;
use crate::mcp::Server;
use crate::reload::gate::Snapshot;
use crate::tool::{Tool, exec};
use crate::util::features;

pub const SPAWN_DESCRIPTION: &str =
    "Give a task to a subagent, which has the same tools and a fresh context, and get its answer.";

const MAX_NAME_BYTES: usize = 64;
const MAX_PREFIX_BYTES: usize = 24;
const MAX_LOGGED_NAMES: usize = 20;

/// What a tool's name stands for.
#[derive(Clone)]
pub enum Target {
    Subagent,
    Exec,
    Extra(ExtraTool),
    Server(Arc<Server>, Arc<Tool>),
}

pub struct Toolbox {
    /// The servers' tools come first, in the config's order.
    tools: Vec<(String, Arc<Tool>, Target)>,
}

impl Toolbox {
    pub fn new(snapshot: &Snapshot<Server>) -> Self {
        let mut tools = Vec::new();
        let mut taken = HashSet::new();
        for server in &snapshot.servers {
            for tool in server.tools() {
                let name = wire_name(&server.name, &tool.name, |name| taken.contains(name));
                if taken.insert(name.clone()) {
                    tools.push((
                        name,
                        Arc::clone(&tool),
                        Target::Server(Arc::clone(server), tool),
                    ));
                }
            }
        }
        // Neither of these names has the `__` that every server's tool has.
        let mut add = |tool: Tool, target| tools.push((tool.name.clone(), Arc::new(tool), target));
        if !snapshot.config.enable_exec.is_empty() {
            add(exec::tool(&snapshot.config.enable_exec), Target::Exec);
        }
        add(
            Tool {
                name: "subagent_spawn".into(),
                description: SPAWN_DESCRIPTION.into(),
                input_schema: spawn_schema().into(),
            },
            Target::Subagent,
        );
        Self { tools }
    }

    /// The tools that `role` has. One that it lacks is neither offered nor found.
    pub fn for_role(mut self, extension: &dyn Extension, role: &Role, config: &Config) -> Self {
        for extra in &role.tools {
            let tool = Arc::clone(&extra.tool);
            self.tools
                .push((tool.name.clone(), tool, Target::Extra(extra.clone())));
        }
        self.tools.retain(|(offered_name, tool, target)| {
            let (server, logged_name) = target.names();
            // A profile need not know that the name was given a leading `_`.
            let was_given_one = server.is_some_and(|server| !server.starts_with('_'));
            let plain_name = offered_name.strip_prefix('_').filter(|_| was_given_one);
            let plain_name = plain_name.unwrap_or(offered_name);
            extension.allows(
                role,
                config,
                server,
                &[&tool.name, logged_name, offered_name, plain_name],
            )
        });
        self
    }

    /// Leaves out the servers' tools for which the endpoint would refuse the whole request.
    pub fn for_endpoint(mut self, config: &Config, should_warn: bool) -> Self {
        let is_own = |target: &Target| !matches!(target, Target::Server(..));
        let own = self.tools.iter().filter(|(.., target)| is_own(target));
        let mut room = intel::max_tools(config) - own.count();
        let mut left_out: BTreeMap<_, Vec<_>> = BTreeMap::new();
        self.tools.retain(|(name, tool, target)| {
            if is_own(target) {
                return true;
            }
            let objection = intel::objection_to(&tool.input_schema, config)
                .or((room == 0).then_some("the endpoint takes no more tools in one request"));
            match objection {
                Some(reason) => left_out.entry(reason).or_default().push(name.clone()),
                None => room -= 1,
            }
            objection.is_none()
        });
        for (reason, names) in left_out.into_iter().filter(|_| should_warn) {
            let tools = &names[..names.len().min(MAX_LOGGED_NAMES)];
            event!(
                Warn,
                "tool.omitted",
                reason = reason,
                count = names.len(),
                tools = tools
            );
        }
        self
    }

    pub fn offers(&self) -> Vec<ToolOffer<'_>> {
        self.tools
            .iter()
            .map(|(name, tool, _)| ToolOffer {
                name,
                description: &tool.description,
                input_schema: &tool.input_schema,
            })
            .collect()
    }

    pub fn find(&self, name: &str) -> Option<Target> {
        self.tools
            .iter()
            .find(|(known, ..)| known == name)
            .map(|(.., target)| target.clone())
    }
}

impl Target {
    /// The `server` and `tool` of its events.
    pub fn names(&self) -> (Option<&str>, &str) {
        match self {
            Self::Subagent => (None, "subagent.spawn"),
            Self::Exec => (None, "exec"),
            Self::Extra(extra) => (None, &extra.tool.name),
            Self::Server(server, tool) => (
                Some(&server.name),
                &tool.name[..tool.name.floor_char_boundary(128)],
            ),
        }
    }
}

pub fn spawn_schema() -> Value {
    let mut schema = json!({
        "type": "object",
        "properties": {
            "instruction": {"type": "string", "description": "What the subagent is to do."},
        },
        "required": ["instruction"],
    });
    if features::RUNTIME_LAYERS {
        let description =
            "Optional: the name of a configured agent, whose profile narrows the subagent's tools.";
        schema["properties"]["agent"] = json!({"type": "string", "description": description});
    }
    schema
}

/// `server__tool`, fitted to `[A-Za-z0-9_-]{1,64}`. A hash of the true names keeps it unique.
fn wire_name(server: &str, tool: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let prefix = &server[..server.floor_char_boundary(MAX_PREFIX_BYTES)];
    let fit = |c: char| {
        if c.is_ascii_alphanumeric() || c == '-' {
            c
        } else {
            '_'
        }
    };
    let mut name: String = format!("{prefix}__{tool}").chars().map(fit).collect();
    // Gemini takes no name that starts with a digit or a dash.
    if !name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_') {
        name.insert(0, '_');
    }
    if name.len() > MAX_NAME_BYTES || is_taken(&name) {
        let mut hasher = DefaultHasher::new();
        (server, tool).hash(&mut hasher);
        name.truncate(MAX_NAME_BYTES - 9);
        name += &format!("_{:08x}", hasher.finish() as u32);
    }
    name
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_that_collide_once_fitted_stay_distinct() {
        let dotted = wire_name("fs", "read.file", |_| false);
        assert_eq!(dotted, "fs__read_file");
        assert_ne!(wire_name("fs", "read_file", |name| name == dotted), dotted);
    }

    #[test]
    fn long_names_that_differ_only_at_the_end_stay_distinct() {
        let [a, b] =
            ["a", "b"].map(|end| wire_name(&"s".repeat(99), &("é".repeat(127) + end), |_| false));
        assert_ne!(a, b);
        assert_eq!(a.len(), MAX_NAME_BYTES);
    }
}
