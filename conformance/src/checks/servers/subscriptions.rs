//! Subscriptions across reloads and reconnections, over each form in each MCP era.

use serde_json::json;

use super::{WORKS, id_over, over};
use crate::check::{Check, Outcome, Stop, ensure_eq, ensure_none};
use crate::checks::after;
use crate::checks::drain::DRAINS;
use crate::checks::reload::RELOADS;
use crate::checks::startup::REACTS;
use crate::target::{Era, Wire};
use crate::world::{Mark, Server, World, config};

const WAKES: &str = "servers/update-starts-a-run";

pub fn checks() -> Vec<Check> {
    let wires = [Wire::STDIO, Wire::HTTP]
        .into_iter()
        .flat_map(|wire| [Era::Old, Era::New].map(|era| (wire, era)));
    let per_wire = wires.flat_map(|(form, era)| over(form.in_era(era), in_era(form, era)));
    let old_http = Wire::HTTP.in_era(Era::Old);
    let expiry = Check::new(
        "servers/expired-session-is-renewed",
        "SERVER-RECONNECTS",
        "Make an HTTP server forget its sessions and answer 404. The daemon connects again, subscribes and reads.",
        |world| reconnects(world, Server::forget_sessions),
    );
    let forms = after(
        REACTS,
        [
            Check::new(
                "servers/prefixed-subscription-reaches-its-server",
                "SUBSCRIBE-PREFIX",
                "Subscribe to SERVER:URI on the second of two servers. That server gets the URI alone, and the other is not asked.",
                prefixed_subscription_reaches_its_server,
            ),
            Check::new(
                "servers/bare-subscription-finds-its-server",
                "SUBSCRIBE-BARE",
                "Subscribe to a bare URI that only the second of two servers accepts. Its updates start runs.",
                bare_subscription_finds_its_server,
            ),
        ],
    );
    per_wire
        .chain([expiry.on(old_http).after(&id_over(WAKES, old_http))])
        .chain(forms)
        .collect()
}

fn in_era(form: Wire, era: Era) -> Vec<Check> {
    let wakes = id_over(WAKES, form.in_era(era));
    let reloaded = after(
        RELOADS,
        after(
            &wakes,
            [
                Check::new(
                    "servers/added-subscription-is-subscribed-then-read",
                    "SUBSCRIBE-ADDED",
                    "Add a subscription by reload. Its server sees a subscription and then a read, which starts a run, as does an update.",
                    added_subscription,
                ),
                Check::new(
                    "servers/removed-subscription-is-dropped",
                    "SUBSCRIBE-REMOVED",
                    "Remove a subscription and keep its server. It is unsubscribed, and an update sent anyway starts no run.",
                    removed_subscription,
                )
                .after(DRAINS),
                Check::new(
                    "servers/subscription-follows-its-changed-server",
                    "SUBSCRIBE-FOLLOWS",
                    "Change the server that owns a subscription, and its resource in silence. It is subscribed and read again, a run sees the change, and updates start runs.",
                    subscription_follows_its_server,
                ),
            ],
        ),
    );
    let rest = [
        Check::new(
            WAKES,
            "MCP-ERAS",
            "With a server of this era alone, an update starts a run that can call its tool.",
            update_starts_a_run,
        )
        .after(&id_over(WORKS, form)),
        Check::new(
            "servers/lost-server-is-subscribed-again",
            "SERVER-RECONNECTS",
            "End the server's process, or drop its stream. The daemon connects again, subscribes and reads.",
            |world| reconnects(world, Server::crash),
        )
        .after(&wakes),
    ];
    rest.into_iter().chain(reloaded).collect()
}

fn update_starts_a_run(world: &World) -> Outcome {
    let (inbox, since) = (world.inbox(), world.mark());
    let outcome = world
        .reactive(&world.inbox_config())
        .start()
        .and_then(|daemon| daemon.expect_tool_works(&inbox));
    // A target is free to speak one era only. It has then never tried to open the other.
    let opening = if world.era() == Era::Old {
        "initialize"
    } else {
        "server/discover"
    };
    let speaks_another = world.era() != world.target.era_over(world.form())
        && inbox.requests(since, opening).is_empty();
    match outcome {
        Err(Stop::Mismatch { .. }) if speaks_another => {
            Err(Stop::NotOffered(world.era().capability()))
        }
        outcome => outcome,
    }
}

fn added_subscription(world: &World) -> Outcome {
    let other = world.server("other")?;
    let daemon = world
        .reactive(&world.inbox_config().server(&other))
        .start()?;
    let since = daemon.request_reload_with(&world.inbox_config().watching(&other))?;
    daemon.expect_applied(since)?;
    daemon.expect_to_catch_up(since, &other)?;
    daemon.expect_update_noticed(other.update(), &other)
}

fn removed_subscription(world: &World) -> Outcome {
    let other = world.server("other")?;
    let daemon = world
        .reactive(&world.inbox_config().watching(&other))
        .start()?;
    daemon.await_subscriber(&other)?;
    daemon.reload(&world.inbox_config().server(&other))?;
    daemon.eventually(|| ensure_eq("the subscriber after the reload", None, other.subscriber()))?;
    daemon.next_call()?;
    let stray = json!({"jsonrpc": "2.0", "method": "notifications/resources/updated", "params": {"uri": other.uri()}});
    let since = other.broadcast(&stray.to_string());
    daemon.expect_to_linger()?;
    daemon.stop()?;
    ensure_none(
        "no read of the removed subscription",
        other.requests(since, "resources/read"),
    )?;
    ensure_none("no run for the removed subscription", world.calls(since))
}

fn subscription_follows_its_server(world: &World) -> Outcome {
    let inbox = world.inbox();
    let daemon = world.reactive(&world.inbox_config()).start()?;
    let changed = config().server_with(&inbox, world.form().key(), inbox.other_address()?.into());
    inbox.change_in_silence();
    let since = daemon.request_reload_with(&changed.subscribe(inbox.subscription()))?;
    daemon.expect_applied(since)?;
    daemon.expect_to_catch_up(since, &inbox)?;
    daemon.next_call().map(drop)
}

fn reconnects<'w>(world: &'w World, lose: fn(&Server<'w>) -> Mark) -> Outcome {
    let inbox = world.inbox();
    let daemon = world.reactive(&world.inbox_config()).start()?;
    daemon.next_call()?;
    inbox.change_in_silence();
    daemon.expect_to_catch_up(lose(&inbox), &inbox)?;
    daemon.expect_tool_works(&inbox)
}

fn prefixed_subscription_reaches_its_server(world: &World) -> Outcome {
    let (bystander, inbox) = (world.server("bystander")?, world.inbox());
    let daemon = world
        .reactive(
            &config()
                .server(&bystander)
                .server(&inbox)
                .subscribe(inbox.prefixed_uri()),
        )
        .start()?;
    daemon.next_call()?;
    let asked = ["resources/subscribe", "subscriptions/listen"]
        .map(|method| bystander.requests(daemon.born, method));
    ensure_none(
        "no subscription at the other server",
        asked
            .concat()
            .into_iter()
            .filter(|params| params.to_string().contains(&inbox.uri())),
    )
}

fn bare_subscription_finds_its_server(world: &World) -> Outcome {
    let (bystander, inbox) = (world.server("bystander")?, world.inbox());
    world
        .reactive(
            &config()
                .server(&bystander)
                .server(&inbox)
                .subscribe(inbox.uri()),
        )
        .start()?
        .next_call()
        .map(drop)
}
