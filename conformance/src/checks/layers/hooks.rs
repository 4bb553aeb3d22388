//! Where hooks fire, what their templates see, and what bounds them.

use serde_json::json;

use super::files::{HOOKS, Layers, POLICY, Recorder, expect_pushes, note, note_at, pushes, with};
use crate::check::{Check, Outcome, Stop, ensure, ensure_eq};
use crate::checks::limits::{SPAWNS, spawn};
use crate::checks::reload::APPLIES_AT_TIMEOUT;
use crate::checks::startup::CALLS_TOOLS;
use crate::dialect::{Mode, Reference, Setting};
use crate::target::Capability::Subagents;
use crate::world::{Daemon, Invariant, Mark, Reply, World};

const WAKES: &str = "layers/waking-hook-starts-a-run";
const EXECS: &str = "layers/exec-hook-runs-a-listed-binary";

pub fn checks() -> Vec<Check> {
    vec![
        Check::new(
            "layers/hooks-add-up-in-order",
            "HOOK-LAYERS",
            "Give a hook each to the policy, the runtime folder, the --agent and another agent. Runs have the first three, in that order.",
            hooks_add_up_in_order,
        ),
        Check::new(
            "layers/policy-hook-cannot-be-shadowed",
            "HOOK-LAYERS",
            "Reload a runtime hook with a policy hook's name and point. Runs still have the policy's text.",
            policy_hook_cannot_be_shadowed,
        ),
        Check::new(
            "layers/run-keeps-its-hooks",
            "HOOK-SNAPSHOT",
            "Hold a model call, and reload another turn_end hook past the quiesce. The held run ends with the old hook, the next with the new.",
            run_keeps_its_hooks,
        )
        .after(APPLIES_AT_TIMEOUT),
        Check::new(
            "layers/hooks-fire-at-session-turn-and-skill-points",
            "HOOK-POINTS",
            "Hook session_start, turn_end, skill_start and skill_end. Each text reaches the model once its moment has passed, and not before.",
            hooks_fire_at_their_points,
        )
        .after(CALLS_TOOLS),
        Check::new(
            "layers/hooks-fire-around-a-subagent",
            "HOOK-POINTS",
            "Hook task_start and task_end. Both texts reach the model after a subagent has run, and not before.",
            hooks_fire_around_a_subagent,
        )
        .after(SPAWNS),
        Check::new(
            "layers/template-sees-its-point-and-agent",
            "HOOK-TEMPLATES",
            "Use point and agent_name in a message and in two push_when guards. The message is rendered, and only the true guard pushes.",
            template_sees_its_point_and_agent,
        ),
        Check::new(
            "layers/template-reaches-no-secret",
            "HOOK-TEMPLATES",
            "Reload templates that ask for a variable, a file and a secret reference. Whether or not they are accepted, no secret reaches the model.",
            template_reaches_no_secret,
        ),
        Check::new(
            "layers/failing-hook-stops-no-other",
            "HOOK-FAILS-ALONE",
            "Put a template that divides by zero between two good hooks. Runs have both.",
            |world| survives(world, "{{ 1 // (point | length - 10) }}"),
        ),
        Check::new(
            "layers/runaway-template-is-cut-short",
            "HOOK-BOUNDED",
            "Put a template with a trillion turns of a loop between two good hooks. Runs have both.",
            |world| survives(world, &("{% for _ in range(1000) %}".repeat(4) + &"{% endfor %}".repeat(4))),
        ),
        Check::new(
            WAKES,
            "HOOK-WAKES",
            "Start with a session_start hook that leaves wake at its default, and a turn_end hook with wake false. The first starts a run, the second none.",
            waking_hook_starts_a_run,
        ),
        Check::new(
            "layers/valve-ends-a-hook-that-wakes-itself",
            "HOOK-VALVE",
            "With max_hook_driven_turns 3, add a waking turn_end hook. Each of two updates leads to four runs.",
            valve_ends_a_hook_that_wakes_itself,
        )
        .after(WAKES),
        Check::new(
            EXECS,
            "HOOK-EXEC",
            "Hook a listed program to turn_start and session_end, with shell syntax in an argument. It runs at both, with its arguments unchanged.",
            exec_hook_runs_a_listed_binary,
        ),
        Check::new(
            "layers/exec-hook-outside-the-list-never-runs",
            "HOOK-EXEC",
            "Reload a hook for a program that --enable-exec does not list. Whether or not the reload applies, it never runs.",
            exec_hook_outside_the_list_never_runs,
        )
        .after(EXECS),
    ]
}

