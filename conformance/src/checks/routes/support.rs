//! What several tables have in common.

use serde_json::{Value, json};

use crate::checks::tables::Choice;
use crate::types::{Era, Outcome, Setting, Wire};
use crate::world::{Config, Daemon, Launch, World};

/// A value that changes a trial of this kind.
pub type Change<T> = fn(&mut T, &World) -> Outcome;

/// A value of a table whose own code does all the work.
pub type Name = Choice<Change<()>>;

pub fn change<T>(name: &'static str, change: Change<T>) -> Choice<Change<T>> {
    Choice::new(name, change)
}

/// A value that the table's own code looks for by its name.
pub fn named<T>(name: &'static str) -> Choice<Change<T>> {
    change(name, |_, _| Ok(()))
}

pub fn apply<T>(mut trial: T, world: &World, choices: &[&Choice<Change<T>>]) -> Outcome<T> {
    choices
        .iter()
        .try_for_each(|own| (own.data)(&mut trial, world))?;
    Ok(trial)
}

pub fn has<T>(choices: &[&Choice<T>], quality: &str) -> bool {
    choices.iter().any(|own| own.has(quality))
}

pub fn apis<T>() -> Vec<Choice<Change<T>>> {
    vec![
        named("openai"),
        named("anthropic").after(&["startup/anthropic-dialect-calls-a-tool"]),
    ]
}

pub fn with_api<'w, T>(world: &World, launch: Launch<'w>, choices: &[&Choice<T>]) -> Launch<'w> {
    match has(choices, "anthropic") {
        true => (launch.set(Setting::ModelApi, "anthropic"))
            .set(Setting::Endpoint, world.url("/v1/messages")),
        false => launch,
    }
}

pub fn wires<T>() -> Vec<Choice<Change<T>>> {
    macro_rules! wire {
        ($name:literal, $wire:expr) => {
            change($name, |_, world| Ok(world.choose_wire($wire)))
                .after(&[concat!("servers/update-starts-a-run-over-", $name)])
        };
    }
    vec![
        wire!("stdio-2025", Wire::STDIO.in_era(Era::Old)),
        wire!("stdio-2026", Wire::STDIO.in_era(Era::New)),
        wire!("http-2025", Wire::HTTP.in_era(Era::Old)),
        wire!("http-2026", Wire::HTTP.in_era(Era::New)),
    ]
}

/// Writes a file of servers alone, as a plain list if the target takes that, and returns its path.
pub fn put_server_list(world: &World, servers: Value) -> Outcome<String> {
    let key = world.dialect().key(Setting::Servers)?;
    let list = if world.takes_a_plain_server_list() {
        servers
    } else {
        json!({key: servers})
    };
    world.write("lists/servers.json", list.to_string())
}

/// When a config reaches the daemon.
pub fn arrivals<T>() -> Vec<Choice<Change<T>>> {
    vec![
        named("at-the-start"),
        named("by-a-reload").after(&["reload/sighup-applies-a-new-model"]),
    ]
}

/// A reactive daemon with this config, or `None` if it refuses that.
pub fn daemon_with<'w, T>(
    launch: Launch<'w>,
    config: &Config,
    choices: &[&Choice<T>],
) -> Outcome<Option<Daemon<'w>>> {
    if has(choices, "by-a-reload") {
        let daemon = launch.start()?;
        let verdict = daemon.await_reload_outcome(daemon.request_reload_with(config)?)?;
        return Ok((!verdict.is_rejection()).then_some(daemon));
    }
    let daemon = launch.edit_config(|_| config.clone()).spawn()?;
    match daemon.await_idle(1) {
        Err(_) if daemon.expect_exit(2).is_ok() => Ok(None),
        outcome => outcome.map(|()| Some(daemon)),
    }
}
