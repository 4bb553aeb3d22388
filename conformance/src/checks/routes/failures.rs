//! Each way in which a server fails to connect, at each time. It stands behind one that works.

use super::support::{Change, Name, has, named};
use crate::checks::tables::Table;
use crate::types::{EventKind, Field, Outcome, Stop, ensure, ensure_none};
use crate::world::{Config, Daemon, Server, World, config};

const HANDSHAKE: [&str; 3] = ["initialize", "server/discover", "tools/list"];

pub fn table() -> Table<Change<()>> {
    let ways = ["is-down", "refuses-the-handshake", "is-not-there"].map(named);
    let by_reload = |name| named(name).after(&["reload/sighup-applies-a-new-model"]);
    let corrected = |name| {
        by_reload(name)
            .citing("SUBSCRIBE-FOLLOWS")
            .is(&["corrected"])
    };
    let times = vec![
        named("in-once-mode")
            .citing("EXIT-SERVER")
            .after(&["startup/dead-server-exits-6"]),
        by_reload("when-it-is-added"),
        by_reload("when-it-is-changed"),
        corrected("until-it-is-corrected"),
        corrected("until-it-is-corrected-under-a-prefix").after(&[
            "reload/sighup-applies-a-new-model",
            "servers/prefixed-subscription-reaches-its-server",
        ]),
    ];
    Table::new(
        "routes/failures",
        "SERVER-FAILED-ADD",
        vec![ways.into(), times],
        play,
    )
    .words(
        "Declare a server that {0}, {1}. That exits 6, or is logged while the rest of \
             the reload applies. Once it is corrected, it is used.",
    )
}

fn play(world: &World, choices: &[&Name]) -> Outcome {
    let (guest, time, key) = (
        world.server("guest")?,
        choices[1].name,
        world.form().server_key(),
    );
    let first = match time {
        "when-it-is-changed" => world.inbox_config().server(&guest),
        _ => world.inbox_config(),
    };
    let daemon = (time != "in-once-mode")
        .then(|| world.reactive(&first).start())
        .transpose()?;
    let mut address = guest.other_address()?;
    match choices[0].name {
        "is-down" => guest.refuse_connections(),
        "is-not-there" => address += "-and-a-half",
        _ => HANDSHAKE
            .into_iter()
            .for_each(|own| guest.script(own, std::iter::repeat_n(Err("not today".into()), 99))),
    }
    // Nothing says that a command is not looked for at validation.
    let is_refused = || match choices[0].name {
        "is-not-there" => Err(Stop::Inapplicable("the target refuses such a file".into())),
        _ => Ok(()),
    };
    let Some(daemon) = daemon else {
        let process = world
            .once(
                &config()
                    .server(&world.inbox())
                    .server_with(&guest, key, address.into()),
            )
            .spawn()?;
        let finished = process.finish_within(world.timeout() * 2)?;
        finished.expect_exit(2).map_or(Ok(()), |()| is_refused())?;
        ensure_none("no model call", world.calls(process.started))?;
        return finished.expect_exit(6);
    };
    let mut rest = world.inbox_config().model("new");
    match time {
        "until-it-is-corrected" => rest = rest.subscribe(guest.subscription()),
        "until-it-is-corrected-under-a-prefix" => rest = rest.subscribe(guest.prefixed_uri()),
        _ => {}
    }
    let file = rest.server_with(&guest, key, address.into());
    let since = daemon.request_reload_with(&file)?;
    let verdict = daemon.await_reload_outcome(since)?;
    verdict.is_rejection().then(is_refused).transpose()?;
    ensure(!verdict.is_rejection(), "the reload to be applied", verdict)?;
    if has(choices, "corrected") {
        return correct(&daemon, &guest, &rest);
    }
    let call = daemon.next_call()?;
    call.expect_model("new")?;
    call.expect_no_tool(&guest.tool())?;
    let event = daemon.expect_event(since, EventKind::ServerFailed);
    world.judge_if_expressible(event.and_then(|own| own.expect_word(Field::Level, "warn")))
}

/// Nothing binds a daemon to try a server again, but a changed one is a new server.
fn correct(daemon: &Daemon, guest: &Server, rest: &Config) -> Outcome {
    HANDSHAKE
        .into_iter()
        .for_each(|own| guest.script(own, std::iter::empty()));
    guest.recover();
    daemon.reload(&rest.server(guest))?;
    daemon.await_subscriber(guest)?;
    daemon.expect_tool_works(guest)?;
    daemon.expect_update_noticed(guest.update(), guest)
}
