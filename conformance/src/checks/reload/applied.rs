//! The basic reloads: one that applies, one that is rejected, and bursts of them.

use std::time::Duration;

use crate::check::Check;
use crate::types::{Capability, EventKind, Mode, Outcome, Setting, ensure_eq};
use crate::world::{Event, Volume, World, config};

pub fn checks() -> Vec<Check> {
    vec![
        sighup_applies_a_new_model(),
        invalid_file_changes_nothing(),
        works_in_loop_mode(),
        works_in_schedule_mode(),
        burst_ends_on_the_last_file(),
        signal_during_a_reload_is_not_lost(),
        follows_the_path_not_the_first_file(),
    ]
}

fn sighup_applies_a_new_model() -> Check {
    Check::with_id("reload/sighup-applies-a-new-model")
        .requirement("RELOAD-APPLIES")
        .description(
            "Change the model and send SIGHUP, twice. After each config.reloaded, the next call \
             has the new model.",
        )
        .after("startup/reactive-runs-on-an-update")
        .needs(Capability::HotReload)
        .body(|world| {
            let daemon = world.inbox_launch().start()?;
            daemon.next_call()?.expect_model("old")?;
            ["new", "newer"].into_iter().try_for_each(|model| {
                daemon.reload(&world.inbox_config().model(model))?;
                daemon.next_call()?.expect_model(model)
            })
        })
}

fn invalid_file_changes_nothing() -> Check {
    Check::with_id("reload/invalid-file-changes-nothing")
        .requirement("RELOAD-ALL-OR-NOTHING")
        .description(
            "Write a file with a new model and a typo, and send SIGHUP. There is one rejection, \
             the next call has the old model, and a corrected file applies.",
        )
        .after("reload/sighup-applies-a-new-model")
        .body(|world| {
            let new = world.inbox_config().model("new");
            let daemon = world.inbox_launch().start()?;
            daemon.reload_rejected(&new.with_typo())?;
            daemon.next_call()?.expect_model("old")?;
            daemon.expect_no_event(daemon.started, EventKind::ReloadApplied)?;
            daemon.reload(&new)?;
            ensure_eq(
                "the number of rejections",
                1,
                daemon.events(daemon.started, Event::is_rejection).len(),
            )?;
            daemon.next_call()?.expect_model("new")
        })
}

fn works_in_loop_mode() -> Check {
    Check::with_id("reload/works-in-loop-mode")
        .requirement("RELOAD-EVERY-MODE")
        .description(
            "In loop mode, change the model and send SIGHUP. Later runs have the new model.",
        )
        .after("startup/loop-runs-again")
        .after("reload/sighup-applies-a-new-model")
        .body(|world| works_in(world, Mode::Loop))
}

fn works_in_schedule_mode() -> Check {
    Check::with_id("reload/works-in-schedule-mode")
        .requirement("RELOAD-EVERY-MODE")
        .description(
            "In schedule mode, change the model and send SIGHUP. Later runs have the new model.",
        )
        .after("startup/schedule-runs-by-the-clock")
        .after("reload/sighup-applies-a-new-model")
        .body(|world| works_in(world, Mode::Schedule))
}

/// The first burst may be over before the daemon wakes. The second lands among its reloads.
fn burst_ends_on_the_last_file() -> Check {
    Check::with_id("reload/burst-ends-on-the-last-file")
        .requirement("RELOAD-LAST-FILE-WINS")
        .description(
            "Write 20 configs in a row, each with a SIGHUP, and then 20 more 10 ms apart. After \
             each burst, model calls come to use the last config's model.",
        )
        .after("reload/sighup-applies-a-new-model")
        .body(|world| {
            let daemon = world.inbox_launch().start()?;
            [
                ("quick", Duration::ZERO),
                ("spread", Duration::from_millis(10)),
            ]
            .into_iter()
            .try_for_each(|(burst, gap)| {
                for number in 1..=20 {
                    let since = daemon.request_reload_with(
                        &world.inbox_config().model(&format!("{burst}-{number}")),
                    )?;
                    daemon.look_for(
                        gap,
                        since,
                        "the daemon to be still running",
                        |_| None::<()>,
                    )?;
                }
                let last = format!("{burst}-20");
                daemon.await_model(&last)?;
                daemon.next_call()?.expect_model(&last)
            })
        })
}

fn signal_during_a_reload_is_not_lost() -> Check {
    Check::with_id("reload/signal-during-a-reload-is-not-lost")
        .requirement("RELOAD-LAST-FILE-WINS")
        .description(
            "Add a server by reload and stall its handshake. Change the model, send SIGHUP again, \
             then let the handshake finish. Model calls come to use the last model.",
        )
        .after("reload/sighup-applies-a-new-model")
        .body(|world| {
            let slow = world.server("slow")?;
            slow.hold_handshake();
            let with_slow = world.inbox_config().watching(&slow);
            let daemon = world.inbox_launch().start()?;
            daemon.request_reload_with(&with_slow.model("first"))?;
            daemon.await_held(&slow)?;
            daemon.begin_reload(&with_slow.model("last"))?;
            slow.release();
            daemon.await_model("last")
        })
}

fn follows_the_path_not_the_first_file() -> Check {
    Check::with_id("reload/follows-the-path-not-the-first-file")
        .requirement("RELOAD-APPLIES")
        .description(
            "Keep the config in a Kubernetes volume, update the volume and send SIGHUP. The new \
             model is called.",
        )
        .after("reload/sighup-applies-a-new-model")
        .body(|world| {
            let launch = world.inbox_launch().prepare()?;
            let volume = Volume::mount(world, &world.render_config(&world.inbox_config())?)?;
            let daemon = launch.set(Setting::Config, volume.path()).start()?;
            volume.swap(&world.render_config(&world.inbox_config().model("new"))?)?;
            daemon.reload_in_place()?;
            daemon.next_call()?.expect_model("new")
        })
}

fn works_in(world: &World, mode: Mode) -> Outcome {
    let daemon = world.periodic(mode, &config()).spawn()?;
    daemon.expect_call(daemon.started)?.expect_model("old")?;
    let since = daemon.request_reload_with(&config().model("new"))?;
    daemon.expect_applied(since)?;
    // A run that began before the reload may still have its call on the way.
    daemon
        .expect(since, "a run with the new model", |fact| {
            fact.call().filter(|call| call.model() == "new")
        })
        .map(drop)
}
