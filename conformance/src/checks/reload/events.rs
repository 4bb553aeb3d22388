//! The events of a reload (RFC 0017 §5.6), judged apart from its effects.

use serde_json::{Value, json};

use super::{REJECTS, RELOADS};
use crate::check::{Check, Outcome, ensure};
use crate::checks::after;
use crate::dialect::{EventKind, Field, Setting};
use crate::world::{TYPO, World};

pub fn checks() -> Vec<Check> {
    after(RELOADS, [
        Check::new("reload/request-is-logged-with-its-trigger", "RELOAD-EVENTS", "Send SIGHUP. config.reload_requested is logged at info with trigger sighup.", request_is_logged).uses(EventKind::ReloadRequested),
        Check::new("reload/success-is-logged-with-what-changed", "RELOAD-EVENTS", "Change the model, then add a server and a subscription. Each config.reloaded is at info, has applied_ms, and lists what changed and not what did not.", success_is_logged),
        Check::new("reload/rejection-is-logged-with-its-diagnostics", "RELOAD-EVENTS", "Reload a typo. config.reload_rejected is at warn, with reason invalid and diagnostics that name the key.", rejection_is_logged).after(REJECTS),
        Check::new("reload/unchanged-file-is-an-empty-reload", "RELOAD-CHANGED-LIST", "Send SIGHUP without touching the file. config.reloaded has changed: [].", unchanged_file_is_an_empty_reload).uses(Field::Changed),
        Check::new("reload/changed-lists-top-level-keys", "RELOAD-CHANGED-LIST", "Change one limit and one header. changed holds limits and intelligence_headers alone.", changed_lists_top_level_keys).uses(Field::Changed),
    ])
}

fn request_is_logged(world: &World) -> Outcome {
    let daemon = world.reactive(&world.inbox_config()).start()?;
    let request = daemon.expect_event(
        daemon.request_reload_with(&world.inbox_config().model("new"))?,
        EventKind::ReloadRequested,
    )?;
    world.judge_if_spelt(request.expect_word(Field::Level, "info"))?;
    world.judge_if_spelt(request.expect_word(Field::Trigger, "sighup"))
}

fn success_is_logged(world: &World) -> Outcome {
    let new = world.inbox_config().model("new");
    let daemon = world.reactive(&world.inbox_config()).start()?;
    let first = daemon.reload(&new)?;
    let second = daemon.reload(&new.watching(&world.server("extra")?))?;
    world.each_spelt([
        first.expect_word(Field::Level, "info"),
        first.expect_that(Field::Duration, "as a number", Value::is_number),
        first.expect_changed(&[Setting::Model], &[Setting::Servers]),
        second.expect_changed(
            &[Setting::Servers, Setting::Subscriptions],
            &[Setting::Model],
        ),
    ])
}

fn rejection_is_logged(world: &World) -> Outcome {
    let daemon = world.reactive(&world.inbox_config()).start()?;
    let rejection = daemon.reload_rejected(&world.inbox_config().with_typo())?;
    rejection.expect_kind(EventKind::ReloadInvalid)?;
    // That they come as a list is the RFC's own spelling.
    let names_the_key = |said: &Value| {
        said.to_string().contains(TYPO) && (said.is_array() || !world.dialect().is_rfc())
    };
    world.each_spelt([
        rejection.expect_word(Field::Level, "warn"),
        rejection.expect_that(
            Field::Diagnostics,
            format!("that list {TYPO}"),
            names_the_key,
        ),
    ])
}

fn unchanged_file_is_an_empty_reload(world: &World) -> Outcome {
    let daemon = world.reactive(&world.inbox_config()).start()?;
    let nothing = json!(world.dialect().nothing_changed());
    daemon
        .reload_in_place()?
        .expect_that(Field::Changed, &nothing, |changed| *changed == nothing)
}

fn changed_lists_top_level_keys(world: &World) -> Outcome {
    let daemon = world.reactive(&world.inbox_config()).start()?;
    let applied = daemon.reload(
        &world
            .inbox_config()
            .set(Setting::Deadline, 99)
            .header("x-team", "a"),
    )?;
    let groups = world
        .dialect()
        .groups(&[Setting::Deadline, Setting::Headers])?;
    let is_exact = applied
        .get(Field::Changed)
        .as_array()
        .is_some_and(|listed| listed.len() == groups.len())
        && groups.iter().all(|group| applied.lists_as_changed(group));
    ensure(is_exact, format!("the changes to be {groups:?}"), &applied)
}
