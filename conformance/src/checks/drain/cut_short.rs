//! What cuts a drain short, and what a drain cuts short.

use crate::check::Check;
use crate::process::Exit;
use crate::types::{EventKind, Outcome, ensure};
use crate::world::{Daemon, Finished, World};

pub fn checks() -> Vec<Check> {
    vec![
        second_signal_forces_the_exit(),
        ends_at_its_timeout(),
        ends_at_its_timeout_despite_a_reload(),
        cut_short_exits_143(),
        wins_over_a_waiting_reload(),
    ]
}

fn second_signal_forces_the_exit() -> Check {
    Check::with_id("drain/second-signal-forces-the-exit")
        .requirement("DRAIN-BOUNDED")
        .description(
            "Leave a model call unanswered and send SIGTERM twice. The daemon exits long before \
             its drain timeout.",
        )
        .after("drain/waits-for-the-model-call-in-flight")
        .body(|world| drain_with_two_signals(world).map(drop))
}

fn ends_at_its_timeout() -> Check {
    Check::with_id("drain/ends-at-its-timeout")
        .requirement("DRAIN-BOUNDED")
        .description(
            "With a drain timeout of 2 s, leave a model call unanswered and send SIGTERM. The \
             daemon exits.",
        )
        .after("drain/waits-for-the-model-call-in-flight")
        .slow()
        .body(|world| drain_with_a_hung_model(world).map(drop))
}

fn ends_at_its_timeout_despite_a_reload() -> Check {
    Check::with_id("drain/ends-at-its-timeout-despite-a-reload")
        .requirement("DRAIN-BOUNDED")
        .description(
            "Leave a model call unanswered and send SIGHUP, then SIGTERM while the reload waits. \
             The daemon exits at its drain timeout of 3 s.",
        )
        .after("drain/ends-at-its-timeout")
        .after("reload/sighup-applies-a-new-model")
        .after("drain/waits-for-the-model-call-in-flight")
        .slow()
        .body(|world| {
            let daemon = world.inbox_launch().timeouts(2, 3).start()?;
            daemon.hold_next_call()?;
            daemon.begin_reload(&world.inbox_config().model("new"))?;
            drain_to_the_timeout(&daemon).map(drop)
        })
}

fn cut_short_exits_143() -> Check {
    Check::with_id("drain/cut-short-exits-143")
        .requirement("DRAIN-EXIT-CODE")
        .description("End one drain by a second signal and one by its timeout. Both exit 143.")
        .after("drain/second-signal-forces-the-exit")
        .after("drain/ends-at-its-timeout")
        .after("drain/waits-for-the-model-call-in-flight")
        .body(|world| {
            drain_with_two_signals(world)?
                .expect_exit(143)
                .and_then(|()| drain_with_a_hung_model(world)?.expect_exit(143))
        })
}

fn wins_over_a_waiting_reload() -> Check {
    Check::with_id("drain/wins-over-a-waiting-reload")
        .requirement("DRAIN-DROPS-RELOAD")
        .description(
            "Hold a model call, send SIGHUP, then SIGTERM, then reply. The reload never applies, \
             and the exit code is 0.",
        )
        .after("reload/waits-for-the-step-in-flight")
        .after("drain/waits-for-the-model-call-in-flight")
        .body(|world| {
            let daemon = world.inbox_launch().long_timeouts().start()?;
            daemon.hold_next_call()?;
            let since = daemon.begin_reload(&world.inbox_config().model("new"))?;
            daemon.begin_drain()?;
            world.model.release();
            daemon.expect_exit(0)?;
            daemon.expect_no_event(since, EventKind::ReloadApplied)
        })
}

fn drain_with_two_signals(world: &World) -> Outcome<Finished> {
    let daemon = world.inbox_launch().long_timeouts().start()?;
    daemon.hold_next_call()?;
    daemon.begin_drain()?;
    daemon.request_drain()?;
    let finished = daemon.finish();
    world.model.release();
    finished
}

fn drain_with_a_hung_model(world: &World) -> Outcome<Finished> {
    let daemon = world.inbox_launch().timeouts(1, 2).start()?;
    daemon.hold_next_call()?;
    drain_to_the_timeout(&daemon)
}

fn drain_to_the_timeout(daemon: &Daemon) -> Outcome<Finished> {
    daemon.request_drain()?;
    let finished = daemon.finish_within(daemon.stop_timeout())?;
    ensure(
        !matches!(finished.exit, Exit::Signal(_)),
        "the daemon to exit by itself",
        finished.exit,
    )?;
    Ok(finished)
}
