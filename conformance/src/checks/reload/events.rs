//! The events of a reload (RFC 0017 §5.6), judged apart from its effects.

use serde_json::{Value, json};

use crate::check::Check;
use crate::types::{EventKind, Field, Setting};
use crate::world::TYPO;

pub fn checks() -> Vec<Check> {
    vec![
        success_is_logged_with_what_changed(),
        rejection_is_logged_with_its_diagnostics(),
        unchanged_file_is_an_empty_reload(),
        changed_lists_top_level_keys(),
    ]
}

fn success_is_logged_with_what_changed() -> Check {
    Check::with_id("reload/success-is-logged-with-what-changed")
        .requirement("RELOAD-EVENTS")
        .description(
            "Change the model, then add a server and a subscription. Each config.reloaded is at \
             info, has applied_ms, and lists what changed and not what did not.",
        )
        .after("reload/sighup-applies-a-new-model")
        .body(|world| {
            let new = world.inbox_config().model("new");
            let daemon = world.inbox_launch().start()?;
            let first = daemon.reload(&new)?;
            let second = daemon.reload(&new.watching(&world.server("extra")?))?;
            world.judge_each_expressible([
                first.expect_word(Field::Level, "info"),
                first.expect_that(Field::Duration, "as a number", Value::is_number),
                first.expect_changed(&[Setting::Model], &[Setting::Servers]),
                second.expect_changed(
                    &[Setting::Servers, Setting::Subscriptions],
                    &[Setting::Model],
                ),
            ])
        })
}

fn rejection_is_logged_with_its_diagnostics() -> Check {
    Check::with_id("reload/rejection-is-logged-with-its-diagnostics")
        .requirement("RELOAD-EVENTS")
        .description(
            "Reload a file with a typo. config.reload_rejected is logged at warn, with reason \
             invalid and diagnostics that name the key.",
        )
        .after("reload/invalid-file-changes-nothing")
        .after("reload/sighup-applies-a-new-model")
        .body(|world| {
            let daemon = world.inbox_launch().start()?;
            let rejection = daemon.reload_rejected(&world.inbox_config().with_typo())?;
            rejection.expect_kind(EventKind::ReloadInvalid)?;
            // Only the RFC's own format requires them to be a list.
            let names_the_key = |said: &Value| {
                said.to_string().contains(TYPO) && (said.is_array() || !world.dialect().is_rfc())
            };
            world.judge_each_expressible([
                rejection.expect_word(Field::Level, "warn"),
                rejection.expect_that(
                    Field::Diagnostics,
                    format!("that list {TYPO}"),
                    names_the_key,
                ),
            ])
        })
}

fn unchanged_file_is_an_empty_reload() -> Check {
    Check::with_id("reload/unchanged-file-is-an-empty-reload")
        .requirement("RELOAD-CHANGED-LIST")
        .description("Send SIGHUP without touching the file. config.reloaded has changed: [].")
        .after("reload/sighup-applies-a-new-model")
        .uses(Field::Changed)
        .body(|world| {
            let daemon = world.inbox_launch().start()?;
            let nothing = json!(world.dialect().nothing_changed());
            daemon
                .reload_in_place()?
                .expect_that(Field::Changed, &nothing, |changed| *changed == nothing)
        })
}

fn changed_lists_top_level_keys() -> Check {
    Check::with_id("reload/changed-lists-top-level-keys")
        .requirement("RELOAD-CHANGED-LIST")
        .description(
            "Change one limit and one header by reload. The event's changed field lists only \
             those two keys, or their groups.",
        )
        .after("reload/sighup-applies-a-new-model")
        .uses(Field::Changed)
        .body(|world| {
            let daemon = world.inbox_launch().start()?;
            let applied = daemon.reload(
                &world
                    .inbox_config()
                    .set(Setting::Deadline, 99)
                    .header("x-team", "a"),
            )?;
            applied.expect_only_changed(&[Setting::Deadline, Setting::Headers])
        })
}
