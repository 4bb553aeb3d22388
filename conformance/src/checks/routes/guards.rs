//! Each guard of the control surface, on each kind of request.

use serde_json::json;

use super::support::{Change, Name, has, named};
use crate::checks::control::start_with_bearer;
use crate::checks::tables::Table;
use crate::types::{Capability, Outcome, ensure};
use crate::world::{Client, Control, EFFECTIVE, World};

pub fn table() -> Table<Change<()>> {
    let origin = |name| {
        named(name)
            .citing("CONTROL-ORIGIN")
            .after(&["control/foreign-origin-is-refused"])
    };
    let strangers = vec![
        named("no-bearer"),
        named("empty-bearer"),
        origin("foreign-origin"),
        origin("null-origin"),
    ];
    let requests = [
        "discover",
        "initialize",
        "listen",
        "spawn",
        "notification",
        "stream",
        "session-end",
    ];
    let requests = requests.into_iter().map(named).collect();
    let pasts = vec![
        named("at-once"),
        named("after-a-reload").after(&["reload/sighup-applies-a-new-model"]),
        named("bearer-file-gone").is(&["mishap"]),
        named("bearer-file-emptied").is(&["mishap"]),
    ];
    Table::new(
        "routes/guards",
        "CONTROL-CREDENTIALS",
        vec![strangers, requests, pasts],
        play,
    )
    .words(
        "Serve control with a bearer token, and send the request {1} with {0}, in an \
             operator's own session. It is refused.",
    )
    .after(&["control/missing-or-wrong-bearer-is-refused"])
}

fn play(world: &World, choices: &[&Name]) -> Outcome {
    let (daemon, mut control, _) = start_with_bearer(world)?;
    if has(choices, "after-a-reload") {
        daemon.reload(&world.inbox_config().model("new"))?;
    }
    let request = choices[1].name;
    if !["discover", "listen"].contains(&request) && control.initialize().is_err() {
        control.era = crate::types::Era::New;
    }
    let has_a_mishap = has(choices, "mishap") && world.offers(Capability::ServeBearerFile);
    match has(choices, "bearer-file-gone") {
        _ if !has_a_mishap => {}
        true => world.remove("bearer")?,
        false => drop(world.write("bearer", "")?),
    }
    let mut anonymous = control.client.clone();
    anonymous
        .headers
        .retain(|(name, _)| *name != "authorization");
    let (stranger, refusal) = match choices[0].name {
        "no-bearer" => (anonymous, 401),
        "empty-bearer" => (anonymous.with_header("authorization", "Bearer"), 401),
        "null-origin" => (control.client.with_header("origin", "null"), 403),
        _ => (
            control
                .client
                .with_header("origin", "https://127.0.0.1.elsewhere.example"),
            403,
        ),
    };
    let status = status_of(&control, &stranger, request)?;
    // A target may have no such request for anybody.
    let is_for_nobody =
        || Outcome::Ok(status >= 400 && status_of(&control, &control.client, request)? == status);
    ensure(
        status == refusal || (has_a_mishap && status >= 400) || is_for_nobody()?,
        format!("the status {refusal}"),
        status,
    )
}

fn status_of(control: &Control, client: &Client, request: &str) -> Outcome<u16> {
    let filter = json!({"notifications": {"resourceSubscriptions": [EFFECTIVE]}});
    let (method, params) = match request {
        "stream" => return control.status_of_bare("GET", client),
        "session-end" => return control.status_of_bare("DELETE", client),
        "discover" => ("server/discover", json!({})),
        "initialize" => ("initialize", Control::greeting()),
        "listen" => ("subscriptions/listen", filter),
        "spawn" => ("tools/call", crate::world::spawn_params()),
        _ => ("notifications/initialized", json!({})),
    };
    control.status_of(client, method, params)
}
