//! Subscriptions that work over each transport in each MCP era, and that find their server.

use crate::check::Check;
use crate::types::{Era, Outcome, Stop, Wire, ensure_none};
use crate::world::{World, config};

pub fn checks() -> Vec<Check> {
    vec![
        update_starts_a_run(Wire::STDIO.in_era(Era::Old)),
        update_starts_a_run(Wire::STDIO.in_era(Era::New)),
        update_starts_a_run(Wire::HTTP.in_era(Era::Old)),
        update_starts_a_run(Wire::HTTP.in_era(Era::New)),
        prefixed_subscription_reaches_its_server(),
        bare_subscription_finds_its_server(),
        bare_subscription_finds_its_server_in_2026(),
    ]
}

fn update_starts_a_run(wire: Wire) -> Check {
    Check::with_id(format!("servers/update-starts-a-run-{wire}"))
        .requirement("MCP-ERAS")
        .description(
            "Use a server that speaks only the MCP version in this check's id. A resource update \
             starts a run that can call the server's tool.",
        )
        .after(format!("servers/tool-call-round-trip-over-{}", wire.form))
        .over(wire)
        .body(|world| {
            let (inbox, since) = (world.inbox(), world.mark());
            let outcome = world
                .inbox_launch()
                .start()
                .and_then(|daemon| daemon.expect_tool_works(&inbox));
            // A target is free to speak one era only. It has then never tried to open the other.
            let speaks_another = world.era() != world.usual_era()
                && inbox.requests(since, inbox.handshake()).is_empty();
            match outcome {
                Err(Stop::Mismatch { .. }) if speaks_another => {
                    Err(Stop::NotOffered(world.era().capability()))
                }
                outcome => outcome.inspect(|()| {
                    (world.target.offers).note_tried(world.era().capability(), true);
                }),
            }
        })
}

fn prefixed_subscription_reaches_its_server() -> Check {
    Check::with_id("servers/prefixed-subscription-reaches-its-server")
        .requirement("SUBSCRIBE-PREFIX")
        .description(
            "Subscribe to SERVER:URI on the second of two servers. That server gets the URI alone, \
             and the other is not asked.",
        )
        .after("startup/reactive-runs-on-an-update")
        .body(|world| {
            let (bystander, inbox) = (world.server("bystander")?, world.inbox());
            let both = config().server(&bystander).server(&inbox);
            let daemon = world
                .reactive(&both.subscribe(inbox.prefixed_uri()))
                .start()?;
            daemon.next_call()?;
            let asked = ["resources/subscribe", "subscriptions/listen"]
                .map(|method| bystander.requests(daemon.started, method));
            let for_the_inbox = asked
                .concat()
                .into_iter()
                .filter(|params| params.to_string().contains(&inbox.uri()));
            ensure_none("no subscription at the other server", for_the_inbox)
        })
}

fn bare_subscription_finds_its_server() -> Check {
    Check::with_id("servers/bare-subscription-finds-its-server")
        .requirement("SUBSCRIBE-BARE")
        .description(
            "Subscribe to a bare URI that only the second of two servers accepts. Its updates \
             start runs.",
        )
        .after("startup/reactive-runs-on-an-update")
        .body(subscribe_at_the_second_server)
}

fn bare_subscription_finds_its_server_in_2026() -> Check {
    Check::with_id("servers/bare-subscription-finds-its-server-in-2026")
        .requirement("SUBSCRIBE-BARE")
        .description(
            "In the 2026 era, subscribe to a bare URI that the first of two servers leaves out of \
             its acknowledgement. Its updates at the second start runs.",
        )
        .after("servers/bare-subscription-finds-its-server")
        .after("servers/update-starts-a-run-over-stdio-2026")
        .over(Wire::STDIO.in_era(Era::New))
        .body(subscribe_at_the_second_server)
}

fn subscribe_at_the_second_server(world: &World) -> Outcome {
    let (bystander, inbox) = (world.server("bystander")?, world.inbox());
    let both = config().server(&bystander).server(&inbox);
    let daemon = world.reactive(&both.subscribe(inbox.uri())).start()?;
    daemon.next_call().map(drop)
}
