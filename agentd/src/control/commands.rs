//! The requests that have an effect: the `a2a.*` methods and the `subagent.spawn` tool.

use std::time::Duration;

use serde_json::{Value, json};

use crate::agent::{self, RunError};
use crate::mcp::protocol::RpcError;
use crate::util::features;
use crate::util::wait::Reply;

const SPAWN_TOOL: &str = "subagent.spawn";

#[derive(Debug, PartialEq, Eq)]
pub enum Command {
    Drain {
        within: Option<Duration>,
    },
    LameDuck {
        ready: bool,
    },
    Pause {
        paused: bool,
    },
    Cancel {
        handle: Option<String>,
    },
    Reload,
    Spawn {
        instruction: String,
        detach: bool,
        agent: Option<String>,
    },
}

/// Where the supervisor sends a command's result.
/// It is dropped if a drain or a cancel overtakes it.
pub type Responder = Reply<Result<Value, RpcError>>;

/// The `a2a.*` methods of this build.
pub fn operator_methods() -> Vec<&'static str> {
    let reload = features::HOT_RELOAD.then_some("a2a.Reload");
    [
        "a2a.Drain",
        "a2a.LameDuck",
        "a2a.Pause",
        "a2a.Resume",
        "a2a.Cancel",
    ]
    .into_iter()
    .chain(reload)
    .collect()
}

impl Command {
    /// A parameter of the wrong type is an error: read as absent, it could cancel every run.
    pub(super) fn parse(method: &str, params: &Value) -> Result<Self, RpcError> {
        Ok(match method {
            "a2a.Drain" => Self::Drain {
                within: optional(params, "deadline_ms", Value::as_u64)?.map(Duration::from_millis),
            },
            "a2a.LameDuck" => Self::LameDuck {
                ready: optional(params, "ready", Value::as_bool)?.unwrap_or(false),
            },
            "a2a.Pause" => Self::Pause { paused: true },
            "a2a.Resume" => Self::Pause { paused: false },
            "a2a.Cancel" => Self::Cancel {
                handle: optional(params, "handle", Value::as_str)?.map(str::to_owned),
            },
            "a2a.Reload" if features::HOT_RELOAD => Self::Reload,
            "tools/call" if params["name"] == SPAWN_TOOL => {
                let arguments = &params["arguments"];
                let instruction = arguments["instruction"]
                    .as_str()
                    .filter(|text| !text.trim().is_empty());
                Self::Spawn {
                    instruction: instruction.ok_or_else(|| invalid("instruction"))?.into(),
                    agent: optional(arguments, "agent", Value::as_str)?.map(str::to_owned),
                    detach: optional(arguments, "detach", Value::as_bool)?.unwrap_or(false),
                }
            }
            "tools/call" => {
                return Err(RpcError::new(
                    RpcError::INVALID_PARAMS,
                    format!("the only tool is {SPAWN_TOOL}"),
                ));
            }
            _ => return Err(RpcError::method_not_found()),
        })
    }
}

pub(super) fn tools() -> Value {
    let mut schema = agent::spawn_schema();
    schema["properties"]["detach"] = json!({
        "type": "boolean",
        "description": "Return the run's handle at once, instead of its answer.",
    });
    json!([{"name": SPAWN_TOOL, "description": agent::SPAWN_DESCRIPTION, "inputSchema": schema}])
}

/// The result of `subagent.spawn` with `detach`.
pub fn run_accepted(handle: &str) -> Value {
    tool_result(handle, "accepted", handle, false)
}

/// The result of `subagent.spawn` with an agent that cannot run.
pub fn run_refused(handle: &str, reason: &str) -> Value {
    tool_result(handle, "refused", reason, true)
}

/// The result of `subagent.spawn` once its run has ended.
pub fn run_result(handle: &str, result: &Result<String, RunError>) -> Value {
    match result {
        Ok(answer) => tool_result(handle, "done", answer, false),
        Err(error) => tool_result(handle, error.status(), &error.with_text(), true),
    }
}

fn tool_result(handle: &str, status: &str, text: &str, is_error: bool) -> Value {
    json!({
        "content": [{"type": "text", "text": text}],
        "structuredContent": {"handle": handle, "status": status, "text": text},
        "isError": is_error,
    })
}

fn optional<'a, T>(
    params: &'a Value,
    key: &str,
    read: impl Fn(&'a Value) -> Option<T>,
) -> Result<Option<T>, RpcError> {
    params
        .get(key)
        .filter(|value| !value.is_null())
        .map(|value| read(value).ok_or_else(|| invalid(key)))
        .transpose()
}

pub(super) fn invalid(key: &str) -> RpcError {
    RpcError::new(
        RpcError::INVALID_PARAMS,
        format!("'{key}' is missing or has the wrong type"),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_advertised_method_works_without_parameters() {
        for method in operator_methods() {
            assert!(Command::parse(method, &Value::Null).is_ok(), "{method}");
        }
    }

    #[test]
    fn a_handle_of_the_wrong_type_cancels_nothing() {
        assert_eq!(
            Command::parse("a2a.Cancel", &json!({"handle": 1})),
            Err(invalid("handle"))
        );
    }
}
