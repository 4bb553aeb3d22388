//! The agent loop: ask the model, make the calls that it asks for, and ask again.

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::budget::{Budget, Limit};
use super::toolbox::{Target, Toolbox};
use super::{Resource, RunError, Runtime, Task};
use crate::config::{Config, Mode};
use crate::extension::{Moment, Role};
use crate::intel::{
    Exchange, IntelError, Prompt, Reply, Retry, ToolCall, {self},
};
use crate::log::{
    Level, event, {self},
};
use crate::mcp::Server;
use crate::metrics;
use crate::reload::gate::Step;
use crate::secret::Redactor;
use crate::tool::{ToolResult, exec};
use crate::util::wait::{Cancel, Deadline};
use crate::util::{clock, text};

/// For one model call, the first included.
const MAX_ATTEMPTS: u32 = 4;
/// The most of a tool's result or a resource that the model is shown.
const MAX_OBSERVATION_BYTES: usize = 256 << 10;

pub struct Run {
    runtime: Arc<Runtime>,
    /// Its `agent_path`, which is also its handle.
    path: String,
    budget: Budget,
    deadline: Deadline,
    subagents: u32,
    history: Vec<Exchange>,
    role: Role,
}

pub struct Outcome {
    pub result: Result<String, RunError>,
    /// Whether it called a tool. If not, running it again repeats no effect.
    pub acted: bool,
}

/// How a step ended.
enum Progress {
    Answer(String),
    Acted,
    Failed(IntelError),
}

impl Run {
    /// Mints the budgets and starts the clock.
    pub fn new(
        runtime: Arc<Runtime>,
        path: String,
        config: &Config,
        cancel: &Cancel,
        role: Role,
    ) -> Self {
        Self {
            runtime,
            path,
            budget: Budget::new(config),
            deadline: cancel.deadline(config.deadline()),
            subagents: 0,
            history: Vec::new(),
            role,
        }
    }

    /// Works on this thread until there is an answer, and logs the end as `end_event`.
    pub fn execute(&mut self, task: Task, end_event: &str) -> Outcome {
        log::act_as(&self.path);
        let mut task = self.wording(task);
        self.notify(Moment::RunStart {
            task: &mut task,
            is_once: self.runtime.gate.config().mode == Mode::Once,
        });
        let result = self.answer(&task);
        self.notify(Moment::RunEnd {
            status: status(&result),
        });
        match &result {
            Err(RunError::Spent(limit)) => log_limit(*limit),
            Err(RunError::Deadline) => event!(Warn, "limit.exceeded", limit = "deadline_secs"),
            _ => {}
        }
        let error = result.as_ref().err();
        let level = if matches!(error, None | Some(RunError::Drained | RunError::Cancelled)) {
            Level::Info
        } else {
            Level::Error
        };
        let fields = [
            ("status", json!(error.map_or("done", RunError::status))),
            ("error", json!(error.map(RunError::to_string))),
            ("steps", json!(self.budget.steps)),
            ("tokens", json!(self.budget.tokens)),
        ];
        log::emit_if_enabled(level, end_event, &fields);
        Outcome {
            result,
            acted: !self.history.is_empty(),
        }
    }

    fn notify(&self, moment: Moment<'_>) {
        self.runtime
            .extension
            .notify(&self.role, moment, &self.deadline);
    }

    /// The task as the model's first message.
    fn wording(&self, task: Task) -> String {
        let instruction = task
            .instruction
            .unwrap_or_else(|| "Handle this update.".into());
        let Some(Resource {
            server,
            uri,
            content,
        }) = task.resource
        else {
            return instruction;
        };
        let state = match content.map_or_else(|| server.read(&uri, &self.deadline), Ok) {
            Ok(content) => format!("Its content follows.\n\n{content}"),
            Err(error) => {
                event!(
                    Warn,
                    "mcp.read.fail",
                    server = server.name,
                    uri = uri,
                    error = error.for_log()
                );
                format!("It could not be read: {error}")
            }
        };
        let redactor = Redactor::knowing(self.runtime.gate.config().secrets());
        format!(
            "{instruction}\n\nThe resource {uri} on the server {} has changed. {}",
            server.name,
            observation(state, &redactor)
        )
    }

