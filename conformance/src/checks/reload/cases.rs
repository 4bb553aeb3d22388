//! Before-and-after fixtures, for the `reload` and `restart` families.

use std::sync::Arc;

use nix::sys::signal::Signal;

use super::{REJECTS, RELOADS};
use crate::check::{Check, Outcome, ensure};
use crate::checks::control::SERVES;
use crate::checks::startup::SENDS_HEADERS;
use crate::corpus::{Case, Corpus, Kind, Verdict};
use crate::target::Capability;
use crate::world::{APPLIED, Event, ModelCall, World};

pub fn checks(corpus: &Corpus, kind: Kind) -> Vec<Check> {
    let check = |case: &Arc<Case>| {
        let steps = "Start on the first file, replace it with the second and send SIGHUP. The verdict and the next model call are as case.toml says.";
        let shared = Arc::clone(case);
        let prerequisite = if case.expect.outcome == Some(Verdict::Invalid) { REJECTS } else { RELOADS };
        let mut check = case.check(steps, move |world| reload(world, &shared)).after(prerequisite);
        let judges_headers = case.expect.wire.iter().any(|wire| wire.headers.len() + wire.absent_headers.len() > 0);
        check.after.extend(judges_headers.then(|| SENDS_HEADERS.into()));
        check.after.extend(case.expect.needs.contains(&Capability::ConfigEffective).then(|| SERVES.into()));
        check
    };
    corpus.of(kind).map(check).collect()
}

fn reload(world: &World, case: &Case) -> Outcome {
    let daemon = case.stage(world, "before", world.plain().flag("--mode", "reactive"))?.start()?;
    daemon.next_call()?;
    case.write_config(world, "after")?;
    let since = daemon.signal(Signal::SIGHUP)?;
    match case.expect.outcome {
        Some(Verdict::Applied) | None => expect_changed(case, &daemon.expect_applied(since)?)?,
        Some(reason) => expect_reason(case, reason, &daemon.expect_rejected(since)?)?,
    }
    expect_on_the_wire(world, case, &*daemon.next_call()?)?;
    if case.expect.outcome != Some(Verdict::Applied) {
        daemon.expect_no_event(since, APPLIED)?;
    }
    Ok(())
}

fn expect_changed(case: &Case, applied: &Event) -> Outcome {
    let changed = &case.expect.changed;
    ensure(changed.iter().all(|key| applied.lists("changed", key)), format!("changed to list {changed:?}"), applied)
}

fn expect_reason(case: &Case, reason: Verdict, rejection: &Event) -> Outcome {
    // That an invalid file gives its reason is one check's business, not every fixture's.
    if reason == Verdict::RestartRequired {
        rejection.expect_field("reason", reason.to_string())?;
    }
    let Some(field) = &case.expect.field else {
        return Ok(());
    };
    let names_it = ["field", "fields", "diagnostics"].iter().any(|part| rejection[*part].to_string().contains(field));
    ensure(names_it, format!("the rejection to name {field}"), rejection.line())
}

fn expect_on_the_wire(world: &World, case: &Case, call: &ModelCall) -> Outcome {
    let Some(wire) = &case.expect.wire else {
        return Ok(());
    };
    call.expect_model(&wire.model)?;
    for (name, value) in &wire.headers {
        call.expect_header(name, &case.fill_text(world, value)?)?;
    }
    wire.absent_headers.iter().try_for_each(|name| call.expect_no_header(name))?;
    for name in &wire.servers {
        call.expect_tool(&world.server(name)?.tool())?;
    }
    wire.absent_servers.iter().try_for_each(|name| call.expect_no_tool(&world.server(name)?.tool()))
}
