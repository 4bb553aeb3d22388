//! The agent loop: ask the model, make the calls that it asks for, and ask again.

mod calls;

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::json;

use super::budget::{Budget, Limit};
use super::toolbox::Toolbox;
use super::{RunContext, RunError, Task, UpdatedResource};
use crate::config::{Config, Mode};
use crate::extension::{Moment, Role};
use crate::intel::{self, Ending, Exchange, IntelError, ModelReply, Prompt, Retry};
use crate::log::{self, Level, event};
use crate::metrics;
use crate::secret::{Redactor, inline};
use crate::tool::ToolResult;
use crate::util::wait::{Cancel, Deadline};
use crate::util::{clock, text};

/// For one model call, the first included.
const MAX_ATTEMPTS: u32 = 4;
/// The most of a tool's result or a resource that the model is shown.
const MAX_OBSERVATION_BYTES: usize = 256 << 10;

pub struct Run {
    context: Arc<RunContext>,
    /// Its `agent_path`, which is also its handle.
    path: String,
    budget: Budget,
    deadline: Deadline,
    subagents: u32,
    history: Vec<Exchange>,
    has_acted: bool,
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
    /// Takes its budgets from `config`, and starts the clock.
    pub fn new(
        context: Arc<RunContext>,
        path: String,
        config: &Config,
        cancel: &Cancel,
        role: Role,
    ) -> Self {
        Self {
            context,
            path,
            budget: Budget::new(config),
            deadline: cancel.deadline(config.deadline()),
            subagents: 0,
            history: Vec::new(),
            has_acted: false,
            role,
        }
    }

    /// Works on this thread until there is an answer, and logs the end as `end_event`.
    pub fn execute(&mut self, task: Task, end_event: &str) -> Outcome {
        log::set_agent(&self.path);
        let mut task = self.first_message(task);
        self.notify(Moment::RunStart {
            task: &mut task,
            is_once: self.context.gate.config().mode == Mode::Once,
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
            ("status", json!(status(&result))),
            ("error", json!(error.map(RunError::to_string))),
            ("steps", json!(self.budget.steps)),
            ("tokens", json!(self.budget.tokens)),
        ];
        log::emit_if_enabled(level, end_event, &fields);
        Outcome {
            result,
            acted: self.has_acted,
        }
    }

    fn notify(&self, moment: Moment<'_>) {
        self.context
            .extension
            .notify(&self.role, moment, &self.deadline);
    }

    /// The task as the model's first message.
    fn first_message(&self, task: Task) -> String {
        let instruction = task
            .instruction
            .unwrap_or_else(|| "Handle this update.".into());
        let Some(UpdatedResource {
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
                    uri = inline::masked_uri(&uri),
                    error = error.for_log()
                );
                format!("It could not be read: {error}")
            }
        };
        let redactor = Redactor::knowing(self.context.gate.config().secrets());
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
                    self.context
                        .gate
                        .sleep(pause.ok_or(RunError::Intelligence(error))?, &self.deadline)?;
                }
            }
        }
    }

    /// One model call and its tool calls, all on one snapshot.
    fn step(&mut self, task: &str) -> Result<Progress, RunError> {
        let context = Arc::clone(&self.context);
        let (step, snapshot) = context.gate.enter(&self.deadline)?;
        let config = Arc::clone(&snapshot.config);
        self.budget.allow_step(&config).map_err(RunError::Spent)?;

        let toolbox = Toolbox::new(&snapshot)
            .for_role(&*context.extension, &self.role, &config)
            .for_endpoint(&config, self.history.is_empty());
        let reply = match self.ask(
            &config,
            &Prompt {
                task,
                history: &self.history,
                tools: &toolbox.offers(),
            },
        ) {
            Ok(reply) => reply,
            Err(IntelError::Filtered(words)) => {
                event!(Warn, "intel.incomplete", reason = words);
                return Err(RunError::Refused(String::new()));
            }
            Err(error) => return Ok(Progress::Failed(error)),
        };
        self.budget.charge_step(reply.tokens);
        if reply.ending != Ending::Complete {
            event!(Warn, "intel.incomplete", reason = reply.reason);
        }
        if reply.calls.is_empty() || !reply.ending.is_whole() {
            return last_words(reply, &config).map(Progress::Answer);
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
            let before = Redactor::knowing(config.secrets());
            let holds_secret =
                before.is_in(&call.arguments.text) || reply.redactor.is_in(&call.arguments.text);
            let result = self.call_tool(call, target, &config, &step, holds_secret);
            // A secret may have rotated during the call.
            let redactor = Redactor::knowing(config.secrets());
            results.push(ToolResult {
                text: observation(before.text(result.text), &redactor),
                ..result
            });
            self.deadline.remaining()?;
        }
        self.history.push(Exchange { reply, results });
        Ok(Progress::Acted)
    }

    fn ask(&self, config: &Config, prompt: &Prompt<'_>) -> Result<ModelReply, IntelError> {
        let began = Instant::now();
        event!(
            Info,
            "intel.call",
            model = config.model,
            step = self.budget.steps + 1
        );
        let reply = intel::call(config, prompt, &self.context.tls, &self.deadline)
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
}

/// A reply that did not come to its own end is no answer, and its tool calls are not made.
fn last_words(reply: ModelReply, config: &Config) -> Result<String, RunError> {
    let text = Redactor::knowing(config.secrets()).text(reply.redactor.text(reply.text));
    match reply.ending {
        Ending::Complete | Ending::Unknown => Ok(text),
        Ending::CutOff | Ending::Failed => Err(RunError::CutOff(text)),
        Ending::Refused => Err(RunError::Refused(text)),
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
        Retry::After(pause) => Some(pause.max(clock::backoff(failures))),
    }
}

/// Outside text, fit for a prompt. It is masked first, so that the cut cannot split a secret.
fn observation(text: String, redactor: &Redactor) -> String {
    text::clip(redactor.text(text), MAX_OBSERVATION_BYTES)
}

fn log_limit(limit: Limit) {
    event!(Warn, "limit.exceeded", limit = limit);
}
