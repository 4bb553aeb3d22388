//! Carries out one tool call of a step, which may be to spawn a subagent.

use std::sync::Arc;
use std::thread;
use std::time::Instant;

use serde_json::Value;

use super::{Run, log_limit, status};
use crate::agent::toolbox::Target;
use crate::agent::{RunError, Task};
use crate::config::Config;
use crate::extension::Moment;
use crate::intel::ToolCall;
use crate::log::event;
use crate::mcp::Server;
use crate::metrics;
use crate::reload::gate::Step;
use crate::tool::{ToolResult, exec};
use crate::util::clock;

impl Run {
    /// Whatever goes wrong with a call is an observation for the model, not a failure of the run.
    pub(super) fn call_tool(
        &mut self,
        call: &ToolCall,
        target: Option<Target>,
        config: &Config,
        step: &Step<'_, Server>,
        holds_secret: bool,
    ) -> ToolResult {
        let began = Instant::now();
        let (server, tool) = target.as_ref().map_or((None, "unknown"), Target::names);
        event!(Info, "tool.call", server = server, tool = tool);
        if target.is_some() {
            self.notify(Moment::ToolStart { server, tool });
        }
        self.has_acted |= target.is_some() && call.arguments.is_object() && !holds_secret;
        let mut logged_error = None;
        let result = match &target {
            None => Err(format!("there is no tool named {}", call.name)),
            Some(_) if !call.arguments.is_object() => {
                Err("the arguments must be a JSON object".into())
            }
            Some(_) if holds_secret => {
                let refusal = "the call was not made: its arguments hold a secret of the daemon's";
                logged_error = Some(refusal.into());
                Err(refusal.into())
            }
            Some(Target::Subagent) => self.spawn(&call.arguments, step).map(ToolResult::success),
            Some(Target::Extra(extra)) => {
                (extra.call)(&call.arguments, &self.deadline).map(ToolResult::success)
            }
            Some(Target::Exec) => exec::call(&config.enable_exec, &call.arguments, &self.deadline),
            Some(Target::Server(server, tool)) => server
                .call(tool, &call.arguments, &self.deadline)
                .map_err(|error| {
                    logged_error = Some(error.for_log());
                    error.to_string()
                }),
        };
        let result = result.unwrap_or_else(ToolResult::error);
        if result.is_error {
            metrics::TOOL_CALLS_FAILED.add(1);
        } else {
            metrics::TOOL_CALLS_OK.add(1);
        }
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
            .filter(|text| !text.trim().is_empty())
            .ok_or("'instruction' must be a non-empty string")?;
        let task = Task {
            instruction: Some(instruction.into()),
            resource: None,
        };
        let agent = Some(&arguments["agent"]).filter(|agent| !agent.is_null());
        let agent = agent
            .map(|agent| agent.as_str().ok_or("'agent' must be a string"))
            .transpose()?;
        let (gate, extension) = (&self.context.gate, &self.context.extension);
        let role = extension.choose_agent(&gate.config(), Some(&self.role), agent)?;
        let config = gate.admit_subagent()?;
        let budget = self.budget.allow_subagent(&config).map_err(|limit| {
            log_limit(limit);
            format!("no subagent was spawned: {}", RunError::Spent(limit))
        })?;
        self.subagents += 1;
        let mut subagent = Self {
            context: Arc::clone(&self.context),
            path: format!("{}.{}", self.path, self.subagents),
            budget,
            deadline: self.deadline.within(config.deadline()),
            subagents: 0,
            history: Vec::new(),
            has_acted: false,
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
        self.budget.absorb(&subagent.budget);
        self.notify(Moment::SubagentEnd {
            subagent: &subagent.role,
            status: status(&result),
        });
        result.map_err(|error| format!("the subagent gave no answer: {}", error.with_text()))
    }
}
