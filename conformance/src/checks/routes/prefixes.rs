//! Each trouble that the named server of a subscription can have. No other server gets it instead.

use serde_json::Value;

use super::support::{Change, Name, apply, has, named, wires};
use crate::checks::tables::Table;
use crate::types::{Outcome, ensure_none};
use crate::world::{Traffic, World};

pub fn table() -> Table<Change<()>> {
    let troubles = ["refuses-it", "is-down", "is-slow", "goes-down"].map(|own| named(own).slow());
    let arrivals = super::support::arrivals();
    Table::new(
        "routes/prefixes",
        "SUBSCRIBE-PREFIX",
        vec![troubles.into(), arrivals, wires()],
        play,
    )
    .words(
        "Subscribe {1} through a server that {0}, to a URI that another server has. \
             That one is not asked.",
    )
    .after(&["servers/prefixed-subscription-reaches-its-server"])
}

fn play(world: &World, choices: &[&Name]) -> Outcome {
    apply((), world, choices)?;
    let guest = world.server("guest")?;
    let other = world.server(if has(choices, "refuses-it") {
        "inbox/second"
    } else {
        "inbox/shared"
    })?;
    match choices[0].name {
        "is-down" => guest.refuse_connections(),
        "is-slow" => guest.hold_handshake(),
        _ => {}
    }
    let file = world
        .inbox_config()
        .server(&guest)
        .subscribe(format!("guest:{}", other.uri()));
    let daemon = if has(choices, "by-a-reload") {
        let daemon = world.inbox_launch().start()?;
        daemon.request_reload_with(&file)?;
        daemon
    } else {
        world.reactive(&file).spawn()?
    };
    // A target may give up for any of these troubles.
    let timeline = &world.timeline;
    // The time for a wrong turn counts from the refusal, and not from the handshake.
    let is_the_trouble = |traffic: &&Traffic| {
        let names_it = |params: &Value| params.to_string().contains(&other.uri());
        !has(choices, "refuses-it")
            || matches!(traffic, Traffic::Request { params, .. } if names_it(params))
    };
    timeline.find(daemon.started, world.short_timeout(), |fact| {
        let trouble = guest.traffic(fact).filter(is_the_trouble).map(drop);
        trouble.or(daemon.exit_in(fact).map(drop))
    })?;
    if has(choices, "goes-down")
        && daemon
            .await_subscriber(&world.server("guest/shared")?)
            .is_ok()
    {
        guest.refuse_connections();
        guest.crash();
    }
    daemon.wait_or_end(world.reaction_time())?;
    let strays = timeline.collect(daemon.started, |fact| {
        matches!(other.traffic(fact)?, Traffic::Subscribed(uri) if *uri == other.uri())
            .then(|| fact.to_string())
    });
    ensure_none(
        "no subscription at a server that the entry does not name",
        strays,
    )
}
