//! The events of a reload (RFC 0017 §5.6), judged apart from its effects.

use nix::sys::signal::Signal;
use serde_json::json;

use super::{REJECTS, RELOADS};
use crate::check::{Check, Outcome, ensure};
use crate::checks::after;
use crate::world::{REQUESTED, World};

pub fn checks() -> Vec<Check> {
    after(RELOADS, [
        Check::new("reload/request-is-logged-with-its-trigger", "RELOAD-EVENTS", "Send SIGHUP. config.reload_requested is logged at info with trigger sighup.", request_is_logged),
        Check::new("reload/success-is-logged-with-what-changed", "RELOAD-EVENTS", "Change the model, then add a server and a subscription. Each config.reloaded is at info, has applied_ms, and lists what changed and not what did not.", success_is_logged),
        Check::new("reload/rejection-is-logged-with-its-diagnostics", "RELOAD-EVENTS", "Reload a typo. config.reload_rejected is at warn, with reason invalid and diagnostics that name the key.", rejection_is_logged).after(REJECTS),
        Check::new("reload/unchanged-file-is-an-empty-reload", "RELOAD-CHANGED-LIST", "Send SIGHUP without touching the file. config.reloaded has changed: [].", unchanged_file_is_an_empty_reload),
        Check::new("reload/changed-lists-top-level-keys", "RELOAD-CHANGED-LIST", "Change one limit and one header. changed holds limits and intelligence_headers alone.", changed_lists_top_level_keys),
    ])
}

fn request_is_logged(world: &World) -> Outcome {
    let daemon = world.reactive(&world.inbox_config()).start()?;
    let request = daemon.expect_event(daemon.sighup_with(&world.inbox_config().model("new"))?, REQUESTED)?;
    request.expect_field("level", "info")?;
    request.expect_field("trigger", "sighup")
}

fn success_is_logged(world: &World) -> Outcome {
    let new = world.inbox_config().model("new");
    let daemon = world.reactive(&world.inbox_config()).start()?;
    let first = daemon.reload(&new)?;
    first.expect_field("level", "info")?;
    ensure(first["applied_ms"].is_number(), "a number in applied_ms", first.line())?;
    ensure(
        first.lists("changed", "model") && !first.lists("changed", "mcp_servers"),
        "changed to list model and not mcp_servers",
        &first,
    )?;
    let second = daemon.reload(&new.watching(&world.server("extra")?))?;
    let listed = ["mcp_servers", "subscribe", "model"].map(|key| second.lists("changed", key));
    ensure(listed == [true, true, false], "changed to list mcp_servers and subscribe and not model", &second)
}

fn rejection_is_logged(world: &World) -> Outcome {
    let daemon = world.reactive(&world.inbox_config()).start()?;
    let rejection = daemon.reload_rejected(&world.inbox_config().with_typo())?;
    rejection.expect_field("level", "warn")?;
    rejection.expect_field("reason", "invalid")?;
    let diagnostics = &rejection["diagnostics"];
    ensure(
        diagnostics.is_array() && diagnostics.to_string().contains("max_token"),
        "a diagnostics array that names max_token",
        rejection.line(),
    )
}

fn unchanged_file_is_an_empty_reload(world: &World) -> Outcome {
    let daemon = world.reactive(&world.inbox_config()).start()?;
    daemon.expect_applied(daemon.signal(Signal::SIGHUP)?)?.expect_field("changed", json!([]))
}

fn changed_lists_top_level_keys(world: &World) -> Outcome {
    let daemon = world.reactive(&world.inbox_config()).start()?;
    let applied = daemon.reload(&world.inbox_config().set("limits.deadline_secs", 99).header("x-team", "a"))?;
    let is_exact = applied["changed"].as_array().is_some_and(|keys| keys.len() == 2)
        && ["limits", "intelligence_headers"].iter().all(|key| applied.lists("changed", key));
    ensure(is_exact, "changed to be limits and intelligence_headers", &applied)
}
