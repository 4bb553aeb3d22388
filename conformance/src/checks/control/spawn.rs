//! The `subagent.spawn` tool, by which a client starts a run.

use std::net::TcpStream;
use std::sync::Arc;

use super::support::start;
use crate::check::Check;
use crate::types::{Outcome, ensure};
use crate::world::{
    Answer, Control, ControlReply, Daemon, Fact, ModelCall, OPERATORS_TASK, World, spawn_params,
};

pub fn checks() -> Vec<Check> {
    vec![
        spawn_starts_a_run(),
        each_spawn_starts_its_own_run(),
        spawn_has_the_new_model(),
        spawn_is_refused_during_a_reload(),
        spawn_is_refused_during_a_drain(),
    ]
}

fn spawn_starts_a_run() -> Check {
    Check::with_id("control/spawn-starts-a-run")
        .requirement("CONTROL-SPAWN")
        .description("Call the subagent.spawn tool. Its instruction reaches the model.")
        .after("control/surface-answers")
        .body(|world| {
            let (daemon, control) = start(world)?;
            spawn_a_run(&daemon, &control).map(drop)
        })
}

fn each_spawn_starts_its_own_run() -> Check {
    Check::with_id("control/each-spawn-starts-its-own-run")
        .requirement("CONTROL-SPAWN")
        .description(
            "Hold the model's calls, and call subagent.spawn three times with one instruction. \
             Each that is not refused starts a run.",
        )
        .after("control/spawn-starts-a-run")
        .body(|world| {
            let (daemon, control) = start(world)?;
            let since = world.model.hold();
            (0..3).try_for_each(|_| control.call_in_background("tools/call", spawn_params()))?;
            daemon.allow_calls(since, 3)?;
            world.model.release();
            daemon.eventually(|| {
                let refusals = world.timeline.collect(since, |fact| match fact {
                    Fact::Control(Answer::Reply { message, .. }, _) => {
                        (message.get("error").is_some() || message["result"]["isError"] == true)
                            .then_some(())
                    }
                    _ => None,
                });
                let runs = world.calls(since).len();
                ensure(
                    runs + refusals.len() >= 3,
                    "a run for each of three spawns",
                    runs,
                )
            })
        })
}

fn spawn_has_the_new_model() -> Check {
    Check::with_id("control/spawn-has-the-new-model")
        .requirement("RELOAD-SNAPSHOT")
        .description(
            "Reload with a new model, then call subagent.spawn. The run that it starts uses the \
             new model.",
        )
        .after("control/spawn-starts-a-run")
        .after("reload/sighup-applies-a-new-model")
        .body(|world| {
            let (daemon, control) = start(world)?;
            daemon.reload(&world.inbox_config().model("new"))?;
            spawn_a_run(&daemon, &control)?.expect_model("new")
        })
}

fn spawn_is_refused_during_a_reload() -> Check {
    Check::with_id("control/spawn-is-refused-during-a-reload")
        .requirement("RELOAD-REFUSES-SPAWN")
        .description(
            "Hold a model call, send SIGHUP, and call subagent.spawn. The error is -32000.",
        )
        .after("control/spawn-starts-a-run")
        .after("reload/waits-for-the-step-in-flight")
        .body(|world| {
            world.with_growing_patience(|patience| {
                let (daemon, control) = start_busy(world)?;
                daemon.within_a_reload(patience, || spawn(&control)?.expect_error(-32000))
            })
        })
}

fn spawn_is_refused_during_a_drain() -> Check {
    Check::with_id("control/spawn-is-refused-during-a-drain")
        .requirement("DRAIN-STOPS-TRIGGERS")
        .description(
            "Hold a model call, send SIGTERM, and call subagent.spawn. The error is -32000, the \
             result has isError, or the listener is closed.",
        )
        .after("control/spawn-starts-a-run")
        .after("drain/waits-for-the-model-call-in-flight")
        .body(|world| {
            let (daemon, control) = start_busy(world)?;
            daemon.within_the_steps_grace(|| {
                daemon.begin_drain()?;
                match spawn(&control) {
                    Err(_) if TcpStream::connect(control.port.address).is_err() => {
                        daemon.expect_alive()
                    }
                    Ok(reply) if reply.message["result"]["isError"] == true => Ok(()),
                    answer => answer?.expect_error(-32000),
                }
            })
        })
}

fn spawn(control: &Control) -> Outcome<ControlReply> {
    control.call("tools/call", spawn_params())
}

fn spawn_a_run(daemon: &Daemon, control: &Control) -> Outcome<Arc<ModelCall>> {
    spawn(control)?.result()?;
    daemon.expect(daemon.started, "a run with that instruction", |fact| {
        fact.call()
            .filter(|call| call.text().contains(OPERATORS_TASK))
    })
}

fn start_busy<'w>(world: &'w World) -> Outcome<(Daemon<'w>, Control<'w>)> {
    let (daemon, control) = start(world)?;
    daemon.hold_next_call()?;
    // Later calls are answered, so that a spawn which is wrongly let through returns.
    world.model.script([]);
    Ok((daemon, control))
}
