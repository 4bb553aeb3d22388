//! Servers that a reload adds, removes, changes or keeps.

use crate::check::Check;
use crate::types::{Outcome, ServerKey, Wire, ensure_none};
use crate::world::config;

pub fn checks(wire: Wire) -> Vec<Check> {
    vec![
        tool_call_round_trip(wire),
        added_server_is_used(wire),
        removed_server_is_not_called(wire),
        removed_server_is_let_go(wire),
        changed_server_is_replaced(wire),
        unchanged_servers_are_kept(wire),
        rejected_reload_stops_no_server(wire),
    ]
}

fn tool_call_round_trip(wire: Wire) -> Check {
    Check::with_id(format!("servers/tool-call-round-trip-{wire}"))
        .requirement("RUN-TOOLS")
        .description("In a daemon, the model asks for a server's tool and gets its result.")
        .after("startup/reactive-runs-on-an-update")
        .over(wire)
        .body(|world| {
            world
                .inbox_launch()
                .start()?
                .expect_tool_works(&world.inbox())
        })
}

fn added_server_is_used(wire: Wire) -> Check {
    Check::with_id(format!("servers/added-server-is-used-{wire}"))
        .requirement("SERVER-ADDED")
        .description("Add a server by reload. The next run can call its tool.")
        .after(format!("servers/tool-call-round-trip-{wire}"))
        .after("reload/sighup-applies-a-new-model")
        .over(wire)
        .body(|world| {
            let added = world.server("added")?;
            let daemon = world.inbox_launch().start()?;
            daemon.reload(&world.inbox_config().server(&added))?;
            daemon.expect_tool_works(&added)
        })
}

fn removed_server_is_not_called(wire: Wire) -> Check {
    Check::with_id(format!("servers/removed-server-is-not-called-{wire}"))
        .requirement("SERVER-REMOVED")
        .description(
            "Remove a server by reload. The next run is not offered its tool, and asking for it \
             anyway reaches no server.",
        )
        .after(format!("servers/tool-call-round-trip-{wire}"))
        .after("reload/sighup-applies-a-new-model")
        .over(wire)
        .body(|world| {
            let doomed = world.server("doomed")?;
            let daemon = world
                .reactive(&world.inbox_config().server(&doomed))
                .start()?;
            let name = daemon.next_call()?.expect_tool(&doomed.tool())?.to_string();
            daemon.reload(&world.inbox_config())?;
            let call = daemon.hold_next_call()?;
            call.expect_no_tool(&doomed.tool())?;
            let since = call.reply(call.tool_request(&name));
            daemon.expect_step(since, 2)?;
            ensure_none(
                "no call to the removed server",
                doomed.requests(since, "tools/call"),
            )
        })
}

fn removed_server_is_let_go(wire: Wire) -> Check {
    Check::with_id(format!("servers/removed-server-is-let-go-{wire}"))
        .requirement("SERVER-STOPS")
        .description(
            "Remove a server and its subscription by reload. The daemon's connection to it ends.",
        )
        .after(format!("servers/tool-call-round-trip-{wire}"))
        .after("reload/sighup-applies-a-new-model")
        .over(wire)
        .body(|world| {
            let doomed = world.server("doomed")?;
            let daemon = world
                .reactive(&world.inbox_config().watching(&doomed))
                .start()?;
            let session = daemon.await_subscriber(&doomed)?;
            daemon.reload(&world.inbox_config())?;
            daemon.expect_disconnect(&doomed, session)
        })
}

fn changed_server_is_replaced(wire: Wire) -> Check {
    Check::with_id(format!("servers/changed-server-is-replaced-{wire}"))
        .requirement("SERVER-CHANGED")
        .description(
            "Point a server's name at another command or endpoint. The next run calls the new one \
             and is not offered the old.",
        )
        .after(format!("servers/added-server-is-used-{wire}"))
        .over(wire)
        .body(|world| {
            let (old, new) = (world.server("before")?, world.server("after")?);
            let naming = |server| {
                world
                    .inbox_config()
                    .server_with(server, ServerKey::Name, "search".into())
            };
            let daemon = world.reactive(&naming(&old)).start()?;
            daemon.expect_tool_works(&old)?;
            daemon.reload(&naming(&new))?;
            daemon.next_call()?.expect_no_tool(&old.tool())?;
            daemon.expect_tool_works(&new)
        })
}

fn unchanged_servers_are_kept(wire: Wire) -> Check {
    Check::with_id(format!("servers/unchanged-servers-are-kept-{wire}"))
        .requirement("SERVER-UNCHANGED")
        .description(
            "Of eight subscribed servers, remove the first, add one and reverse the rest. Each of \
             the rest keeps its connection and its subscription, and its tool still reaches it.",
        )
        .after(format!("servers/added-server-is-used-{wire}"))
        .over(wire)
        .body(|world| {
            let kept: Vec<_> = (1..=6)
                .map(|number| world.server(&format!("kept{number}")))
                .chain([Ok(world.inbox())])
                .collect::<Outcome<_>>()?;
            let before = kept.iter().fold(
                config().watching(&world.server("first")?),
                |config, server| config.watching(server),
            );
            let after = kept.iter().rev().fold(
                config().server(&world.server("added")?),
                |config, server| config.watching(server),
            );
            let daemon = world.reactive(&before).start()?;
            let sessions: Vec<_> = kept
                .iter()
                .map(|server| daemon.await_subscriber(server))
                .collect::<Outcome<_>>()?;
            let since = daemon.request_reload_with(&after)?;
            daemon.expect_applied(since)?;
            daemon.expect_tool_works(&kept[0])?;
            daemon.trigger_run(&kept[1])?;
            kept.iter()
                .zip(sessions)
                .try_for_each(|(server, session)| server.expect_same_subscription(since, session))
        })
}

fn rejected_reload_stops_no_server(wire: Wire) -> Check {
    Check::with_id(format!("servers/rejected-reload-stops-no-server-{wire}"))
        .requirement("RELOAD-ALL-OR-NOTHING")
        .description(
            "Reload a file with a new model, one server removed, one added, and a typo. The old \
             server keeps its connection and the new one is never contacted.",
        )
        .after(format!("servers/tool-call-round-trip-{wire}"))
        .after("reload/invalid-file-changes-nothing")
        .over(wire)
        .body(|world| {
            let (kept, added) = (world.server("kept")?, world.server("added")?);
            let daemon = world
                .reactive(&world.inbox_config().watching(&kept))
                .start()?;
            let session = daemon.await_subscriber(&kept)?;
            let since = daemon.request_reload_with(
                &world.inbox_config().model("new").server(&added).with_typo(),
            )?;
            daemon.expect_rejected(since)?;
            daemon.expect_tool_works(&kept)?;
            daemon.trigger_run(&kept)?.expect_model("old")?;
            kept.expect_same_subscription(since, session)?;
            ensure_none(
                "no contact with the rejected file's server",
                added.contacts(daemon.started),
            )
        })
}
