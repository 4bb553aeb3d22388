//! Subscriptions across reloads and reconnections, over each transport in each MCP era.

use serde_json::json;

use crate::check::Check;
use crate::types::{Era, Outcome, Stop, Wire, ensure_eq, ensure_none};
use crate::world::{Mark, Server, World, config};

pub fn checks() -> Vec<Check> {
    [
        checks_over(Wire::STDIO.in_era(Era::Old)),
        checks_over(Wire::STDIO.in_era(Era::New)),
        checks_over(Wire::HTTP.in_era(Era::Old)),
        checks_over(Wire::HTTP.in_era(Era::New)),
        vec![
            expired_session_is_renewed(),
            prefixed_subscription_reaches_its_server(),
            bare_subscription_finds_its_server(),
        ],
    ]
    .concat()
}

fn checks_over(wire: Wire) -> Vec<Check> {
    vec![
        update_starts_a_run(wire),
        lost_server_is_subscribed_again(wire),
        added_subscription_is_subscribed_then_read(wire),
        removed_subscription_is_dropped(wire),
        subscription_follows_its_changed_server(wire),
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
            let opening = if world.era() == Era::Old {
                "initialize"
            } else {
                "server/discover"
            };
            let speaks_another =
                world.era() != world.usual_era() && inbox.requests(since, opening).is_empty();
            match outcome {
                Err(Stop::Mismatch { .. }) if speaks_another => {
                    Err(Stop::NotOffered(world.era().capability()))
                }
                outcome => outcome,
            }
        })
}

fn lost_server_is_subscribed_again(wire: Wire) -> Check {
    Check::with_id(format!("servers/lost-server-is-subscribed-again-{wire}"))
        .requirement("SERVER-RECONNECTS")
        .description(
            "End a subscribed server's process, or drop its stream. The daemon connects again, \
             subscribes and reads the resource.",
        )
        .after(format!("servers/update-starts-a-run-{wire}"))
        .over(wire)
        .body(|world| reconnects(world, Server::crash))
}

fn added_subscription_is_subscribed_then_read(wire: Wire) -> Check {
    let id = format!("servers/added-subscription-is-subscribed-then-read-{wire}");
    Check::with_id(id)
        .requirement("SUBSCRIBE-ADDED")
        .description(
            "Add a subscription by reload. Its server sees a subscription and then a read. The \
             read starts a run, and so does a later update.",
        )
        .after(format!("servers/update-starts-a-run-{wire}"))
        .after("reload/sighup-applies-a-new-model")
        .over(wire)
        .body(|world| {
            let other = world.server("other")?;
            let daemon = world
                .reactive(&world.inbox_config().server(&other))
                .start()?;
            let since = daemon.request_reload_with(&world.inbox_config().watching(&other))?;
            daemon.expect_applied(since)?;
            daemon.expect_to_catch_up(since, &other)?;
            daemon.expect_update_noticed(other.update(), &other)
        })
}

fn removed_subscription_is_dropped(wire: Wire) -> Check {
    Check::with_id(format!("servers/removed-subscription-is-dropped-{wire}"))
        .requirement("SUBSCRIBE-REMOVED")
        .description(
            "Remove a subscription and keep its server. It is unsubscribed, and an update sent \
             anyway starts no run.",
        )
        .after("drain/sigterm-exits-0-when-idle")
        .after(format!("servers/update-starts-a-run-{wire}"))
        .after("reload/sighup-applies-a-new-model")
        .over(wire)
        .body(|world| {
            let other = world.server("other")?;
            let daemon = world
                .reactive(&world.inbox_config().watching(&other))
                .start()?;
            daemon.await_subscriber(&other)?;
            daemon.reload(&world.inbox_config().server(&other))?;
            daemon.eventually(|| {
                ensure_eq("the subscriber after the reload", None, other.subscriber())
            })?;
            daemon.next_call()?;
            let stray = json!({
                "jsonrpc": "2.0",
                "method": "notifications/resources/updated",
                "params": {"uri": other.uri()},
            });
            let since = other.broadcast(&stray.to_string());
            daemon.expect_alive()?;
            daemon.stop()?;
            ensure_none(
                "no read of the removed subscription",
                other.requests(since, "resources/read"),
            )?;
            ensure_none("no run for the removed subscription", world.calls(since))
        })
}

fn subscription_follows_its_changed_server(wire: Wire) -> Check {
    let id = format!("servers/subscription-follows-its-changed-server-{wire}");
    Check::with_id(id)
        .requirement("SUBSCRIBE-FOLLOWS")
        .description(
            "Change the config of a subscribed server, and change its resource without a \
             notification. The daemon subscribes and reads again, a run sees the change, and \
             updates start runs.",
        )
        .after(format!("servers/update-starts-a-run-{wire}"))
        .after("reload/sighup-applies-a-new-model")
        .over(wire)
        .body(|world| {
            let inbox = world.inbox();
            let daemon = world.inbox_launch().start()?;
            let changed = config().server_with(
                &inbox,
                world.form().server_key(),
                inbox.other_address()?.into(),
            );
            inbox.change_in_silence();
            let since = daemon.request_reload_with(&changed.subscribe(inbox.subscription()))?;
            daemon.expect_applied(since)?;
            daemon.expect_to_catch_up(since, &inbox)?;
            daemon.next_call().map(drop)
        })
}

fn expired_session_is_renewed() -> Check {
    Check::with_id("servers/expired-session-is-renewed")
        .requirement("SERVER-RECONNECTS")
        .description(
            "Make an HTTP server forget its sessions and answer 404. The daemon connects again, \
             subscribes and reads the resource.",
        )
        .after("servers/update-starts-a-run-over-http-2025")
        .over(Wire::HTTP.in_era(Era::Old))
        .body(|world| reconnects(world, Server::forget_sessions))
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
        .body(|world| {
            let (bystander, inbox) = (world.server("bystander")?, world.inbox());
            let both = config().server(&bystander).server(&inbox);
            let daemon = world.reactive(&both.subscribe(inbox.uri())).start()?;
            daemon.next_call().map(drop)
        })
}

fn reconnects<'w>(world: &'w World, lose: fn(&Server<'w>) -> Mark) -> Outcome {
    let inbox = world.inbox();
    let daemon = world.inbox_launch().start()?;
    daemon.next_call()?;
    inbox.change_in_silence();
    daemon.expect_to_catch_up(lose(&inbox), &inbox)?;
    daemon.expect_tool_works(&inbox)
}
