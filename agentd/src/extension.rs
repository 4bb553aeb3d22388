//! The one way in which code beyond RFC 0017 reaches the daemon.
//!
//! The runtime layers implement [`Extension`]. Each method's default does nothing, which is the
//! daemon as the RFC describes it.
// Without the layers, nothing makes or reads most of these types.
#![cfg_attr(not(feature = "runtime-layers"), allow(dead_code))]

use std::sync::Arc;
use std::time::SystemTime;

use serde_json::Value;

use crate::config::{Config, Diagnostic, Inputs, Loaded, Scope};
use crate::log::Field;
use crate::reload::ReloadTrigger;
use crate::tool::Tool;
use crate::util::opaque::Opaque;
use crate::util::wait::Deadline;
use crate::util::words::words;

/// For each run the daemon calls `admit`, then `allows` and `notify` as it goes, then `release`.
pub trait Extension: Send + Sync {
    /// Adds the extension's own files to a config. An error that must stop a start goes into
    /// `loaded`. Those returned are warnings at a start, and errors in a validation or a reload.
    fn load(&self, _stage: Stage<'_>, _loaded: &mut Loaded) -> Vec<Diagnostic> {
        Vec::new()
    }

    /// Further fields for `config.reloaded`.
    fn reload_fields(&self, _reload: &AppliedReload<'_>) -> Vec<Field> {
        Vec::new()
    }

    /// What the extension wants now. The reactor asks after each event while it serves.
    fn poll(&self, _config: &Config, _may_reload: bool) -> Option<Demand> {
        None
    }

    /// The role for a spawn by `parent`, or else by an operator. The error is for whoever asked.
    fn choose_agent(
        &self,
        _config: &Config,
        _parent: Option<&Role>,
        _name: Option<&str>,
    ) -> Result<Role, String> {
        Ok(Role::default())
    }

    /// The role for work that is about to start, or `None` if it is not to start.
    fn admit(&self, _config: &Config, reason: Reason<'_>) -> Option<Role> {
        matches!(reason, Reason::Trigger(_)).then(Role::default)
    }

    /// Whether a step may use the tool that has these `names`, and is of `server` if it has one.
    fn allows(
        &self,
        _role: &Role,
        _config: &Config,
        _server: Option<&str>,
        _names: &[&str],
    ) -> bool {
        true
    }

    /// Tells of a moment in the work. It may block, so the reactor never calls it.
    fn notify(&self, _role: &Role, _moment: Moment<'_>, _deadline: &Deadline) {}

    /// Takes back a role that `admit` gave, once its work has ended.
    fn release(&self, _role: Role, _was_cancelled: bool) {}
}

/// Why a config is being loaded.
pub enum Stage<'a> {
    /// A start, or `--validate-config`.
    Start {
        inputs: &'a Inputs,
        scope: Scope,
    },
    Reload {
        running: &'a Config,
    },
}

/// A reload at its commit.
pub struct AppliedReload<'a> {
    pub old: &'a Config,
    pub new: &'a Config,
    pub trigger: ReloadTrigger,
    /// Whether the server of that name is connected.
    pub is_up: &'a dyn Fn(&str) -> bool,
}

/// What an extension asks of the reactor.
pub enum Demand {
    /// A reload of the extension's files alone.
    Reload,
    /// Runs to queue, and the time by which to ask again.
    Runs {
        due: Vec<RunRequest>,
        next_poll: Option<SystemTime>,
    },
}

/// A run that an extension asks for. Equal requests are coalesced.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum RunRequest {
    /// A cron job, by its name.
    Job(String),
    /// A hook wakes the agent.
    Wake(ActingAs),
}

/// Whom a run acts as. A run that its hooks wake acts as the same.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ActingAs {
    Own,
    /// A cron job's agent, in place of the daemon's own.
    Instead(String),
    /// The agent of an operator's `subagent.spawn`, within the profile of the daemon's own.
    Within(String),
}

/// Why work is about to start.
pub enum Reason<'a> {
    /// One of the daemon's own triggers. An operator's spawn has its role from `choose_agent`.
    Trigger(Option<Role>),
    /// The extension asked for this run.
    Requested(&'a RunRequest),
    /// No run: only a call of `notify`, on a thread of its own.
    Session(SessionEdge),
}

words!(
    /// The session lasts from readiness to the end of the drain's last run.
    pub enum SessionEdge {
        Start = "session_start",
        End = "session_end",
    }
);

/// What an extension gives to one run or subagent. The default changes nothing.
#[derive(Clone, Default)]
pub struct Role {
    /// The run's instruction, in place of the configured one.
    pub instruction: Option<String>,
    pub tools: Vec<ExtraTool>,
    /// The extension's own record of the run.
    pub state: Arc<Opaque>,
}

/// A tool that an extension provides.
#[derive(Clone)]
pub struct ExtraTool {
    pub tool: Arc<Tool>,
    pub call: Arc<ToolFn>,
}

/// Takes the model's arguments. Both the result and the error are messages for the model.
pub type ToolFn = dyn Fn(&Value, &Deadline) -> Result<String, String> + Send + Sync;

/// What [`Extension::notify`] tells of.
pub enum Moment<'a> {
    Session(SessionEdge),
    /// Of a subagent too. The extension may add to `task`, the model's first message.
    RunStart {
        task: &'a mut String,
        is_once: bool,
    },
    /// Of a subagent too.
    RunEnd {
        status: &'a str,
    },
    /// Told to the parent.
    SubagentStart {
        subagent: &'a Role,
    },
    /// Told to the parent.
    SubagentEnd {
        subagent: &'a Role,
        status: &'a str,
    },
    ToolStart {
        server: Option<&'a str>,
        tool: &'a str,
    },
    ToolEnd {
        server: Option<&'a str>,
        tool: &'a str,
        is_error: bool,
    },
}

impl RunRequest {
    /// The `kind` of its `trigger.fired` event.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Job(_) => "cron",
            Self::Wake(_) => "hook",
        }
    }

    pub fn job(&self) -> Option<&str> {
        match self {
            Self::Job(name) => Some(name),
            Self::Wake(_) => None,
        }
    }
}
