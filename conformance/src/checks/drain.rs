//! SIGTERM and SIGINT.

use std::time::Duration;

use super::after;
use super::reload::{RELOADS, WAITS_FOR_THE_STEP};
use super::startup::{CALLS_TOOLS, LOOPS, REACTS};
use crate::check::{Check, Outcome, ensure, ensure_eq, ensure_none};
use crate::dialect::{EventKind, Mode, ServerKey, Setting};
use crate::helper::warden::Exit;
use crate::target::Wire;
use crate::world::{Daemon, Finished, Invariant, Mark, Server, Traffic, World, config};

pub const DRAINS: &str = "drain/sigterm-exits-0-when-idle";
pub const WAITS: &str = "drain/waits-for-the-model-call-in-flight";
const FORCED: &str = "drain/second-signal-forces-the-exit";
const TIMES_OUT: &str = "drain/ends-at-its-timeout";

pub fn checks() -> Vec<Check> {
    let root = Check::new(
        DRAINS,
        "DRAIN-EXITS-0",
        "Send SIGTERM to an idle daemon. It exits 0.",
        |world| exits_0_on(world, |daemon| daemon.request_drain()),
    );
    let idle = after(DRAINS, [
        Check::new("drain/sigint-exits-0-when-idle", "DRAIN-EXITS-0", "Send SIGINT to an idle daemon. It exits 0.", |world| exits_0_on(world, |daemon| daemon.interrupt())),
        Check::new("drain/cuts-a-loops-pause-short", "DRAIN-EXITS-0", "Send SIGTERM to a loop that would next run in an hour. It exits 0.", cuts_a_loops_pause_short).after(LOOPS),
        Check::new(WAITS, "DRAIN-FINISHES-STEP", "Hold a model call and send SIGTERM. The daemon waits for the reply, then exits 0.", |world| waits_for_the_model_call(world, |daemon| daemon.begin_drain())),
        Check::new("drain/no-process-is-left", "NO-PROCESS-LEFT", "Drain a daemon that has two servers. There and in every other sandbox, nothing that the target started outlives it.", no_process_is_left).watches(Invariant::NoProcessLeft),
        Check::new("drain/stubborn-server-is-killed", "SERVER-STOPS", "Drain a daemon whose server ignores the end of its input and SIGTERM. The server is gone when the daemon is.", |world| server_is_stopped(world, |server| Ok(server.address(Wire::STDIO.form)))).on(Wire::STDIO).slow(),
        Check::new("drain/server-behind-a-launcher-is-killed", "SERVER-GROUP", "Drain a daemon whose stubborn server runs under a shell. No descendant is left.", |world| server_is_stopped(world, |server| server.behind_launcher())).on(Wire::STDIO).slow(),
        Check::new("drain/is-not-delayed-by-a-handshake-at-startup", "SIGNAL-EARLY", "Stall a handshake at start-up and send SIGTERM. The daemon exits 0 without it.", not_delayed_at_startup),
        Check::new("drain/is-not-delayed-by-a-handshake-in-a-reload", "SIGNAL-EARLY", "Stall an added server's handshake and send SIGTERM. The daemon exits 0 without it.", not_delayed_in_a_reload).after(RELOADS),
    ]);
    let busy = after(WAITS, [
        Check::new("drain/waits-for-the-tool-call-in-flight", "DRAIN-FINISHES-STEP", "Hold a tool call and send SIGTERM. Its server is not stopped before it replies, and the daemon exits 0.", waits_for_the_tool_call).after(CALLS_TOOLS),
        Check::new("drain/step-in-flight-makes-its-tool-call", "DRAIN-FINISHES-STEP", "Hold a model call, send SIGTERM, then ask for a tool. The tool is called, and the daemon exits 0.", step_makes_its_tool_call).after(CALLS_TOOLS),
        Check::new("drain/sigint-waits-for-the-model-call", "DRAIN-FINISHES-STEP", "Hold a model call and send SIGINT. The daemon waits for the reply, then exits 0.", |world| waits_for_the_model_call(world, |daemon| daemon.interrupt())),
        Check::new("drain/loop-waits-for-the-model-call", "DRAIN-FINISHES-STEP", "In loop mode, hold a model call and send SIGTERM. The daemon waits for the reply, then exits 0.", loop_waits_for_the_model_call).after(LOOPS),
        Check::new("drain/uses-the-time-that-it-is-given", "DRAIN-FINISHES-STEP", "With a drain timeout of a minute, hold a model call for 11 s after SIGTERM. The daemon waits for the reply, then exits 0.", uses_the_time_that_it_is_given).slow(),
        Check::new("drain/starts-no-new-run", "DRAIN-STOPS-TRIGGERS", "Hold a model call, send SIGTERM, and update two resources. No run starts before the exit.", starts_no_new_run),
        Check::new("drain/sighup-is-ignored", "DRAIN-IGNORES-SIGHUP", "Hold a model call, send SIGTERM, then a new file and SIGHUP. There is no config.reload event, its server is never contacted, and the exit code is 0.", sighup_is_ignored).after(RELOADS),
        Check::new(FORCED, "DRAIN-BOUNDED", "Hang the model and send SIGTERM twice. The daemon exits long before its drain timeout.", |world| forced(world).map(drop)),
        Check::new(TIMES_OUT, "DRAIN-BOUNDED", "With a drain timeout of 2 s, hang the model and send SIGTERM. The daemon exits.", |world| timed_out(world).map(drop)).slow(),
        Check::new("drain/ends-at-its-timeout-despite-a-reload", "DRAIN-BOUNDED", "Hang the model and send SIGHUP, then SIGTERM while the reload waits. The daemon exits at its drain timeout of 3 s.", ends_despite_a_reload).after(TIMES_OUT).after(RELOADS).slow(),
Check::new("drain/cut-short-exits-143", "DRAIN-EXIT-CODE", "End one drain by a second signal and one by its timeout. Both exit 143.", |world| forced(world)?.expect_exit(143).and_then(|()| timed_out(world)?.expect_exit(143))).after(FORCED).after(TIMES_OUT),
        Check::new("drain/wins-over-a-waiting-reload", "DRAIN-DROPS-RELOAD", "Hold a model call, send SIGHUP, then SIGTERM, then reply. The reload never applies, and the exit code is 0.", wins_over_a_waiting_reload).after(WAITS_FOR_THE_STEP),
    ]);
    [vec![root.after(REACTS)], idle, busy].concat()
}

