//! Runtime layers: hooks, cron jobs, servers and profiles that an agent may change while it runs,
//! under a policy that it cannot. This file is their [`Extension`], the daemon's only view of them.
//!
//! Only a start opens the policy. A reload is handed the running one, and reaches the disk only
//! through `folder`, which knows five names.

mod append;
mod files;
mod folder;
mod hook;
mod hooks_add;
mod job;
mod read;
mod resolved;
mod run;
mod scalars;
mod scheduler;
mod template;

use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use serde_json::json;

pub use files::{policy_schema, runtime_schema};

use crate::config::{Config, Diagnostic, Loaded, Scope};
use crate::extension::{
    ActingAs, AppliedReload, Demand, Extension, ExtraTool, Moment, Reason, Role, SessionEdge, Stage,
};
use crate::log::Field;
use crate::reload::ReloadTrigger;
use crate::util::opaque::Opaque;
use crate::util::wait::{Deadline, lock};
use resolved::Layers;
use run::RunLayers;
use scalars::Point;
use scheduler::Scheduler;

/// Only the reactor takes the lock. A run works on the [`RunLayers`] in its role.
#[derive(Default)]
pub struct RuntimeLayers(Mutex<Scheduler>);

impl Extension for RuntimeLayers {
    fn load(&self, stage: Stage<'_>, loaded: &mut Loaded) -> Vec<Diagnostic> {
        let config = &mut loaded.config;
        match stage {
            Stage::Start { inputs, scope } => {
                let (policy, errors) = read::policy(inputs, config, scope);
                loaded.diagnostics.extend(errors);
                read::runtime(Arc::new(policy), config, scope)
            }
            Stage::Reload { running } => {
                // A copy of the running config still has the folder's old servers.
                config
                    .mcp_servers
                    .truncate(config.mcp_servers.len() - Layers::of(config).server_count);
                read::runtime(Arc::clone(&Layers::of(running).policy), config, Scope::Pod)
            }
        }
    }

    fn reload_fields(&self, reload: &AppliedReload<'_>) -> Vec<Field> {
        let (old, new) = (reload.old, reload.new);
        let [old_servers, servers] = [old, new].map(|config| {
            &config.mcp_servers[config.mcp_servers.len() - Layers::of(config).server_count..]
        });
        let (old, new) = (Layers::of(old), Layers::of(new));
        let components = [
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
        let changed: Vec<_> = components
            .into_iter()
            .filter_map(|(name, differs)| differs.then_some(name))
            .collect();
        // The other components are swaps of validated values, which cannot fail.
        let is_any_down = servers.iter().any(|server| !(reload.is_up)(&server.name));
        let failed = Vec::from_iter(is_any_down.then_some("mcp"));
        let source = match reload.trigger {
            ReloadTrigger::Agent => "llm_op",
            _ => "operator",
        };
        vec![
            ("source", json!(source)),
            ("components", json!(changed)),
            ("failed", json!(failed)),
        ]
    }

    fn poll(&self, config: &Config, may_reload: bool) -> Option<Demand> {
        let mut scheduler = lock(&self.0);
        if may_reload && scheduler.take_reload_request() {
            return Some(Demand::Reload);
        }
        Some(Demand::Runs {
            due: scheduler.due(config, SystemTime::now()),
            next_poll: scheduler.next_tick(),
        })
    }

    fn choose_agent(
        &self,
        config: &Config,
        parent: Option<&Role>,
        name: Option<&str>,
    ) -> Result<Role, String> {
        let run = match parent.and_then(run_of) {
            Some(parent) => parent.for_subagent(name),
            None => {
                let acting_as = name.map_or(ActingAs::Own, |name| ActingAs::Within(name.into()));
                RunLayers::load_agent(Layers::of(config), acting_as)
            }
        };
        run.map(role_of)
    }

    fn admit(&self, config: &Config, reason: Reason<'_>) -> Option<Role> {
        match reason {
            Reason::Trigger(chosen) => {
                let chosen = chosen.as_ref().and_then(run_of).cloned();
                Some(role_of(lock(&self.0).admit(config, chosen)))
            }
            Reason::Requested(request) => {
                let (run, instruction) = lock(&self.0).admit_requested(config, request)?;
                Some(Role {
                    instruction: Some(instruction),
                    ..role_of(run)
                })
            }
            Reason::Session(edge) => {
                let run = RunLayers::own(Layers::of(config));
                let has_hooks = run.hooks_at(session_point(edge)).next().is_some();
                has_hooks.then(|| role_of(run))
            }
        }
    }

    fn allows(&self, role: &Role, config: &Config, server: Option<&str>, names: &[&str]) -> bool {
        run_of(role).is_some_and(|run| run.allows(config, server, names))
    }

    fn notify(&self, role: &Role, moment: Moment<'_>, deadline: &Deadline) {
        let Some(run) = run_of(role) else { return };
        let name_of = |subagent| {
            (
                "subagent_name",
                json!(run_of(subagent).map(RunLayers::agent_name)),
            )
        };
        match moment {
            Moment::Session(edge) => run.fire(session_point(edge), &[], deadline),
            Moment::RunStart { task, is_once } => {
                *task = run.begin_turn(std::mem::take(task), is_once, deadline);
            }
            Moment::RunEnd { status } => run.end_turn(status),
            Moment::SubagentStart { subagent } => {
                run.fire(Point::TaskStart, &[name_of(subagent)], deadline);
            }
            Moment::SubagentEnd { subagent, status } => {
                let facts = [name_of(subagent), ("status", json!(status))];
                run.fire(Point::TaskEnd, &facts, deadline);
            }
            Moment::ToolStart { server, tool } => {
                let facts = [("server", json!(server)), ("tool", json!(tool))];
                run.fire(Point::SkillStart, &facts, deadline);
            }
            Moment::ToolEnd {
                server,
                tool,
                is_error,
            } => {
                let facts = [
                    ("server", json!(server)),
                    ("tool", json!(tool)),
                    ("is_error", json!(is_error)),
                ];
                run.fire(Point::SkillEnd, &facts, deadline);
            }
        }
    }

    fn release(&self, role: Role, was_cancelled: bool) {
        if let Some(run) = run_of(&role) {
            lock(&self.0).release(run, was_cancelled);
        }
    }
}

fn role_of(run: RunLayers) -> Role {
    let hooks_add = run.may_add_hooks().then(|| {
        let run = run.clone();
        ExtraTool {
            tool: Arc::new(hooks_add::tool()),
            call: Arc::new(move |arguments, deadline| run.add_hook(arguments, deadline)),
        }
    });
    Role {
        instruction: None,
        tools: Vec::from_iter(hooks_add),
        state: Arc::new(Opaque::new(run)),
    }
}

/// Every role that `role_of` has made has one.
fn run_of(role: &Role) -> Option<&RunLayers> {
    role.state.get()
}

fn session_point(edge: SessionEdge) -> Point {
    match edge {
        SessionEdge::Start => Point::SessionStart,
        SessionEdge::End => Point::SessionEnd,
    }
}
