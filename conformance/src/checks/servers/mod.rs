//! The server inventory across reloads, over each form that the target offers.

mod processes;
mod subscriptions;
mod untidy;

use super::reload::{APPLIES_AT_TIMEOUT, REJECTS, RELOADS};
use super::startup::REACTS;
use crate::check::{Check, Outcome, ensure_eq, ensure_none};
use crate::dialect::{EventKind, Field, ServerKey};
use crate::target::Wire;
use crate::world::{World, config};

const WORKS: &str = "servers/tool-call-round-trip";
const ADDS: &str = "servers/added-server-is-used";
const REMOVES: &str = "servers/removed-server-is-let-go";

pub fn checks() -> Vec<Check> {
    let inventory = [Wire::STDIO, Wire::HTTP].map(|wire| over(wire, inventory(wire)));
    let headers = Check::new(
        "servers/changed-header-reaches-the-server",
        "SERVER-CHANGED-ACCESS",
        "Change a header of an HTTP server by reload. The next tool call has the new value.",
        changed_header_reaches_the_server,
    );
    let headers = vec![headers.on(Wire::HTTP).after(&id_over(ADDS, Wire::HTTP))];
    [
        inventory.concat(),
        headers,
        processes::checks(),
        subscriptions::checks(),
        untidy::checks(),
    ]
    .concat()
}

/// Pins each check to the wire, and says so in its id.
fn over(wire: Wire, checks: Vec<Check>) -> Vec<Check> {
    checks
        .into_iter()
        .map(|check| {
            Check {
                id: id_over(&check.id, wire),
                ..check
            }
            .on(wire)
        })
        .collect()
}

fn id_over(id: &str, wire: Wire) -> String {
    format!("{id}-{wire}")
}

fn inventory(wire: Wire) -> Vec<Check> {
    let [works, adds, removes] = [WORKS, ADDS, REMOVES].map(|id| id_over(id, wire));
    vec![
        Check::new(WORKS, "RUN-TOOLS", "In a daemon, the model asks for a server's tool and gets its result.", |world| {
            world.reactive(&world.inbox_config()).start()?.expect_tool_works(&world.inbox())
        }).after(REACTS),
        Check::new(ADDS, "SERVER-ADDED", "Add a server by reload. The next run can call its tool.", added_server_is_used).after(&works).after(RELOADS),
        Check::new("servers/removed-server-is-not-called", "SERVER-REMOVED", "Remove a server by reload. The next run is not offered its tool, and asking for it anyway reaches no server.", removed_server_is_not_called).after(&works).after(RELOADS),
        Check::new(REMOVES, "SERVER-STOPS", "Remove a server and its subscription by reload. The daemon's connection to it ends.", removed_server_is_let_go).after(&works).after(RELOADS),
        Check::new("servers/changed-server-is-replaced", "SERVER-CHANGED", "Point a server's name at another command or endpoint. The next run calls the new one and is not offered the old.", changed_server_is_replaced).after(&adds),
        Check::new("servers/unchanged-servers-are-kept", "SERVER-UNCHANGED", "Of eight subscribed servers, remove the first, add one and reverse the rest. Each of the rest keeps its connection and its subscription, and its tool still reaches it.", unchanged_servers_are_kept).after(&adds),
        Check::new("servers/rejected-reload-stops-no-server", "RELOAD-ALL-OR-NOTHING", "Reload a new model, one server removed, one added and a typo. The old server keeps its connection and the new one is never contacted.", rejected_reload_stops_no_server).after(&works).after(REJECTS),
        Check::new("servers/failed-add-does-not-undo-the-rest", "SERVER-FAILED-ADD", "Add a server that is down, a healthy one and a new model. mcp.connect.fail is logged, the reload applies, and the healthy server works.", failed_add_does_not_undo_the_rest).after(&adds),
        Check::new("servers/mute-handshake-is-given-up", "SERVER-HANDSHAKE-BOUNDED", "Add a server that never answers and a healthy one. After about 10 s mcp.connect.fail is logged, the reload applies, and the healthy server works.", mute_handshake_is_given_up).after(&adds).slow(),
        Check::new("servers/added-servers-connect-side-by-side", "SERVER-HANDSHAKE-BOUNDED", "Add three servers that keep back their handshakes. All three are contacted before any answers.", added_servers_connect_side_by_side).after(&adds),
        Check::new("servers/call-in-flight-outlives-removal", "SERVER-CALL-COMPLETES", "Hold a tool call and remove its server, past the quiesce timeout. The server is left alone until it replies, and the model gets the result.", call_in_flight_outlives_removal).after(&works).after(APPLIES_AT_TIMEOUT),
        Check::new("servers/step-in-flight-keeps-its-servers", "SERVER-CALL-COMPLETES", "Hold a model call and remove a server, past the quiesce timeout. That step can still call its tool; the next step is not offered it.", step_in_flight_keeps_its_servers).after(&works).after(APPLIES_AT_TIMEOUT),
        Check::new("servers/reloads-do-not-leak", "RELOAD-NO-LEAK", "Add and remove a server up to 100 times. Descriptors, threads and children return to where they were.", reloads_do_not_leak).after(&adds).after(&removes).slow(),
    ]
}

