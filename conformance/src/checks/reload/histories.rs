//! Reloads whose verdict comes from a whole history of calls or events.

use std::time::Duration;

use crate::check::Check;
use crate::types::{EventKind, Outcome, Setting, ensure, ensure_none};
use crate::world::Config;

pub fn checks() -> Vec<Check> {
    vec![
        burst_ends_on_the_last_file(),
        no_step_mixes_two_configs(),
        log_level_changes_and_returns(),
    ]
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

fn no_step_mixes_two_configs() -> Check {
    Check::with_id("reload/no-step-mixes-two-configs")
        .requirement("RELOAD-SNAPSHOT")
        .description(
            "Change the model and a header while a run goes through several steps. Each call has \
             both old values or both new ones, and no old call follows a new one.",
        )
        .after("startup/a-run-calls-a-tool")
        .after("reload/changed-header-is-sent")
        .body(|world| {
            let version = |name| world.inbox_config().model(name).header("x-version", name);
            let daemon = world.reactive(&version("old")).long_timeouts().start()?;
            let mut call = daemon.hold_next_call()?;
            let since = daemon.begin_reload(&version("new"))?;
            for _ in 0..3 {
                call = daemon.next_step(&call, &world.inbox())?;
            }
            world.model.release();
            daemon.expect_applied(since)?;
            daemon.next_call()?;
            let calls = world.calls(daemon.started);
            calls
                .iter()
                .try_for_each(|call| call.expect_header("x-version", call.model()))?;
            let models: Vec<&str> = calls.iter().map(|call| call.model()).collect();
            ensure(
                models.is_sorted_by_key(|model| *model == "new"),
                "no old call after a new one",
                models.join(", "),
            )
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
