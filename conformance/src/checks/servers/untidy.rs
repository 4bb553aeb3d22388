//! Servers that are lawful but awkward, or plainly misbehave.

use serde_json::json;

use super::{WORKS, id_over};
use crate::check::{Check, Outcome, ensure, ensure_eq, ensure_none};
use crate::checks::after;
use crate::checks::startup::CALLS_TOOLS;
use crate::helper::relay::Down;
use crate::target::{Era, Wire};
use crate::world::{Traffic, World, config};

pub fn checks() -> Vec<Check> {
    let any_form = after(
        CALLS_TOOLS,
        [
            Check::new(
                "servers/every-page-of-tools-is-listed",
                "SERVER-UNTIDY",
                "List three tools, one to a page. The model is offered all three.",
                every_page_is_listed,
            ),
            Check::new(
                "servers/tool-names-fit-the-model",
                "TOOL-NAMES",
                "List tools with dots, 128 characters, and names that differ only in punctuation. Each reaches the model under a valid name of its own, and is called under its real one.",
                tool_names_fit_the_model,
            ),
            Check::new(
                "servers/namesake-tools-stay-apart",
                "TOOL-NAMES",
                "Give two servers a tool of the same name. The model can call each of them.",
                namesake_tools_stay_apart,
            ),
        ],
    );
    let stdio = after(
        &id_over(WORKS, Wire::STDIO),
        [
            Check::new(
                "servers/banner-on-stdout-is-skipped",
                "SERVER-UNTIDY",
                "Print plain text, a blank line and a notification before the first reply. The server works.",
                banner_is_skipped,
            ),
            Check::new(
                "servers/noisy-stderr-stays-out-of-the-log",
                "SERVER-UNTIDY",
                "Write 1 MiB of plain text to stderr before the first reply. The server works, and the daemon's log is still JSON.",
                noisy_stderr,
            ),
            Check::new(
                "servers/garbage-does-not-stop-the-daemon",
                "SERVER-UNTIDY",
                "Have a second server send broken JSON, stray replies and 2,000 notifications. The daemon goes on serving.",
                garbage_does_not_stop_the_daemon,
            ),
            Check::new(
                "servers/death-during-a-call-does-not-hang-the-run",
                "SERVER-UNTIDY",
                "End a server's process while its tool call is held. The run goes on to its next step.",
                death_during_a_call,
            ),
        ],
    );
    let old_stdio = Wire::STDIO.in_era(Era::Old);
    let ping = Check::new(
        "servers/ping-is-answered",
        "SERVER-UNTIDY",
        "Send the daemon a ping request. It replies with a result.",
        ping_is_answered,
    );
    let ping = ping
        .on(old_stdio)
        .after(&id_over("servers/update-starts-a-run", old_stdio));
    any_form
        .into_iter()
        .chain(stdio.into_iter().map(|check| check.on(Wire::STDIO)))
        .chain([ping])
        .collect()
}

fn every_page_is_listed(world: &World) -> Outcome {
    let (inbox, later) = (world.inbox(), ["second_page", "third_page"]);
    inbox.behave(|server| {
        (server.paged, server.extra_tools) = (true, later.map(String::from).into())
    });
    let call = world.once(&config().server(&inbox)).first_call()?;
    later
        .into_iter()
        .try_for_each(|tool| call.expect_tool(tool).map(drop))
}

/// Calls every tool that the servers add to the model's list, and returns the names offered.
fn call_every_server_tool(
    world: &World,
    with_servers: &crate::world::Config,
) -> Outcome<Vec<String>> {
    let built_in = world.once(&config()).first_call()?;
    world.model.hold();
    let process = world.once(with_servers).spawn()?;
    let mut call = process.expect_call(process.born)?;
    let names: Vec<String> = call
        .tools()
        .into_iter()
        .filter(|name| !built_in.tools().contains(name))
        .map(String::from)
        .collect();
    // A target may add resource tools of its own once it has a server.
    for name in names.iter().filter(|name| !name.contains("resource")) {
        call = process.expect_step(call.reply(call.lookup(name)), call.step() + 1)?;
    }
    Ok(names)
}

