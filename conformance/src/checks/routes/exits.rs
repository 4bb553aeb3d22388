//! Each way in which a process ends, with each kind of server that would outlive it.

use super::support::{Change, Name, has, named};
use crate::checks::tables::Table;
use crate::process::HelperSession;
use crate::types::{Mode, Outcome, ServerKey, Setting, Wire};
use crate::world::{Invariant, Reply, World, config};

pub fn table() -> Table<Change<()>> {
    let once = |name, after| named(name).after(after).is(&["once"]);
    let endings = vec![
        once("answer", &["startup/once-calls-the-model"]),
        once("refusal", &["startup/once-calls-the-model"]),
        once("deadline", &["limits/deadline-exits-124"]),
        once("dead-server", &["startup/once-calls-the-model"]),
        named("drain").after(&["drain/stubborn-server-is-killed"]),
        named("drain-timeout")
            .after(&["drain/ends-at-its-timeout"])
            .is(&["forced"]),
        named("second-signal")
            .after(&["drain/second-signal-forces-the-exit"])
            .is(&["forced"]),
    ];
    let helper = |name| {
        named(name)
            .citing("SERVER-GROUP")
            .after(&["drain/server-behind-a-launcher-is-killed"])
            .not_with(&["refusal", "deadline", "dead-server"])
    };
    let servers = vec![
        named("stubborn"),
        named("stubborn-in-its-handshake")
            .after(&["servers/added-server-is-contacted-over-stdio"])
            .not_with(&["answer", "refusal", "deadline"]),
        helper("with-a-helper"),
        helper("with-a-detached-helper"),
        helper("with-the-helper-of-one-that-crashed")
            .is(&["with-a-helper", "crashes"])
            .not_with(&["once"]),
    ];
    let servers = servers.into_iter().map(Name::slow).collect();
    Table::new(
        "routes/exits",
        "NO-PROCESS-LEFT",
        vec![endings, servers],
        play,
    )
    .words("Have the target end by {0} while a server is {1}. No process is left.")
    .after(&["servers/tool-call-round-trip-over-stdio"])
}

fn play(world: &World, choices: &[&Name]) -> Outcome {
    world.choose_wire(Wire::STDIO);
    let (guest, dead) = (world.server("guest")?, world.server("dead")?);
    let command = match choices[1].name {
        _ if has(choices, "with-a-helper") => guest.with_a_helper(HelperSession::Shared)?,
        "with-a-detached-helper" => guest.with_a_helper(HelperSession::Detached)?,
        _ => guest.address(world.form()),
    };
    let is_stuck = has(choices, "stubborn-in-its-handshake");
    if is_stuck {
        guest.hold_handshake();
    }
    if !has(choices, "with-a-helper") {
        guest.ignore_stops();
    }
    let mut file = if has(choices, "once") {
        config()
    } else {
        world.inbox_config()
    };
    let first = file.clone();
    file = file.server_with(&guest, ServerKey::Command, command.into());
    match choices[0].name {
        "refusal" => world.model.script([Reply::error(401, "no")]),
        "deadline" => {
            file = file.set(Setting::Deadline, 1);
            world.model.hold();
        }
        "dead-server" => {
            dead.refuse_connections();
            file = file.server(&dead);
        }
        _ => {}
    }
    let mut daemon = if has(choices, "once") {
        world.once(&file).spawn()?
    } else {
        let launch = world
            .once(if is_stuck { &first } else { &file })
            .set(Setting::Mode, Mode::Reactive);
        let daemon = if has(choices, "drain-timeout") {
            launch.timeouts(1, 2)
        } else {
            launch
        }
        .start()?;
        if is_stuck {
            daemon.request_reload_with(&file)?;
            daemon.await_held(&guest)?;
        } else if has(choices, "forced") {
            daemon.hold_a_new_run()?;
        }
        if has(choices, "crashes") {
            guest.crash_and_wait()?;
            world.timeline.await_a_lull(world.reaction_time() / 10);
        }
        // It may end before it says that it drains, or have given up at the crash.
        daemon
            .request_drain()
            .and_then(|since| daemon.allow_a_drain_to_begin(since))
            .ok();
        (has(choices, "second-signal") && daemon.exit().is_none())
            .then(|| daemon.request_drain())
            .transpose()?;
        daemon
    };
    // When it ends is for other checks to say.
    if daemon.finish_within(daemon.stop_timeout()).is_err() {
        return Err(crate::types::Stop::Inapplicable(
            "the target did not end by itself".into(),
        ));
    }
    daemon.let_go();
    world.expect_invariant(Invariant::NoProcessLeft)
}
