//! Each way to write one subscription, changed by a reload into each other way. The entries come
//! and go, but on the wire there is only one.

use super::support::{Change, Name, apply, named, wires};
use crate::checks::tables::Table;
use crate::types::{Outcome, Stop, ensure_eq};
use crate::world::{Config, Server, World};

pub fn table() -> Table<Change<()>> {
    let before = vec![
        named("prefixed").not_with(&["to-prefixed", "to-none"]),
        named("bare").not_with(&["to-bare", "to-none"]),
        named("both").not_with(&["to-both"]),
        named("twice").not_with(&["to-bare", "to-both"]),
    ];
    let after = vec![
        named("to-prefixed"),
        named("to-bare"),
        named("to-both"),
        named("to-none").citing("SUBSCRIBE-REMOVED"),
    ];
    Table::new(
        "routes/spellings",
        "TRIGGER-NOT-LOST",
        vec![before, after, wires()],
        play,
    )
    .words(
        "Write a subscription as {0}, and change that {1} by a reload. It has a \
             subscriber for as long as an entry is left.",
    )
    .after(&[
        "servers/prefixed-subscription-reaches-its-server",
        "reload/sighup-applies-a-new-model",
    ])
}

fn play(world: &World, choices: &[&Name]) -> Outcome {
    apply((), world, choices)?;
    let (guest, spelling) = (
        world.server("guest")?,
        choices[1].name.trim_start_matches("to-"),
    );
    let (first, second) = (
        file(world, &guest, choices[0].name)?,
        file(world, &guest, spelling)?,
    );
    let daemon = world.reactive(&first).spawn()?;
    match daemon.await_subscriber(&guest) {
        Err(_) if daemon.expect_exit(2).is_ok() => return Err(is_refused()),
        outcome => outcome?,
    };
    daemon.await_idle(2)?;
    if daemon
        .await_reload_outcome(daemon.request_reload_with(&second)?)?
        .is_rejection()
    {
        return Err(is_refused());
    }
    if spelling == "none" {
        return daemon.eventually(|| ensure_eq("the guest's subscriber", None, guest.subscriber()));
    }
    daemon.expect_alive_for(world.reaction_time() / 5)?;
    daemon.await_subscriber(&guest)?;
    daemon.expect_update_noticed(guest.update(), &guest)
}

fn file(world: &World, guest: &Server, spelling: &str) -> Outcome<Config> {
    let entries = match spelling {
        "prefixed" => vec![guest.prefixed_uri()],
        "twice" => vec![guest.prefixed_uri(); 2],
        "none" => Vec::new(),
        _ if world.mcp_behaviour().prefixes => return Err(is_refused()),
        "bare" => vec![guest.uri()],
        _ => vec![guest.uri(), guest.prefixed_uri()],
    };
    // The guest stands first, since a bare URI need not be offered to any other server.
    let file = crate::world::config()
        .server(guest)
        .server(&world.inbox())
        .subscribe(world.inbox().prefixed_uri());
    Ok(entries
        .into_iter()
        .fold(file, |own, entry| own.subscribe(entry)))
}

fn is_refused() -> Stop {
    Stop::Inapplicable("the target does not take a subscription that is written so".into())
}
