//! Each file with a secret, with each thing that can go wrong with it while the daemon runs.

use super::support::{Change, Name, apis, has, named, with_api};
use crate::checks::tables::Table;
use crate::types::{Outcome, Setting, ensure, ensure_none};
use crate::world::{Reply, World, secret_in_file, secret_in_variable};

pub fn table() -> Table<Change<()>> {
    let sources = vec![
        named("token-file").after(&[
            "secrets/token-rotates-within-a-run",
            "secrets/unreadable-token-fails-one-run-only",
        ]),
        named("second-reference").after(&[
            "secrets/header-reference-rotates-within-a-run",
            "secrets/unreadable-reference-fails-one-run-only",
            "validate/accepts-two-references-in-one-header",
        ]),
        named("plain-named-header").after(&[
            "secrets/header-reference-rotates-within-a-run",
            "secrets/unreadable-reference-fails-one-run-only",
        ]),
    ];
    let line_break = |name| {
        named(name)
            .citing("SECRET-LINE-BREAK")
            .after(&["secrets/token-with-a-line-break-is-not-sent"])
    };
    let mishaps = vec![
        named("deleted"),
        line_break("two-lines"),
        line_break("two-lines-and-a-line-end"),
    ];
    let moments = vec![
        named("between-runs"),
        named("within-a-run"),
        named("before-a-retry").after(&["startup/server-error-is-retried"]),
    ];
    Table::new(
        "routes/mishaps",
        "SECRET-UNREADABLE",
        vec![sources, mishaps, moments, apis()],
        play,
    )
    .words("Use a {0}, and then have its file be {1}. Nothing is sent until it is mended.")
    .after(&["startup/reactive-runs-on-an-update"])
}

fn play(world: &World, choices: &[&Name]) -> Outcome {
    let path = world.write("secret", world.secret("first"))?;
    let (launch, reference) = (
        with_api(world, world.inbox_launch(), choices),
        secret_in_file(&path),
    );
    let launch = match choices[0].name {
        "token-file" => launch.set(Setting::TokenFile, path),
        "second-reference" => launch.env("KEY", "team").edit_config(|own| {
            own.header(
                "x-pair",
                &format!("{}:{reference}", secret_in_variable("KEY")),
            )
        }),
        _ => launch.edit_config(|own| own.header("x-tenant", &reference)),
    };
    let daemon = launch.start()?;
    let held = (!has(choices, "between-runs"))
        .then(|| daemon.hold_a_new_run())
        .transpose()?;
    let lines = format!("{}\nx-injected: yes", world.secret("split"));
    match choices[1].name {
        "deleted" => world.remove("secret")?,
        "two-lines" => drop(world.write("secret", lines)?),
        _ => drop(world.write("secret", lines.replace('\n', "\r\n") + "\r\n")?),
    }
    world.model.script([]);
    let since = match held {
        Some(call) if has(choices, "before-a-retry") => call.reply(Reply::error(503, "try again")),
        Some(call) => call.ask_for(&world.inbox())?,
        None => world.inbox().update(),
    };
    daemon.allow_a_run_to_be_tried(since)?;
    // The warning may be that of the 503.
    has(choices, "before-a-retry")
        .then(|| daemon.expect_alive())
        .transpose()?;
    ensure_none("no call while the secret is unusable", world.calls(since))?;
    let mended = world.secret("mended");
    world.write("secret", &mended)?;
    let call = daemon.next_call()?;
    let mut values = call.headers().values().filter_map(|own| own.to_str().ok());
    ensure(
        values.any(|own| own.ends_with(&mended)),
        "the mended secret",
        &call,
    )
}
