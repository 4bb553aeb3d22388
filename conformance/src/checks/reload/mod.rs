//! SIGHUP, judged by what reaches the model afterwards.

pub mod cases;
mod events;
mod in_flight;

use std::time::Duration;

use nix::sys::signal::Signal;
use nix::sys::stat::Mode;

use super::after;
use super::startup::{LOOPS, REACTS, SCHEDULES};
use crate::check::{Check, Outcome, ensure, ensure_eq};
use crate::corpus::{Corpus, Kind};
use crate::target::Capability::HotReload;
use crate::world::{APPLIED, REJECTED, REQUESTED, World, config};

pub use in_flight::APPLIES_AT_TIMEOUT;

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
                |world| works_in(world, "loop"),
            )
            .after(LOOPS),
            Check::new(
                "reload/works-in-schedule-mode",
                "RELOAD-EVERY-MODE",
                "In schedule mode, change the model and send SIGHUP. Later runs have the new model.",
                |world| works_in(world, "schedule"),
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
    [root, applied, rejected, events::checks(), in_flight::checks(), cases::checks(corpus, Kind::Reload)].concat()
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
    daemon.expect_no_event(daemon.born, APPLIED)?;
    daemon.reload(&new)?;
    ensure_eq("the number of rejections", 1, daemon.events(daemon.born, REJECTED).len())?;
    daemon.next_call()?.expect_model("new")
}

fn works_in(world: &World, mode: &str) -> Outcome {
    let daemon = world.periodic(mode, &config()).spawn()?;
    daemon.expect_call(daemon.born)?.expect_model("old")?;
    let since = daemon.sighup_with(&config().model("new"))?;
    daemon.expect_applied(since)?;
    // A run that began before the reload may still have its call on the way.
    daemon.expect(since, "a run with the new model", |fact| fact.call().filter(|call| call.model() == "new")).map(drop)
}

/// The first burst may be over before the daemon wakes. The second lands among its reloads.
fn burst_ends_on_the_last_file(world: &World) -> Outcome {
    let daemon = world.reactive(&world.inbox_config()).start()?;
    [("quick", Duration::ZERO), ("spread", Duration::from_millis(10))].into_iter().try_for_each(|(burst, gap)| {
        for number in 1..=20 {
            let since = daemon.sighup_with(&world.inbox_config().model(&format!("{burst}-{number}")))?;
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
    daemon.sighup_with(&with_slow.model("first"))?;
    daemon.await_held(&slow)?;
    daemon.begin_reload(&with_slow.model("last"))?;
    slow.release();
    daemon.await_model("last")
}

fn follows_the_path(world: &World) -> Outcome {
    let volume = crate::world::Volume::mount(world, &world.inbox_config().to_string())?;
    let daemon = world.plain().flag("--mode", "reactive").replace("--config", volume.path()).start()?;
    volume.swap(&world.inbox_config().model("new").to_string())?;
    daemon.expect_applied(daemon.signal(Signal::SIGHUP)?)?;
    daemon.next_call()?.expect_model("new")
}

fn half_written_file_is_rejected(world: &World) -> Outcome {
    let new = world.inbox_config().model("new");
    let daemon = world.reactive(&world.inbox_config()).start()?;
    let text = new.to_string().into_bytes();
    for length in [0, text.len() / 2] {
        world.write_config_bytes(&text[..length])?;
        daemon.expect_rejected(daemon.signal(Signal::SIGHUP)?)?;
        daemon.next_call()?.expect_model("old")?;
    }
    daemon.reload(&new)?;
    daemon.next_call()?.expect_model("new")
}

/// A reactive daemon would reject the defaults too, for their lack of a subscription.
fn loss_is_rejected(world: &World, lose: impl Fn() -> Outcome) -> Outcome {
    let daemon = world.periodic("loop", &config()).spawn()?;
    daemon.expect_call(daemon.born)?;
    lose()?;
    daemon.expect_rejected(daemon.signal(Signal::SIGHUP)?)?;
    daemon.expect_call(world.mark())?.expect_model("old")
}

fn never_blocks_on_a_pipe(world: &World) -> Outcome {
    let daemon = world.reactive(&world.inbox_config()).start()?;
    world.remove(&world.config_path())?;
    world.act("puts a named pipe in its place");
    nix::unistd::mkfifo(world.config_path().as_str(), Mode::S_IRWXU)?;
    daemon.expect_rejected(daemon.signal(Signal::SIGHUP)?)?;
    daemon.next_call()?.expect_model("old")
}

fn log_level_changes_and_returns(world: &World) -> Outcome {
    let base = world.inbox_config();
    let daemon = world.reactive(&base).start()?;
    // The level may hide `config.reloaded` itself, so the model tells when a reload is over.
    let logs_requests = |config: &crate::world::Config, model: &str| {
        daemon.sighup_with(&config.model(model))?;
        daemon.await_model(model)?;
        // The first rejection flushes whatever the reload before it still had to log.
        daemon.expect_event(daemon.sighup_with(&config.with_typo())?, REJECTED)?;
        let since = daemon.signal(Signal::SIGHUP)?;
        daemon.expect_event(since, REJECTED)?;
        Outcome::Ok(!daemon.events(since, REQUESTED).is_empty())
    };
    ensure(!logs_requests(&base.set("log_level", "warn"), "quiet")?, "no info event at log_level warn", REQUESTED)?;
    ensure(logs_requests(&base, "loud")?, "info events again once log_level is deleted", format!("no {REQUESTED}"))
}
