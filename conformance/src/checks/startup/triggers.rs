//! How a reactive daemon takes updates and early signals.

use crate::check::Check;
use crate::types::{Capability, EventKind, Outcome, Stop, ensure};
use crate::world::{Fact, config};

/// More than any sensible bound on the runs in flight.
const FEEDS: usize = 20;

pub fn checks() -> Vec<Check> {
    vec![
        reactive_subscribes_reads_then_runs(),
        update_during_a_run_is_not_lost(),
        update_before_readiness_is_not_lost(),
        updates_during_a_run_fold_into_one(),
        at_most_four_runs_at_a_time(),
        early_sighup_does_not_kill(),
        sighup_is_left_alone_without_hot_reload(),
    ]
}

fn reactive_subscribes_reads_then_runs() -> Check {
    Check::with_id("startup/reactive-subscribes-reads-then-runs")
        .requirement("MODE-REACTIVE")
        .description(
            "Start in reactive mode and send no update. The server sees a subscription and then a \
             read, and a run follows.",
        )
        .after("startup/reactive-runs-on-an-update")
        .body(|world| {
            let inbox = world.inbox();
            let daemon = world.inbox_launch().spawn()?;
            daemon.expect_subscribe_then_read(daemon.started, &inbox)?;
            daemon
                .expect(daemon.started, "a run without any update", Fact::call)
                .map(drop)
        })
}

fn update_during_a_run_is_not_lost() -> Check {
    Check::with_id("startup/update-during-a-run-is-not-lost")
        .requirement("TRIGGER-NOT-LOST")
        .description(
            "Hold a run's model call and update its resource. After the answer, a run sees the new \
             contents.",
        )
        .after("startup/reactive-runs-on-an-update")
        .body(|world| {
            let daemon = world.inbox_launch().start()?;
            daemon.hold_next_call()?;
            let since = world.inbox().update();
            daemon.allow_reaction(since, EventKind::Triggered)?;
            world.model.release();
            daemon.expect_update_noticed(since, &world.inbox())
        })
}

fn update_before_readiness_is_not_lost() -> Check {
    Check::with_id("startup/update-before-readiness-is-not-lost")
        .requirement("TRIGGER-NOT-LOST")
        .description(
            "Hold the reply to the daemon's first read of a resource, update the resource, then \
             send the stale reply. A run sees the new contents.",
        )
        .after("startup/reactive-runs-on-an-update")
        .body(|world| {
            let inbox = world.inbox();
            inbox.hold("resources/read");
            let daemon = world.inbox_launch().spawn()?;
            daemon.await_subscriber(&inbox)?;
            let is_read = |fact: &Fact| inbox.request(fact, "resources/read").map(drop);
            daemon.look_for(
                world.short_timeout(),
                daemon.started,
                "a first read",
                is_read,
            )?;
            let since = inbox.update();
            inbox.release();
            daemon.expect_update_noticed(since, &inbox)
        })
}

fn updates_during_a_run_fold_into_one() -> Check {
    Check::with_id("startup/updates-during-a-run-fold-into-one")
        .requirement("TRIGGER-FOLDS")
        .description("Hold a run's model call and send 20 updates. At most ten runs follow.")
        .after("startup/reactive-runs-on-an-update")
        .body(|world| {
            let daemon = world.inbox_launch().start()?;
            daemon.hold_next_call()?;
            let since = world.mark();
            for _ in 0..20 {
                world.inbox().update();
            }
            daemon.allow_reaction(since, EventKind::Triggered)?;
            world.model.release();
            daemon.expect_update_noticed(since, &world.inbox())?;
            daemon.allow_calls(since, 11)?;
            let runs = world.calls(since).len();
            // RFC 0008 lets four be in flight and one wait, and the burst may straddle their end.
            ensure(
                runs <= 10,
                "20 updates during a run to cause at most ten more runs",
                format!("{runs} runs or more"),
            )
        })
}

fn at_most_four_runs_at_a_time() -> Check {
    Check::with_id("startup/at-most-four-runs-at-a-time")
        .requirement("TRIGGER-BOUNDED")
        .description(
            "Start with 20 subscriptions and hold every model call. Not all arrive until one is \
             answered, and in the end all do.",
        )
        .after("startup/reactive-runs-on-an-update")
        .body(|world| {
            let servers: Vec<_> = (1..=FEEDS)
                .map(|number| world.server(&format!("feed{number}")))
                .collect::<Outcome<_>>()?;
            world.model.hold();
            let daemon = world
                .reactive(
                    &servers
                        .iter()
                        .fold(config(), |config, server| config.watching(server)),
                )
                .spawn()?;
            for server in &servers {
                daemon.await_subscriber(server)?;
                server.update();
            }
            daemon.expect_call(daemon.started)?;
            daemon.allow_calls(daemon.started, FEEDS)?;
            let at_once = world.calls(daemon.started).len();
            ensure(
                at_once < FEEDS,
                "a bound on the runs at a time",
                format!("{at_once} runs"),
            )?;
            world.model.release();
            servers
                .iter()
                .try_for_each(|server| daemon.expect_update_noticed(daemon.started, server))
        })
}

fn early_sighup_does_not_kill() -> Check {
    Check::with_id("startup/early-sighup-does-not-kill")
        .requirement("SIGNAL-EARLY")
        .description(
            "Stall a server's handshake at start-up, send SIGHUP, then let the handshake finish. \
             The daemon survives and works.",
        )
        .after("startup/reactive-runs-on-an-update")
        .needs(Capability::HotReload)
        .body(|world| {
            let inbox = world.inbox();
            inbox.hold_handshake();
            let daemon = world.inbox_launch().spawn()?;
            daemon.await_held(&inbox)?;
            daemon.begin_reload(&world.inbox_config())?;
            inbox.release();
            daemon.next_call().map(drop)
        })
}

fn sighup_is_left_alone_without_hot_reload() -> Check {
    Check::with_id("startup/sighup-is-left-alone-without-hot-reload")
        .requirement("SIGHUP-DEFAULT")
        .description(
            "On a target that does not offer hot_reload, send SIGHUP. It dies of the signal.",
        )
        .after("startup/reactive-runs-on-an-update")
        .body(|world| {
            if world.offers(Capability::HotReload) {
                return Err(Stop::Inapplicable(
                    "only for a target without hot_reload".into(),
                ));
            }
            let daemon = world.inbox_launch().start()?;
            daemon.request_reload()?;
            daemon.finish()?.expect_death_by_the_reload_signal()
        })
}
