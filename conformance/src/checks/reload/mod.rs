//! SIGHUP, judged by what reaches the model afterwards.

pub mod cases;
mod events;
mod in_flight;

use std::time::Duration;

use super::after;
use super::startup::{LOOPS, REACTS, SCHEDULES};
use crate::check::{Check, Outcome, ensure, ensure_eq, ensure_none};
use crate::corpus::{Corpus, Kind};
use crate::dialect::{EventKind, Mode, Setting};
use crate::target::Capability::HotReload;
use crate::world::{Config, Event, Volume, World, config};

pub use in_flight::{APPLIES_AT_TIMEOUT, WAITS_FOR_THE_STEP};

pub const RELOADS: &str = "reload/sighup-applies-a-new-model";
pub const REJECTS: &str = "reload/invalid-file-changes-nothing";

const IN_A_LOOP: &str = "reload/works-in-loop-mode";

pub fn checks(corpus: &Corpus) -> Vec<Check> {
    let root = Check::new(
        RELOADS,
        "RELOAD-APPLIES",
        "Change the model and send SIGHUP, twice. After each config.reloaded, the next call has the new model.",
        sighup_applies_a_new_model,
    );
    let applied = after(
        RELOADS,
        [
            Check::new(
                REJECTS,
                "RELOAD-ALL-OR-NOTHING",
                "Write a new model beside a typo and send SIGHUP. There is one rejection, the next call has the old model, and a corrected file applies.",
                invalid_file_changes_nothing,
            ),
            Check::new(
                IN_A_LOOP,
                "RELOAD-EVERY-MODE",
                "In loop mode, change the model and send SIGHUP. Later runs have the new model.",
                |world| works_in(world, Mode::Loop),
            )
            .after(LOOPS),
            Check::new(
                "reload/works-in-schedule-mode",
                "RELOAD-EVERY-MODE",
                "In schedule mode, change the model and send SIGHUP. Later runs have the new model.",
                |world| works_in(world, Mode::Schedule),
            )
            .after(SCHEDULES),
            Check::new(
                "reload/burst-ends-on-the-last-file",
                "RELOAD-LAST-FILE-WINS",
                "Write 20 files in a row, each with its SIGHUP, and then 20 more 10 ms apart. Each time, the last model ends up on the wire.",
                burst_ends_on_the_last_file,
            ),
            Check::new(
                "reload/signal-during-a-reload-is-not-lost",
                "RELOAD-LAST-FILE-WINS",
                "Stall an added server's handshake, write again and send SIGHUP, then let it go on. The last model ends up on the wire.",
                signal_during_a_reload_is_not_lost,
            ),
            Check::new(
                "reload/follows-the-path-not-the-first-file",
                "RELOAD-APPLIES",
                "Keep the config in a Kubernetes volume, swap it and send SIGHUP. The new model is called.",
                follows_the_path,
            ),
        ],
    );
    let rejected = after(
        REJECTS,
        [
            Check::new(
                "reload/half-written-file-is-rejected",
                "RELOAD-ALL-OR-NOTHING",
                "Send SIGHUP with the file empty, half written, and whole. Two rejections leave the old model; the third applies.",
                half_written_file_is_rejected,
            ),
            Check::new(
                "reload/deleted-file-is-rejected",
                "RELOAD-ALL-OR-NOTHING",
                "In loop mode, which needs nothing from the file, delete it and send SIGHUP. It is rejected, and the old model stays.",
                |world| loss_is_rejected(world, || world.remove(&world.config_path())),
            )
            .after(IN_A_LOOP),
            Check::new(
                "reload/emptied-file-is-rejected",
                "FILE-AMBIGUOUS",
                "In loop mode, which needs nothing from the file, truncate it and send SIGHUP. It is rejected, and the old model stays.",
                |world| loss_is_rejected(world, || world.write_config_bytes("")),
            )
            .after(IN_A_LOOP),
            Check::new(
                "reload/never-blocks-on-a-pipe",
                "FILE-PIPE",
                "Replace the file with a named pipe that nobody writes to, and send SIGHUP. It is rejected, and the daemon serves on.",
                never_blocks_on_a_pipe,
            ),
            Check::new(
                "reload/log-level-changes-and-returns",
                "RELOAD-LOG-LEVEL",
                "Reload to log_level warn: info events stop while warnings go on. Delete the key: they return.",
                log_level_changes_and_returns,
            ),
        ],
    );
    let root = vec![root.needs(HotReload).after(REACTS)];
    [
        root,
        applied,
        rejected,
        events::checks(),
        in_flight::checks(),
        cases::checks(corpus, Kind::Reload),
    ]
    .concat()
}

fn sighup_applies_a_new_model(world: &World) -> Outcome {
    let daemon = world.reactive(&world.inbox_config()).start()?;
    daemon.next_call()?.expect_model("old")?;
    ["new", "newer"].into_iter().try_for_each(|model| {
        daemon.reload(&world.inbox_config().model(model))?;
        daemon.next_call()?.expect_model(model)
    })
}

