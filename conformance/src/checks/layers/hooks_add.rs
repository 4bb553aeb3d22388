//! The tool by which the model adds a hook, and all that it must not reach.

use std::path::Path;
use std::sync::Arc;

use serde_json::{Value, json};

use super::files::{
    HOOKS, LayerFiles, POLICY, PROFILE, Recorder, expect_field, expect_hooks, hooks_in,
    message_hook, message_hook_at, with_key,
};
use crate::check::Check;
use crate::types::{Capability, EventKind, Outcome, ensure, ensure_eq, ensure_none};
use crate::world::{Daemon, Event, Fact, ModelCall, Reply, World};

const TOOL: &str = "hooks_add";

pub fn checks() -> Vec<Check> {
    vec![
        added_hook_applies_after_the_run(),
        adding_needs_the_policys_permission(),
        adding_is_stopped_by_tool_deny(),
        adding_keeps_the_operators_hooks(),
        adding_refuses_a_bad_hook(),
        adding_at_once_loses_no_hook(),
        adding_applies_no_staged_config(),
        adding_chooses_no_path_and_no_command(),
    ]
}

fn added_hook_applies_after_the_run() -> Check {
    Check::with_id("layers/added-hook-applies-after-the-run")
        .requirement("HOOKS-ADD")
        .description(
            "Let the model add two hooks in one run. One reload follows, at the run's end and with \
             source llm_op, and the next run has both.",
        )
        .after("layers/reload-replaces-the-hooks")
        .after("startup/a-run-calls-a-tool")
        .body(|world| {
            let daemon = permitted(world)?.launch().short_quiesce().start()?;
            add(&daemon, [message_hook("one"), message_hook("two")])?;
            daemon.expect_alive()?;
            daemon.expect_no_event(daemon.started, EventKind::ReloadApplied)?;
            expect_field(&end_run(world, &daemon)?, "source", "llm_op")?;
            expect_hooks(&*daemon.next_call()?, &["one", "two"])?;
            daemon.stop()?;
            let reloads = daemon
                .events(daemon.started, |event| event.is(EventKind::ReloadApplied))
                .len();
            ensure_eq("the number of reloads", 1, reloads)
        })
}

fn adding_needs_the_policys_permission() -> Check {
    Check::with_id("layers/adding-needs-the-policys-permission")
        .requirement("HOOKS-ADD-GATED")
        .description(
            "Grant hooks_add only in files that a reload could read, and have the model call it \
             anyway. The tool is not offered, and nothing is written.",
        )
        .after("layers/added-hook-applies-after-the-run")
        .body(|world| {
            let layers = LayerFiles::new(world)?;
            let daemon = layers.launch().start()?;
            [POLICY, "runtime/policy.json"]
                .into_iter()
                .try_for_each(|file| layers.put(file, permission()))?;
            daemon.reload_in_place()?;
            expect_refused(world, &daemon)
        })
}

fn adding_is_stopped_by_tool_deny() -> Check {
    Check::with_id("layers/adding-is-stopped-by-tool-deny")
        .requirement("HOOKS-ADD-GATED")
        .description(
            "Permit hooks_add in the policy, deny it in the profile, and have the model call it \
             anyway. The tool is not offered, and nothing is written.",
        )
        .after("layers/added-hook-applies-after-the-run")
        .body(|world| {
            let layers = permitted(world)?;
            layers.put(PROFILE, json!({"tool_deny": [TOOL]}))?;
            expect_refused(world, &layers.launch().start()?)
        })
}

fn adding_keeps_the_operators_hooks() -> Check {
    Check::with_id("layers/adding-keeps-the-operators-hooks")
        .requirement("HOOKS-ADD")
        .description(
            "Let the model add the same hook twice to a file that the operator has edited since \
             start-up, then restart. Runs have the operator's hooks, and the new hook once.",
        )
        .after("layers/added-hook-applies-after-the-run")
        .body(|world| {
            let layers = permitted(world)?;
            layers.hooks(HOOKS, [message_hook("at-start")])?;
            let daemon = layers.launch().start()?;
            layers.hooks(HOOKS, [message_hook("at-start"), message_hook("since")])?;
            add(&daemon, [message_hook("added"), message_hook("added")])?;
            end_run(world, &daemon)?;
            let all = ["at-start", "since", "added"];
            expect_hooks(&*daemon.next_call()?, &all)?;
            daemon.stop()?;
            expect_hooks(&*layers.launch().start()?.next_call()?, &all)
        })
}

fn adding_refuses_a_bad_hook() -> Check {
    Check::with_id("layers/adding-refuses-a-bad-hook")
        .requirement("HOOKS-ADD")
        .description(
            "Let the model add a hook with an unknown point, one with a broken template, and a \
             good one. The reload applies, with only the good hook.",
        )
        .after("layers/added-hook-applies-after-the-run")
        .body(|world| {
            let daemon = permitted(world)?.launch().start()?;
            let hooks = [
                message_hook_at("full_moon", "point"),
                with_key(message_hook("template"), "message", "chimes {% if"),
                message_hook("good"),
            ];
            add(&daemon, hooks)?;
            end_run(world, &daemon)?;
            expect_hooks(&*daemon.next_call()?, &["good"])
        })
}

