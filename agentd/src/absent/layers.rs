//! Stands in for `layers` in a build without the `runtime-layers` feature.

use std::time::{Duration, SystemTime};

use serde_json::Value;

use crate::config::diagnostic::Problem;
use crate::config::settings::{AGENT, POLICY, POLICY_SCHEMA, RUNTIME_DIR, RUNTIME_SCHEMA};
use crate::config::{Config, Diagnostic, Inputs, Loaded, Scope};
use crate::log::Field;
use crate::tool::Tool;
use crate::util::wait::Deadline;

const FEATURE: &str = "runtime-layers";

#[derive(Debug, Default)]
pub struct Layers {}

#[derive(Default)]
pub struct Session {}

/// It may use every tool, and has no hooks.
#[derive(Clone)]
pub struct Role;

/// It has no values, so no code that holds one can run.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Summons {}

pub enum Point {
    TaskStart,
    TaskEnd,
    SkillStart,
    SkillEnd,
}

pub fn load(inputs: &Inputs, _scope: Scope, loaded: &mut Loaded) -> Vec<Diagnostic> {
    for setting in [&POLICY, &RUNTIME_DIR, &AGENT] {
        let refusal = inputs.winner(setting).map(|given| {
            given
                .place()
                .diagnose(Problem::lacking(setting.flag, FEATURE))
        });
        loaded.diagnostics.extend(refusal);
    }
    Vec::new()
}

pub fn reload(_running: &Config, _loaded: &mut Loaded) {}

pub fn reload_fields(
    _old: &Config,
    _new: &Config,
    _by_agent: bool,
    _is_up: impl Fn(&str) -> bool,
) -> Vec<Field> {
    Vec::new()
}

pub fn policy_schema() -> Result<Value, Problem> {
    Err(Problem::lacking(POLICY_SCHEMA.flag, FEATURE))
}

pub fn runtime_schema() -> Result<Value, Problem> {
    Err(Problem::lacking(RUNTIME_SCHEMA.flag, FEATURE))
}

impl Summons {
    pub fn kind(&self) -> &'static str {
        match *self {}
    }

    pub fn job(&self) -> Option<&str> {
        match *self {}
    }
}

impl Session {
    pub fn due(&mut self, _config: &Config, _wall: SystemTime) -> Vec<Summons> {
        Vec::new()
    }

    pub fn next_due(&self, _wall: SystemTime) -> Option<Duration> {
        None
    }

    pub fn cast(_config: &Config, agent: Option<&str>) -> Result<Role, String> {
        Role.for_subagent(agent)
    }

    pub fn admit(&mut self, _config: &Config, _role: Option<Role>) -> Role {
        Role
    }

    pub fn summon(&mut self, _config: &Config, summons: &Summons) -> Option<(Role, String)> {
        match *summons {}
    }

    pub fn dismiss(&mut self, _role: Role, _was_cancelled: bool) {}

    pub fn take_reload_wish(&mut self) -> bool {
        false
    }

    pub fn open(&mut self, _config: &Config, _on_done: impl FnOnce()) {}

    pub fn close(&mut self, _config: &Config, _within: Duration, _on_done: impl FnOnce()) {}

    pub fn is_busy(&self) -> bool {
        false
    }

    pub fn settle(&mut self) {}
}

impl Role {
    pub fn for_subagent(&self, agent: Option<&str>) -> Result<Self, String> {
        agent.map_or(Ok(Self), |_| Err(Problem::lacking("'agent'", FEATURE).msg))
    }

    pub fn allows(&self, _config: &Config, _server: Option<&str>, _names: &[&str]) -> bool {
        true
    }

    pub fn hook_tool(&self) -> Option<Tool> {
        None
    }

    pub fn add_hook(&self, _arguments: &Value, _deadline: &Deadline) -> Result<String, String> {
        Err(Problem::lacking("hooks_add", FEATURE).msg)
    }

    pub fn begin_turn(&self, task: String, _is_once: bool, _deadline: &Deadline) -> String {
        task
    }

    pub fn end_turn(&self, _status: &str) {}

    pub fn fire(&self, _point: Point, _facts: &[Field], _deadline: &Deadline) {}

    pub fn agent_name(&self) -> &str {
        "default"
    }
}