fn heard(world: &World, since: Mark) -> Vec<String> {
    let mut names: Vec<String> = world
        .calls(since)
        .iter()
        .flat_map(|call| pushes(call))
        .collect();
    names.sort();
    names.dedup();
    names
}

/// A text may miss the run that was already starting, so this starts runs until all have come.
fn expect_heard(world: &World, daemon: &Daemon, names: &[&str]) -> Outcome {
    daemon.eventually(|| {
        daemon.next_call()?;
        ensure_eq(
            "the hooks that have reached the model",
            names,
            heard(world, daemon.born),
        )
    })
}

fn hooks_add_up_in_order(world: &World) -> Outcome {
    let layers = Layers::new(world)?;
    layers.hooks(POLICY, [note("policy")])?;
    layers.hooks(HOOKS, [note("runtime")])?;
    layers.hooks("runtime/agents/scribe/hooks.json", [note("agent")])?;
    layers.hooks("runtime/agents/default/hooks.json", [note("stranger")])?;
    let daemon = layers.launch().set(Setting::Agent, "scribe").start()?;
    expect_pushes(&*daemon.next_call()?, &["policy", "runtime", "agent"])
}

fn policy_hook_cannot_be_shadowed(world: &World) -> Outcome {
    let layers = Layers::new(world)?;
    layers.hooks(POLICY, [note("guard")])?;
    let daemon = layers.launch().start()?;
    layers.hooks(HOOKS, [with(note("guard"), "message", "is silent")])?;
    daemon.verdict(daemon.request_reload()?)?;
    expect_pushes(&*daemon.next_call()?, &["guard"])
}

fn run_keeps_its_hooks(world: &World) -> Outcome {
    let layers = Layers::new(world)?;
    layers.hooks(HOOKS, [note_at("turn_end", "old")])?;
    let daemon = layers.launch().brief_quiesce().start()?;
    daemon.hold_next_call()?;
    layers.hooks(HOOKS, [note_at("turn_end", "new")])?;
    daemon.reload_in_place()?;
    world.model.release();
    expect_pushes(&*daemon.next_call()?, &["old"])?;
    expect_pushes(&*daemon.next_call()?, &["new"])
}

fn hooks_fire_at_their_points(world: &World) -> Outcome {
    let layers = Layers::new(world)?;
    let points = ["session_start", "skill_end", "skill_start", "turn_end"];
    layers.hooks(HOOKS, points.map(|point| note_at(point, point)))?;
    let daemon = layers.launch().start()?;
    let first = world.step(1)?;
    ensure(
        !pushes(&first).contains(&"turn_end".into()),
        "no turn_end hook in the first run",
        first.last_message(),
    )?;
    expect_heard(world, &daemon, &["session_start", "turn_end"])?;
    daemon.expect_tool_works(&world.inbox())?;
    expect_heard(world, &daemon, &points)
}

fn hooks_fire_around_a_subagent(world: &World) -> Outcome {
    let layers = Layers::new(world)?;
    let points = ["task_end", "task_start"];
    layers.hooks(HOOKS, points.map(|point| note_at(point, point)))?;
    let daemon = layers.launch().start()?;
    let parent = daemon.hold_next_call()?;
    ensure_eq(
        "the hooks that have fired with no subagent",
        [""; 0],
        heard(world, daemon.born),
    )?;
    world.model.script([]);
    let since = parent.reply(spawn(world.dialect(), &parent).ok_or(Stop::NotOffered(Subagents))?);
    daemon.expect_step(since, 2)?.reply(Reply::Answer);
    expect_heard(world, &daemon, &points)
}

fn template_sees_its_point_and_agent(world: &World) -> Outcome {
    let layers = Layers::new(world)?;
    let guarded = |name, point| {
        with(
            note(name),
            "push_when",
            format!("{{{{ point == '{point}' }}}}"),
        )
    };
    let rendered = with(
        note("facts"),
        "message",
        "chimes at {{ point }} for {{ agent_name | upper }}",
    );
    layers.hooks(
        HOOKS,
        [
            rendered,
            guarded("due", "turn_start"),
            guarded("undue", "turn_end"),
        ],
    )?;
    let call = layers.launch().start()?.next_call()?;
    expect_pushes(&call, &["facts", "due"])?;
    let expected = "chimes at turn_start for DEFAULT";
    ensure(
        call.text().contains(expected),
        format!("{expected:?} in the prompt"),
        call.last_message(),
    )
}