fn exits_0_on(world: &World, ask_to_stop: fn(&Daemon) -> Outcome<Mark>) -> Outcome {
    let daemon = world.reactive(&world.inbox_config()).start()?;
    ask_to_stop(&daemon)?;
    daemon.expect_exit(0)
}

fn cuts_a_loops_pause_short(world: &World) -> Outcome {
    let daemon = world
        .periodic(Mode::Loop, &config())
        .set(Setting::Interval, "3600s")
        .spawn()?;
    daemon.expect_call(daemon.born)?;
    daemon.request_drain()?;
    daemon.expect_exit(0)
}

fn waits_for_the_model_call(world: &World, ask_to_stop: fn(&Daemon) -> Outcome<Mark>) -> Outcome {
    let daemon = world.reactive(&world.inbox_config()).unhurried().start()?;
    let call = daemon.hold_next_call()?;
    ask_to_stop(&daemon)?;
    daemon.expect_to_linger()?;
    call.expect_still_awaited()?;
    world.model.release();
    daemon.expect_exit(0)
}

fn loop_waits_for_the_model_call(world: &World) -> Outcome {
    world.model.hold();
    let daemon = world.periodic(Mode::Loop, &config()).unhurried().spawn()?;
    let call = daemon.expect_call(daemon.born)?;
    daemon.request_drain()?;
    daemon.expect_to_linger()?;
    call.expect_still_awaited()?;
    world.model.release();
    daemon.expect_exit(0)
}

/// With the check of a short timeout, this leaves no room for a constant in place of the setting.
fn uses_the_time_that_it_is_given(world: &World) -> Outcome {
    let daemon = world
        .reactive(&world.inbox_config())
        .timeouts(1, 60)
        .start()?;
    let call = daemon.hold_next_call()?;
    daemon.request_drain()?;
    daemon.expect_to_linger_for(Duration::from_secs(11))?;
    call.expect_still_awaited()?;
    world.model.release();
    daemon.expect_exit(0)
}

fn step_makes_its_tool_call(world: &World) -> Outcome {
    let daemon = world.reactive(&world.inbox_config()).unhurried().start()?;
    let call = daemon.hold_next_call()?;
    daemon.begin_drain()?;
    let since = call.ask_for(&world.inbox())?;
    world.model.release();
    daemon.expect_exit(0)?;
    ensure_eq(
        "the number of tool calls",
        1,
        world.inbox().requests(since, "tools/call").len(),
    )
}

fn waits_for_the_tool_call(world: &World) -> Outcome {
    let inbox = world.inbox();
    let daemon = world.reactive(&world.inbox_config()).unhurried().start()?;
    let session = daemon.hold_tool_call(&inbox)?;
    daemon.begin_drain()?;
    daemon.expect_to_linger()?;
    inbox.expect_undisturbed(session)?;
    inbox.release();
    daemon.expect_exit(0)
}

