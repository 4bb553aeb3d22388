//! The quiesce: how long a reload waits for the step in flight.

use std::time::{Duration, Instant};

use crate::check::Check;
use crate::process::Exit;
use crate::types::{EventKind, Field, Outcome, Setting, Stop, ensure};
use crate::world::{DEFAULT_QUIESCE, Launch, World};

const SHORT_DRAIN: Duration = Duration::from_secs(2);

pub fn checks() -> Vec<Check> {
    vec![
        waits_for_the_step_in_flight(),
        waits_for_as_long_as_it_is_told(),
        claims_no_timeout_when_idle(),
        default_quiesce_is_below_the_drain(),
    ]
}

fn waits_for_the_step_in_flight() -> Check {
    Check::with_id("reload/waits-for-the-step-in-flight")
        .requirement("RELOAD-QUIESCE")
        .description(
            "With a quiesce timeout of 1 s, leave a model call unanswered and reload. \
             config.reloaded comes no sooner than 1 s later, with quiesce_timeout true.",
        )
        .after("reload/applies-at-the-quiesce-timeout")
        .after("reload/sighup-applies-a-new-model")
        .body(|world| {
            // A slow target would take a second even if it did not wait.
            let secs = (world.short_timeout().as_secs() / 2).max(1);
            let daemon = world.inbox_launch().quiesce_of(secs).start()?;
            let call = daemon.hold_next_call()?;
            let began = Instant::now();
            let applied = daemon.reload(&world.inbox_config().model("new"))?;
            let waited = began.elapsed();
            call.expect_still_awaited()?;
            let quiesce = if world.dialect().has(Setting::Quiesce) {
                Duration::from_secs(secs)
            } else {
                DEFAULT_QUIESCE
            };
            let expected = format!("the reload to wait {quiesce:?} for the step");
            ensure(
                waited >= quiesce.mul_f64(0.9),
                expected,
                format!("it applied after {waited:.0?}"),
            )?;
            world.judge_if_expressible(
                applied.expect_that(Field::TimedOut, true, |said| said == true),
            )
        })
}

/// With the check of a short quiesce, this leaves no room for a constant in place of the setting.
fn waits_for_as_long_as_it_is_told() -> Check {
    Check::with_id("reload/waits-for-as-long-as-it-is-told")
        .requirement("RELOAD-QUIESCE")
        .description(
            "With a quiesce timeout of a minute, hold a model call for 11 s after SIGHUP. The \
             reload applies only after the reply.",
        )
        .after("reload/waits-for-the-step-in-flight")
        .after("reload/sighup-applies-a-new-model")
        .uses(Setting::Quiesce)
        .slow()
        .body(|world| {
            let daemon = world.inbox_launch().timeouts(60, 61).start()?;
            daemon.hold_next_call()?;
            let since = daemon.request_reload_with(&world.inbox_config().model("new"))?;
            daemon.expect_alive_for(DEFAULT_QUIESCE + Duration::from_secs(1))?;
            daemon.expect_no_event(since, EventKind::ReloadApplied)?;
            world.model.release();
            daemon.expect_applied(since).map(drop)
        })
}

fn claims_no_timeout_when_idle() -> Check {
    Check::with_id("reload/claims-no-timeout-when-idle")
        .requirement("RELOAD-QUIESCE")
        .description(
            "Reload an idle daemon. config.reloaded does not say that the quiesce timed out.",
        )
        .after("reload/sighup-applies-a-new-model")
        .uses(Field::TimedOut)
        .body(|world| {
            let daemon = world.inbox_launch().long_timeouts().start()?;
            let applied = daemon.reload(&world.inbox_config().model("new"))?;
            ensure(
                applied.get(Field::TimedOut) != true,
                "an applied reload that claims no timeout",
                applied.line(),
            )
        })
}

fn default_quiesce_is_below_the_drain() -> Check {
    Check::with_id("reload/default-quiesce-is-below-the-drain")
        .requirement("SETTINGS-TIMING")
        .description(
            "Set a drain timeout of 2 s, with no quiesce timeout and then with one of a minute. \
             Either the config is refused, or a reload that waits for an unanswered model call \
             applies well within the usual 10 s.",
        )
        .after("reload/applies-at-the-quiesce-timeout")
        .body(|world| {
            let drain = format!("{}s", SHORT_DRAIN.as_secs());
            let launch = world.inbox_launch().set(Setting::DrainTimeout, drain);
            expect_a_short_wait(world, launch.clone())?;
            let outcome = expect_a_short_wait(world, launch.set(Setting::Quiesce, "60s"));
            world
                .judge_if_expressible(outcome.map_err(|stop| stop.within("with a quiesce of 60 s")))
        })
}

fn expect_a_short_wait(world: &World, launch: Launch) -> Outcome {
    world.model.release();
    let daemon = launch.spawn()?;
    match daemon.await_idle(1) {
        Err(_) if daemon.exit() == Some(Exit::Code(2)) => return Ok(()),
        outcome => outcome?,
    }
    daemon.hold_next_call()?;
    let since = daemon.request_reload_with(&world.inbox_config().model("new"))?;
    // The usual quiesce does not grow for a slow target, so this wait cannot either.
    let within = DEFAULT_QUIESCE.mul_f64(0.95);
    match daemon.expect_event_within(within, since, EventKind::ReloadApplied) {
        Err(_) if SHORT_DRAIN + world.short_timeout() * 2 > within => Err(Stop::Inapplicable(
            "the target is too slow to tell its quiesce from the usual one".into(),
        )),
        applied => applied.map(drop),
    }
}
