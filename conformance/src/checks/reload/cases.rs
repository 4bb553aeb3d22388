//! Before-and-after fixtures, for the `reload` and `restart` families.

use std::sync::Arc;

use serde_json::Value;

use crate::check::Check;
use crate::corpus::{Case, Corpus, Kind, Verdict};
use crate::dialect::Dialect;
use crate::types::{Capability, EventKind, Field, Mode, Outcome, Setting, ensure};
use crate::world::{Event, ModelCall, World};

pub fn checks(corpus: &Corpus, kind: Kind) -> Vec<Check> {
    corpus.each_of(kind).map(reloads_as_expected).collect()
}

fn reloads_as_expected(case: &Arc<Case>) -> Check {
    let expect = &case.expect;
    let (wire, is_applied) = (expect.wire.iter(), expect.outcome == Some(Verdict::Applied));
    let sends_headers = wire.clone().any(|own| !own.headers.is_empty());
    let drops_headers = is_applied && wire.clone().any(|own| !own.absent_headers.is_empty());
    // A plain change of headers is the simplest check of that, and any other case builds on it.
    let is_plain = expect.requirement == "RELOAD-APPLIES" && expect.changed.is_empty();
    let has_a_flag = |flag: &str| expect.args.iter().any(|own| own == flag);
    let gives_a_server = Dialect::rfc()
        .flag(Setting::Servers)
        .is_some_and(has_a_flag);
    let serves_control = expect.needs.contains(&Capability::ConfigEffective);
    let holds_the_key = |setting| {
        let key = format!("{:?}", Dialect::rfc().key(setting).unwrap_or_default());
        (case.files.values()).any(|bytes| String::from_utf8_lossy(bytes).contains(&key))
    };
    let is_pinned = case.kind == Kind::Restart
        && [Setting::Mode, Setting::RunId]
            .into_iter()
            .any(holds_the_key);
    Check::with_id(&case.id)
        .requirement(&expect.requirement)
        .description(case.describe(
            "Start with the before file, replace it with the after file and send SIGHUP. The \
             reload's outcome and the next model call are as case.toml says.",
        ))
        .after("reload/sighup-applies-a-new-model")
        .after_if(
            sends_headers || drops_headers,
            "startup/declared-header-is-sent",
        )
        .after_if(
            sends_headers && is_applied && !is_plain,
            "reload/added-header-is-sent",
        )
        .after_if(gives_a_server, "startup/mcp-flag-adds-to-the-file")
        .after_if(serves_control, "control/surface-answers")
        .after_if(is_pinned, "restart/keys-in-the-file-take-effect")
        .needs_all(&expect.needs)
        .body_with(case, |world, case| {
            if let (Some(Verdict::RestartRequired), Some(field)) =
                (case.expect.outcome, &case.expect.field)
            {
                world.dialect().require_restart_only(field)?;
            }
            let launch = world.base_launch().set(Setting::Mode, Mode::Reactive);
            let daemon = case.stage(world, "before", launch)?.start()?;
            daemon.next_call()?;
            case.write_config(world, "after")?;
            let since = daemon.request_reload()?;
            let event_is_right = match case.expect.outcome {
                Some(Verdict::Applied) | None => {
                    expect_changed(world, case, &daemon.expect_applied(since)?)
                }
                Some(reason) => expect_reason(world, case, reason, &daemon.expect_rejected(since)?),
            };
            world.judge_if_expressible(event_is_right)?;
            expect_on_the_wire(world, case, &*daemon.next_call()?)?;
            if case.expect.outcome != Some(Verdict::Applied) {
                daemon.expect_no_event(since, EventKind::ReloadApplied)?;
            }
            Ok(())
        })
}

fn expect_changed(world: &World, case: &Case, applied: &Event) -> Outcome {
    case.expect.changed.iter().try_for_each(|key| {
        world.dialect().require(Field::Changed)?;
        let groups = world.dialect().groups_for(key)?;
        let is_listed = groups.iter().any(|group| applied.lists_as_changed(group));
        ensure(
            is_listed,
            format!("the changes to hold {}", groups.join(" or ")),
            applied,
        )
    })
}

fn expect_reason(world: &World, case: &Case, reason: Verdict, rejection: &Event) -> Outcome {
    // That an invalid file gives its reason is one check's business, not every fixture's.
    if reason == Verdict::RestartRequired {
        rejection.expect_kind(EventKind::RestartRequired)?;
    }
    let Some(field) = &case.expect.field else {
        return Ok(());
    };
    let key = world.dialect().key_for(field)?;
    let names_it = |value: &Value| value.to_string().contains(key);
    if reason == Verdict::Invalid && rejection.all(Field::Diagnostics).any(names_it) {
        return Ok(());
    }
    rejection.expect_that(Field::RefusedKeys, format!("naming {key}"), names_it)
}

fn expect_on_the_wire(world: &World, case: &Case, call: &ModelCall) -> Outcome {
    let Some(wire) = &case.expect.wire else {
        return Ok(());
    };
    call.expect_model(&wire.model)?;
    for (name, value) in &wire.headers {
        call.expect_header(name, &case.fill_text(world, value)?)?;
    }
    wire.absent_headers
        .iter()
        .try_for_each(|name| call.expect_no_header(name))?;
    for name in &wire.servers {
        call.expect_tool(&world.server(name)?.tool())?;
    }
    wire.absent_servers
        .iter()
        .try_for_each(|name| call.expect_no_tool(&world.server(name)?.tool()))
}
