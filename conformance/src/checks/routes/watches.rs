//! Each way to change a watched file, after each other way, wherever the file lies.

use super::support::{Change, Name, has, named};
use crate::checks::tables::Table;
use crate::types::{EventKind, Outcome, Setting, Stop};
use crate::world::{CONFIG_FILE, Daemon, World};

const WAYS: [&str; 5] = [
    "renamed",
    "overwritten",
    "backdated",
    "made-anew",
    "made-anew-after-a-sighup",
];

pub fn table() -> Table<Change<()>> {
    let mut ways: Vec<Name> = WAYS.into_iter().map(named).collect();
    ways.push(named("swapped").not_with(&["plain-file", "relative-path"]));
    ways.push(named("put-in-a-new-folder").citing("WATCH-FOLLOWS"));
    let layouts = vec![
        named("plain-file"),
        named("relative-path").after(&["startup/config-path-may-be-relative"]),
        named("volume")
            .after(&["watch/kubelet-swap-reloads"])
            .not_with(&[
                "made-anew",
                "made-anew-after-a-sighup",
                "put-in-a-new-folder",
            ]),
    ];
    Table::new("routes/watches", "WATCH-RELOADS", vec![ways, layouts], play)
        .words("Watch a {1}. Have it {0} after each other way of changing it. Each change reloads.")
        .after(&["watch/rename-reloads", "watch/write-in-place-reloads"])
}

fn play(world: &World, choices: &[&Name]) -> Outcome {
    let (way, is_a_volume) = (choices[0].name, has(choices, "volume"));
    let mut launch = world.inbox_launch().switch_on(Setting::Watch);
    if is_a_volume {
        world.mount(CONFIG_FILE)?;
    } else if has(choices, "relative-path") {
        launch = launch.set(Setting::Config, CONFIG_FILE);
    }
    let (daemon, mut count) = (launch.start()?, 0);
    let mut change = |way| {
        count += 1;
        put(world, &daemon, way, &format!("model-{count:02}"))
    };
    let others: &[&str] = if is_a_volume { &["swapped"; 2] } else { &WAYS };
    // The watch may be armed late. It need not look behind a link, but one that does must go on.
    let first = if is_a_volume { way } else { WAYS[0] };
    let mut tries =
        (0..4).map(|_| change(first).and_then(|model| Ok(daemon.next_call()?.model() == model)));
    let noticed = tries.find(|own| !matches!(own, Ok(false))).transpose()?;
    if noticed.is_none() && is_a_volume {
        return Err(Stop::Inapplicable(
            "the target does not watch what lies behind a link".into(),
        ));
    }
    for way in others.iter().flat_map(|other| [other, way]) {
        daemon.await_model(&change(way)?)?;
    }
    Ok(())
}

/// Returns the model that the file now has.
fn put(world: &World, daemon: &Daemon, way: &str, model: &str) -> Outcome<String> {
    let text = world.render_config(&world.inbox_config().model(model))?;
    let (since, bytes) = (world.mark(), text.as_bytes());
    match way {
        "overwritten" => world.overwrite(CONFIG_FILE, bytes, world.keeps_times())?,
        "backdated" => world.backdate(CONFIG_FILE, bytes)?,
        "swapped" => world.swap(CONFIG_FILE, bytes)?,
        "put-in-a-new-folder" => world.replace_with_its_folder(CONFIG_FILE, bytes)?,
        "made-anew" | "made-anew-after-a-sighup" => {
            world.remove(CONFIG_FILE)?;
            if way != "made-anew" {
                daemon.allow_reaction(daemon.request_reload()?, EventKind::ReloadInvalid)?;
            }
            daemon.expect_alive_for(world.reaction_time() / 10)?;
            world.write_config_bytes(bytes)?;
        }
        _ => world.write_config_bytes(bytes)?,
    }
    daemon.allow_reaction(since, EventKind::ReloadApplied)?;
    Ok(model.into())
}
