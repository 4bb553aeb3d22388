//! The file of servers alone, with each kind of edit and each trigger.

use serde_json::{Value, json};

use super::support::{Change, Name, has, named, put_server_list};
use crate::checks::tables::Table;
use crate::types::{EventKind, Outcome, Setting, Stop};
use crate::world::{Daemon, Fact, Server, World, config};

pub fn table() -> Table<Change<()>> {
    let edits = vec![
        named("server-swapped"),
        named("spoiled").after(&["reload/invalid-file-changes-nothing"]),
    ];
    let triggers = vec![
        named("by-sighup"),
        named("by-watch").after(&["watch/rename-reloads"]),
    ];
    Table::new(
        "routes/lists",
        "FILE-SERVER-LIST",
        vec![edits, triggers],
        play,
    )
    .words(
        "Give the servers in AGENT_MCP_CONFIG alone, and reload that file {1} with \
             {0}. It counts as the config file does.",
    )
    .after(&[
        "startup/server-list-comes-from-a-variable",
        "startup/subscribe-flag-adds-to-the-file",
        "reload/sighup-applies-a-new-model",
    ])
}

fn play(world: &World, choices: &[&Name]) -> Outcome {
    let (old, new) = (world.server("guest")?, world.server("extra")?);
    let put = |second: Value| put_server_list(world, json!([world.inbox().entry(), second]));
    let mut launch = world
        .reactive(&config())
        .without(Setting::Config)
        .flag(Setting::Model, "any");
    if has(choices, "by-watch") {
        launch = launch.switch_on(Setting::Watch);
    }
    let launch = launch.flag(Setting::Subscriptions, world.inbox().subscription());
    let daemon = launch
        .variable(Setting::ServerList, put(old.entry())?)
        .spawn()?;
    match daemon.await_idle(1) {
        Err(_) if has(choices, "by-watch") && daemon.expect_exit(2).is_ok() => {
            return Err(Stop::Inapplicable(
                "the target watches only a config file".into(),
            ));
        }
        outcome => outcome?,
    }
    let reload = |second, sign| {
        let since = world.mark();
        put(second)?;
        has(choices, "by-sighup")
            .then(|| daemon.request_reload())
            .transpose()?;
        // A slow target would otherwise stay one change behind.
        let is_it = |fact: &Fact| fact.event()?.is(sign).then_some(());
        let within = world.short_timeout();
        daemon
            .look_for(within, since, "a daemon that stays up", is_it)
            .map(drop)
    };
    // The watch may be armed late.
    let mut count = 0;
    daemon.eventually(|| {
        count += 1;
        let server = if count % 2 == 1 {
            &new
        } else {
            &world.server("third")?
        };
        reload(server.entry(), EventKind::ReloadApplied)?;
        expect_only(&daemon, server, &old)
    })?;
    if has(choices, "spoiled") {
        let (since, mut entry) = (world.mark(), old.entry());
        entry["arguments"] = json!([]);
        reload(entry, EventKind::ReloadInvalid)?;
        daemon.await_rejection(since)?;
        daemon.next_call()?.expect_no_tool(&old.tool())?;
    }
    reload(old.entry(), EventKind::ReloadApplied)?;
    daemon.eventually(|| expect_only(&daemon, &old, &new))
}

fn expect_only(daemon: &Daemon, present: &Server, absent: &Server) -> Outcome {
    let call = daemon.next_call()?;
    call.expect_tool(&present.tool())?;
    call.expect_no_tool(&absent.tool())
}
