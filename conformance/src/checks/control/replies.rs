//! What the operator methods say of themselves (RFC 0015 §4), judged apart from their effects.

use serde_json::{Value, json};

use super::support::start;
use crate::check::Check;
use crate::types::{Capability, EventKind, Field, Outcome, Setting, ensure, ensure_eq};
use crate::world::Control;

pub fn checks() -> Vec<Check> {
    vec![
        drain_reply_counts_the_runs(),
        lame_duck_reply_tells_the_readiness(),
        pause_reply_tells_the_state(),
        cancel_reply_says_cancelling(),
        reload_reply_gives_the_details(),
    ]
}

fn drain_reply_counts_the_runs() -> Check {
    Check::with_id("control/drain-reply-counts-the-runs")
        .requirement("OPERATOR-REPLIES")
        .description(
            "Hold a model call and call a2a.Drain. It returns draining true, and an in_flight \
             that counts the run.",
        )
        .after("control/surface-answers")
        .needs(Capability::Drain)
        .body(|world| {
            let (daemon, control) = start(world)?;
            daemon.hold_next_call()?;
            let fields = expect_flag(&control, "a2a.Drain", json!({}), ("draining", true))?;
            expect_the_run_in("in_flight", &fields)
        })
}

fn lame_duck_reply_tells_the_readiness() -> Check {
    Check::with_id("control/lame-duck-reply-tells-the-readiness")
        .requirement("OPERATOR-REPLIES")
        .description(
            "Call a2a.LameDuck, then call it again with ready true. It returns ready false, and \
             then true.",
        )
        .after("control/surface-answers")
        .needs(Capability::LameDuck)
        .body(|world| {
            let (_daemon, control) = start(world)?;
            expect_flag(&control, "a2a.LameDuck", json!({}), ("ready", false))?;
            let params = json!({"ready": true});
            expect_flag(&control, "a2a.LameDuck", params, ("ready", true)).map(drop)
        })
}

fn pause_reply_tells_the_state() -> Check {
    Check::with_id("control/pause-reply-tells-the-state")
        .requirement("OPERATOR-REPLIES")
        .description(
            "Hold a model call, and call a2a.Pause and a2a.Resume. The first returns paused \
             true and an affected that counts the run, and the second paused false.",
        )
        .after("control/surface-answers")
        .needs(Capability::Pause)
        .body(|world| {
            let (daemon, control) = start(world)?;
            daemon.hold_next_call()?;
            let fields = expect_flag(&control, "a2a.Pause", json!({}), ("paused", true))?;
            expect_the_run_in("affected", &fields)?;
            expect_flag(&control, "a2a.Resume", json!({}), ("paused", false)).map(drop)
        })
}

fn cancel_reply_says_cancelling() -> Check {
    Check::with_id("control/cancel-reply-says-cancelling")
        .requirement("OPERATOR-REPLIES")
        .description("Hold a model call and call a2a.Cancel. It returns cancelling true.")
        .after("control/surface-answers")
        .needs(Capability::Cancel)
        .body(|world| {
            let (daemon, control) = start(world)?;
            daemon.hold_next_call()?;
            expect_flag(&control, "a2a.Cancel", json!({}), ("cancelling", true)).map(drop)
        })
}

fn reload_reply_gives_the_details() -> Check {
    Check::with_id("control/reload-reply-gives-the-details")
        .requirement("OPERATOR-REPLIES")
        .description(
            "Call a2a.Reload with a new model in the file, and then with a broken file. The \
             first returns what changed and is logged with the trigger operator. The second's \
             error has the reason invalid.",
        )
        .after("control/reload-method-returns-the-outcome")
        .body(|world| {
            let (daemon, control) = start(world)?;
            world.write_config(&world.inbox_config().model("new"))?;
            let fields = fields_of(&control, "a2a.Reload", json!({}))?;
            let model = json!([world.dialect().group(Setting::Model)?]);
            ensure(
                fields["changed"] == model,
                format!("changed: {model}"),
                &fields,
            )?;
            let request = daemon.expect_event(daemon.started, EventKind::ReloadRequested);
            world.judge_if_expressible(
                request.and_then(|request| request.expect_word(Field::Trigger, "operator")),
            )?;
            world.write_config_bytes("{")?;
            let refusal = control.call("a2a.Reload", json!({}))?;
            let reason = refusal.message["error"]["data"]["reason"].as_str();
            ensure_eq("the error's reason", Some("invalid"), reason)
        })
}

/// RFC 0015 has them in a tool's result, which a method may keep or leave out.
fn fields_of(control: &Control, method: &str, params: Value) -> Outcome<Value> {
    let result = control.call(method, params)?.result()?;
    Ok(result.get("structuredContent").cloned().unwrap_or(result))
}

fn expect_flag(
    control: &Control,
    method: &str,
    params: Value,
    (field, value): (&str, bool),
) -> Outcome<Value> {
    let fields = fields_of(control, method, params)?;
    let expected = format!("{method} to return {field}: {value}");
    ensure(fields[field] == value, expected, &fields)?;
    Ok(fields)
}

fn expect_the_run_in(count: &str, fields: &Value) -> Outcome {
    let expected = format!("{count} to count the held run");
    ensure(fields[count].as_u64() >= Some(1), expected, fields)
}