fn added_server_is_used(world: &World) -> Outcome {
    let added = world.server("added")?;
    let daemon = world.reactive(&world.inbox_config()).start()?;
    daemon.reload(&world.inbox_config().server(&added))?;
    daemon.expect_tool_works(&added)
}

fn removed_server_is_not_called(world: &World) -> Outcome {
    let doomed = world.server("doomed")?;
    let daemon = world
        .reactive(&world.inbox_config().server(&doomed))
        .start()?;
    let name = daemon.next_call()?.expect_tool(&doomed.tool())?.to_string();
    daemon.reload(&world.inbox_config())?;
    let call = daemon.hold_next_call()?;
    call.expect_no_tool(&doomed.tool())?;
    let since = call.reply(call.lookup(&name));
    daemon.expect_step(since, 2)?;
    ensure_none(
        "no call to the removed server",
        doomed.requests(since, "tools/call"),
    )
}

fn removed_server_is_let_go(world: &World) -> Outcome {
    let doomed = world.server("doomed")?;
    let daemon = world
        .reactive(&world.inbox_config().watching(&doomed))
        .start()?;
    let session = daemon.await_subscriber(&doomed)?;
    daemon.reload(&world.inbox_config())?;
    daemon.expect_let_go(&doomed, session)
}

fn changed_server_is_replaced(world: &World) -> Outcome {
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
}

fn changed_header_reaches_the_server(world: &World) -> Outcome {
    let search = world.server("search")?;
    let for_team = |team| {
        world.inbox_config().server_with(
            &search,
            ServerKey::Headers,
            serde_json::json!({"x-team": team}),
        )
    };
    let daemon = world.reactive(&for_team("old")).start()?;
    daemon.reload(&for_team("new"))?;
    let since = world.mark();
    daemon.expect_tool_works(&search)?;
    let sent = world.timeline.collect(since, |fact| {
        search.request(fact, "tools/call")?.1.get("x-team").cloned()
    });
    ensure_eq("the tool call's x-team", ["new"], sent)
}

fn unchanged_servers_are_kept(world: &World) -> Outcome {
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
    daemon.wake(&kept[1])?;
    kept.iter()
        .zip(sessions)
        .try_for_each(|(server, session)| server.expect_same_subscription(since, session))
}

fn rejected_reload_stops_no_server(world: &World) -> Outcome {
    let (kept, added) = (world.server("kept")?, world.server("added")?);
    let daemon = world
        .reactive(&world.inbox_config().watching(&kept))
        .start()?;
    let session = daemon.await_subscriber(&kept)?;
    let since = daemon
        .request_reload_with(&world.inbox_config().model("new").server(&added).with_typo())?;
    daemon.expect_rejected(since)?;
    daemon.expect_tool_works(&kept)?;
    daemon.wake(&kept)?.expect_model("old")?;
    kept.expect_same_subscription(since, session)?;
    ensure_none(
        "no contact with the rejected file's server",
        added.contacts(daemon.born),
    )
}

