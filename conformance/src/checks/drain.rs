//! The drains that are no scenarios: they watch every sandbox, wait by the clock, allow two
//! outcomes or block a pipe.

use std::time::Duration;

use crate::check::Check;
use crate::world::{DEFAULT_DRAIN, Invariant};

pub fn checks() -> Vec<Check> {
    vec![
        no_process_is_left(),
        uses_the_time_that_it_is_given(),
        cut_short_exits_143(),
        ends_although_nobody_reads_stdout(),
    ]
}

fn no_process_is_left() -> Check {
    Check::with_id("drain/no-process-is-left")
        .requirement("NO-PROCESS-LEFT")
        .description(
            "Drain a daemon that has two servers. In this sandbox and every other, no process that \
             the target started outlives it.",
        )
        .after("drain/sigterm-ends-an-idle-daemon")
        .watches(Invariant::NoProcessLeft)
        .body(|world| {
            world
                .reactive(&world.inbox_config().watching(&world.server("other")?))
                .start()?
                .stop()
        })
}

/// With the check of a short timeout, this leaves no room for a constant in place of the setting.
fn uses_the_time_that_it_is_given() -> Check {
    Check::with_id("drain/uses-the-time-that-it-is-given")
        .requirement("DRAIN-USES-TIMEOUT")
        .description(
            "With a drain timeout of a minute, hold a model call for 11 s after SIGTERM. The \
             daemon waits for the reply, then exits.",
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
            daemon.finish().map(drop)
        })
}

fn cut_short_exits_143() -> Check {
    Check::with_id("drain/cut-short-exits-143")
        .requirement("DRAIN-EXIT-CODE")
        .description(
            "End one drain by a second signal and one by its timeout. Both exit 143, or die by \
             SIGTERM, which a shell shows as 143.",
        )
        .after("drain/second-signal-forces-the-exit")
        .after("drain/ends-at-its-timeout")
        .body(|world| {
            let launch = world.inbox_launch();
            for (launch, is_forced) in [
                (launch.clone().long_timeouts(), true),
                (launch.timeouts(1, 2), false),
            ] {
                let daemon = launch.start()?;
                daemon.hold_next_call()?;
                let since = daemon.request_drain()?;
                if is_forced {
                    daemon.allow_a_drain_to_begin(since)?;
                    daemon.request_drain()?;
                }
                let finished = daemon.finish_within(daemon.stop_timeout())?;
                finished.expect_a_forced_exit()?;
                world.model.release();
            }
            Ok(())
        })
}

fn ends_although_nobody_reads_stdout() -> Check {
    Check::with_id("drain/ends-although-nobody-reads-stdout")
        .requirement("DRAIN-BOUNDED")
        .description(
            "With a drain timeout of 2 s, make stdout a full pipe that nobody reads, let a run \
             end, and send SIGTERM. The daemon exits.",
        )
        .after("drain/ends-at-its-timeout")
        .slow()
        .body(|world| {
            let daemon = world
                .inbox_launch()
                .timeouts(1, 2)
                .with_stdout_blocked()
                .spawn()?;
            daemon.await_idle(1)?;
            daemon.expect_alive()?;
            daemon.request_drain()?;
            daemon.finish_within(daemon.stop_timeout())?;
            daemon.require_an_exit_before(DEFAULT_DRAIN, "the default drain timeout")
        })
}
