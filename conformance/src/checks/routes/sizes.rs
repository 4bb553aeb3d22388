//! Each thing that can be larger, or more numerous, than a daemon's author tried.

use super::support::{Change, Name, has, named};
use crate::checks::tables::Table;
use crate::types::{EventKind, Outcome, Setting};
use crate::world::{Config, Server, World, secret_in_file};

/// Beyond the usual sizes of a buffer, and well within what a model takes.
const LARGE: usize = 70_000;

/// Beyond the usual sizes of a ring or a pool.
const RELOADS: usize = 18;

const FOLDS: &str = "startup/updates-during-a-run-fold-into-one";

pub fn table() -> Table<Change<()>> {
    let things = vec![
        named("large-resource").citing("SUBSCRIBE-ADDED"),
        named("large-file").citing("RELOAD-APPLIES"),
        named("long-secret").citing("SECRET-REFERENCES").after(&[
            "secrets/header-file-reference-is-resolved",
            "reload/added-reference-is-resolved",
        ]),
        named("many-servers").citing("SERVER-ADDED"),
        named("many-reloads").not_with(&["by-watch"]),
        named("many-updates")
            .citing("TRIGGER-NOT-LOST")
            .after(&["startup/update-during-a-run-is-not-lost"])
            .not_with(&["by-watch"]),
    ];
    let triggers = vec![
        named("by-sighup"),
        named("by-watch")
            .after(&["watch/rename-reloads"])
            .not_with(&["large-resource", "long-secret", "many-servers"]),
    ];
    Table::new(
        "routes/sizes",
        "RELOAD-APPLIES",
        vec![things, triggers],
        play,
    )
    .words("Reload {1} with {0}. All of it has its effect.")
    .after(&[
        "reload/sighup-applies-a-new-model",
        "startup/a-run-calls-a-tool",
    ])
    .following(&[FOLDS])
}

fn play(world: &World, choices: &[&Name]) -> Outcome {
    let (file, guest) = (world.inbox_config(), world.server("guest")?);
    match choices[0].name {
        "large-resource" => {
            let daemon = world.inbox_launch().start()?;
            guest.pad(LARGE);
            let since = daemon.request_reload_with(&file.watching(&guest))?;
            daemon.await_subscriber(&guest)?;
            if world.mcp_behaviour().runs_at_start {
                daemon.expect_update_noticed(since, &guest)?;
            }
            daemon.expect_applied(since)?;
            daemon.expect_update_noticed(guest.update(), &guest)?;
            daemon.expect_tool_works(&guest)
        }
        "large-file" => large_file(world, has(choices, "by-watch")),
        "long-secret" => {
            let daemon = world.inbox_launch().start()?;
            let secret = world.secret(&"long".repeat(1100));
            daemon.reload(
                &file.header("x-api-key", &secret_in_file(&world.write("key", &secret)?)),
            )?;
            daemon.next_call()?.expect_header("x-api-key", &secret)
        }
        "many-servers" => many_servers(world, &file),
        "many-reloads" => {
            let daemon = world.inbox_launch().start()?;
            (1..=RELOADS).try_for_each(|count| {
                let model = format!("model-{count}");
                daemon.reload(&file.clone().model(&model))?;
                daemon.next_call()?.expect_model(&model)
            })
        }
        _ => {
            let daemon = world.reactive(&file.watching(&guest)).start()?;
            daemon.hold_a_new_run()?;
            // A run for each of many updates could take any time.
            let updates = if world.target.has_passed(FOLDS) {
                150
            } else {
                3
            };
            (0..updates).for_each(|_| _ = world.inbox().update());
            let since = guest.update();
            daemon.request_reload()?;
            world.model.release();
            daemon.expect_update_noticed(since, &guest)?;
            daemon.expect_update_noticed(daemon.started, &world.inbox())
        }
    }
}

/// The change comes at its very end.
fn large_file(world: &World, watches: bool) -> Outcome {
    let put = |model: &str| {
        world.write_config_bytes(
            " ".repeat(LARGE) + &world.render_config(&world.inbox_config().model(model))?,
        )
    };
    let launch = if watches {
        world.inbox_launch().switch_on(Setting::Watch)
    } else {
        world.inbox_launch()
    };
    let (daemon, mut count) = (launch.start()?, 0);
    // A watch may be armed late, and the first change is also one of size.
    for _ in 0..2 {
        daemon.eventually(|| {
            count += 1;
            let (since, model) = (world.mark(), format!("model-{count}"));
            put(&model)?;
            (!watches).then(|| daemon.request_reload()).transpose()?;
            daemon.allow_reaction(since, EventKind::ReloadApplied)?;
            daemon.next_call()?.expect_model(&model)
        })?;
    }
    Ok(())
}

/// The name of the one that is removed begins those of two that stay.
fn many_servers(world: &World, file: &Config) -> Outcome {
    let servers: Vec<Server> = (1..=11)
        .map(|number| world.server(&format!("s{number}")))
        .collect::<Outcome<_>>()?;
    let with = |servers: &[Server]| {
        servers
            .iter()
            .fold(file.clone(), |own, server| own.server(server))
    };
    let daemon = world.inbox_launch().start()?;
    for kept in [&servers[..], &servers[1..]] {
        daemon.reload(&with(kept))?;
        daemon.eventually(|| {
            let call = daemon.next_call()?;
            kept.iter()
                .try_for_each(|own| call.expect_tool(&own.tool()).map(drop))
        })?;
    }
    daemon.next_call()?.expect_no_tool(&servers[0].tool())?;
    daemon.expect_tool_works(&servers[10])
}