fn starts_no_new_run(world: &World) -> Outcome {
    let other = world.server("other")?;
    let daemon = world
        .reactive(&world.inbox_config().watching(&other))
        .unhurried()
        .start()?;
    daemon.hold_next_call()?;
    daemon.begin_drain()?;
    let since = world.inbox().update();
    other.update();
    daemon.expect_to_linger()?;
    world.model.release();
    daemon.finish()?;
    ensure_none("no run to start during a drain", world.calls(since))
}

fn sighup_is_ignored(world: &World) -> Outcome {
    let added = world.server("added")?;
    let daemon = world.reactive(&world.inbox_config()).unhurried().start()?;
    daemon.hold_next_call()?;
    daemon.begin_drain()?;
    let since = daemon.begin_reload(&world.inbox_config().model("new").server(&added))?;
    world.model.release();
    daemon.expect_exit(0)?;
    daemon.expect_no_reload(since)?;
    ensure_none(
        "no contact with the new file's server",
        added.contacts(since),
    )
}

fn wins_over_a_waiting_reload(world: &World) -> Outcome {
    let daemon = world.reactive(&world.inbox_config()).unhurried().start()?;
    daemon.hold_next_call()?;
    let since = daemon.begin_reload(&world.inbox_config().model("new"))?;
    daemon.begin_drain()?;
    world.model.release();
    daemon.expect_exit(0)?;
    daemon.expect_no_event(since, EventKind::ReloadApplied)
}

fn forced(world: &World) -> Outcome<Finished> {
    let daemon = world.reactive(&world.inbox_config()).unhurried().start()?;
    daemon.hold_next_call()?;
    daemon.begin_drain()?;
    daemon.request_drain()?;
    let finished = daemon.finish();
    world.model.release();
    finished
}

fn timed_out(world: &World) -> Outcome<Finished> {
    let daemon = world
        .reactive(&world.inbox_config())
        .timeouts(1, 2)
        .start()?;
    daemon.hold_next_call()?;
    drain_to_the_timeout(&daemon)
}

fn ends_despite_a_reload(world: &World) -> Outcome {
    let daemon = world
        .reactive(&world.inbox_config())
        .timeouts(2, 3)
        .start()?;
    daemon.hold_next_call()?;
    daemon.begin_reload(&world.inbox_config().model("new"))?;
    drain_to_the_timeout(&daemon).map(drop)
}

fn drain_to_the_timeout(daemon: &Daemon) -> Outcome<Finished> {
    daemon.request_drain()?;
    let finished = daemon.finish_within(daemon.ladder_patience())?;
    ensure(
        !matches!(finished.exit, Exit::Signal(_)),
        "an exit of the daemon's own making",
        finished.exit,
    )?;
    Ok(finished)
}

fn no_process_is_left(world: &World) -> Outcome {
    world
        .reactive(&world.inbox_config().watching(&world.server("other")?))
        .start()?
        .stop()
}

fn server_is_stopped(world: &World, command: fn(&Server) -> Outcome<String>) -> Outcome {
    let inbox = world.inbox();
    let config = config()
        .server_with(&inbox, ServerKey::Command, command(&inbox)?.into())
        .subscribe(inbox.subscription());
    inbox.behave(|server| server.stubborn = true);
    let daemon = world.reactive(&config).unhurried().start()?;
    daemon.request_drain()?;
    daemon.finish_within(daemon.ladder_patience())?;
    let is_end = |fact: &_| {
        (matches!(inbox.traffic(fact), Some(Traffic::Ended)) && inbox.open_sessions() == 0)
            .then_some(())
    };
    world.timeline.find(daemon.born, world.lull(), is_end)?;
    ensure_eq(
        "the number of server processes after the daemon's exit",
        0,
        inbox.open_sessions(),
    )
}

fn not_delayed_at_startup(world: &World) -> Outcome {
    world.inbox().hold_handshake();
    let daemon = world.reactive(&world.inbox_config()).spawn()?;
    daemon.await_held(&world.inbox())?;
    daemon.request_drain()?;
    daemon.expect_exit(0)
}

fn not_delayed_in_a_reload(world: &World) -> Outcome {
    let mute = world.server("mute")?;
    mute.hold_handshake();
    let daemon = world.reactive(&world.inbox_config()).start()?;
    daemon.request_reload_with(&world.inbox_config().server(&mute))?;
    daemon.await_held(&mute)?;
    daemon.request_drain()?;
    daemon.expect_exit(0)
}
