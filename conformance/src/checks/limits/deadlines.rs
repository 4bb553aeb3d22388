//! The deadline of a daemon's runs. It is scaled with the timeouts, so that a slow target still
//! gets as far as its model call.

use crate::check::Check;
use crate::types::{Outcome, Setting, Stop};
use crate::world::{Config, Daemon, Fact, World};

pub fn checks() -> Vec<Check> {
    vec![
        deadline_ends_a_daemons_run(),
        new_deadline_binds_the_next_run(),
        deadline_ends_a_stalled_read(),
    ]
}

fn deadline_ends_a_daemons_run() -> Check {
    Check::with_id("limits/deadline-ends-a-daemons-run")
        .requirement("LIMIT-DEADLINE")
        .description(
            "Start a daemon with deadline_secs 2 and never answer the model call. The daemon \
             abandons the run.",
        )
        .after("startup/reactive-runs-on-an-update")
        .body(|world| {
            expect_a_run_to_be_given_up(
                world,
                &world.reactive(&with_a_short_deadline(world)).start()?,
            )
        })
}

fn new_deadline_binds_the_next_run() -> Check {
    Check::with_id("limits/new-deadline-binds-the-next-run")
        .requirement("RELOAD-LIMITS")
        .description(
            "Reload deadline_secs to 2 and never answer the model call. The daemon abandons the \
             next run.",
        )
        .after("limits/deadline-ends-a-daemons-run")
        .after("reload/sighup-applies-a-new-model")
        .after("startup/reactive-runs-on-an-update")
        .slow()
        .body(|world| {
            let daemon = world.inbox_launch().start()?;
            daemon.reload(&with_a_short_deadline(world))?;
            expect_a_run_to_be_given_up(world, &daemon)
        })
}

fn deadline_ends_a_stalled_read() -> Check {
    Check::with_id("limits/deadline-ends-a-stalled-read")
        .requirement("LIMIT-DEADLINE-READ")
        .description(
            "Start a daemon with deadline_secs 2, never answer the read of an updated resource, \
             and update it again. It is read again.",
        )
        .after("limits/deadline-ends-a-daemons-run")
        .slow()
        .body(|world| {
            let (daemon, inbox) = (
                world.reactive(&with_a_short_deadline(world)).start()?,
                world.inbox(),
            );
            inbox.hold("resources/read");
            let is_a_read = |fact: &Fact| inbox.request(fact, "resources/read").map(drop);
            let first = daemon.look_for(world.timeout(), inbox.update(), "a read", is_a_read)?;
            first.ok_or(Stop::Inapplicable(
                "the target reads no updated resource".into(),
            ))?;
            daemon.expect(inbox.update(), "a second read", is_a_read)
        })
}

fn with_a_short_deadline(world: &World) -> Config {
    world
        .inbox_config()
        .set(Setting::Deadline, world.short_timeout().as_secs().max(1))
}

fn expect_a_run_to_be_given_up(world: &World, daemon: &Daemon) -> Outcome {
    let since = world.mark();
    daemon.expect_given_up(since, &*daemon.hold_next_call()?)
}
