//! The `exec` tool: a program that `--enable-exec` lists, run with no shell and within limits.

use std::fs::File;
use std::io::{self, Read};
use std::path;
use std::time::Duration;

use serde_json::{Value, json};

use super::{Tool, ToolResult};
use crate::util::child::{self, Group};
use crate::util::wait::{self, Deadline};

const MAX_TIME: Duration = Duration::from_secs(30);
const MAX_OUTPUT_BYTES: usize = 64 << 10;
/// Once the group is dead its pipe closes at once, unless a descendant has left the group.
const OUTPUT_GRACE: Duration = Duration::from_secs(1);

pub fn tool(allowed: &[String]) -> Tool {
    let properties = json!({
        "command": {"type": "string", "enum": allowed, "description": "The program to run."},
        "args": {
            "type": "array",
            "items": {"type": "string"},
            "description": "Its arguments, passed as they are.",
        },
    });
    Tool {
        name: "exec".into(),
        description: "Run a program without a shell, and get its output.".into(),
        input_schema: json!({
            "type": "object",
            "properties": properties,
            "required": ["command"],
            "additionalProperties": false,
        })
        .into(),
    }
}

/// The error is a message for the model.
pub fn call(
    allowed: &[String],
    arguments: &Value,
    deadline: &Deadline,
) -> Result<ToolResult, String> {
    let program = allowed.iter().find(|&path| arguments["command"] == **path);
    let program = program.ok_or_else(|| {
        format!(
            "'command' is not allowed; it must be one of: {}",
            allowed.join(", ")
        )
    })?;
    let args: Option<Vec<String>> = serde_json::from_value(arguments["args"].clone())
        .map_err(|_| "'args' must be an array of strings")?;
    execute(program, &args.unwrap_or_default(), deadline)
        .map_err(|error| format!("the program could not be run: {error}"))
}

/// The caller must have checked that `program` is allowed.
pub fn execute(program: &str, args: &[String], deadline: &Deadline) -> io::Result<ToolResult> {
    let (pipe, writer) = io::pipe()?;
    let (collected, output) = wait::oneshot();
    wait::spawn("exec-output", move || {
        // The pipe closes at the limit, which ends a program that goes on writing.
        let mut bytes = Vec::new();
        let _ = pipe.take(MAX_OUTPUT_BYTES as u64).read_to_end(&mut bytes);
        collected.send(bytes);
    })?;

    // A bare name must be the file that was validated, not whatever PATH finds.
    let command = child::command(path::absolute(program)?, args, &[]);
    let nothing = File::open("/dev/null")?;
    let streams = [nothing.into(), writer.try_clone()?.into(), writer.into()];
    let (exited, exit) = wait::oneshot();
    let group = Group::spawn(&command, streams, |status| exited.send(status))?;
    let status = exit.wait(&deadline.within(MAX_TIME)).ok().flatten();
    group.kill();

    let bytes = output
        .wait(&deadline.within(OUTPUT_GRACE))
        .ok()
        .flatten()
        .unwrap_or_default();
    let mut text = String::from_utf8_lossy(&bytes).into_owned();
    if bytes.len() == MAX_OUTPUT_BYTES {
        text += &format!("\n[output truncated at {MAX_OUTPUT_BYTES} bytes]");
    }
    Ok(match status {
        Some(status) if status.success() => ToolResult::success(text),
        Some(status) => ToolResult::error(format!("{text}\n[{status}]")),
        None => ToolResult::error(format!("{text}\n[timed out, and killed]")),
    })
}
