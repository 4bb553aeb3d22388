//! Hooks that start a run or a program, and what bounds them.

use serde_json::json;

use super::files::{HOOKS, LayerFiles, POLICY, Recorder, expect_hooks, message_hook_at, with_key};
use crate::check::Check;
use crate::types::{Capability, Mode, Setting, ensure, ensure_eq};
use crate::world::config;

pub fn checks() -> Vec<Check> {
    vec![
        waking_hook_starts_a_run(),
        valve_ends_a_hook_that_wakes_itself(),
        exec_hook_runs_a_listed_binary(),
        exec_hook_outside_the_list_never_runs(),
    ]
}

fn waking_hook_starts_a_run() -> Check {
    Check::with_id("layers/waking-hook-starts-a-run")
        .requirement("HOOK-WAKES")
        .description(
            "Start with a session_start hook that leaves wake at its default, and a turn_end hook \
             with wake false. The first starts a run, the second none.",
        )
        .after("layers/reload-replaces-the-hooks")
        .body(|world| {
            let layers = LayerFiles::new(world)?;
            layers.hooks(
                POLICY,
                [json!({"on": "session_start", "name": "alarm", "message": "chimes"})],
            )?;
            layers.hooks(HOOKS, [message_hook_at("turn_end", "quiet")])?;
            // Its schedule is never due, so only a hook can start a run.
            let launch = layers
                .launch_with(&config())
                .set(Setting::Mode, Mode::Schedule);
            let daemon = launch.set(Setting::Cron, "0 0 29 2 *").spawn()?;
            expect_hooks(&*daemon.expect_call(daemon.started)?, &["alarm"])?;
            daemon.expect_alive()?;
            ensure_eq("the number of runs", 1, world.calls(daemon.started).len())
        })
}

fn valve_ends_a_hook_that_wakes_itself() -> Check {
    Check::with_id("layers/valve-ends-a-hook-that-wakes-itself")
        .requirement("HOOK-VALVE")
        .description(
            "With max_hook_driven_turns 3, add a turn_end hook with wake true. Each of two \
             resource updates leads to four runs: one for the update and three for the hook.",
        )
        .after("layers/waking-hook-starts-a-run")
        .after("layers/reload-replaces-the-hooks")
        .body(|world| {
            let layers = LayerFiles::new(world)?;
            layers.put(POLICY, json!({"max_hook_driven_turns": 3}))?;
            let daemon = layers.launch().start()?;
            layers.hooks(
                HOOKS,
                [with_key(message_hook_at("turn_end", "again"), "wake", true)],
            )?;
            daemon.reload_in_place()?;
            for _ in 0..2 {
                let (since, mut runs) = (world.inbox().update(), 0);
                let expected = "a run for the update, and three for the hook";
                daemon.expect(since, expected, |fact| {
                    runs += usize::from(fact.call().is_some());
                    (runs == 4).then_some(())
                })?;
                daemon.expect_alive()?;
                ensure_eq(
                    "the number of runs after one update",
                    4,
                    world.calls(since).len(),
                )?;
            }
            Ok(())
        })
}

fn exec_hook_runs_a_listed_binary() -> Check {
    Check::with_id("layers/exec-hook-runs-a-listed-binary")
        .requirement("HOOK-EXEC")
        .description(
            "Add turn_start and session_end hooks that run a program listed in --enable-exec, with \
             shell syntax in an argument. The program runs at both points, with its arguments \
             unchanged.",
        )
        .after("layers/reload-replaces-the-hooks")
        .needs(Capability::Exec)
        .body(|world| {
            const SHELL_SYNTAX: &str = "$HOME; echo 'two words'";
            let (layers, recorder) = (LayerFiles::new(world)?, Recorder::new(world, "listed")?);
            let hooks = [
                recorder.hook("turn_start", SHELL_SYNTAX),
                recorder.hook("session_end", "farewell"),
            ];
            layers.hooks(HOOKS, hooks)?;
            let daemon = recorder.allow(layers.launch()).start()?;
            let expect_last = |argument: &str| {
                ensure_eq(
                    "the last argument",
                    Some(argument.into()),
                    recorder.arguments().pop(),
                )
            };
            daemon.eventually(|| expect_last(SHELL_SYNTAX))?;
            daemon.stop()?;
            ensure(
                recorder.arguments().contains(&"farewell".into()),
                "the session_end hook to run in the drain",
                "it did not",
            )
        })
}

fn exec_hook_outside_the_list_never_runs() -> Check {
    Check::with_id("layers/exec-hook-outside-the-list-never-runs")
        .requirement("HOOK-EXEC")
        .description(
            "Reload a hook for a program that --enable-exec does not list. Whether or not the \
             reload applies, it never runs.",
        )
        .after("layers/exec-hook-runs-a-listed-binary")
        .after("layers/reload-replaces-the-hooks")
        .body(|world| {
            let layers = LayerFiles::new(world)?;
            // One path begins with the other, in case the list is matched by prefix.
            let listed = Recorder::new(world, "tool")?;
            let other = Recorder::new(world, "tool-too")?;
            let daemon = listed.allow(layers.launch()).start()?;
            layers.hooks(HOOKS, [other.hook("turn_start", "ran")])?;
            daemon.await_reload_outcome(daemon.request_reload()?)?;
            daemon.next_call()?;
            daemon.expect_alive()?;
            daemon.stop()?;
            other.expect_never_run()
        })
}
