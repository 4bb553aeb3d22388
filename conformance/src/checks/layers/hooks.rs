//! Which hooks a run has, and where they fire.

use super::files::{
    HOOKS, LayerFiles, POLICY, expect_hooks, hooks_in, message_hook, message_hook_at, with_key,
};
use crate::check::Check;
use crate::types::{Capability, Outcome, Setting, Stop, ensure, ensure_eq};
use crate::world::{Daemon, Mark, Reply, World, spawn};

pub fn checks() -> Vec<Check> {
    vec![
        hooks_add_up_in_order(),
        policy_hook_cannot_be_shadowed(),
        run_keeps_its_hooks(),
        hooks_fire_at_session_turn_and_skill_points(),
        hooks_fire_around_a_subagent(),
    ]
}

fn hooks_add_up_in_order() -> Check {
    Check::with_id("layers/hooks-add-up-in-order")
        .requirement("HOOK-LAYERS")
        .description(
            "Put one hook each in the policy, the runtime folder, the agent named by --agent, and \
             another agent. Runs have the first three hooks, in that order.",
        )
        .after("layers/reload-replaces-the-hooks")
        .body(|world| {
            let layers = LayerFiles::new(world)?;
            layers.hooks(POLICY, [message_hook("policy")])?;
            layers.hooks(HOOKS, [message_hook("runtime")])?;
            layers.hooks("runtime/agents/scribe/hooks.json", [message_hook("agent")])?;
            layers.hooks(
                "runtime/agents/default/hooks.json",
                [message_hook("stranger")],
            )?;
            let daemon = layers.launch().set(Setting::Agent, "scribe").start()?;
            expect_hooks(&*daemon.next_call()?, &["policy", "runtime", "agent"])
        })
}

fn policy_hook_cannot_be_shadowed() -> Check {
    Check::with_id("layers/policy-hook-cannot-be-shadowed")
        .requirement("HOOK-LAYERS")
        .description(
            "Reload a runtime hook with a policy hook's name and point. Runs still have the \
             policy's text.",
        )
        .after("layers/reload-replaces-the-hooks")
        .body(|world| {
            let layers = LayerFiles::new(world)?;
            layers.hooks(POLICY, [message_hook("guard")])?;
            let daemon = layers.launch().start()?;
            layers.hooks(
                HOOKS,
                [with_key(message_hook("guard"), "message", "is silent")],
            )?;
            daemon.await_reload_outcome(daemon.request_reload()?)?;
            expect_hooks(&*daemon.next_call()?, &["guard"])
        })
}

fn run_keeps_its_hooks() -> Check {
    Check::with_id("layers/run-keeps-its-hooks")
        .requirement("HOOK-SNAPSHOT")
        .description(
            "Hold a model call, and reload with a different turn_end hook, waiting out the quiesce \
             timeout. The held run ends with the old hook, and the next run with the new one.",
        )
        .after("reload/applies-at-the-quiesce-timeout")
        .after("layers/reload-replaces-the-hooks")
        .body(|world| {
            let layers = LayerFiles::new(world)?;
            layers.hooks(HOOKS, [message_hook_at("turn_end", "old")])?;
            let daemon = layers.launch().short_quiesce().start()?;
            daemon.hold_next_call()?;
            layers.hooks(HOOKS, [message_hook_at("turn_end", "new")])?;
            daemon.reload_in_place()?;
            world.model.release();
            expect_hooks(&*daemon.next_call()?, &["old"])?;
            expect_hooks(&*daemon.next_call()?, &["new"])
        })
}

fn hooks_fire_at_session_turn_and_skill_points() -> Check {
    Check::with_id("layers/hooks-fire-at-session-turn-and-skill-points")
        .requirement("HOOK-POINTS")
        .description(
            "Add hooks at session_start, turn_end, skill_start and skill_end. Each hook's text \
             reaches the model after its point has passed, and not before.",
        )
        .after("startup/a-run-calls-a-tool")
        .after("layers/reload-replaces-the-hooks")
        .body(|world| {
            let layers = LayerFiles::new(world)?;
            let points = ["session_start", "skill_end", "skill_start", "turn_end"];
            layers.hooks(HOOKS, points.map(|point| message_hook_at(point, point)))?;
            let daemon = layers.launch().start()?;
            let first = world.step(1)?;
            ensure(
                !hooks_in(&first).contains(&"turn_end".into()),
                "no turn_end hook in the first run",
                first.last_message(),
            )?;
            expect_hooks_so_far(world, &daemon, &["session_start", "turn_end"])?;
            daemon.expect_tool_works(&world.inbox())?;
            expect_hooks_so_far(world, &daemon, &points)
        })
}

fn hooks_fire_around_a_subagent() -> Check {
    Check::with_id("layers/hooks-fire-around-a-subagent")
        .requirement("HOOK-POINTS")
        .description(
            "Add hooks at task_start and task_end. Both texts reach the model after a subagent has \
             run, and not before.",
        )
        .after("limits/subagent-gets-its-instruction")
        .after("layers/reload-replaces-the-hooks")
        .body(|world| {
            let layers = LayerFiles::new(world)?;
            let points = ["task_end", "task_start"];
            layers.hooks(HOOKS, points.map(|point| message_hook_at(point, point)))?;
            let daemon = layers.launch().start()?;
            let parent = daemon.hold_next_call()?;
            ensure_eq(
                "the hooks that have fired with no subagent",
                [""; 0],
                hooks_so_far(world, daemon.started),
            )?;
            world.model.script([]);
            let since = parent.reply(
                spawn(world.dialect(), &parent).ok_or(Stop::NotOffered(Capability::Subagents))?,
            );
            daemon.expect_step(since, 2)?.reply(Reply::Answer);
            expect_hooks_so_far(world, &daemon, &points)
        })
}

fn hooks_so_far(world: &World, since: Mark) -> Vec<String> {
    let mut names: Vec<String> = world
        .calls(since)
        .iter()
        .flat_map(|call| hooks_in(call))
        .collect();
    names.sort();
    names.dedup();
    names
}

/// A text may miss the run that was already starting, so this starts runs until all have come.
fn expect_hooks_so_far(world: &World, daemon: &Daemon, names: &[&str]) -> Outcome {
    daemon.eventually(|| {
        daemon.next_call()?;
        ensure_eq(
            "the hooks that have reached the model",
            names,
            hooks_so_far(world, daemon.started),
        )
    })
}