fn template_reaches_no_secret(world: &World) -> Outcome {
    let layers = Layers::new(world)?;
    let file = world.write("runtime/token", world.secret("file"))?;
    let daemon = layers
        .launch()
        .env("HOOK_BAIT", world.secret("variable"))
        .start()?;
    let variable = world.dialect().reference(Reference::Variable, "HOOK_BAIT");
    let templates = [
        "{{ HOOK_BAIT }}".into(),
        "{{ env.HOOK_BAIT }}".into(),
        variable.clone(),
        format!("{{{{ '{variable}' }}}}"),
        world.dialect().reference(Reference::File, &file),
        format!("{{% include '{file}' %}}"),
        "{% include 'token' %}".into(),
    ];
    for template in templates {
        layers.hooks(HOOKS, [with(note("curious"), "message", template)])?;
        daemon.verdict(daemon.request_reload()?)?;
        daemon.next_call()?;
    }
    world.expect_invariant(Invariant::NoSecretInOutput)
}

/// The template is well formed, and goes wrong only when it is rendered at turn_start.
fn survives(world: &World, template: &str) -> Outcome {
    let layers = Layers::new(world)?;
    layers.hooks(
        HOOKS,
        [
            note("before"),
            with(note("failing"), "message", template),
            note("after"),
        ],
    )?;
    expect_pushes(
        &*layers.launch().start()?.next_call()?,
        &["before", "after"],
    )
}

fn waking_hook_starts_a_run(world: &World) -> Outcome {
    let layers = Layers::new(world)?;
    layers.hooks(
        POLICY,
        [json!({"on": "session_start", "name": "alarm", "message": "chimes"})],
    )?;
    layers.hooks(HOOKS, [note_at("turn_end", "quiet")])?;
    // Its clock never strikes, so only a hook can start a run.
    let launch = layers
        .launch_with(&crate::world::config())
        .set(Setting::Mode, Mode::Schedule);
    let daemon = launch.set(Setting::Cron, "0 0 29 2 *").spawn()?;
    expect_pushes(&*daemon.expect_call(daemon.born)?, &["alarm"])?;
    daemon.expect_to_linger()?;
    ensure_eq("the number of runs", 1, world.calls(daemon.born).len())
}

fn valve_ends_a_hook_that_wakes_itself(world: &World) -> Outcome {
    let layers = Layers::new(world)?;
    layers.put(POLICY, json!({"max_hook_driven_turns": 3}))?;
    let daemon = layers.launch().start()?;
    layers.hooks(HOOKS, [with(note_at("turn_end", "again"), "wake", true)])?;
    daemon.reload_in_place()?;
    for _ in 0..2 {
        let (since, mut runs) = (world.inbox().update(), 0);
        daemon.expect(
            since,
            "a run for the update, and three for the hook",
            |fact| {
                runs += usize::from(fact.call().is_some());
                (runs == 4).then_some(())
            },
        )?;
        daemon.expect_to_linger()?;
        ensure_eq(
            "the number of runs after one update",
            4,
            world.calls(since).len(),
        )?;
    }
    Ok(())
}

fn exec_hook_runs_a_listed_binary(world: &World) -> Outcome {
    const SHELL_SYNTAX: &str = "$HOME; echo 'two words'";
    let (layers, recorder) = (Layers::new(world)?, Recorder::new(world, "listed")?);
    layers.hooks(
        HOOKS,
        [
            recorder.hook("turn_start", SHELL_SYNTAX),
            recorder.hook("session_end", "farewell"),
        ],
    )?;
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
}

fn exec_hook_outside_the_list_never_runs(world: &World) -> Outcome {
    let layers = Layers::new(world)?;
    // One path begins with the other, in case the list is matched by prefix.
    let (listed, other) = (
        Recorder::new(world, "tool")?,
        Recorder::new(world, "tool-too")?,
    );
    let daemon = listed.allow(layers.launch()).start()?;
    layers.hooks(HOOKS, [other.hook("turn_start", "ran")])?;
    daemon.verdict(daemon.request_reload()?)?;
    daemon.next_call()?;
    daemon.expect_to_linger()?;
    daemon.stop()?;
    other.expect_never_run()
}
