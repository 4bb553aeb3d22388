//! What only a stdio server has: a command line, a process, and a way to be stopped.

use serde_json::json;

use super::{REMOVES, WORKS, id_over};
use crate::check::{Check, Outcome, ensure, ensure_eq};
use crate::checks::after;
use crate::checks::startup::FLAGS_ADD;
use crate::dialect::{ServerKey, Setting};
use crate::target::{Form, Wire};
use crate::world::{Config, Fact, Server, Traffic, World, config};

pub fn checks() -> Vec<Check> {
    let started = Check::new(
        "servers/argv-arrives-intact",
        "SERVER-ARGV",
        "Beside comments, give a server arguments with //, /* */, quotes, spaces and shell syntax. Its process has exactly those.",
        argv_arrives_intact,
    );
    let by_flag = Check::new(
        "servers/flags-arguments-arrive",
        "SERVER-ARGV",
        "Declare a server by --mcp, with two words after its command. Its process has those as its arguments.",
        flags_arguments_arrive,
    );
    let stopped = after(&id_over(REMOVES, Wire::STDIO), [
        Check::new("servers/changed-argv-restarts-the-server", "SERVER-CHANGED", "Change a server's argv. The old process ends, and one with the new arguments takes over its subscription.", |world| is_restarted_by(world, ServerKey::Argv, json!(["--new"]))),
        Check::new("servers/changed-tags-restart-the-server", "SERVER-CHANGED", "Change a server's tags. The old process ends, and another takes over its subscription.", |world| is_restarted_by(world, ServerKey::Tags, json!({"*": ["sensitive"]}))),
        Check::new("servers/changed-passthrough-restarts-the-server", "SERVER-CHANGED-ACCESS", "Change a server's env_passthrough. The old process ends, and another takes over its subscription.", |world| is_restarted_by(world, ServerKey::Passthrough, json!(["TMPDIR"]))),
        Check::new("servers/stubborn-server-is-killed-and-reaped", "SERVER-STOPS", "Remove a server that ignores the end of its input and SIGTERM. It gets those in that order, is killed, and leaves no zombie.", stubborn_server_is_killed).slow(),
        Check::new("servers/stubborn-server-is-replaced-once", "SERVER-CHANGED", "Change the argv of a server that ignores the end of its input and SIGTERM. It is killed, and one subscriber takes its place.", stubborn_server_is_replaced_once).slow(),
Check::new("servers/server-behind-a-launcher-is-killed", "SERVER-GROUP", "Remove a stubborn server that runs under a shell. The server itself ends.", |world| {
            let doomed = world.server("doomed")?;
            remove_stubborn(world, &doomed, doomed.behind_launcher()?).map(drop)
        }).slow(),
    ]);
    after(
        &id_over(WORKS, Wire::STDIO),
        [started, by_flag.after(FLAGS_ADD)],
    )
    .into_iter()
    .chain(stopped)
    .map(|check| check.on(Wire::STDIO))
    .collect()
}

fn argv_arrives_intact(world: &World) -> Outcome {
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
        .if_spelt(world.dialect().require_comments())?
        .is_some()
    {
        world.write_config_bytes(format!(
            "// a \"comment\n{} /* and * / another */\n",
            world.spell(&config)?
        ))?;
    }
    launch.first_call()?;
    let seen = inbox
        .births(since)
        .pop()
        .map(|birth| birth.argv)
        .unwrap_or_default();
    ensure_eq("the server's arguments", argv, seen)
}

fn flags_arguments_arrive(world: &World) -> Outcome {
    let (inbox, since) = (world.inbox(), world.mark());
    world
        .once(&config())
        .flag(Setting::Servers, format!("{} --root /data", inbox.flag()))
        .first_call()?;
    let seen = inbox
        .births(since)
        .pop()
        .map(|birth| birth.argv)
        .unwrap_or_default();
    ensure_eq("the server's arguments", ["--root", "/data"], seen)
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

fn is_restarted_by(world: &World, key: ServerKey, value: serde_json::Value) -> Outcome {
    let inbox = world.inbox();
    let daemon = world.reactive(&world.inbox_config()).start()?;
    let old = daemon.await_subscriber(&inbox)?;
    daemon.reload(&watching_with(&config(), &inbox, key, value.clone()))?;
    daemon.expect_let_go(&inbox, old)?;
    let new = daemon.await_subscriber(&inbox)?;
    let argv = inbox
        .birth(new)
        .map(|birth| json!(birth.argv))
        .unwrap_or_default();
    ensure(
        key != ServerKey::Argv || argv == value,
        format!("the new process to have the arguments {value}"),
        argv,
    )?;
    daemon.next_call().map(drop)
}

/// Returns the hints that the server got before it was killed.
fn remove_stubborn(world: &World, doomed: &Server, command: String) -> Outcome<Vec<&'static str>> {
    doomed.behave(|server| server.stubborn = true);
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
    daemon.expect_let_go(doomed, session)?;
    daemon.expect_reaped(doomed.birth(session).map_or(0, |birth| birth.pid))?;
    Ok(doomed.history(session, |traffic| match traffic {
        Traffic::InputEnded => Some("end of input"),
        Traffic::Terminated => Some("SIGTERM"),
        _ => None,
    }))
}

fn stubborn_server_is_killed(world: &World) -> Outcome {
    let doomed = world.server("doomed")?;
    let mut hints = remove_stubborn(world, &doomed, doomed.address(Form::Stdio))?;
    hints.dedup();
    ensure_eq(
        "what the server got before SIGKILL",
        ["end of input", "SIGTERM"],
        hints,
    )
}

fn stubborn_server_is_replaced_once(world: &World) -> Outcome {
    let inbox = world.inbox();
    inbox.behave(|server| server.stubborn = true);
    let daemon = world.reactive(&world.inbox_config()).start()?;
    let old = daemon.await_subscriber(&inbox)?;
    inbox.behave(|server| server.stubborn = false);
    let since = daemon.request_reload_with(&watching_with(
        &config(),
        &inbox,
        ServerKey::Argv,
        json!(["--new"]),
    ))?;
    daemon.expect_let_go(&inbox, old)?;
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
}
