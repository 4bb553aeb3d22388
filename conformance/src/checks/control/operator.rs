//! The effects of the `a2a.*` operator methods, each judged only where the manifest lists it.

use serde_json::{Value, json};

use super::support::start;
use crate::check::Check;
use crate::types::{Capability, Stop, ensure, ensure_none};
use crate::world::{Client, Control, Fact, MetricsClient, spawn_params};

pub fn checks() -> Vec<Check> {
    vec![
        drain_method_drains(),
        lame_duck_flips_readiness(),
        cancel_ends_a_run(),
        cancel_ends_only_the_run_that_it_names(),
        reload_method_returns_the_outcome(),
    ]
}

fn drain_method_drains() -> Check {
    Check::with_id("control/drain-method-drains")
        .requirement("OPERATOR-METHODS")
        .description(
            "Hold a model call and call a2a.Drain. The daemon waits for the reply, then exits.",
        )
        .after("drain/waits-for-the-model-call-in-flight")
        .after("control/surface-answers")
        .needs(Capability::Drain)
        .body(|world| {
            let (daemon, control) = start(world)?;
            let call = daemon.hold_next_call()?;
            control.call("a2a.Drain", json!({}))?.result()?;
            daemon.within_the_steps_grace(|| {
                daemon.expect_alive()?;
                call.expect_still_awaited()
            })?;
            world.model.release();
            daemon.finish().map(drop)
        })
}

fn lame_duck_flips_readiness() -> Check {
    Check::with_id("control/lame-duck-flips-readiness")
        .requirement("OPERATOR-METHODS")
        .description(
            "Call a2a.LameDuck, then call it again with ready true. /readyz turns unready and then \
             ready, and /healthz stays 200.",
        )
        .after("control/metrics-are-served")
        .after("control/surface-answers")
        .needs(Capability::LameDuck)
        .needs(Capability::Metrics)
        .body(|world| {
            let metrics = MetricsClient::new(world)?;
            let (daemon, control) = Control::start(
                world,
                metrics.serve_from(world.inbox_launch()),
                Client::default(),
            )?;
            daemon.eventually(|| metrics.expect_status("/metrics", 200))?;
            metrics.require("/readyz")?;
            control.call("a2a.LameDuck", json!({}))?.result()?;
            daemon.eventually(|| metrics.expect_status("/readyz", 503))?;
            metrics.expect_status("/healthz", 200)?;
            control
                .call("a2a.LameDuck", json!({"ready": true}))?
                .result()?;
            daemon.eventually(|| metrics.expect_status("/readyz", 200))
        })
}

fn cancel_ends_a_run() -> Check {
    Check::with_id("control/cancel-ends-a-run")
        .requirement("OPERATOR-METHODS")
        .description(
            "Call a2a.Cancel during a step. The run takes no further step, and the next update \
             starts a new one.",
        )
        .after("startup/a-run-calls-a-tool")
        .after("control/surface-answers")
        .needs(Capability::Cancel)
        .body(|world| {
            let (daemon, control) = start(world)?;
            let call = daemon.hold_next_call()?;
            control.call("a2a.Cancel", json!({}))?.result()?;
            daemon.expect_alive()?;
            let since = call.ask_for(&world.inbox())?;
            world.model.release();
            daemon.next_call()?;
            daemon.expect_alive()?;
            ensure_none(
                "no further step of the cancelled run",
                world.calls(since).iter().filter(|call| call.step() > 1),
            )
        })
}

fn cancel_ends_only_the_run_that_it_names() -> Check {
    Check::with_id("control/cancel-ends-only-the-run-that-it-names")
        .requirement("OPERATOR-METHODS")
        .description(
            "Spawn twenty runs, and hold the calls of the last two. Cancel each run but one of \
             those, by its handle. Only that one takes another step.",
        )
        .after("control/cancel-ends-a-run")
        .after("control/spawn-starts-a-run")
        .body(|world| {
            let (daemon, control) = start(world)?;
            let (mut params, mut handles, mut calls) = (spawn_params(), Vec::new(), Vec::new());
            params["arguments"]["detach"] = true.into();
            let inapplicable =
                || Stop::Inapplicable("subagent.spawn gives no handle at once".into());
            // So many that one handle may begin with another.
            for count in 1..=20 {
                let since = if count == 19 {
                    world.model.hold()
                } else {
                    world.mark()
                };
                let reply = control.call("tools/call", params.clone()).ok();
                let handle =
                    reply.map(|own| own.message["result"]["structuredContent"]["handle"].clone());
                handles.push(handle.filter(Value::is_string).ok_or_else(inapplicable)?);
                // A target may have no room for the last run yet.
                calls.extend(match count {
                    20 => daemon.look_for(world.short_timeout(), since, "a run", Fact::call)?,
                    _ => Some(daemon.expect_call(since)?),
                });
            }
            handles.remove(18);
            for handle in handles {
                control.call("a2a.Cancel", json!({"handle": handle}))?;
            }
            daemon.expect_alive()?;
            let since = world.mark();
            calls
                .iter()
                .skip(19)
                .try_for_each(|own| own.ask_for(&world.inbox()).map(drop))?;
            let next = daemon.next_step(&calls[18], &world.inbox())?;
            world.model.release();
            daemon.expect_alive()?;
            let mut others = world.calls(since);
            others.retain(|own| own.number != next.number && own.step() > 1);
            ensure_none("no further step of the cancelled run", others)
        })
}

fn reload_method_returns_the_outcome() -> Check {
    Check::with_id("control/reload-method-returns-the-outcome")
        .requirement("OPERATOR-RELOAD")
        .description(
            "Call a2a.Reload with a new model in the file, and then with a broken file. The \
             first returns a result, and the very next model call uses the new model. The second \
             returns an error, and changes nothing.",
        )
        .after("reload/half-written-file-is-rejected")
        .after("control/surface-answers")
        .needs(Capability::Reload)
        .body(|world| {
            let (daemon, control) = start(world)?;
            world.write_config(&world.inbox_config().model("new"))?;
            control.call("a2a.Reload", json!({}))?.result()?;
            daemon.next_call()?.expect_model("new")?;
            world.write_config_bytes("{")?;
            let refusal = control.call("a2a.Reload", json!({}))?;
            let is_an_error = refusal.message.get("error").is_some();
            ensure(is_an_error, "an error for a broken file", refusal)?;
            daemon.next_call()?.expect_model("new")
        })
}