fn failed_add_does_not_undo_the_rest(world: &World) -> Outcome {
    let broken = world.server("broken")?;
    broken.behave(|server| server.down = true);
    survives_a_failed_add(world, &broken)
}

fn mute_handshake_is_given_up(world: &World) -> Outcome {
    let mute = world.server("mute")?;
    mute.hold_handshake();
    survives_a_failed_add(world, &mute)
}

fn survives_a_failed_add(world: &World, failing: &crate::world::Server) -> Outcome {
    let healthy = world.server("healthy")?;
    let daemon = world.reactive(&world.inbox_config()).start()?;
    let since = daemon.request_reload_with(
        &world
            .inbox_config()
            .model("new")
            .server(failing)
            .server(&healthy),
    )?;
    let handshake = std::time::Duration::from_secs(10);
    match world.if_spelt(daemon.expect_event_within(
        world.patience() + handshake,
        since,
        EventKind::ServerFailed,
    ))? {
        Some(failure) => world.judge_if_spelt(failure.expect_word(Field::Level, "warn"))?,
        None => {
            _ = daemon.look_for(handshake, since, "a daemon that stays up", |fact| {
                fact.event()?.is_verdict().then_some(())
            })?
        }
    }
    daemon.expect_applied(since)?;
    let call = daemon.next_call()?;
    call.expect_model("new")?;
    call.expect_no_tool(&failing.tool())?;
    daemon.expect_tool_works(&healthy)
}

fn added_servers_connect_side_by_side(world: &World) -> Outcome {
    let servers = [
        world.server("one")?,
        world.server("two")?,
        world.server("three")?,
    ];
    servers.iter().for_each(|server| server.hold_handshake());
    let daemon = world.reactive(&world.inbox_config()).start()?;
    let since = daemon.request_reload_with(
        &servers
            .iter()
            .fold(world.inbox_config(), |config, server| config.server(server)),
    )?;
    servers
        .iter()
        .try_for_each(|server| daemon.await_held(server))?;
    world.judge_if_spelt(daemon.expect_no_event(since, EventKind::ServerFailed))
}

fn call_in_flight_outlives_removal(world: &World) -> Outcome {
    let doomed = world.server("doomed")?;
    let daemon = world
        .reactive(&world.inbox_config().server(&doomed))
        .brief_quiesce()
        .start()?;
    let session = daemon.hold_tool_call(&doomed)?;
    daemon.reload(&world.inbox_config())?;
    daemon.expect_to_linger()?;
    doomed.expect_undisturbed(session)?;
    daemon
        .expect_step(doomed.release(), 2)?
        .expect_result_from(&doomed)
}

fn step_in_flight_keeps_its_servers(world: &World) -> Outcome {
    let doomed = world.server("doomed")?;
    let daemon = world
        .reactive(&world.inbox_config().server(&doomed))
        .brief_quiesce()
        .start()?;
    let call = daemon.hold_next_call()?;
    daemon.reload(&world.inbox_config())?;
    let next = daemon.next_step(&call, &doomed)?;
    next.expect_result_from(&doomed)?;
    next.expect_no_tool(&doomed.tool())
}

fn reloads_do_not_leak(world: &World) -> Outcome {
    let guest = world.server("guest")?;
    let daemon = world.reactive(&world.inbox_config()).start()?;
    let cycle = || {
        daemon.reload(&world.inbox_config().watching(&guest))?;
        let session = daemon.await_subscriber(&guest)?;
        daemon.reload(&world.inbox_config())?;
        daemon.expect_let_go(&guest, session)
    };
    cycle()?;
    let (before, began) = (daemon.footprint(), std::time::Instant::now());
    (0..100)
        .take_while(|&done| done < 20 || began.elapsed() < world.patience())
        .try_for_each(|_| cycle())?;
    daemon.expect_no_growth_from(before).map(drop)
}
