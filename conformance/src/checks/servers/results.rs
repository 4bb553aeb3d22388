//! Replies that a server may send, and that come in an unusual shape, size or way.

use std::sync::Arc;
use std::time::Duration;

use serde_json::json;

use crate::check::Check;
use crate::types::{Era, Outcome, Stop, Wire, ensure, ensure_eq};
use crate::world::{Mark, ModelCall, Server, World, config};

/// Above what clients commonly take, and below the 16 MiB at which RFC 0004 §3.2 disconnects.
const OVERSIZED: usize = 9_000_000;

/// The first run, and one for each of two reconnections.
const MOST_RUNS: usize = 3;

pub fn checks() -> Vec<Check> {
    vec![
        structured_content_reaches_the_model(),
        closed_reply_stream_is_resumed(),
        oversized_resource_fails_alone(Wire::STDIO),
        oversized_resource_fails_alone(Wire::HTTP),
    ]
}

fn structured_content_reaches_the_model() -> Check {
    Check::with_id("servers/structured-content-reaches-the-model")
        .requirement("TOOL-RESULT-WHOLE")
        .description(
            "Have a tool return structuredContent beside a text that only sums it up. The model \
             is shown the data.",
        )
        .after("startup/a-run-calls-a-tool")
        .body(|world| {
            let (inbox, data) = (world.inbox(), "seville-orange");
            let result = json!({
                "content": [{"type": "text", "text": "One row."}],
                "structuredContent": {"rows": [{"fruit": data}]},
            });
            inbox.script(
                "tools/call",
                result.as_object().cloned().map(Ok).into_iter(),
            );
            let call = step_after_its_tool(world, &inbox, "2025-06-18")?;
            let expected = format!("the structured content ({data}) to reach the model");
            ensure(call.holds(data), expected, call.last_message())
        })
}

fn closed_reply_stream_is_resumed() -> Check {
    Check::with_id("servers/closed-reply-stream-is-resumed")
        .requirement("MCP-RESUMES")
        .description(
            "Have a server close a tool call's stream after an event id, and reply on the GET \
             that names it. The model gets the result, and the tool is called once.",
        )
        .after("servers/streamed-replies-are-read-over-http-2025")
        .over(Wire::HTTP.in_era(Era::Old))
        .body(|world| {
            let inbox = world.inbox();
            inbox.behave(|server| server.replies_on_resumption = true);
            let call = step_after_its_tool(world, &inbox, "2025-11-25")?;
            let calls = inbox.requests(Mark::default(), "tools/call");
            ensure_eq("the number of tool calls", 1, calls.len())?;
            call.expect_result_from(&inbox)
        })
}

fn oversized_resource_fails_alone(wire: Wire) -> Check {
    Check::with_id(format!("servers/oversized-resource-fails-alone-{wire}"))
        .requirement("RESOURCE-FAILS-ALONE")
        .description(
            "Subscribe to a resource of 9 MB and a small one on the same server, in each order. \
             The small one does not start runs over and over, and its update starts one.",
        )
        .after(format!("servers/tool-call-round-trip-{wire}"))
        .over(wire)
        .slow()
        .body(|world| {
            // The order is the same whether a target goes by the file or sorts the URIs.
            let servers = [world.server("left/second")?, world.server("right")?];
            let large = [world.server("left")?, world.server("right/second")?];
            large.iter().for_each(|own| own.swell(OVERSIZED));
            let file = (config().watching(&servers[0]))
                .subscribe(large[0].subscription())
                .watching(&large[1])
                .subscribe(servers[1].subscription());
            let daemon = world.reactive(&file).spawn()?;
            daemon.await_subscriber(&servers[0])?;
            // Long enough for a fourth connection, if the pause doubles from a quarter of a second.
            daemon.expect_alive_for(Duration::from_millis(2500))?;
            for server in &servers {
                let calls = world.calls(daemon.started);
                let runs = calls.iter().filter(|call| server.is_quoted_in(call.text()));
                let (runs, uri) = (runs.count(), server.uri());
                let expected = format!("at most {MOST_RUNS} runs for {uri}, which has not changed");
                ensure(runs <= MOST_RUNS, expected, runs)?;
            }
            servers.iter().try_for_each(|server| {
                daemon.await_subscriber(server)?;
                daemon.expect_update_noticed(server.update(), server)
            })
        })
}

/// Runs once with a call of the server's tool, for a check of what MCP has had since that version.
fn step_after_its_tool(
    world: &World,
    server: &Server,
    since_version: &str,
) -> Outcome<Arc<ModelCall>> {
    world.model.use_tool_once(server);
    let process = world.once(&config().server(server)).spawn()?;
    let call = process.expect_step(process.started, 2);
    let greetings = server.requests(process.started, "initialize");
    let version = greetings
        .last()
        .and_then(|own| own["protocolVersion"].as_str());
    match version.filter(|own| *own < since_version) {
        Some(old) => Err(Stop::Inapplicable(format!("the target speaks MCP {old}"))),
        None => call,
    }
}
