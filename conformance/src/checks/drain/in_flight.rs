//! A drain that begins while a step is in flight.

use std::time::Duration;

use super::support::waits_for_the_model_call;
use crate::check::Check;
use crate::types::{Mode, ensure_eq, ensure_none};
use crate::world::config;

pub fn checks() -> Vec<Check> {
    vec![
        waits_for_the_tool_call_in_flight(),
        step_in_flight_makes_its_tool_call(),
        sigint_waits_for_the_model_call(),
        loop_waits_for_the_model_call(),
        uses_the_time_that_it_is_given(),
        starts_no_new_run(),
        sighup_is_ignored(),
    ]
}

fn waits_for_the_tool_call_in_flight() -> Check {
    Check::with_id("drain/waits-for-the-tool-call-in-flight")
        .requirement("DRAIN-FINISHES-STEP")
        .description(
            "Hold a tool call and send SIGTERM. Its server is not stopped before it replies, and \
             the daemon exits 0.",
        )
        .after("startup/a-run-calls-a-tool")
        .after("drain/waits-for-the-model-call-in-flight")
        .body(|world| {
            let inbox = world.inbox();
            let daemon = world.inbox_launch().long_timeouts().start()?;
            let session = daemon.hold_tool_call(&inbox)?;
            daemon.begin_drain()?;
            daemon.expect_alive()?;
            inbox.expect_undisturbed(session)?;
            inbox.release();
            daemon.expect_exit(0)
        })
}

fn step_in_flight_makes_its_tool_call() -> Check {
    Check::with_id("drain/step-in-flight-makes-its-tool-call")
        .requirement("DRAIN-FINISHES-STEP")
        .description(
            "Hold a model call, send SIGTERM, then have the model ask for a tool. The tool is \
             called, and the daemon exits 0.",
        )
        .after("startup/a-run-calls-a-tool")
        .after("drain/waits-for-the-model-call-in-flight")
        .body(|world| {
            let daemon = world.inbox_launch().long_timeouts().start()?;
            let call = daemon.hold_next_call()?;
            daemon.begin_drain()?;
            let since = call.ask_for(&world.inbox())?;
            world.model.release();
            daemon.expect_exit(0)?;
            ensure_eq(
                "the number of tool calls",
                1,
                world.inbox().requests(since, "tools/call").len(),
            )
        })
}

fn sigint_waits_for_the_model_call() -> Check {
    Check::with_id("drain/sigint-waits-for-the-model-call")
        .requirement("DRAIN-FINISHES-STEP")
        .description(
            "Hold a model call and send SIGINT. The daemon waits for the reply, then exits 0.",
        )
        .after("drain/waits-for-the-model-call-in-flight")
        .body(|world| waits_for_the_model_call(world, |daemon| daemon.interrupt()))
}

fn loop_waits_for_the_model_call() -> Check {
    Check::with_id("drain/loop-waits-for-the-model-call")
        .requirement("DRAIN-FINISHES-STEP")
        .description(
            "In loop mode, hold a model call and send SIGTERM. The daemon waits for the reply, \
             then exits 0.",
        )
        .after("startup/loop-runs-again")
        .after("drain/waits-for-the-model-call-in-flight")
        .body(|world| {
            world.model.hold();
            let daemon = world
                .periodic(Mode::Loop, &config())
                .long_timeouts()
                .spawn()?;
            let call = daemon.expect_call(daemon.started)?;
            daemon.request_drain()?;
            daemon.expect_alive()?;
            call.expect_still_awaited()?;
            world.model.release();
            daemon.expect_exit(0)
        })
}

/// With the check of a short timeout, this leaves no room for a constant in place of the setting.
fn uses_the_time_that_it_is_given() -> Check {
    Check::with_id("drain/uses-the-time-that-it-is-given")
        .requirement("DRAIN-FINISHES-STEP")
        .description(
            "With a drain timeout of a minute, hold a model call for 11 s after SIGTERM. The \
             daemon waits for the reply, then exits 0.",
        )
        .after("drain/waits-for-the-model-call-in-flight")
        .slow()
        .body(|world| {
            let daemon = world.inbox_launch().timeouts(1, 60).start()?;
            let call = daemon.hold_next_call()?;
            daemon.request_drain()?;
            daemon.expect_alive_for(Duration::from_secs(11))?;
            call.expect_still_awaited()?;
            world.model.release();
            daemon.expect_exit(0)
        })
}

fn starts_no_new_run() -> Check {
    Check::with_id("drain/starts-no-new-run")
        .requirement("DRAIN-STOPS-TRIGGERS")
        .description(
            "Hold a model call, send SIGTERM, and update two resources. No run starts before the \
             exit.",
        )
        .after("drain/waits-for-the-model-call-in-flight")
        .body(|world| {
            let other = world.server("other")?;
            let daemon = world
                .reactive(&world.inbox_config().watching(&other))
                .long_timeouts()
                .start()?;
            daemon.hold_next_call()?;
            daemon.begin_drain()?;
            let since = world.inbox().update();
            other.update();
            daemon.expect_alive()?;
            world.model.release();
            daemon.finish()?;
            ensure_none("no run to start during a drain", world.calls(since))
        })
}

fn sighup_is_ignored() -> Check {
    Check::with_id("drain/sighup-is-ignored")
        .requirement("DRAIN-IGNORES-SIGHUP")
        .description(
            "Hold a model call and send SIGTERM, then add a server to the file and send SIGHUP. \
             There is no config.reload event, the new server is never contacted, and the exit code \
             is 0.",
        )
        .after("reload/sighup-applies-a-new-model")
        .after("drain/waits-for-the-model-call-in-flight")
        .body(|world| {
            let added = world.server("added")?;
            let daemon = world.inbox_launch().long_timeouts().start()?;
            daemon.hold_next_call()?;
            daemon.begin_drain()?;
            let since = daemon.begin_reload(&world.inbox_config().model("new").server(&added))?;
            world.model.release();
            daemon.expect_exit(0)?;
            daemon.expect_no_reload(since)?;
            ensure_none(
                "no contact with the new file's server",
                added.contacts(since),
            )
        })
}
