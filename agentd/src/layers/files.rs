//! The shapes of the policy and the runtime files, from which their readers and schemas both come.
#![allow(
    rustdoc::broken_intra_doc_links,
    reason = "the doc comments are the schemas' text"
)]

use serde_json::{Value, json};

use super::folder::AgentName;
use super::scalars::{CronExpression, HookName, Point};
use super::template::{Condition, JinjaTemplate};
use crate::config::document::describe::{self, Defs, Describe, Indexed, describe};
use crate::config::document::{Data, Place, Report};
use crate::config::file::{ServerFile, schema_document};
use crate::config::problem::Problem;
use crate::config::servers::ServerName;
use crate::config::values::{Choice, Count, NonEmpty};
use crate::util::words::words;

/// The hooks, or the jobs, of one file.
pub const MAX_ENTRIES: usize = 256;

describe!(
    /// The agentd policy. It is read once, and nothing at runtime can change it.
    #[schema(title = "Policy")]
    pub struct PolicyFile {
        /// Hooks that fire before those of the runtime folder.
        hooks: Entries<HookFile>,
        /// Jobs that the runtime folder can neither remove nor replace.
        cron: Entries<JobFile>,
        /// What the model may do to its own config.
        permissions: PermissionsFile,
        /// The runs that hooks may start after each outside trigger; 25 unless set.
        max_hook_driven_turns: Count<0>,
    }
);

describe!(
    /// What the model may do to its own config.
    #[schema(title = "Permissions")]
    pub struct PermissionsFile {
        /// The self-configuring tools that the model is offered.
        tool: Vec<GatedTool>,
    }
);

describe!(
    /// mcp.json or mcp.yaml in the runtime folder.
    #[schema(title = "mcp")]
    pub struct McpFile {
        /// Servers besides those of the config, whose names they may not take.
        mcp_servers: Vec<Indexed<ServerFile>>,
    }
);

describe!(
    /// cron.json or cron.yaml in the runtime folder.
    #[schema(title = "cron")]
    pub struct CronFile {
        /// Jobs besides those of the policy, whose names they may not take.
        cron: Entries<JobFile>,
    }
);

describe!(
    /// hooks.json or hooks.yaml, in the runtime folder or in agents/NAME.
    #[schema(title = "hooks")]
    pub struct HooksFile {
        /// They fire in this order.
        hooks: Entries<HookFile>,
    }
);

describe!(
    /// profile.json or profile.yaml in agents/NAME.
    #[schema(title = "profile")]
    pub struct ProfileFile {
        /// The servers whose tools the agent gets; all of them unless set.
        allowed_mcp: Vec<ServerName>,
        /// Tools that the agent does not get: a server's tool by its own name, hooks_add,
        /// exec or subagent.spawn.
        tool_deny: Vec<NonEmpty>,
    }
);

describe!(
    /// A hook. It has either a message or an exec.
    #[schema(title = "Hook", required = ["on"])]
    pub struct HookFile {
        /// The point at which it fires.
        on: Point,
        /// A Jinja template for the text that the model gets.
        message: JinjaTemplate,
        /// A program that --enable-exec lists, and its arguments. No shell or template is involved.
        exec: Vec<String>,
        /// The NAME in [hook:NAME]; the point unless set.
        name: HookName,
        /// Whether the message starts a run, or waits for one; true unless set.
        /// An exec starts none.
        wake: bool,
        /// A Jinja template. The hook is skipped when it renders as false or as nothing.
        push_when: Condition,
    }
);

describe!(
    /// Add a hook, which sends you a message at a point in your life cycle.
    /// It takes effect when this run ends.
    #[schema(title = "hooks_add", required = ["on", "message"])]
    pub struct HookArguments {
        /// When it fires. A turn is a run, a task is a subagent, and a skill is a tool call.
        on: Point,
        /// A Jinja template over point, agent_name and, at skill_start and skill_end, tool.
        message: JinjaTemplate,
        /// The label that the message comes with, as [hook:NAME].
        name: HookName,
        /// True, the default, starts a new run with the message.
        /// False adds it to a run that starts anyway.
        wake: bool,
        /// A Jinja template. The hook is skipped when it renders as false or as nothing.
        push_when: Condition,
    }
);

describe!(
    /// A run that the clock starts.
    #[schema(title = "Job", required = ["name", "schedule", "message"])]
    pub struct JobFile {
        /// Unique among the jobs. A reload matches jobs by name.
        name: NonEmpty,
        /// Five cron fields, in UTC.
        schedule: CronExpression,
        /// What the run is asked to do. It is not a template.
        message: NonEmpty,
        /// The folder under agents/ whose profile and hooks the run gets;
        /// the daemon's own unless set.
        agent: AgentName,
        /// True unless set.
        enabled: bool,
    }
);

words!(
    pub enum GatedTool {
        HooksAdd = "hooks_add",
    }
);

/// A list of at most [`MAX_ENTRIES`].
#[derive(Default)]
pub struct Entries<T>(pub Vec<Indexed<T>>);

/// The JSON Schema (Draft 2020-12) of the policy.
pub fn policy_schema() -> Value {
    let mut defs = Defs::new();
    PolicyFile::schema(&mut defs);
    document("policy", defs.remove("Policy").unwrap_or_default(), defs)
}

/// The JSON Schema (Draft 2020-12) of the runtime files, with one entry in `$defs` for each.
pub fn runtime_schema() -> Value {
    let mut defs = Defs::new();
    let files = [
        McpFile::schema,
        CronFile::schema,
        HooksFile::schema,
        ProfileFile::schema,
    ];
    let files = files.map(|schema| schema(&mut defs));
    document(
        "runtime",
        json!({"description": "A file of the runtime folder.", "anyOf": files}),
        defs,
    )
}

fn document(name: &str, schema: Value, mut defs: Defs) -> Value {
    if let Some(hook) = defs.get_mut("Hook") {
        hook["oneOf"] = json!([{"required": ["message"]}, {"required": ["exec"]}]);
        hook["properties"]["exec"]["minItems"] = json!(1);
    }
    schema_document(name, schema, defs)
}

impl<T: Describe> Describe for Entries<T> {
    fn schema(defs: &mut Defs) -> Value {
        json!({"type": "array", "items": T::schema(defs), "maxItems": MAX_ENTRIES})
    }

    fn read(place: &Place<'_>, report: &mut Report) -> Option<Self> {
        if matches!(place.data(), Some(Data::Array(items)) if items.len() > MAX_ENTRIES) {
            report.add(place, Problem::too_many("entries", MAX_ENTRIES));
            return None;
        }
        Vec::read(place, report).map(Self)
    }
}

impl Describe for bool {
    fn schema(_: &mut Defs) -> Value {
        json!({"type": "boolean"})
    }

    fn read(place: &Place<'_>, report: &mut Report) -> Option<Self> {
        match *place.data()? {
            Data::Bool(value) => Some(value),
            _ => describe::mismatch(place, "true or false", report),
        }
    }
}

impl Choice for GatedTool {}
