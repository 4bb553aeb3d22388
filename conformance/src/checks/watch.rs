//! `--watch-config`.

use crate::check::Check;
use crate::types::{Capability, EventKind, Field, Outcome, Setting, ensure_eq, mismatch};
use crate::world::{Daemon, Launch, Mark, Volume, World};

pub fn checks() -> Vec<Check> {
    vec![
        rename_reloads(),
        write_in_place_reloads(),
        kubelet_swap_reloads(),
        path_from_a_variable_is_watched(),
        request_is_logged_with_its_trigger(),
        recovers_after_a_bad_file(),
        same_bytes_do_not_reload(),
        is_off_without_the_flag(),
    ]
}

fn rename_reloads() -> Check {
    Check::with_id("watch/rename-reloads")
        .requirement("WATCH-RELOADS")
        .description(
            "With --watch-config, rename a new file over the config three times, and send no \
             signal. Each new model is called.",
        )
        .after("reload/sighup-applies-a-new-model")
        .needs(Capability::ConfigWatch)
        .body(|world| {
            expect_changes_to_reload(world, watched_launch(world), |text| {
                world.write_config_bytes(text)
            })
        })
}

fn write_in_place_reloads() -> Check {
    Check::with_id("watch/write-in-place-reloads")
        .requirement("WATCH-RELOADS")
        .description(
            "With --watch-config, overwrite the config in place three times. Each new model is \
             called.",
        )
        .after("watch/rename-reloads")
        .body(|world| {
            expect_changes_to_reload(world, watched_launch(world), |text| {
                world.overwrite(&world.config_path(), text)
            })
        })
}

fn kubelet_swap_reloads() -> Check {
    Check::with_id("watch/kubelet-swap-reloads")
        .requirement("WATCH-RELOADS")
        .description(
            "With --watch-config, swap a ConfigMap volume's ..data link three times, deleting each \
             old folder. Each new model is called.",
        )
        .after("watch/rename-reloads")
        .body(|world| {
            let launch = watched_launch(world).prepare()?;
            let volume = Volume::mount(world, &world.render_config(&world.inbox_config())?)?;
            expect_changes_to_reload(world, launch.set(Setting::Config, volume.path()), |text| {
                volume.swap(text)
            })
        })
}

fn path_from_a_variable_is_watched() -> Check {
    Check::with_id("watch/path-from-a-variable-is-watched")
        .requirement("WATCH-RELOADS")
        .description(
            "With --watch-config, name the config by a relative path in AGENT_CONFIG, and replace \
             it. Each new model is called.",
        )
        .after("watch/rename-reloads")
        .body(|world| {
            expect_changes_to_reload(
                world,
                watched_launch(world).variable(Setting::Config, "config/config.json"),
                |text| world.write_config_bytes(text),
            )
        })
}

fn request_is_logged_with_its_trigger() -> Check {
    Check::with_id("watch/request-is-logged-with-its-trigger")
        .requirement("RELOAD-EVENTS")
        .description(
            "With --watch-config, replace the config. config.reload_requested has trigger watch.",
        )
        .after("watch/rename-reloads")
        .uses(Field::Trigger)
        .body(|world| {
            let (daemon, _) = start_watching(world)?;
            daemon
                .expect_event(daemon.started, first_reload_event(world))?
                .expect_word(Field::Trigger, "watch")
        })
}

fn recovers_after_a_bad_file() -> Check {
    Check::with_id("watch/recovers-after-a-bad-file")
        .requirement("WATCH-RELOADS")
        .description(
            "With --watch-config, write a good file, a bad one and a good one. The bad one is \
             rejected and changes nothing, and the last applies.",
        )
        .after("reload/invalid-file-changes-nothing")
        .after("watch/rename-reloads")
        .body(|world| {
            let (daemon, since) = start_watching(world)?;
            let good = daemon.next_call()?;
            world.write_config(&world.inbox_config().model("bad").with_typo())?;
            daemon.await_rejection(since)?;
            daemon.next_call()?.expect_model(good.model())?;
            world.write_config_bytes(with_model(world, "last")?)?;
            daemon.await_model("last")
        })
}