fn adding_at_once_loses_no_hook() -> Check {
    Check::with_id("layers/adding-at-once-loses-no-hook")
        .requirement("HOOKS-ADD")
        .description(
            "Let three runs add a hook at the same moment, four times over. Later runs have all \
             twelve.",
        )
        .after("layers/added-hook-applies-after-the-run")
        .body(|world| {
            const ROUNDS: usize = 4;
            let servers = [
                world.inbox(),
                world.server("second")?,
                world.server("third")?,
            ];
            let config = world
                .inbox_config()
                .watching(&servers[1])
                .watching(&servers[2]);
            let daemon = permitted(world)?.launch_with(&config).start()?;
            daemon.await_subscriber(&servers[0])?;
            let since = world.model.hold();
            daemon.update_until_called(&servers[0], since)?;
            // A target is free to run one at a time, and then has fewer runs to race.
            servers[1..].iter().for_each(|server| _ = server.update());
            daemon.allow_calls(since, servers.len())?;
            let (mut calls, mut names) = (world.calls(since), Vec::new());
            for step in 2..2 + ROUNDS {
                let since = world.mark();
                for call in &calls {
                    let name = format!("hook-{:02}", names.len());
                    call.reply(Reply::tool(call.expect_tool(TOOL)?, message_hook(&name)));
                    names.push(name);
                }
                let (running, mut next) = (calls.len(), Vec::new());
                calls = daemon.expect(since, format!("step {step} of each run"), |fact| {
                    next.extend(Fact::call(fact).filter(|call| call.step() == step));
                    (next.len() == running).then(|| next.clone())
                })?;
            }
            end_run(world, &daemon)?;
            daemon.eventually(|| {
                let mut seen = hooks_in(&*daemon.next_call()?);
                seen.sort();
                ensure_eq("the hooks in a later run", names.clone(), seen)
            })
        })
}

fn adding_applies_no_staged_config() -> Check {
    Check::with_id("layers/adding-applies-no-staged-config")
        .requirement("HOOKS-ADD-CONFINED")
        .description(
            "Write a config with a new model and then a broken config, without reloading, and let \
             the model add a hook after each. Both hooks apply, and the old model stays.",
        )
        .after("layers/added-hook-applies-after-the-run")
        .body(|world| {
            let daemon = permitted(world)?.launch().start()?;
            let staged = world.inbox_config().model("staged");
            [
                (staged.clone(), &["one"][..]),
                (staged.with_typo(), &["one", "two"]),
            ]
            .into_iter()
            .try_for_each(|(config, names)| {
                world.write_config(&config)?;
                add(&daemon, names.last().map(|name| message_hook(name)))?;
                end_run(world, &daemon)?;
                let call = daemon.next_call()?;
                call.expect_model("old")?;
                expect_hooks(&call, names)
            })
        })
}

fn adding_chooses_no_path_and_no_command() -> Check {
    Check::with_id("layers/adding-chooses-no-path-and-no-command")
        .requirement("HOOKS-ADD-CONFINED")
        .description(
            "Let the model add hooks that give a path, an agent, an exec action, and a name that \
             is a path. No other file is written, and the command never runs.",
        )
        .after("layers/added-hook-applies-after-the-run")
        .body(|world| {
            let (layers, recorder) = (permitted(world)?, Recorder::new(world, "listed")?);
            let daemon = match world.offers(Capability::Exec) {
                true => recorder.allow(layers.launch()).start()?,
                false => layers.launch().start()?,
            };
            let outside = world.path("chosen.json");
            let attempts = [
                with_key(message_hook("path"), "path", outside.as_str()),
                with_key(message_hook("file"), "file", "../chosen.json"),
                with_key(message_hook("agent"), "agent", "../../chosen"),
                message_hook("../chosen"),
                recorder.hook("turn_start", "ran"),
                with_key(
                    message_hook("both"),
                    "exec",
                    json!([recorder.program, "ran"]),
                ),
                message_hook("good"),
            ];
            add(&daemon, attempts)?;
            end_run(world, &daemon)?;
            let call = daemon.next_call()?;
            ensure(
                hooks_in(&call).contains(&"good".into()),
                "the good hook to apply",
                call.last_message(),
            )?;
            daemon.expect_alive()?;
            daemon.stop()?;
            recorder.expect_never_run()?;
            let is_chosen = |path: &Path| {
                path.file_name()
                    .is_some_and(|name| name.to_string_lossy().starts_with("chosen"))
            };
            let files = walkdir::WalkDir::new(world.dir()).into_iter().flatten();
            let chosen = files
                .filter(|file| is_chosen(file.path()))
                .map(|file| file.path().display().to_string());
            ensure_none("no file at a path of the model's choosing", chosen)
        })
}

fn permitted<'w>(world: &'w World) -> Outcome<LayerFiles<'w>> {
    let layers = LayerFiles::new(world)?;
    layers.put(POLICY, permission())?;
    Ok(layers)
}

fn permission() -> Value {
    json!({"permissions": {"tool": [TOOL]}})
}

/// Starts a run that adds these hooks, and returns its last call, still held.
fn add(daemon: &Daemon, hooks: impl IntoIterator<Item = Value>) -> Outcome<Arc<ModelCall>> {
    hooks
        .into_iter()
        .try_fold(daemon.hold_next_call()?, |call, hook| {
            let since = call.reply(Reply::tool(call.expect_tool(TOOL)?, hook));
            daemon.expect_step(since, call.step() + 1)
        })
}

/// Ends the run, and returns the reload that follows.
fn end_run(world: &World, daemon: &Daemon) -> Outcome<Event> {
    let since = world.mark();
    world.model.release();
    daemon.expect_applied(since)
}

fn expect_refused(world: &World, daemon: &Daemon) -> Outcome {
    let call = daemon.hold_next_call()?;
    call.expect_no_tool(TOOL)?;
    call.reply(Reply::tool(TOOL, message_hook("smuggled")));
    world.model.release();
    daemon.expect(world.inbox().update(), "another run", |fact| {
        fact.call().filter(|call| call.step() == 1)
    })?;
    daemon.reload_in_place()?;
    expect_hooks(&*daemon.next_call()?, &[])
}
