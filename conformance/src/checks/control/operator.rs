//! The `a2a.*` operator methods, each judged only where the manifest lists it.

use serde_json::{Value, json};

use super::{SERVES, start};
use crate::check::{Check, Outcome, ensure, ensure_eq, ensure_none};
use crate::checks::after;
use crate::checks::drain::{DRAINS, WAITS};
use crate::checks::reload::REJECTS;
use crate::checks::startup::CALLS_TOOLS;
use crate::dialect::{EventKind, Field, Setting};
use crate::target::Capability::{Cancel, Drain, LameDuck, Metrics, Pause, Reload};
use crate::world::{Client, Control, Probes, World};

pub fn checks() -> Vec<Check> {
    after(SERVES, [
        Check::new("control/drain-method-drains", "OPERATOR-METHODS", "Hold a model call and call a2a.Drain. It reports the run in flight; the daemon waits for it and exits 0.", drain_method_drains).needs(Drain).after(WAITS),
        Check::new("control/lame-duck-flips-readiness", "OPERATOR-METHODS", "Call a2a.LameDuck, then again with ready true. /readyz follows, and /healthz stays 200.", lame_duck_flips_readiness).needs(LameDuck).needs(Metrics).after(super::metrics::SERVED),
        Check::new("control/pause-holds-a-run-until-resume", "OPERATOR-METHODS", "Call a2a.Pause during a step. The next step comes only after a2a.Resume.", pause_holds_a_run).needs(Pause).after(CALLS_TOOLS),
        Check::new("control/cancel-ends-a-run", "OPERATOR-METHODS", "Call a2a.Cancel during a step. The run takes no further step, and the next update starts a new one.", cancel_ends_a_run).needs(Cancel).after(DRAINS).after(CALLS_TOOLS),
        Check::new("control/reload-method-returns-the-outcome", "OPERATOR-RELOAD", "Call a2a.Reload on a new model and then on a typo. The first returns what changed and is on the wire at once; the second is an error with the reason.", reload_method_returns_the_outcome).needs(Reload).after(REJECTS),
    ])
}

/// Calls a method, and expects one field of its result.
fn operate(
    control: &Control,
    method: &str,
    params: Value,
    (field, value): (&str, bool),
) -> Outcome<Value> {
    let result = control.call(method, params)?.result()?;
    ensure(
        result[field] == value,
        format!("{method} to return {field}: {value}"),
        &result,
    )?;
    Ok(result)
}

fn drain_method_drains(world: &World) -> Outcome {
    let (daemon, control) = start(world)?;
    let call = daemon.hold_next_call()?;
    let result = operate(&control, "a2a.Drain", json!({}), ("draining", true))?;
    ensure(
        result["in_flight"].as_u64() >= Some(1),
        "in_flight to count the held run",
        &result,
    )?;
    daemon.expect_to_linger()?;
    call.expect_still_awaited()?;
    world.model.release();
    daemon.expect_exit(0)
}

fn lame_duck_flips_readiness(world: &World) -> Outcome {
    let probes = Probes::new(world)?;
    let (daemon, control) = Control::start(
        world,
        probes.serve_from(world.reactive(&world.inbox_config())),
        Client::default(),
    )?;
    daemon.eventually(|| probes.expect_status("/metrics", 200))?;
    probes.require("/readyz")?;
    operate(&control, "a2a.LameDuck", json!({}), ("ready", false))?;
    daemon.eventually(|| probes.expect_status("/readyz", 503))?;
    probes.expect_status("/healthz", 200)?;
    operate(
        &control,
        "a2a.LameDuck",
        json!({"ready": true}),
        ("ready", true),
    )?;
    daemon.eventually(|| probes.expect_status("/readyz", 200))
}

fn pause_holds_a_run(world: &World) -> Outcome {
    let (daemon, control) = start(world)?;
    let call = daemon.hold_next_call()?;
    operate(&control, "a2a.Pause", json!({}), ("paused", true))?;
    // The pause may have to travel to a run in another process.
    daemon.expect_to_linger()?;
    let since = call.ask_for(&world.inbox())?;
    daemon.expect_to_linger()?;
    ensure_none("no step while paused", world.calls(since))?;
    operate(&control, "a2a.Resume", json!({}), ("paused", false))?;
    daemon.expect_step(since, 2).map(drop)
}

fn cancel_ends_a_run(world: &World) -> Outcome {
    let (daemon, control) = start(world)?;
    let call = daemon.hold_next_call()?;
    let result = control.call("a2a.Cancel", json!({}))?.result()?;
    ensure(
        result.get("cancelling").is_some(),
        "a2a.Cancel to return cancelling",
        &result,
    )?;
    daemon.expect_to_linger()?;
    let since = call.ask_for(&world.inbox())?;
    world.model.release();
    daemon.next_call()?;
    daemon.stop()?;
    ensure_none(
        "no further step of the cancelled run",
        world.calls(since).iter().filter(|call| call.step() > 1),
    )
}

fn reload_method_returns_the_outcome(world: &World) -> Outcome {
    let (daemon, control) = start(world)?;
    world.write_config(&world.inbox_config().model("new"))?;
    let result = control.call("a2a.Reload", json!({}))?.result()?;
    let model = json!([world.dialect().group(Setting::Model)?]);
    ensure(
        result["changed"] == model,
        format!("changed: {model}"),
        &result,
    )?;
    daemon.next_call()?.expect_model("new")?;
    let request = daemon.expect_event(daemon.born, EventKind::ReloadRequested);
    world.judge_if_spelt(
        request.and_then(|request| request.expect_word(Field::Trigger, "operator")),
    )?;
    world.write_config(&world.inbox_config().with_typo())?;
    let refusal = control.call("a2a.Reload", json!({}))?;
    ensure_eq(
        "the error's reason",
        Some("invalid"),
        refusal.message["error"]["data"]["reason"].as_str(),
    )?;
    daemon.next_call()?.expect_model("new")
}
