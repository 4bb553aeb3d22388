//! A reload that arrives while a step is in flight.

use crate::check::Check;
use crate::types::{EventKind, ensure, ensure_eq};

pub fn checks() -> Vec<Check> {
    vec![
        run_in_flight_survives(),
        no_step_mixes_two_configs(),
        signals_do_not_break_a_slow_reply(),
        update_during_a_reload_is_not_lost(),
    ]
}

fn run_in_flight_survives() -> Check {
    Check::with_id("reload/run-in-flight-survives")
        .requirement("RELOAD-KEEPS-WORK")
        .description(
            "Hold a model call, reload, then have the model ask for a tool. The tool is called, \
             the run goes on, and the reload applies.",
        )
        .after("startup/a-run-calls-a-tool")
        .after("reload/sighup-applies-a-new-model")
        .body(|world| {
            let inbox = world.inbox();
            let daemon = world.inbox_launch().long_timeouts().start()?;
            let call = daemon.hold_next_call()?;
            let since = daemon.begin_reload(&world.inbox_config().model("new"))?;
            call.expect_still_awaited()?;
            daemon
                .next_step(&call, &inbox)?
                .expect_result_from(&inbox)?;
            world.model.release();
            daemon.expect_applied(since)?;
            daemon.next_call()?.expect_model("new")
        })
}

fn no_step_mixes_two_configs() -> Check {
    Check::with_id("reload/no-step-mixes-two-configs")
        .requirement("RELOAD-SNAPSHOT")
        .description(
            "Change the model and a header while a run goes through several steps. Each call has \
             both old values or both new ones, and no old call follows a new one.",
        )
        .after("startup/a-run-calls-a-tool")
        .after("startup/declared-header-is-sent")
        .after("reload/sighup-applies-a-new-model")
        .body(|world| {
            let version = |name| world.inbox_config().model(name).header("x-version", name);
            let daemon = world.reactive(&version("old")).long_timeouts().start()?;
            let mut call = daemon.hold_next_call()?;
            let since = daemon.begin_reload(&version("new"))?;
            for _ in 0..3 {
                call = daemon.next_step(&call, &world.inbox())?;
            }
            world.model.release();
            daemon.expect_applied(since)?;
            daemon.next_call()?;
            let calls = world.calls(daemon.started);
            calls
                .iter()
                .try_for_each(|call| call.expect_header("x-version", call.model()))?;
            let models: Vec<&str> = calls.iter().map(|call| call.model()).collect();
            ensure(
                models.is_sorted_by_key(|model| *model == "new"),
                "no old call after a new one",
                models.join(", "),
            )
        })
}

fn signals_do_not_break_a_slow_reply() -> Check {
    Check::with_id("reload/signals-do-not-break-a-slow-reply")
        .requirement("RELOAD-KEEPS-WORK")
        .description(
            "Send 30 SIGHUPs while a model call is held. The call is neither dropped nor repeated, \
             and the run goes on.",
        )
        .after("startup/a-run-calls-a-tool")
        .after("reload/sighup-applies-a-new-model")
        .body(|world| {
            let daemon = world.inbox_launch().long_timeouts().start()?;
            let call = daemon.hold_next_call()?;
            let since = daemon.begin_reload(&world.inbox_config())?;
            for _ in 0..30 {
                daemon.request_reload()?;
            }
            daemon.begin_reload(&world.inbox_config())?;
            call.expect_still_awaited()?;
            daemon.next_step(&call, &world.inbox())?;
            let steps: Vec<usize> = world.calls(since).iter().map(|call| call.step()).collect();
            ensure_eq(
                "the first step to follow the signals",
                Some(&2),
                steps.first(),
            )
        })
}

fn update_during_a_reload_is_not_lost() -> Check {
    Check::with_id("reload/update-during-a-reload-is-not-lost")
        .requirement("TRIGGER-NOT-LOST")
        .description(
            "Add a server by reload, stall its handshake, and meanwhile update a subscribed \
             resource. A run sees the new contents.",
        )
        .after("reload/sighup-applies-a-new-model")
        .body(|world| {
            let slow = world.server("slow")?;
            slow.hold_handshake();
            let daemon = world.inbox_launch().start()?;
            daemon.request_reload_with(&world.inbox_config().server(&slow))?;
            daemon.await_held(&slow)?;
            let since = world.inbox().update();
            daemon.allow_reaction(since, EventKind::Triggered)?;
            slow.release();
            daemon.expect_update_noticed(since, &world.inbox())
        })
}
