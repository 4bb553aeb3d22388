//! Servers that are lawful but awkward, or plainly misbehave.

use serde_json::json;

use crate::check::Check;
use crate::process::relay::ToRelay;
use crate::types::{Era, Outcome, Wire, ensure, ensure_eq, ensure_none};
use crate::world::{Config, Invariant, Traffic, World, config};

pub fn checks() -> Vec<Check> {
    vec![
        every_page_of_tools_is_listed(),
        tool_names_fit_the_model(),
        namesake_tools_stay_apart(),
        banner_on_stdout_is_skipped(),
        noisy_stderr_stays_out_of_the_log(),
        garbage_does_not_stop_the_daemon(),
        ping_is_answered(),
    ]
}

fn every_page_of_tools_is_listed() -> Check {
    Check::with_id("servers/every-page-of-tools-is-listed")
        .requirement("SERVER-UNTIDY")
        .description(
            "Have a server list three tools, one to a page. The model is offered all three.",
        )
        .after("startup/a-run-calls-a-tool")
        .body(|world| {
            let (inbox, later) = (world.inbox(), ["second_page", "third_page"]);
            inbox.behave(|server| {
                (server.paged, server.extra_tools) = (true, later.map(String::from).into())
            });
            let call = world.once(&config().server(&inbox)).first_call()?;
            later
                .into_iter()
                .try_for_each(|tool| call.expect_tool(tool).map(drop))
        })
}

fn tool_names_fit_the_model() -> Check {
    Check::with_id("servers/tool-names-fit-the-model")
        .requirement("TOOL-NAMES")
        .description(
            "Have a server list tool names with dots, with 128 characters, and that differ only in \
             punctuation. Each tool reaches the model under a distinct valid name, and is called \
             under its real one.",
        )
        .after("startup/a-run-calls-a-tool")
        .body(|world| {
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
        })
}

fn namesake_tools_stay_apart() -> Check {
    Check::with_id("servers/namesake-tools-stay-apart")
        .requirement("RUN-TOOLS")
        .description("Give two servers a tool of the same name. The model can call each of them.")
        .after("startup/a-run-calls-a-tool")
        .body(|world| {
            let servers = [world.server("left")?, world.server("right")?];
            let since = world.mark();
            servers.iter().for_each(|server| {
                server.behave(|server| server.extra_tools = vec!["search".into()])
            });
            call_every_server_tool(world, &config().server(&servers[0]).server(&servers[1]))?;
            let searches = servers.map(|server| {
                server
                    .requests(since, "tools/call")
                    .iter()
                    .filter(|params| params["name"] == "search")
                    .count()
            });
            ensure_eq("the calls of search at each server", [1, 1], searches)
        })
}

fn banner_on_stdout_is_skipped() -> Check {
    Check::with_id("servers/banner-on-stdout-is-skipped")
        .requirement("SERVER-UNTIDY")
        .description(
            "Have a server print plain text, a blank line and a notification before its first \
             reply. The server's tool still works.",
        )
        .after("servers/tool-call-round-trip-over-stdio")
        .over(Wire::STDIO)
        .body(|world| {
            let notice =
                json!({"jsonrpc": "2.0", "method": "notifications/tools/list_changed"}).to_string();
            works_after(
                world,
                ["Server running on stdio".into(), String::new(), notice]
                    .map(ToRelay::Stdout)
                    .into(),
            )
        })
}

fn noisy_stderr_stays_out_of_the_log() -> Check {
    Check::with_id("servers/noisy-stderr-stays-out-of-the-log")
        .requirement("SERVER-UNTIDY")
        .description(
            "Have a server write 1 MiB of plain text to stderr before its first reply. Its tool \
             still works, and the daemon's log is still JSON.",
        )
        .after("servers/tool-call-round-trip-over-stdio")
        .over(Wire::STDIO)
        .body(|world| {
            works_after(world, vec![ToRelay::Stderr("noise ".repeat(700)); 250])?;
            world.expect_invariant(Invariant::WellFormedLog)
        })
}

fn garbage_does_not_stop_the_daemon() -> Check {
    Check::with_id("servers/garbage-does-not-stop-the-daemon")
        .requirement("SERVER-UNTIDY")
        .description(
            "Have a second server send broken JSON, stray replies and 2,000 notifications. The \
             daemon goes on serving.",
        )
        .after("servers/tool-call-round-trip-over-stdio")
        .over(Wire::STDIO)
        .body(|world| {
            let rude = world.server("rude")?;
            let daemon = world
                .reactive(&world.inbox_config().watching(&rude))
                .start()?;
            let chatter = json!({
                "jsonrpc": "2.0",
                "method": "notifications/message",
                "params": {"level": "debug", "data": 1},
            });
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
            daemon.expect_alive()?;
            daemon.expect_tool_works(&world.inbox())
        })
}

fn ping_is_answered() -> Check {
    Check::with_id("servers/ping-is-answered")
        .requirement("SERVER-UNTIDY")
        .description(
            "Have a server send the daemon a ping request. The daemon replies with a result.",
        )
        .after("servers/update-starts-a-run-over-stdio-2025")
        .over(Wire::STDIO.in_era(Era::Old))
        .body(|world| {
            let inbox = world.inbox();
            let daemon = world.inbox_launch().start()?;
            let since = inbox.broadcast(
                &json!({"jsonrpc": "2.0", "id": "are-you-there", "method": "ping"}).to_string(),
            );
            let reply = daemon.expect(since, "a reply to the ping", |fact| {
                match inbox.traffic(fact)? {
                    Traffic::Response(reply) if reply["id"] == "are-you-there" => {
                        Some(reply.clone())
                    }
                    _ => None,
                }
            })?;
            ensure(reply["result"].is_object(), "an empty result", reply)
        })
}

/// Calls every tool that the servers add to the model's list, and returns the names offered.
fn call_every_server_tool(world: &World, with_servers: &Config) -> Outcome<Vec<String>> {
    let built_in = world.once(&config()).first_call()?;
    world.model.hold();
    let process = world.once(with_servers).spawn()?;
    let mut call = process.expect_call(process.started)?;
    let names: Vec<String> = call
        .tools()
        .into_iter()
        .filter(|name| !built_in.tools().contains(name))
        .map(String::from)
        .collect();
    // A target may add resource tools of its own once it has a server.
    for name in names.iter().filter(|name| !name.contains("resource")) {
        call = process.expect_step(call.reply(call.tool_request(name)), call.step() + 1)?;
    }
    Ok(names)
}

fn works_after(world: &World, preamble: Vec<ToRelay>) -> Outcome {
    world.inbox().behave(|server| server.preamble = preamble);
    world
        .inbox_launch()
        .start()?
        .expect_tool_works(&world.inbox())
}
