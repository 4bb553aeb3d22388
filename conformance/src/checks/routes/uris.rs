//! Each kind of awkward URI, subscribed to by each route. Its server is asked for that very URI.

use super::support::{Change, Name, named};
use crate::checks::tables::Table;
use crate::types::{Outcome, Setting};
use crate::world::{World, config};

const URIS: [(&str, &str); 6] = [
    ("comma", "file:///reports/2026,q1"),
    ("port", "https://docs.invalid:8443/a:b"),
    ("no-slashes", "urn:isbn:0451450523"),
    ("escapes-and-capitals", "file:///Daily%20Notes/%7Ea"),
    ("query", "notes://board/?a=b&c=d#top"),
    ("last-slash", "file:///reports/../drafts/"),
];

pub fn table() -> Table<Change<()>> {
    let routes = vec![
        named("file"),
        named("flag")
            .citing("LISTS-ADD")
            .after(&["startup/subscribe-flag-adds-to-the-file"]),
        named("variable")
            .citing("SETTINGS-VARIABLES")
            .after(&["startup/mode-and-subscriptions-come-from-variables"])
            .not_with(&["comma"]),
    ];
    Table::new(
        "routes/uris",
        "SUBSCRIBE-PREFIX",
        vec![URIS.map(|own| named(own.0)).into(), routes],
        play,
    )
    .words("Subscribe by the {1} to a URI with {0}. Its server is asked for that URI as it is.")
    .after(&["servers/prefixed-subscription-reaches-its-server"])
}

fn play(world: &World, choices: &[&Name]) -> Outcome {
    let (inbox, guest) = (world.inbox(), world.server("guest")?);
    let (_, uri) = URIS
        .into_iter()
        .find(|own| own.0 == choices[0].name)
        .unwrap_or_default();
    let (file, entries) = (
        config().server(&inbox).server(&guest),
        [inbox.prefixed_uri(), format!("guest:{uri}")],
    );
    let launch = match choices[1].name {
        "file" => world.reactive(
            &entries
                .into_iter()
                .fold(file, |own, entry| own.subscribe(entry)),
        ),
        "flag" => entries.iter().fold(world.reactive(&file), |own, entry| {
            own.flag(Setting::Subscriptions, entry)
        }),
        _ => world
            .reactive(&file)
            .variable(Setting::Subscriptions, entries.join(",")),
    };
    let daemon = launch.spawn()?;
    daemon.expect(
        daemon.started,
        format!("a request to subscribe to {uri}"),
        |fact| {
            let request = guest
                .request(fact, "resources/subscribe")
                .or(guest.request(fact, "subscriptions/listen"));
            request?
                .0
                .to_string()
                .contains(&format!("{uri:?}"))
                .then_some(())
        },
    )
}
