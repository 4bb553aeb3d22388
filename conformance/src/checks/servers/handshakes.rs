//! Added servers that are down, or slow to answer.

use crate::check::Check;
use crate::types::{EventKind, Field, Outcome, Wire};
use crate::world::{Server, World};

pub fn checks(wire: Wire) -> Vec<Check> {
    vec![
        failed_add_does_not_undo_the_rest(wire),
        mute_handshake_is_given_up(wire),
        added_servers_connect_side_by_side(wire),
    ]
}

fn failed_add_does_not_undo_the_rest(wire: Wire) -> Check {
    Check::with_id(format!("servers/failed-add-does-not-undo-the-rest-{wire}"))
        .requirement("SERVER-FAILED-ADD")
        .description(
            "In one reload, add a server that is down and a healthy one, and change the model. \
             mcp.connect.fail is logged, the reload applies, and the healthy server works.",
        )
        .after(format!("servers/added-server-is-used-{wire}"))
        .over(wire)
        .body(|world| {
            let broken = world.server("broken")?;
            broken.behave(|server| server.down = true);
            survives_a_failed_add(world, &broken)
        })
}

fn mute_handshake_is_given_up(wire: Wire) -> Check {
    Check::with_id(format!("servers/mute-handshake-is-given-up-{wire}"))
        .requirement("SERVER-HANDSHAKE-BOUNDED")
        .description(
            "Add a server that never answers and a healthy one. After about 10 s mcp.connect.fail \
             is logged, the reload applies, and the healthy server works.",
        )
        .after(format!("servers/added-server-is-used-{wire}"))
        .over(wire)
        .slow()
        .body(|world| {
            let mute = world.server("mute")?;
            mute.hold_handshake();
            survives_a_failed_add(world, &mute)
        })
}

fn added_servers_connect_side_by_side(wire: Wire) -> Check {
    Check::with_id(format!("servers/added-servers-connect-side-by-side-{wire}"))
        .requirement("SERVER-HANDSHAKE-BOUNDED")
        .description(
            "Add three servers that hold their handshake replies. All three are contacted before \
             any answers.",
        )
        .after(format!("servers/added-server-is-used-{wire}"))
        .over(wire)
        .body(|world| {
            let servers = [
                world.server("one")?,
                world.server("two")?,
                world.server("three")?,
            ];
            servers.iter().for_each(|server| server.hold_handshake());
            let daemon = world.inbox_launch().start()?;
            let since = daemon.request_reload_with(
                &servers
                    .iter()
                    .fold(world.inbox_config(), |config, server| config.server(server)),
            )?;
            servers
                .iter()
                .try_for_each(|server| daemon.await_held(server))?;
            world.judge_if_expressible(daemon.expect_no_event(since, EventKind::ServerFailed))
        })
}

fn survives_a_failed_add(world: &World, failing: &Server) -> Outcome {
    let healthy = world.server("healthy")?;
    let daemon = world.inbox_launch().start()?;
    let new = world
        .inbox_config()
        .model("new")
        .server(failing)
        .server(&healthy);
    let since = daemon.request_reload_with(&new)?;
    let handshake = std::time::Duration::from_secs(10);
    match world.if_expressible(daemon.expect_event_within(
        world.timeout() + handshake,
        since,
        EventKind::ServerFailed,
    ))? {
        Some(failure) => world.judge_if_expressible(failure.expect_word(Field::Level, "warn"))?,
        None => {
            _ = daemon.look_for(handshake, since, "a daemon that stays up", |fact| {
                fact.event()?.is_reload_outcome().then_some(())
            })?
        }
    }
    daemon.expect_applied(since)?;
    let call = daemon.next_call()?;
    call.expect_model("new")?;
    call.expect_no_tool(&failing.tool())?;
    daemon.expect_tool_works(&healthy)
}
