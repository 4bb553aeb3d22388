//! What any JSON-RPC client counts on (RFC 0005 §3), in each MCP era that the target serves.

use serde_json::{Value, json};

use super::support::start;
use crate::check::Check;
use crate::types::{Capability, Era, Outcome, Stop, ensure, ensure_eq, mismatch};
use crate::world::{Control, ControlReply, World, spawn_params};

const METHOD_NOT_FOUND: i32 = -32601;
const INVALID_PARAMS: i32 = -32602;
const RESOURCE_NOT_FOUND: i32 = -32002;

/// RFC 0005 §3.2 allows either for a malformed `tools/call`.
const MALFORMED_CALL: [i32; 2] = [METHOD_NOT_FOUND, INVALID_PARAMS];

pub fn checks() -> Vec<Check> {
    vec![
        surface_answers(),
        ping_is_answered(),
        unknown_method_is_refused(),
        unknown_resource_is_refused(),
        unknown_tool_is_refused(),
        bad_arguments_are_refused(),
        notification_gets_no_reply(),
        malformed_json_is_outlived(),
    ]
}

fn surface_answers() -> Check {
    Check::with_id("control/surface-answers")
        .requirement("CONTROL-JSON-RPC")
        .description(
            "Start with --serve-mcp on loopback HTTP. It answers server/discover or initialize.",
        )
        .after("startup/reactive-runs-on-an-update")
        .needs(Capability::ConfigEffective)
        .body(|world| Control::start_if_offered(world).map(drop))
}

fn ping_is_answered() -> Check {
    Check::with_id("control/ping-is-answered")
        .requirement("CONTROL-JSON-RPC")
        .description("After initialize, call ping. There is a result, under the request's id.")
        .after("control/surface-answers")
        .body(|world| {
            let (_daemon, mut control) = start(world)?;
            if control.era == Era::New && control.initialize().is_err() {
                return Err(Stop::Inapplicable(
                    "the target serves control only in the era that has no ping".into(),
                ));
            }
            let reply = ask(&control, "ping", json!({}))?;
            let is_answered = reply.message["result"].is_object();
            ensure(is_answered, "a result for ping", reply)
        })
}

fn unknown_method_is_refused() -> Check {
    Check::with_id("control/unknown-method-is-refused")
        .requirement("CONTROL-JSON-RPC")
        .description("In each era, call a method that does not exist. The error is -32601.")
        .after("control/surface-answers")
        .body(|world| {
            in_each_era(world, |control| {
                ask(control, "marmalade/stir", json!({}))?.expect_error(METHOD_NOT_FOUND)
            })
        })
}

fn unknown_resource_is_refused() -> Check {
    Check::with_id("control/unknown-resource-is-refused")
        .requirement("CONTROL-JSON-RPC")
        .description(
            "In each era, read a resource that does not exist. The error is -32002, or in the \
             era without sessions also -32602.",
        )
        .after("control/surface-answers")
        .body(|world| {
            in_each_era(world, |control| {
                let reply = ask(
                    control,
                    "resources/read",
                    json!({"uri": "agent://marmalade"}),
                )?;
                match control.era {
                    Era::Old => reply.expect_error(RESOURCE_NOT_FOUND),
                    Era::New => expect_either(&reply, [INVALID_PARAMS, RESOURCE_NOT_FOUND]),
                }
            })
        })
}

fn unknown_tool_is_refused() -> Check {
    Check::with_id("control/unknown-tool-is-refused")
        .requirement("CONTROL-JSON-RPC")
        .description(
            "In each era, call a tool that does not exist, with the arguments of subagent.spawn. \
             The error is -32601 or -32602.",
        )
        .after("control/surface-answers")
        .body(|world| {
            let mut params = spawn_params();
            params["name"] = "marmalade.stir".into();
            in_each_era(world, |control| {
                expect_either(&ask(control, "tools/call", params.clone())?, MALFORMED_CALL)
            })
        })
}

fn bad_arguments_are_refused() -> Check {
    Check::with_id("control/bad-arguments-are-refused")
        .requirement("CONTROL-JSON-RPC")
        .description(
            "In each era, call subagent.spawn with no instruction, and with a list for one. The \
             error is -32601 or -32602, or the result has isError.",
        )
        .after("control/surface-answers")
        .body(|world| {
            in_each_era(world, |control| {
                for arguments in [json!({}), json!({"instruction": [1]})] {
                    let mut params = spawn_params();
                    params["arguments"] = arguments;
                    let reply = ask(control, "tools/call", params)?;
                    // MCP has a tool report bad arguments itself, so that a model can mend them.
                    if reply.message["result"]["isError"] != true {
                        expect_either(&reply, MALFORMED_CALL)?;
                    }
                }
                Ok(())
            })
        })
}

fn notification_gets_no_reply() -> Check {
    Check::with_id("control/notification-gets-no-reply")
        .requirement("CONTROL-JSON-RPC")
        .description(
            "In each era, send notifications/cancelled and a notification that does not exist. \
             Each is accepted without a JSON-RPC reply, or refused by its HTTP status.",
        )
        .after("control/surface-answers")
        .body(|world| {
            in_each_era(world, |control| {
                for method in ["notifications/cancelled", "notifications/marmalade"] {
                    let reply = control.notify(method, json!({"requestId": 9_999}))?;
                    let has = |member| reply.message.get(member).is_some();
                    // The body of a refusal may be an error without an id.
                    let is_refusal = reply.status >= 400 && reply.message["id"].is_null();
                    let is_silent = !has("result") && (!has("error") || is_refusal);
                    ensure(is_silent, format!("no reply to {method}"), &reply)?;
                }
                control.expect_an_answer()
            })
        })
}

fn malformed_json_is_outlived() -> Check {
    Check::with_id("control/malformed-json-is-outlived")
        .requirement("CONTROL-JSON-RPC")
        .description(
            "In each era, post half a request, nothing, and JSON that is no object. After each, \
             the next request is answered.",
        )
        .after("control/surface-answers")
        .body(|world| {
            in_each_era(world, |control| {
                for text in [r#"{"jsonrpc": "2.0", "id": 1, "method":"#, "", "null", "[]"] {
                    // It may as well hang up.
                    drop(control.post_text("tools/list", text));
                    let outcome = control.expect_an_answer();
                    outcome.map_err(|stop| stop.within(format!("after the body {text:?}")))?;
                }
                Ok(())
            })
        })
}

fn in_each_era(world: &World, judge: impl Fn(&Control) -> Outcome) -> Outcome {
    let (_daemon, mut control) = start(world)?;
    if control.era == Era::New {
        judge(&control).map_err(|stop| stop.within("in the era without sessions"))?;
        if control.initialize().is_err() {
            return Ok(());
        }
    }
    judge(&control).map_err(|stop| stop.within("in the era of sessions"))
}

/// A client would never match a reply under another id with its request.
fn ask(control: &Control, method: &str, params: Value) -> Outcome<ControlReply> {
    let reply = control.call(method, params)?;
    if reply.message.is_null() {
        return Err(mismatch(format!("a JSON-RPC reply to {method}"), reply));
    }
    let what = format!("the id of the reply to {method}");
    ensure_eq(&what, Some(control.last_id()), reply.message["id"].as_u64())?;
    Ok(reply)
}

fn expect_either(reply: &ControlReply, [one, other]: [i32; 2]) -> Outcome {
    let code = &reply.message["error"]["code"];
    let expected = format!("JSON-RPC error {one} or {other}");
    ensure(code == one || code == other, expected, reply)
}
