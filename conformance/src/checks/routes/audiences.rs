//! Each thing that other clients of the control surface can do. A subscriber still hears of each
//! reload.

use serde_json::json;

use super::support::{Change, Name, has, named};
use crate::checks::tables::Table;
use crate::types::{Era, Outcome, Stop, ensure};
use crate::world::{Client, Control, EFFECTIVE, World};

const SCHEMA: &str = "agent://config/schema";

pub fn table() -> Table<Change<()>> {
    let in_a_session = |name| named(name).not_with(&["stateless"]);
    let deeds = vec![
        named("nothing"),
        named("another-subscribes"),
        named("another-stream-is-dropped"),
        in_a_session("its-stream-is-opened-again"),
        in_a_session("another-unsubscribes"),
        in_a_session("another-session-ends"),
        in_a_session("another-resource-is-unsubscribed"),
    ];
    let eras = vec![named("in-a-session"), named("stateless")];
    Table::new(
        "routes/audiences",
        "CONTROL-NOTIFIES",
        vec![deeds, eras],
        play,
    )
    .words(
        "Subscribe to the effective config, {1}. Then {0}. Each subscriber hears of \
             each of three reloads.",
    )
    .after(&["control/applied-reload-is-announced"])
}

fn play(world: &World, choices: &[&Name]) -> Outcome {
    let (daemon, mut control) = Control::start(world, world.inbox_launch(), Client::default())?;
    let is_stateless = has(choices, "stateless");
    let join = |control: &mut Control| {
        control.client = Client::default();
        let is_served = match is_stateless {
            true => control.era == Era::New,
            false => {
                control.initialize().is_ok()
                    && control
                        .client
                        .headers
                        .iter()
                        .any(|own| own.0 == "mcp-session-id")
            }
        };
        is_served.then_some(()).ok_or(Stop::Inapplicable(
            "the target does not serve control in that way".into(),
        ))
    };
    join(&mut control)?;
    let (deed, mut subscribers) = (choices[0].name, 1);
    if deed == "its-stream-is-opened-again" {
        control.call("resources/subscribe", json!({"uri": EFFECTIVE}))?;
        control.drop_a_stream(EFFECTIVE)?;
        // A closed stream may show only when something is written to it.
        for model in ["six", "ten"] {
            daemon.reload(&world.inbox_config().model(model))?;
            daemon.expect_alive()?;
        }
        control.listen(&daemon, EFFECTIVE)?;
    } else {
        control.subscribe(&daemon, EFFECTIVE)?;
    }
    if deed == "another-resource-is-unsubscribed" {
        for method in ["resources/subscribe", "resources/unsubscribe"] {
            control.call(method, json!({"uri": SCHEMA}))?;
        }
    } else if deed.starts_with("another") {
        join(&mut control)?;
    }
    match deed {
        "another-subscribes" => {
            control.subscribe(&daemon, EFFECTIVE)?;
            subscribers += 1;
        }
        "another-stream-is-dropped" => control.drop_a_stream(EFFECTIVE)?,
        "another-unsubscribes" => {
            drop(control.call("resources/unsubscribe", json!({"uri": EFFECTIVE}))?)
        }
        "another-session-ends" => drop(control.status_of_bare("DELETE", &control.client)?),
        _ => {}
    }
    ["one", "two", "three"].into_iter().try_for_each(|model| {
        let since = daemon.request_reload_with(&world.inbox_config().model(model))?;
        daemon.expect_applied(since)?;
        daemon.eventually(|| {
            let mut notes = control.pushed(since, "notifications/resources/updated");
            notes.retain(|own| own["params"]["uri"] == EFFECTIVE);
            ensure(
                notes.len() >= subscribers,
                format!("a notification for each of {subscribers} subscribers"),
                format!("{} in time", notes.len()),
            )
        })
    })
}