fn tool_names_fit_the_model(world: &World) -> Outcome {
    let (inbox, since) = (world.inbox(), world.mark());
    let awkward = [
        "files.read".into(),
        "files_read".into(),
        "x".repeat(128),
        "x".repeat(127) + "y",
    ];
    inbox.behave(|server| server.extra_tools = awkward.to_vec());
    let names = call_every_server_tool(world, &config().server(&inbox))?;
    let pattern = regex::Regex::new("^[A-Za-z0-9_-]{1,64}$")?;
    ensure_none(
        "tool names that providers accept",
        names.iter().filter(|name| !pattern.is_match(name)),
    )?;
    let called = inbox.requests(since, "tools/call");
    let missed = awkward
        .iter()
        .filter(|name| !called.iter().any(|params| params["name"] == **name));
    ensure_none(
        "each tool to be reachable",
        missed.map(|name| format!("{name} was never called")),
    )
}

fn namesake_tools_stay_apart(world: &World) -> Outcome {
    let (servers, since) = (
        [world.server("left")?, world.server("right")?],
        world.mark(),
    );
    servers
        .iter()
        .for_each(|server| server.behave(|server| server.extra_tools = vec!["search".into()]));
    call_every_server_tool(world, &config().server(&servers[0]).server(&servers[1]))?;
    let searches = servers.map(|server| {
        server
            .requests(since, "tools/call")
            .iter()
            .filter(|params| params["name"] == "search")
            .count()
    });
    ensure_eq("the calls of search at each server", [1, 1], searches)
}

fn works_after(world: &World, preamble: Vec<Down>) -> Outcome {
    world.inbox().behave(|server| server.preamble = preamble);
    world
        .reactive(&world.inbox_config())
        .start()?
        .expect_tool_works(&world.inbox())
}

fn banner_is_skipped(world: &World) -> Outcome {
    let notice =
        json!({"jsonrpc": "2.0", "method": "notifications/tools/list_changed"}).to_string();
    works_after(
        world,
        ["Server running on stdio".into(), String::new(), notice]
            .map(Down::Stdout)
            .into(),
    )
}

fn noisy_stderr(world: &World) -> Outcome {
    works_after(world, vec![Down::Stderr("noise ".repeat(700)); 250])?;
    world.expect_invariant(crate::world::Invariant::WellFormedLog)
}

fn garbage_does_not_stop_the_daemon(world: &World) -> Outcome {
    let rude = world.server("rude")?;
    let daemon = world
        .reactive(&world.inbox_config().watching(&rude))
        .start()?;
    let chatter = json!({"jsonrpc": "2.0", "method": "notifications/message", "params": {"level": "debug", "data": 1}});
    for line in [
        "{\"jsonrpc\":",
        "[1,2]",
        "null",
        "{\"jsonrpc\":\"2.0\",\"id\":987654,\"result\":{}}",
        "{\"method\":7}",
    ] {
        rude.broadcast(line);
    }
    rude.broadcast(&vec![chatter.to_string(); 2000].join("\n"));
    daemon.expect_to_linger()?;
    daemon.expect_tool_works(&world.inbox())
}

fn death_during_a_call(world: &World) -> Outcome {
    let frail = world.server("frail")?;
    let daemon = world
        .reactive(&world.inbox_config().server(&frail))
        .start()?;
    daemon.hold_tool_call(&frail)?;
    daemon.expect_step(frail.crash(), 2).map(drop)
}

fn ping_is_answered(world: &World) -> Outcome {
    let inbox = world.inbox();
    let daemon = world.reactive(&world.inbox_config()).start()?;
    let since = inbox
        .broadcast(&json!({"jsonrpc": "2.0", "id": "are-you-there", "method": "ping"}).to_string());
    let reply = daemon.expect(since, "a reply to the ping", |fact| {
        match inbox.traffic(fact)? {
            Traffic::Response(reply) if reply["id"] == "are-you-there" => Some(reply.clone()),
            _ => None,
        }
    })?;
    ensure(reply["result"].is_object(), "an empty result", reply)
}
