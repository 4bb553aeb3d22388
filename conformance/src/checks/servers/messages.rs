//! MCP that would work with a real server, and not only with a lenient mock.

use crate::check::Check;
use crate::types::{Era, Wire};
use crate::world::Invariant;

pub fn checks() -> Vec<Check> {
    vec![
        messages_are_well_formed(),
        streamed_replies_are_read(Wire::HTTP.in_era(Era::Old)),
        streamed_replies_are_read(Wire::HTTP.in_era(Era::New)),
    ]
}

fn messages_are_well_formed() -> Check {
    let check = Check::with_id("servers/messages-are-well-formed")
        .requirement("MCP-WELL-FORMED")
        .description(
            "Take a daemon through a run with a tool call. In this sandbox and every other, no \
             mock server gets a message that a real one would refuse.",
        )
        .after("startup/a-run-calls-a-tool")
        .after("startup/reactive-runs-on-an-update")
        .watches(Invariant::WellFormedMcp);
    // Their sandboxes bring in each transport and era, even under a filter.
    let wires = [Wire::STDIO, Wire::HTTP].map(|own| [own.in_era(Era::Old), own.in_era(Era::New)]);
    let check = wires.as_flattened().iter().fold(check, |check, wire| {
        check.after_unless_skipped(&format!("servers/update-starts-a-run-{wire}"))
    });
    check.body(|world| {
        let daemon = world.inbox_launch().start()?;
        daemon.expect_tool_works(&world.inbox())
    })
}

fn streamed_replies_are_read(wire: Wire) -> Check {
    Check::with_id(format!("servers/streamed-replies-are-read-{wire}"))
        .requirement("MCP-ERAS")
        .description(
            "Have a server answer each POST with an event stream, as the official TypeScript \
             server does. A resource update starts a run that can call the server's tool.",
        )
        .after(format!("servers/update-starts-a-run-{wire}"))
        .over(wire)
        .body(|world| {
            let inbox = world.inbox();
            inbox.stream_replies();
            world.inbox_launch().start()?.expect_tool_works(&inbox)
        })
}