fn invalid_file_changes_nothing(world: &World) -> Outcome {
    let new = world.inbox_config().model("new");
    let daemon = world.reactive(&world.inbox_config()).start()?;
    daemon.reload_rejected(&new.with_typo())?;
    daemon.next_call()?.expect_model("old")?;
    daemon.expect_no_event(daemon.born, EventKind::ReloadApplied)?;
    daemon.reload(&new)?;
    ensure_eq(
        "the number of rejections",
        1,
        daemon.events(daemon.born, Event::is_rejection).len(),
    )?;
    daemon.next_call()?.expect_model("new")
}

fn works_in(world: &World, mode: Mode) -> Outcome {
    let daemon = world.periodic(mode, &config()).spawn()?;
    daemon.expect_call(daemon.born)?.expect_model("old")?;
    let since = daemon.request_reload_with(&config().model("new"))?;
    daemon.expect_applied(since)?;
    // A run that began before the reload may still have its call on the way.
    daemon
        .expect(since, "a run with the new model", |fact| {
            fact.call().filter(|call| call.model() == "new")
        })
        .map(drop)
}

/// The first burst may be over before the daemon wakes. The second lands among its reloads.
fn burst_ends_on_the_last_file(world: &World) -> Outcome {
    let daemon = world.reactive(&world.inbox_config()).start()?;
    [
        ("quick", Duration::ZERO),
        ("spread", Duration::from_millis(10)),
    ]
    .into_iter()
    .try_for_each(|(burst, gap)| {
        for number in 1..=20 {
            let since = daemon
                .request_reload_with(&world.inbox_config().model(&format!("{burst}-{number}")))?;
            daemon.look_for(gap, since, "the daemon to be still running", |_| None::<()>)?;
        }
        let last = format!("{burst}-20");
        daemon.await_model(&last)?;
        daemon.next_call()?.expect_model(&last)
    })
}

fn signal_during_a_reload_is_not_lost(world: &World) -> Outcome {
    let slow = world.server("slow")?;
    slow.hold_handshake();
    let with_slow = world.inbox_config().watching(&slow);
    let daemon = world.reactive(&world.inbox_config()).start()?;
    daemon.request_reload_with(&with_slow.model("first"))?;
    daemon.await_held(&slow)?;
    daemon.begin_reload(&with_slow.model("last"))?;
    slow.release();
    daemon.await_model("last")
}

fn follows_the_path(world: &World) -> Outcome {
    let launch = world.reactive(&world.inbox_config()).prepare()?;
    let volume = Volume::mount(world, &world.spell(&world.inbox_config())?)?;
    let daemon = launch.set(Setting::Config, volume.path()).start()?;
    volume.swap(&world.spell(&world.inbox_config().model("new"))?)?;
    daemon.reload_in_place()?;
    daemon.next_call()?.expect_model("new")
}

fn half_written_file_is_rejected(world: &World) -> Outcome {
    let new = world.inbox_config().model("new");
    let daemon = world.reactive(&world.inbox_config()).start()?;
    let text = world.spell(&new)?.into_bytes();
    for length in [0, text.len() / 2] {
        world.write_config_bytes(&text[..length])?;
        daemon.expect_rejected(daemon.request_reload()?)?;
        daemon.next_call()?.expect_model("old")?;
    }
    daemon.reload(&new)?;
    daemon.next_call()?.expect_model("new")
}

/// A reactive daemon would reject the defaults too, for their lack of a subscription.
fn loss_is_rejected(world: &World, lose: impl Fn() -> Outcome) -> Outcome {
    let daemon = world.periodic(Mode::Loop, &config()).spawn()?;
    daemon.expect_call(daemon.born)?;
    lose()?;
    daemon.expect_rejected(daemon.request_reload()?)?;
    daemon.expect_call(world.mark())?.expect_model("old")
}

fn never_blocks_on_a_pipe(world: &World) -> Outcome {
    let daemon = world.reactive(&world.inbox_config()).start()?;
    world.replace_with_a_pipe(&world.config_path())?;
    daemon.expect_rejected(daemon.request_reload()?)?;
    daemon.next_call()?.expect_model("old")
}

fn log_level_changes_and_returns(world: &World) -> Outcome {
    let base = world.inbox_config();
    let daemon = world.reactive(&base).start()?;
    // The level may hide the verdict itself, so the model tells when a reload is over.
    let info_events = |config: &Config, model: &str| {
        daemon.request_reload_with(&config.model(model))?;
        daemon.await_model(model)?;
        // The first rejection flushes whatever the reload before it still had to log.
        daemon.await_rejection(daemon.request_reload_with(&config.with_typo())?)?;
        let since = world.mark();
        // Where a request is not logged, only a reload that is applied has an event at info.
        if !world.dialect().has(EventKind::ReloadRequested) {
            daemon.request_reload_with(&config.model(&format!("{model}-again")))?;
            daemon.await_model(&format!("{model}-again"))?;
        }
        daemon.await_rejection(daemon.request_reload_with(&config.with_typo())?)?;
        Outcome::Ok(daemon.events(since, |event| {
            event.is(EventKind::ReloadRequested) || event.is(EventKind::ReloadApplied)
        }))
    };
    ensure_none(
        "no info event at log level warn",
        info_events(&base.set(Setting::LogLevel, "warn"), "quiet")?,
    )?;
    ensure(
        !info_events(&base, "loud")?.is_empty(),
        "info events again once the log level is deleted",
        "none",
    )
}
