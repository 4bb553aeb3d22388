//! What must follow each reply of the model, and may follow only once.

use std::time::Duration;

use crate::laws::history::{History, Origin};
use crate::laws::law::{Findings, Law};
use crate::world::{Reply, result_of};

/// No client's own timeout is shorter, however long the suite waits for a slow target.
const LEAST_CLIENT_TIMEOUT: Duration = Duration::from_secs(20);

pub fn laws() -> Vec<Law> {
    vec![
        Law {
            id: "laws/call-is-awaited",
            requirement: "RELOAD-KEEPS-WORK",
            says: "A model call is given up only for a drain, a cancellation or a deadline.",
            after: &["reload/run-in-flight-survives"],
            judge: call_is_awaited,
        },
        Law {
            id: "laws/tool-is-called-once",
            requirement: "SERVER-CALL-COMPLETES",
            says: "Each offered tool that the model asks for is called once, with its arguments, \
                   whatever has become of its server's entry.",
            after: &["servers/step-in-flight-keeps-its-servers-*"],
            judge: tool_is_called_once,
        },
        Law {
            id: "laws/result-reaches-the-model",
            requirement: "RUN-TOOLS",
            says: "The next step has each tool's result, under the id of its own call.",
            after: &["startup/a-run-calls-a-tool"],
            judge: result_reaches_the_model,
        },
        Law {
            id: "laws/run-goes-on",
            requirement: "RELOAD-KEEPS-WORK",
            says: "A step that calls tools is followed by one more, unless a budget that the run \
                   began with is spent.",
            after: &[
                "reload/run-in-flight-survives",
                "limits/run-keeps-the-budget-it-began-with",
            ],
            judge: run_goes_on,
        },
        Law {
            id: "laws/failed-call-is-retried",
            requirement: "ENDPOINT-RETRIES",
            says: "A call that gets a 429 or a 5xx is made again.",
            after: &[
                "startup/server-error-is-retried",
                "startup/rate-limit-is-retried",
            ],
            judge: failed_call_is_retried,
        },
    ]
}

fn call_is_awaited(history: &History, found: &mut Findings) {
    for call in &history.calls {
        let Some((at, None)) = call.end else {
            continue;
        };
        // A target's client has a timeout of its own.
        let is_early = history.between(call.at, at) < patience(history);
        let has_exited = history
            .exit
            .is_some_and(|(exit, _)| !history.may_be_draining(exit));
        if is_early && !has_exited && !history.may_be_draining(at) && !history.may_be_over(call, at)
        {
            let expected = format!(
                "the target to wait for the reply to call {}",
                call.sent.number
            );
            found.breach(at, expected, "it closed the connection");
        }
    }
}

fn tool_is_called_once(history: &History, found: &mut Findings) {
    for call in &history.calls {
        for (_, tool, server) in &call.tools {
            let what = format!("the call of {} {}", tool.name, tool.arguments);
            // The suite's own arguments tell one use from another.
            let is_told_apart = tool.arguments.to_string().contains(crate::world::QUERY);
            if !is_told_apart || !history.is_sound(server, call.begun, history.end) {
                continue;
            }
            let mut made = history.tool_calls(server, tool);
            let Some((replied, _)) = call.reply() else {
                continue;
            };
            match (made.next(), made.next()) {
                (Some(_), Some(again)) => found.breach(
                    again.at,
                    format!("{what} to be made once"),
                    "it is repeated",
                ),
                (None, _)
                    if history.drain_asked.is_none() && !history.may_be_over(call, history.end) =>
                {
                    match history.next_step(call) {
                        Some(next) => found.breach(next.at, what, next.sent.last_message()),
                        None => drop(found.owes(replied, what)),
                    }
                }
                _ => {}
            }
        }
    }
}

fn result_reaches_the_model(history: &History, found: &mut Findings) {
    for call in &history.calls {
        let Origin::Step { after } = call.origin else {
            continue;
        };
        let earlier = &history.calls[after];
        for (index, tool, server) in earlier.tools.iter().copied() {
            let made = history
                .tool_calls(server, tool)
                .find(|made| made.at < call.at);
            // A target's client may give up on a result that is long in coming.
            let is_due = made
                .is_some_and(|made| history.between(made.at, call.at) < patience(history))
                && history.is_sound(server, earlier.begun, call.at)
                && !history.may_be_forced(call.at);
            let own = call.sent.result_for(&earlier.sent.id_of_tool_use(index));
            let text = own.map(|part| part.to_string());
            if is_due
                && !text
                    .as_deref()
                    .unwrap_or(call.sent.text())
                    .contains(&result_of(server))
            {
                let expected = format!("the result of {} in call {}", tool.name, call.sent.number);
                found.breach(
                    call.at,
                    expected,
                    text.unwrap_or_else(|| call.sent.last_message()),
                );
            }
        }
    }
}

fn run_goes_on(history: &History, found: &mut Findings) {
    for (index, call) in history.calls.iter().enumerate() {
        let Some((replied, Reply::Tools { .. })) = call.reply() else {
            continue;
        };
        let (step, number) = (call.sent.step(), call.sent.number);
        let is_next = |own: &&crate::laws::history::Call| {
            own.origin == Origin::Step { after: index } && own.retries.is_none()
        };
        let mut next = history.calls.iter().filter(is_next);
        match (next.next(), next.next()) {
            (Some(_), Some(again)) => {
                found.breach(
                    again.at,
                    format!("one step to follow call {number}"),
                    again.sent,
                );
            }
            (None, _) if history.must_go_on(call) => {
                found.owes(
                    replied,
                    format!("step {} of the run, after call {number}", step + 1),
                );
            }
            _ => {}
        }
    }
}

fn failed_call_is_retried(history: &History, found: &mut Findings) {
    for (index, call) in history.calls.iter().enumerate() {
        let Some((
            at,
            Reply::Raw {
                status: 429 | 500..=599,
                ..
            },
        )) = call.reply()
        else {
            continue;
        };
        // How often is the target's choice, and a run may be started afresh with newer contents.
        let is_repeated = history.calls[index + 1..].iter().any(|own| {
            let is_afresh = call.quoted().is_some()
                && own.quoted().map(|own| own.0) == call.quoted().map(|own| own.0);
            own.retries == Some(index) || (is_afresh && own.at > at)
        });
        if call.retries.is_none() && !is_repeated && history.must_go_on(call) {
            found.owes(at, format!("call {} to be made again", call.sent.number));
        }
    }
}

/// How long a target must wait for a reply.
fn patience(history: &History) -> Duration {
    history.world.timeout().min(LEAST_CLIENT_TIMEOUT)
}