    fn answer(&mut self, task: &str) -> Result<String, RunError> {
        let mut failures = 0;
        loop {
            match self.step(task)? {
                Progress::Answer(answer) => return Ok(answer),
                Progress::Acted => failures = 0,
                Progress::Failed(error) => {
                    failures += 1;
                    let left = self.deadline.remaining()?;
                    let pause = retry_pause(&error, failures).filter(|&pause| pause < left);
                    event!(
                        Warn,
                        "intel.fail",
                        error = error.to_string(),
                        retry_in_ms = pause.map(clock::millis)
                    );
                    self.runtime
                        .gate
                        .rest(pause.ok_or(RunError::Intelligence(error))?, &self.deadline)?;
                }
            }
        }
    }

    /// One model call and its tool calls, all on one snapshot.
    fn step(&mut self, task: &str) -> Result<Progress, RunError> {
        let runtime = Arc::clone(&self.runtime);
        let (step, snapshot) = runtime.gate.enter(&self.deadline)?;
        let config = Arc::clone(&snapshot.config);
        self.budget.allow_step(&config).map_err(RunError::Spent)?;

        let toolbox = Toolbox::new(&snapshot).for_role(&*runtime.extension, &self.role, &config);
        let reply = match self.ask(
            &config,
            &Prompt {
                task,
                history: &self.history,
                tools: &toolbox.offers(),
            },
        ) {
            Ok(reply) => reply,
            Err(error) => return Ok(Progress::Failed(error)),
        };
        self.budget.charge_step(reply.tokens);
        if reply.calls.is_empty() {
            return Ok(Progress::Answer(
                Redactor::knowing(config.secrets()).text(reply.text),
            ));
        }

        // From here the step keeps alive only the servers that it has yet to call.
        let targets: Vec<_> = reply
            .calls
            .iter()
            .map(|call| toolbox.find(&call.name))
            .collect();
        drop((toolbox, snapshot));
        let mut results = Vec::new();
        for (call, target) in reply.calls.iter().zip(targets) {
            let result = self.call_tool(call, target, &config, &step);
            let redactor = Redactor::knowing(config.secrets());
            results.push(ToolResult {
                text: observation(result.text, &redactor),
                ..result
            });
            self.deadline.remaining()?;
        }
        self.history.push(Exchange { reply, results });
        Ok(Progress::Acted)
    }

    fn ask(&self, config: &Config, prompt: &Prompt<'_>) -> Result<Reply, IntelError> {
        let began = Instant::now();
        event!(
            Info,
            "intel.call",
            model = config.model,
            step = self.budget.steps + 1
        );
        let reply = intel::call(config, prompt, &self.runtime.tls, &self.deadline)
            .inspect_err(|_| metrics::MODEL_CALLS_FAILED.add(1))?;
        metrics::MODEL_CALLS_OK.add(1);
        metrics::TOKENS.add(reply.tokens);
        event!(
            Info,
            "intel.result",
            tokens = reply.tokens,
            tool_calls = reply.calls.len(),
            ms = clock::millis(began.elapsed())
        );
        Ok(reply)
    }

