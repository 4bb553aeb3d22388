//! The simplest drains, and what is left running after one.

use super::support::waits_for_the_model_call;
use crate::check::Check;
use crate::types::{Form, Mode, Outcome, ServerKey, Setting, Wire, ensure_eq};
use crate::world::{Daemon, Invariant, Mark, Server, Traffic, World, config};

pub fn checks() -> Vec<Check> {
    vec![
        sigterm_exits_0_when_idle(),
        sigint_exits_0_when_idle(),
        cuts_a_loops_pause_short(),
        waits_for_the_model_call_in_flight(),
        no_process_is_left(),
        stubborn_server_is_killed(),
        server_behind_a_launcher_is_killed(),
        is_not_delayed_by_a_handshake_at_startup(),
        is_not_delayed_by_a_handshake_in_a_reload(),
    ]
}

fn sigterm_exits_0_when_idle() -> Check {
    Check::with_id("drain/sigterm-exits-0-when-idle")
        .requirement("DRAIN-EXITS-0")
        .description("Send SIGTERM to an idle daemon. It exits 0.")
        .after("startup/reactive-runs-on-an-update")
        .body(|world| exits_0_on(world, |daemon| daemon.request_drain()))
}

fn sigint_exits_0_when_idle() -> Check {
    Check::with_id("drain/sigint-exits-0-when-idle")
        .requirement("DRAIN-EXITS-0")
        .description("Send SIGINT to an idle daemon. It exits 0.")
        .after("drain/sigterm-exits-0-when-idle")
        .body(|world| exits_0_on(world, |daemon| daemon.interrupt()))
}

fn cuts_a_loops_pause_short() -> Check {
    Check::with_id("drain/cuts-a-loops-pause-short")
        .requirement("DRAIN-EXITS-0")
        .description(
            "Send SIGTERM to a daemon in loop mode whose next run is an hour away. It exits 0.",
        )
        .after("startup/loop-runs-again")
        .after("drain/sigterm-exits-0-when-idle")
        .body(|world| {
            let daemon = world
                .periodic(Mode::Loop, &config())
                .set(Setting::Interval, "3600s")
                .spawn()?;
            daemon.expect_call(daemon.started)?;
            daemon.request_drain()?;
            daemon.expect_exit(0)
        })
}

fn waits_for_the_model_call_in_flight() -> Check {
    Check::with_id("drain/waits-for-the-model-call-in-flight")
        .requirement("DRAIN-FINISHES-STEP")
        .description(
            "Hold a model call and send SIGTERM. The daemon waits for the reply, then exits 0.",
        )
        .after("drain/sigterm-exits-0-when-idle")
        .body(|world| waits_for_the_model_call(world, |daemon| daemon.begin_drain()))
}

fn no_process_is_left() -> Check {
    Check::with_id("drain/no-process-is-left")
        .requirement("NO-PROCESS-LEFT")
        .description(
            "Drain a daemon that has two servers. In this sandbox and every other, no process that \
             the target started outlives it.",
        )
        .after("drain/sigterm-exits-0-when-idle")
        .watches(Invariant::NoProcessLeft)
        .body(|world| {
            world
                .reactive(&world.inbox_config().watching(&world.server("other")?))
                .start()?
                .stop()
        })
}

fn stubborn_server_is_killed() -> Check {
    Check::with_id("drain/stubborn-server-is-killed")
        .requirement("SERVER-STOPS")
        .description(
            "Drain a daemon whose server ignores the end of its input and SIGTERM. The server is \
             gone when the daemon is.",
        )
        .after("drain/sigterm-exits-0-when-idle")
        .over(Wire::STDIO)
        .slow()
        .body(|world| server_is_stopped(world, |server| Ok(server.address(Form::Stdio))))
}

fn server_behind_a_launcher_is_killed() -> Check {
    Check::with_id("drain/server-behind-a-launcher-is-killed")
        .requirement("SERVER-GROUP")
        .description(
            "Drain a daemon whose server runs under a shell and ignores the end of its input and \
             SIGTERM. No descendant process is left.",
        )
        .after("drain/sigterm-exits-0-when-idle")
        .over(Wire::STDIO)
        .slow()
        .body(|world| server_is_stopped(world, |server| server.behind_launcher()))
}

fn is_not_delayed_by_a_handshake_at_startup() -> Check {
    Check::with_id("drain/is-not-delayed-by-a-handshake-at-startup")
        .requirement("SIGNAL-EARLY")
        .description(
            "Stall a server's handshake at start-up and send SIGTERM. The daemon exits 0 without \
             waiting for the handshake.",
        )
        .after("drain/sigterm-exits-0-when-idle")
        .body(|world| {
            world.inbox().hold_handshake();
            let daemon = world.inbox_launch().spawn()?;
            daemon.await_held(&world.inbox())?;
            daemon.request_drain()?;
            daemon.expect_exit(0)
        })
}

fn is_not_delayed_by_a_handshake_in_a_reload() -> Check {
    Check::with_id("drain/is-not-delayed-by-a-handshake-in-a-reload")
        .requirement("SIGNAL-EARLY")
        .description(
            "Add a server by reload, stall its handshake and send SIGTERM. The daemon exits 0 \
             without waiting for the handshake.",
        )
        .after("reload/sighup-applies-a-new-model")
        .after("drain/sigterm-exits-0-when-idle")
        .body(|world| {
            let mute = world.server("mute")?;
            mute.hold_handshake();
            let daemon = world.inbox_launch().start()?;
            daemon.request_reload_with(&world.inbox_config().server(&mute))?;
            daemon.await_held(&mute)?;
            daemon.request_drain()?;
            daemon.expect_exit(0)
        })
}

fn exits_0_on(world: &World, ask_to_stop: fn(&Daemon) -> Outcome<Mark>) -> Outcome {
    let daemon = world.inbox_launch().start()?;
    ask_to_stop(&daemon)?;
    daemon.expect_exit(0)
}

fn server_is_stopped(world: &World, command: fn(&Server) -> Outcome<String>) -> Outcome {
    let inbox = world.inbox();
    let config = config()
        .server_with(&inbox, ServerKey::Command, command(&inbox)?.into())
        .subscribe(inbox.subscription());
    inbox.behave(|server| server.stubborn = true);
    let daemon = world.reactive(&config).long_timeouts().start()?;
    daemon.request_drain()?;
    daemon.finish_within(daemon.stop_timeout())?;
    let is_end = |fact: &_| {
        (matches!(inbox.traffic(fact), Some(Traffic::Ended)) && inbox.open_sessions() == 0)
            .then_some(())
    };
    world
        .timeline
        .find(daemon.started, world.short_timeout(), is_end)?;
    ensure_eq(
        "the number of server processes after the daemon's exit",
        0,
        inbox.open_sessions(),
    )
}
