//! The policy and the runtime folder of one sandbox, and how their hooks show at the model.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

use crate::process::Program;
use crate::types::{Outcome, Setting, ensure, ensure_eq};
use crate::world::{Config, Event, Launch, ModelCall, World};

pub const POLICY: &str = "policy.json";
pub const FOLDER: &str = "runtime";
pub const MCP: &str = "runtime/mcp.json";
pub const CRON: &str = "runtime/cron.json";
pub const HOOKS: &str = "runtime/hooks.json";

/// These two are the daemon's own agent's.
pub const PROFILE: &str = "runtime/agents/default/profile.json";
pub const AGENT_HOOKS: &str = "runtime/agents/default/hooks.json";

/// Writes the layers' files, and launches a daemon that reads them.
pub struct LayerFiles<'w>(&'w World<'w>);

impl<'w> LayerFiles<'w> {
    /// An empty policy and an empty runtime folder.
    pub fn new(world: &'w World<'w>) -> Outcome<Self> {
        std::fs::create_dir(world.path(FOLDER))?;
        let layers = LayerFiles(world);
        layers.put(POLICY, json!({}))?;
        Ok(layers)
    }

    pub fn put(&self, file: &str, contents: impl ToString) -> Outcome {
        Path::new(&self.0.path(file))
            .parent()
            .map(std::fs::create_dir_all)
            .transpose()?;
        self.0.write(file, contents.to_string()).map(drop)
    }

    pub fn hooks(&self, file: &str, hooks: impl IntoIterator<Item = Value>) -> Outcome {
        self.put(file, json!({"hooks": Value::from_iter(hooks)}))
    }

    pub fn launch(&self) -> Launch<'w> {
        self.launch_with(&self.0.inbox_config())
    }

    pub fn launch_with(&self, config: &Config) -> Launch<'w> {
        self.0
            .reactive(config)
            .set(Setting::Policy, self.0.path(POLICY))
            .set(Setting::RuntimeDir, self.0.path(FOLDER))
    }
}

/// The contents of `MCP`. Runtime files have the extension's own format in every dialect.
pub fn server_file(entries: impl IntoIterator<Item = Value>) -> Value {
    json!({"mcp_servers": Value::from_iter(entries)})
}

/// Judges one of the fields that the extension adds to an applied reload.
pub fn expect_field(event: &Event, field: &str, value: impl Into<Value>) -> Outcome {
    let value = value.into();
    ensure(
        *event.own(field) == value,
        format!("{} with {field} {value}", event.name()),
        event.line(),
    )
}

pub fn lists_component(event: &Event, component: &str) -> bool {
    event
        .own("components")
        .as_array()
        .is_some_and(|listed| listed.contains(&component.into()))
}

/// A hook whose text joins each run as it starts.
pub fn message_hook(name: &str) -> Value {
    message_hook_at("turn_start", name)
}

pub fn message_hook_at(point: &str, name: &str) -> Value {
    json!({"on": point, "name": name, "message": "chimes", "wake": false})
}

pub fn with_key(mut object: Value, key: &str, value: impl Into<Value>) -> Value {
    object[key] = value.into();
    object
}

/// The names of the message hooks that a call carries, in order.
pub fn hooks_in(call: &ModelCall) -> Vec<String> {
    static HOOK_TEXT: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\[hook:([^\]]+)\] chimes").expect("a valid pattern"));
    HOOK_TEXT
        .captures_iter(call.text())
        .map(|found| found[1].into())
        .collect()
}

pub fn expect_hooks(call: &ModelCall, names: &[&str]) -> Outcome {
    ensure_eq(
        &format!("the hooks in call {}", call.number),
        names,
        hooks_in(call),
    )
}

/// A program that leaves a trace: it appends its arguments to a file, one to a line.
pub struct Recorder {
    pub program: String,
    trace: String,
}

impl Recorder {
    pub fn new(world: &World, name: &str) -> Outcome<Self> {
        let trace = world.path(&format!("{name}.trace"));
        let program = Program::Recorder {
            trace: trace.clone(),
        };
        Ok(Recorder {
            program: world.write_program(name, &program)?,
            trace,
        })
    }

    pub fn allow<'w>(&self, launch: Launch<'w>) -> Launch<'w> {
        launch
            .set(Setting::Exec, &self.program)
            .switch_on(Setting::AllowTrifecta)
    }

    pub fn hook(&self, point: &str, argument: &str) -> Value {
        json!({"on": point, "exec": [self.program, argument], "wake": false})
    }

    pub fn arguments(&self) -> Vec<String> {
        std::fs::read_to_string(&self.trace)
            .unwrap_or_default()
            .lines()
            .map(String::from)
            .collect()
    }

    pub fn expect_never_run(&self) -> Outcome {
        ensure_eq(
            &format!("the executions of {}", self.program),
            0,
            self.arguments().len(),
        )
    }
}
