//! What a subscribed client is told after a reload.

use super::support::{expect_effective_model, start};
use crate::check::Check;
use crate::types::{Era, Outcome, Stop, ensure, ensure_none};
use crate::world::{ACKNOWLEDGED, Answer, Control, Daemon, EFFECTIVE, Fact, World};

const UPDATED: &str = "notifications/resources/updated";

pub fn checks() -> Vec<Check> {
    vec![
        applied_reload_is_announced(),
        rejected_reload_is_not_announced(),
        changed_tools_are_announced(),
        listen_is_acknowledged(),
    ]
}

fn applied_reload_is_announced() -> Check {
    Check::with_id("control/applied-reload-is-announced")
        .requirement("CONTROL-NOTIFIES")
        .description(
            "Subscribe to the effective config and reload. A notification arrives, and a read then \
             shows the new model.",
        )
        .after("reload/sighup-applies-a-new-model")
        .after("control/effective-config-is-served")
        .body(|world| {
            let (daemon, control) = subscribed(world)?;
            let since = daemon.request_reload_with(&world.inbox_config().model("new"))?;
            // The schema's notification may come first.
            daemon.expect(since, format!("{UPDATED} for {EFFECTIVE}"), |_| {
                control
                    .pushed(since, UPDATED)
                    .into_iter()
                    .find(|note| note["params"]["uri"] == EFFECTIVE)
            })?;
            expect_effective_model(&control, "new")
        })
}

fn rejected_reload_is_not_announced() -> Check {
    Check::with_id("control/rejected-reload-is-not-announced")
        .requirement("CONTROL-NOTIFIES")
        .description(
            "Subscribe to the effective config, then reload a file with a typo and a valid one. \
             Only the second reload sends a notification.",
        )
        .after("control/applied-reload-is-announced")
        .after("reload/invalid-file-changes-nothing")
        .after("control/effective-config-is-served")
        .body(|world| {
            let (daemon, control) = subscribed(world)?;
            let since = world.mark();
            daemon.reload_rejected(&world.inbox_config().with_typo())?;
            daemon.expect_alive()?;
            ensure_none(
                "no notification after a rejected reload",
                control.pushed(since, UPDATED),
            )?;
            control
                .expect_pushed(
                    &daemon,
                    daemon.request_reload_with(&world.inbox_config().model("new"))?,
                    UPDATED,
                )
                .map(drop)
        })
}

fn changed_tools_are_announced() -> Check {
    Check::with_id("control/changed-tools-are-announced")
        .requirement("CONTROL-TOOLS-CHANGED")
        .description(
            "Subscribe on the control API, reload with a new model, then with an added server. \
             Only the second reload sends tools/list_changed.",
        )
        .after("reload/sighup-applies-a-new-model")
        .after("control/surface-answers")
        .after_unless_skipped("servers/added-server-is-contacted-over-stdio")
        .after_unless_skipped("servers/added-server-is-contacted-over-http")
        .body(|world| {
            const CHANGED: &str = "notifications/tools/list_changed";
            let (daemon, control) = subscribed(world)?;
            let new = world.inbox_config().model("new");
            daemon.reload(&new)?;
            daemon.expect_alive()?;
            ensure_none(
                "no tools/list_changed for a new model",
                control.pushed(daemon.started, CHANGED),
            )?;
            control
                .expect_pushed(
                    &daemon,
                    daemon.request_reload_with(&new.server(&world.server("added")?))?,
                    CHANGED,
                )
                .map(drop)
        })
}

fn listen_is_acknowledged() -> Check {
    Check::with_id("control/listen-is-acknowledged")
        .requirement("CONTROL-ACKNOWLEDGES")
        .description(
            "Call subscriptions/listen for the effective config, and reload. The first message \
             on the stream is the acknowledgement.",
        )
        .after("reload/sighup-applies-a-new-model")
        .after("control/surface-answers")
        .body(|world| {
            let (daemon, control) = start(world)?;
            if control.era == Era::Old {
                return Err(Stop::Inapplicable(
                    "the target serves control only in the era of sessions".into(),
                ));
            }
            control.subscribe(&daemon, EFFECTIVE)?;
            daemon.request_reload_with(&world.inbox_config().model("new"))?;
            let first = daemon.expect(daemon.started, ACKNOWLEDGED, |fact| match fact {
                Fact::Control(Answer::Pushed(note), _) => Some(note.clone()),
                _ => None,
            })?;
            let expected = format!("{ACKNOWLEDGED} before any notification");
            ensure(first["method"] == ACKNOWLEDGED, expected, first)
        })
}

fn subscribed<'w>(world: &'w World) -> Outcome<(Daemon<'w>, Control<'w>)> {
    let (daemon, control) = start(world)?;
    control.subscribe(&daemon, EFFECTIVE)?;
    Ok((daemon, control))
}