fn same_bytes_do_not_reload() -> Check {
    Check::with_id("watch/same-bytes-do-not-reload")
        .requirement("WATCH-QUIET")
        .description(
            "With --watch-config, write the same bytes to the config again, then another file in \
             its folder, then a real change. Only the real change causes a reload.",
        )
        .after("drain/sigterm-exits-0-when-idle")
        .after("watch/rename-reloads")
        .body(|world| {
            let (daemon, since) = start_watching(world)?;
            world.write_config_bytes(std::fs::read(world.config_path())?)?;
            world.write("config/notes.txt", "unrelated")?;
            daemon.allow_a_reload_to_begin(since)?;
            world.write_config_bytes(with_model(world, "last")?)?;
            daemon.await_model("last")?;
            daemon.stop()?;
            let reloads = daemon
                .events(since, |event| event.is(first_reload_event(world)))
                .len();
            ensure_eq("the number of reloads", 1, reloads)
        })
}

fn is_off_without_the_flag() -> Check {
    Check::with_id("watch/is-off-without-the-flag")
        .requirement("WATCH-OPT-IN")
        .description(
            "Replace the config of a daemon started without --watch-config. The old model stays.",
        )
        .after("drain/sigterm-exits-0-when-idle")
        .after("watch/rename-reloads")
        .body(|world| {
            let daemon = world.inbox_launch().start()?;
            let since = world.mark();
            world.write_config_bytes(with_model(world, "new")?)?;
            daemon.allow_reaction(since, EventKind::ReloadApplied)?;
            daemon.next_call()?.expect_model("old")?;
            daemon.stop()?;
            daemon.expect_no_reload(since)
        })
}

fn watched_launch<'w>(world: &'w World) -> Launch<'w> {
    world.inbox_launch().switch_on(Setting::Watch)
}

fn with_model(world: &World, model: &str) -> Outcome<String> {
    world.render_config(&world.inbox_config().model(model))
}

/// A watch may be armed a little after start-up, so the first change is made until it is noticed.
fn start_and_await_watch<'w>(
    world: &'w World,
    launch: Launch<'w>,
    change: impl Fn(&str) -> Outcome,
) -> Outcome<Daemon<'w>> {
    const TRIES: u32 = 4;
    let (daemon, expected) = (launch.start()?, "a reload when the file changes");
    for attempt in 0..TRIES {
        let (since, model) = (world.mark(), format!("armed-{attempt}"));
        change(&with_model(world, &model)?)?;
        let is_applied = |fact: &_| {
            daemon
                .event_in(fact)
                .filter(|event| event.is(EventKind::ReloadApplied))
                .map(drop)
        };
        if daemon
            .look_for(world.timeout() / TRIES, since, expected, is_applied)?
            .is_some()
        {
            daemon.await_model(&model)?;
            return Ok(daemon);
        }
    }
    Err(mismatch(
        expected,
        format!("none after {TRIES} changes in {:.1?}", world.timeout()),
    ))
}

fn start_watching<'w>(world: &'w World) -> Outcome<(Daemon<'w>, Mark)> {
    Ok((
        start_and_await_watch(world, watched_launch(world), |text| {
            world.write_config_bytes(text)
        })?,
        world.mark(),
    ))
}

fn expect_changes_to_reload(
    world: &World,
    launch: Launch,
    change: impl Fn(&str) -> Outcome,
) -> Outcome {
    let daemon = start_and_await_watch(world, launch, &change)?;
    ["second", "third"].into_iter().try_for_each(|model| {
        change(&with_model(world, model)?)?;
        daemon.await_model(model)
    })
}

/// The first event of a reload that is applied.
fn first_reload_event(world: &World) -> EventKind {
    if world.dialect().has(EventKind::ReloadRequested) {
        EventKind::ReloadRequested
    } else {
        EventKind::ReloadApplied
    }
}
