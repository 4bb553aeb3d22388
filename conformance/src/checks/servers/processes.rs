//! What only a stdio server has: a command line, a process, and a way to be stopped.

use serde_json::json;

use crate::check::Check;
use crate::types::{Form, Outcome, ServerKey, Wire, ensure_eq};
use crate::world::{Config, Fact, Server, Traffic, World, config};

pub fn checks() -> Vec<Check> {
    vec![
        argv_arrives_intact(),
        stubborn_server_is_killed_and_reaped(),
        stubborn_server_is_replaced_once(),
        server_behind_a_launcher_is_killed(),
    ]
}

fn argv_arrives_intact() -> Check {
    Check::with_id("servers/argv-arrives-intact")
        .requirement("SERVER-ARGV")
        .description(
            "In a config with comments, give a server arguments that contain //, /* */, quotes, \
             spaces and shell syntax. Its process has exactly those arguments.",
        )
        .after("servers/tool-call-round-trip-over-stdio")
        .over(Wire::STDIO)
        .body(|world| {
            let argv = [
                "file:///a",
                "a/*/b",
                "/* kept */",
                "say \"// hi\"",
                "back\\",
                "two words",
                "$HOME; true",
                "",
                "größe",
            ];
            let (inbox, since) = (world.inbox(), world.mark());
            let config = config().server_with(&inbox, ServerKey::Argv, json!(argv));
            let launch = world.once(&config).prepare()?;
            if world
                .if_expressible(world.dialect().require_comments())?
                .is_some()
            {
                world.write_config_bytes(format!(
                    "// a \"comment\n{} /* and * / another */\n",
                    world.render_config(&config)?
                ))?;
            }
            launch.first_call()?;
            let seen = inbox
                .starts(since)
                .pop()
                .map(|start| start.argv)
                .unwrap_or_default();
            ensure_eq("the server's arguments", argv, seen)
        })
}

fn stubborn_server_is_killed_and_reaped() -> Check {
    Check::with_id("servers/stubborn-server-is-killed-and-reaped")
        .requirement("SERVER-STOPS")
        .description(
            "Remove a server that ignores the end of its input and SIGTERM. It gets both, in that \
             order, is then killed, and leaves no zombie.",
        )
        .after("servers/removed-server-is-let-go-over-stdio")
        .over(Wire::STDIO)
        .slow()
        .body(|world| {
            let doomed = world.server("doomed")?;
            let mut hints = remove_stubborn(world, &doomed, doomed.address(Form::Stdio))?;
            hints.dedup();
            ensure_eq(
                "what the server got before SIGKILL",
                ["end of input", "SIGTERM"],
                hints,
            )
        })
}

fn stubborn_server_is_replaced_once() -> Check {
    Check::with_id("servers/stubborn-server-is-replaced-once")
        .requirement("SERVER-CHANGED")
        .description(
            "Change the argv of a server that ignores the end of its input and SIGTERM. It is \
             killed, and exactly one new process subscribes in its place.",
        )
        .after("servers/removed-server-is-let-go-over-stdio")
        .over(Wire::STDIO)
        .slow()
        .body(|world| {
            let inbox = world.inbox();
            inbox.ignore_stops();
            let daemon = world.inbox_launch().start()?;
            let old = daemon.await_subscriber(&inbox)?;
            inbox.heed_stops();
            let since = daemon.request_reload_with(&watching_with(
                &config(),
                &inbox,
                ServerKey::Argv,
                json!(["--new"]),
            ))?;
            daemon.expect_disconnect(&inbox, old)?;
            daemon.next_call()?;
            let subscribed = |fact: &Fact| {
                fact.session()
                    .filter(|_| matches!(inbox.traffic(fact), Some(Traffic::Subscribed(_))))
            };
            let mut sessions = world.timeline.collect(since, subscribed);
            sessions.dedup();
            ensure_eq(
                "the number of processes that took its place",
                1,
                sessions.len(),
            )
        })
}

fn server_behind_a_launcher_is_killed() -> Check {
    Check::with_id("servers/server-behind-a-launcher-is-killed")
        .requirement("SERVER-GROUP")
        .description(
            "Remove a server that runs under a launcher and ignores the end of its input and \
             SIGTERM. The server's own process ends.",
        )
        .after("servers/removed-server-is-let-go-over-stdio")
        .over(Wire::STDIO)
        .slow()
        .body(|world| {
            let doomed = world.server("doomed")?;
            remove_stubborn(world, &doomed, doomed.behind_launcher()?).map(drop)
        })
}

fn watching_with(
    base: &Config,
    server: &Server,
    key: ServerKey,
    value: serde_json::Value,
) -> Config {
    base.server_with(server, key, value)
        .subscribe(server.subscription())
}

/// Returns the requests to stop (end of input, SIGTERM) that the server got before it was killed.
fn remove_stubborn(world: &World, doomed: &Server, command: String) -> Outcome<Vec<&'static str>> {
    doomed.ignore_stops();
    let daemon = world
        .reactive(&watching_with(
            &world.inbox_config(),
            doomed,
            ServerKey::Command,
            command.into(),
        ))
        .start()?;
    let session = daemon.await_subscriber(doomed)?;
    daemon.request_reload_with(&world.inbox_config())?;
    daemon.expect_disconnect(doomed, session)?;
    daemon.expect_reaped(doomed.start_record(session).map_or(0, |start| start.pid))?;
    Ok(doomed.history(session, |traffic| match traffic {
        Traffic::InputEnded => Some("end of input"),
        Traffic::Terminated => Some("SIGTERM"),
        _ => None,
    }))
}
