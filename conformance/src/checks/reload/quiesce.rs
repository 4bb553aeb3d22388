//! The quiesce: how long a reload waits for the step in flight.

use std::time::{Duration, Instant};

use crate::check::Check;
use crate::process::Exit;
use crate::types::{EventKind, Field, Setting, Stop, ensure};
use crate::world::DEFAULT_QUIESCE;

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
            "Set a drain timeout of 2 s and no quiesce timeout. Either the config is refused, or a \
             reload that waits for an unanswered model call does not wait the usual 10 s.",
        )
        .after("reload/applies-at-the-quiesce-timeout")
        .after("reload/sighup-applies-a-new-model")
        .body(|world| {
            let (drain, within) = (Duration::from_secs(2), DEFAULT_QUIESCE.mul_f64(0.95));
            let launch = world
                .inbox_launch()
                .set(Setting::DrainTimeout, format!("{}s", drain.as_secs()));
            let daemon = launch.spawn()?;
            if let Err(stop) = daemon.await_idle(1) {
                // A target whose default does not fit under this drain may refuse to start.
                return if daemon.exit() == Some(Exit::Code(2)) {
                    Ok(())
                } else {
                    Err(stop)
                };
            }
            daemon.hold_next_call()?;
            let since = daemon.request_reload_with(&world.inbox_config().model("new"))?;
            match daemon.expect_event_within(within, since, EventKind::ReloadApplied) {
                Err(_) if drain + world.short_timeout() * 2 > within => Err(Stop::Inapplicable(
                    "the target is too slow to tell its quiesce from the usual one".into(),
                )),
                applied => applied.map(drop),
            }
        })
}
