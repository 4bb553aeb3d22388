//! Files that a reload must reject, and the log level at which it says so.

use crate::check::Check;
use crate::types::{EventKind, Mode, Outcome, Setting, ensure, ensure_none};
use crate::world::{Config, World, config};

pub fn checks() -> Vec<Check> {
    vec![
        half_written_file_is_rejected(),
        deleted_file_is_rejected(),
        emptied_file_is_rejected(),
        never_blocks_on_a_pipe(),
        log_level_changes_and_returns(),
    ]
}

fn half_written_file_is_rejected() -> Check {
    Check::with_id("reload/half-written-file-is-rejected")
        .requirement("RELOAD-ALL-OR-NOTHING")
        .description(
            "Send SIGHUP with the file empty, half written, and whole. The first two are rejected \
             and the old model stays. The third applies.",
        )
        .after("reload/invalid-file-changes-nothing")
        .body(|world| {
            let new = world.inbox_config().model("new");
            let daemon = world.inbox_launch().start()?;
            let text = world.render_config(&new)?.into_bytes();
            for length in [0, text.len() / 2] {
                world.write_config_bytes(&text[..length])?;
                daemon.expect_rejected(daemon.request_reload()?)?;
                daemon.next_call()?.expect_model("old")?;
            }
            daemon.reload(&new)?;
            daemon.next_call()?.expect_model("new")
        })
}

fn deleted_file_is_rejected() -> Check {
    Check::with_id("reload/deleted-file-is-rejected")
        .requirement("RELOAD-ALL-OR-NOTHING")
        .description(
            "In loop mode, which needs nothing from the config file, delete the file and send \
             SIGHUP. The reload is rejected, and the old model stays.",
        )
        .after("reload/works-in-loop-mode")
        .after("reload/invalid-file-changes-nothing")
        .body(|world| loss_is_rejected(world, || world.remove(&world.config_path())))
}

fn emptied_file_is_rejected() -> Check {
    Check::with_id("reload/emptied-file-is-rejected")
        .requirement("FILE-AMBIGUOUS")
        .description(
            "In loop mode, which needs nothing from the config file, empty the file and send \
             SIGHUP. The reload is rejected, and the old model stays.",
        )
        .after("reload/works-in-loop-mode")
        .after("reload/invalid-file-changes-nothing")
        .body(|world| loss_is_rejected(world, || world.write_config_bytes("")))
}

fn never_blocks_on_a_pipe() -> Check {
    Check::with_id("reload/never-blocks-on-a-pipe")
        .requirement("FILE-PIPE")
        .description(
            "Replace the config file with a named pipe that nobody writes to, and send SIGHUP. The \
             reload is rejected, and the daemon keeps working.",
        )
        .after("reload/invalid-file-changes-nothing")
        .body(|world| {
            let daemon = world.inbox_launch().start()?;
            world.replace_with_a_pipe(&world.config_path())?;
            daemon.expect_rejected(daemon.request_reload()?)?;
            daemon.next_call()?.expect_model("old")
        })
}

fn log_level_changes_and_returns() -> Check {
    Check::with_id("reload/log-level-changes-and-returns")
        .requirement("RELOAD-LOG-LEVEL")
        .description(
            "Reload with log_level warn: info events stop, and warnings continue. Reload without \
             the key: info events return.",
        )
        .after("reload/invalid-file-changes-nothing")
        .body(|world| {
            let base = world.inbox_config();
            let daemon = world.reactive(&base).start()?;
            // The level may hide the verdict itself, so the model tells when a reload is over.
            let info_events = |config: &Config, model: &str| {
                daemon.request_reload_with(&config.model(model))?;
                daemon.await_model(model)?;
                // The first rejection flushes whatever the reload before it still had to log.
                daemon.await_rejection(daemon.request_reload_with(&config.with_typo())?)?;
                let since = world.mark();
                // Where a request is not logged, only a reload that is applied has an event at
                // info.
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
        })
}

/// A reactive daemon would reject the defaults too, for their lack of a subscription.
fn loss_is_rejected(world: &World, lose: impl Fn() -> Outcome) -> Outcome {
    let daemon = world.periodic(Mode::Loop, &config()).spawn()?;
    daemon.expect_call(daemon.started)?;
    lose()?;
    daemon.expect_rejected(daemon.request_reload()?)?;
    daemon.expect_call(world.mark())?.expect_model("old")
}
