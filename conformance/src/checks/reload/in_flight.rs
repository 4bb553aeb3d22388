//! A reload that arrives while a step is in flight.

use std::time::{Duration, Instant};

use super::RELOADS;
use crate::check::{Check, Outcome, ensure, ensure_eq};
use crate::checks::after;
use crate::checks::startup::{CALLS_TOOLS, SENDS_HEADERS};
use crate::dialect::{EventKind, Field, Setting};
use crate::helper::warden::Exit;
use crate::world::{DEFAULT_QUIESCE, Daemon, Event, ModelCall, World};

pub const APPLIES_AT_TIMEOUT: &str = "reload/applies-at-the-quiesce-timeout";
pub const WAITS_FOR_THE_STEP: &str = "reload/waits-for-the-step-in-flight";

pub fn checks() -> Vec<Check> {
    after(RELOADS, [
        Check::new("reload/run-in-flight-survives", "RELOAD-KEEPS-WORK", "Hold a model call, reload, then ask for a tool. The tool is called, the run goes on, and the reload applies.", run_in_flight_survives).after(CALLS_TOOLS),
        Check::new("reload/no-step-mixes-two-configs", "RELOAD-SNAPSHOT", "Change the model and a header while a run goes through several steps. Each call has both old or both new, and never old after new.", no_step_mixes_two_configs).after(CALLS_TOOLS).after(SENDS_HEADERS),
        Check::new("reload/signals-do-not-break-a-slow-reply", "RELOAD-KEEPS-WORK", "Send 30 SIGHUPs while a model call is held. The call is neither dropped nor repeated, and the run goes on.", signals_do_not_break_a_slow_reply).after(CALLS_TOOLS),
        Check::new("reload/update-during-a-reload-is-not-lost", "TRIGGER-NOT-LOST", "Stall an added server's handshake and update the inbox meanwhile. A run sees the new contents.", update_during_a_reload_is_not_lost),
        Check::new(APPLIES_AT_TIMEOUT, "RELOAD-QUIESCE", "With a quiesce of 1 s, hang the model and reload. The reload applies, and the hung call is still awaited.", |world| timed_out(world).map(drop)),
        Check::new(WAITS_FOR_THE_STEP, "RELOAD-QUIESCE", "With a quiesce of 1 s, hang the model and reload. config.reloaded comes no sooner than that, with quiesce_timeout true.", waits_for_the_step).after(APPLIES_AT_TIMEOUT),
        Check::new("reload/waits-for-as-long-as-it-is-told", "RELOAD-QUIESCE", "With a quiesce of a minute, hold a model call for 9 s after SIGHUP. The reload applies only after the reply.", waits_for_as_long_as_it_is_told).uses(Setting::Quiesce).after(WAITS_FOR_THE_STEP).slow(),
        Check::new("reload/claims-no-timeout-when-idle", "RELOAD-QUIESCE", "Reload an idle daemon. config.reloaded does not say that the quiesce timed out.", claims_no_timeout_when_idle).uses(Field::TimedOut),
        Check::new("reload/default-quiesce-is-below-the-drain", "SETTINGS-TIMING", "Set a drain timeout of 4 s and no quiesce. Either the config is refused, or a reload behind a hung model applies within the drain timeout.", default_quiesce_is_below_the_drain).after(APPLIES_AT_TIMEOUT),
        Check::new("reload/next-step-after-a-timeout-is-new", "RELOAD-SNAPSHOT", "Let a reload apply at its timeout, then let the hung run go on. Its next step has the new model.", next_step_after_a_timeout_is_new).after(APPLIES_AT_TIMEOUT).after(CALLS_TOOLS),
    ])
}

fn run_in_flight_survives(world: &World) -> Outcome {
    let inbox = world.inbox();
    let daemon = world.reactive(&world.inbox_config()).unhurried().start()?;
    let call = daemon.hold_next_call()?;
    let since = daemon.begin_reload(&world.inbox_config().model("new"))?;
    call.expect_still_awaited()?;
    daemon
        .next_step(&call, &inbox)?
        .expect_result_from(&inbox)?;
    world.model.release();
    daemon.expect_applied(since)?;
    daemon.next_call()?.expect_model("new")
}