    /// Whatever goes wrong with a call is an observation for the model, not a failure of the run.
    fn call_tool(
        &mut self,
        call: &ToolCall,
        target: Option<Target>,
        config: &Config,
        step: &Step<'_, Server>,
    ) -> ToolResult {
        let began = Instant::now();
        let (server, tool) = target.as_ref().map_or((None, "unknown"), Target::names);
        event!(Info, "tool.call", server = server, tool = tool);
        if target.is_some() {
            self.notify(Moment::ToolStart { server, tool });
        }
        let mut logged_error = None;
        let result = match &target {
            None => Err(format!("there is no tool named {}", call.name)),
            Some(_) if !call.arguments.is_object() => {
                Err("the arguments must be a JSON object".into())
            }
            Some(Target::Subagent) => self.spawn(&call.arguments, step).map(|text| ToolResult {
                text,
                is_error: false,
            }),
            Some(Target::Extra(extra)) => {
                (extra.call)(&call.arguments, &self.deadline).map(|text| ToolResult {
                    text,
                    is_error: false,
                })
            }
            Some(Target::Exec) => exec::call(&config.enable_exec, &call.arguments, &self.deadline),
            Some(Target::Server(server, tool)) => server
                .call(tool, &call.arguments, &self.deadline)
                .map_err(|error| {
                    logged_error = Some(error.for_log());
                    error.to_string()
                }),
        };
        let result = result.unwrap_or_else(|text| ToolResult {
            text,
            is_error: true,
        });
        if result.is_error {
            &metrics::TOOL_CALLS_FAILED
        } else {
            &metrics::TOOL_CALLS_OK
        }
        .add(1);
        event!(
            Info,
            "tool.result",
            server = server,
            tool = tool,
            is_error = result.is_error,
            error = logged_error,
            ms = clock::millis(began.elapsed())
        );
        if target.is_some() {
            self.notify(Moment::ToolEnd {
                server,
                tool,
                is_error: result.is_error,
            });
        }
        result
    }

    /// Runs a subagent to its end. The error is a message for the model.
    fn spawn(&mut self, arguments: &Value, step: &Step<'_, Server>) -> Result<String, String> {
        let instruction = arguments["instruction"]
            .as_str()
            .filter(|text| !text.trim().is_empty());
        let task = Task {
            instruction: Some(
                instruction
                    .ok_or("'instruction' must be a non-empty string")?
                    .into(),
            ),
            resource: None,
        };
        let agent = Some(&arguments["agent"]).filter(|agent| !agent.is_null());
        let agent = agent
            .map(|agent| agent.as_str().ok_or("'agent' must be a string"))
            .transpose()?;
        let Runtime {
            gate, extension, ..
        } = &*self.runtime;
        let role = extension.choose_agent(&gate.config(), Some(&self.role), agent)?;
        let config = self.runtime.gate.admit_subagent()?;
        let budget = self.budget.allow_subagent(&config).map_err(|limit| {
            log_limit(limit);
            format!("no subagent was spawned: {}", RunError::Spent(limit))
        })?;
        self.subagents += 1;
        let mut subagent = Self {
            runtime: Arc::clone(&self.runtime),
            path: format!("{}.{}", self.path, self.subagents),
            budget,
            deadline: self.deadline.within(config.deadline()),
            subagents: 0,
            history: Vec::new(),
            role,
        };
        metrics::SUBAGENTS.add(1);
        event!(Info, "subagent.spawn", handle = subagent.path);
        self.notify(Moment::SubagentStart {
            subagent: &subagent.role,
        });
        // It gets a thread for the sake of its stack, since `max_depth` may be any number.
        let work = || subagent.execute(task, "subagent.exit").result;
        let result = step.at_boundary(|| {
            thread::scope(|scope| {
                let thread = thread::Builder::new()
                    .name("subagent".into())
                    .spawn_scoped(scope, work)
                    .map_err(RunError::Io)?;
                thread.join().unwrap_or(Err(RunError::Cancelled))
            })
        });
        self.budget.settle(&subagent.budget);
        self.notify(Moment::SubagentEnd {
            subagent: &subagent.role,
            status: status(&result),
        });
        result.map_err(|error| format!("the subagent gave no answer: {error}"))
    }
}

fn status(result: &Result<String, RunError>) -> &'static str {
    result.as_ref().err().map_or("done", RunError::status)
}

fn retry_pause(error: &IntelError, failures: u32) -> Option<Duration> {
    match error.retry() {
        _ if failures >= MAX_ATTEMPTS => None,
        Retry::Never => None,
        Retry::WithBackoff => Some(clock::backoff(failures)),
        Retry::After(pause) => Some(pause),
    }
}

/// Outside text, fit for a prompt. It is masked first, so that the cut cannot split a secret.
fn observation(text: String, redactor: &Redactor) -> String {
    text::clip(redactor.text(text), MAX_OBSERVATION_BYTES)
}

fn log_limit(limit: Limit) {
    event!(Warn, "limit.exceeded", limit = limit.key());
}