fn no_step_mixes_two_configs(world: &World) -> Outcome {
    let version = |name| world.inbox_config().model(name).header("x-version", name);
    let daemon = world.reactive(&version("old")).unhurried().start()?;
    let mut call = daemon.hold_next_call()?;
    let since = daemon.begin_reload(&version("new"))?;
    for _ in 0..3 {
        call = daemon.next_step(&call, &world.inbox())?;
    }
    world.model.release();
    daemon.expect_applied(since)?;
    daemon.next_call()?;
    let calls = world.calls(daemon.born);
    calls
        .iter()
        .try_for_each(|call| call.expect_header("x-version", call.model()))?;
    let models: Vec<&str> = calls.iter().map(|call| call.model()).collect();
    ensure(
        models.is_sorted_by_key(|model| *model == "new"),
        "no old call after a new one",
        models.join(", "),
    )
}

fn signals_do_not_break_a_slow_reply(world: &World) -> Outcome {
    let daemon = world.reactive(&world.inbox_config()).unhurried().start()?;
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
}

fn update_during_a_reload_is_not_lost(world: &World) -> Outcome {
    let slow = world.server("slow")?;
    slow.hold_handshake();
    let daemon = world.reactive(&world.inbox_config()).start()?;
    daemon.request_reload_with(&world.inbox_config().server(&slow))?;
    daemon.await_held(&slow)?;
    let since = world.inbox().update();
    daemon.allow_reaction(since, EventKind::Triggered)?;
    slow.release();
    daemon.expect_update_noticed(since, &world.inbox())
}

struct TimedOut<'w> {
    daemon: Daemon<'w>,
    call: std::sync::Arc<ModelCall>,
    applied: Event,
    waited: Duration,
}

fn timed_out<'w>(world: &'w World) -> Outcome<TimedOut<'w>> {
    let daemon = world
        .reactive(&world.inbox_config())
        .brief_quiesce()
        .start()?;
    let call = daemon.hold_next_call()?;
    let began = Instant::now();
    let applied = daemon.reload(&world.inbox_config().model("new"))?;
    call.expect_still_awaited()?;
    Ok(TimedOut {
        daemon,
        call,
        applied,
        waited: began.elapsed(),
    })
}

fn waits_for_the_step(world: &World) -> Outcome {
    let TimedOut {
        applied, waited, ..
    } = timed_out(world)?;
    let quiesce = if world.dialect().has(Setting::Quiesce) {
        Duration::from_secs(1)
    } else {
        DEFAULT_QUIESCE
    };
    let expected = format!("the reload to wait {quiesce:?} for the step");
    ensure(
        waited >= quiesce.mul_f64(0.9),
        expected,
        format!("it applied after {waited:.0?}"),
    )?;
    world.judge_if_spelt(applied.expect_that(Field::TimedOut, true, |said| said == true))
}

fn claims_no_timeout_when_idle(world: &World) -> Outcome {
    let daemon = world.reactive(&world.inbox_config()).unhurried().start()?;
    let applied = daemon.reload(&world.inbox_config().model("new"))?;
    ensure(
        applied.get(Field::TimedOut) != true,
        "an applied reload that claims no timeout",
        applied.line(),
    )
}

fn default_quiesce_is_below_the_drain(world: &World) -> Outcome {
    let drain = Duration::from_secs(4);
    let launch = world
        .reactive(&world.inbox_config())
        .set(Setting::DrainTimeout, format!("{}s", drain.as_secs()));
    let daemon = launch.spawn()?;
    if let Err(stop) = daemon.settle(1) {
        // A target whose default does not fit under this drain may refuse to start.
        return if daemon.exit() == Some(Exit::Code(2)) {
            Ok(())
        } else {
            Err(stop)
        };
    }
    daemon.hold_next_call()?;
    let since = daemon.request_reload_with(&world.inbox_config().model("new"))?;
    daemon
        .expect_event_within(drain + world.lull(), since, EventKind::ReloadApplied)
        .map(drop)
}

fn next_step_after_a_timeout_is_new(world: &World) -> Outcome {
    let TimedOut { daemon, call, .. } = timed_out(world)?;
    daemon.next_step(&call, &world.inbox())?.expect_model("new")
}

/// With the check of a short quiesce, this leaves no room for a constant in place of the setting.
fn waits_for_as_long_as_it_is_told(world: &World) -> Outcome {
    let daemon = world
        .reactive(&world.inbox_config())
        .timeouts(60, 61)
        .start()?;
    daemon.hold_next_call()?;
    let since = daemon.request_reload_with(&world.inbox_config().model("new"))?;
    daemon.expect_to_linger_for(Duration::from_secs(9))?;
    daemon.expect_no_event(since, EventKind::ReloadApplied)?;
    world.model.release();
    daemon.expect_applied(since).map(drop)
}
