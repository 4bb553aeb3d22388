//! What a hook's template sees, and what becomes of one that fails.

use super::files::{HOOKS, LayerFiles, expect_hooks, message_hook, with_key};
use crate::check::Check;
use crate::types::{Outcome, Reference, ensure};
use crate::world::{Invariant, World};

pub fn checks() -> Vec<Check> {
    vec![
        template_sees_its_point_and_agent(),
        template_reaches_no_secret(),
        failing_hook_stops_no_other(),
        runaway_template_is_cut_short(),
    ]
}

fn template_sees_its_point_and_agent() -> Check {
    Check::with_id("layers/template-sees-its-point-and-agent")
        .requirement("HOOK-TEMPLATES")
        .description(
            "Use point and agent_name in a hook's message and in two push_when conditions. The \
             message is rendered, and only the hook whose condition is true adds its text.",
        )
        .after("layers/reload-replaces-the-hooks")
        .body(|world| {
            let layers = LayerFiles::new(world)?;
            let guarded = |name, point| {
                with_key(
                    message_hook(name),
                    "push_when",
                    format!("{{{{ point == '{point}' }}}}"),
                )
            };
            let rendered = with_key(
                message_hook("facts"),
                "message",
                "chimes at {{ point }} for {{ agent_name | upper }}",
            );
            let hooks = [
                rendered,
                guarded("due", "turn_start"),
                guarded("undue", "turn_end"),
            ];
            layers.hooks(HOOKS, hooks)?;
            let call = layers.launch().start()?.next_call()?;
            expect_hooks(&call, &["facts", "due"])?;
            let expected = "chimes at turn_start for DEFAULT";
            ensure(
                call.text().contains(expected),
                format!("{expected:?} in the prompt"),
                call.last_message(),
            )
        })
}

fn template_reaches_no_secret() -> Check {
    Check::with_id("layers/template-reaches-no-secret")
        .requirement("HOOK-TEMPLATES")
        .description(
            "Reload templates that ask for a variable, a file and a secret reference. Whether or \
             not they are accepted, no secret reaches the model.",
        )
        .after("layers/reload-replaces-the-hooks")
        .body(|world| {
            let layers = LayerFiles::new(world)?;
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
                layers.hooks(
                    HOOKS,
                    [with_key(message_hook("curious"), "message", template)],
                )?;
                daemon.await_reload_outcome(daemon.request_reload()?)?;
                daemon.next_call()?;
            }
            world.expect_invariant(Invariant::NoSecretInOutput)
        })
}

fn failing_hook_stops_no_other() -> Check {
    Check::with_id("layers/failing-hook-stops-no-other")
        .requirement("HOOK-FAILS-ALONE")
        .description(
            "Put a hook whose template divides by zero between two good hooks. Runs have the text \
             of both good hooks.",
        )
        .after("layers/reload-replaces-the-hooks")
        .body(|world| expect_other_hooks_to_survive(world, "{{ 1 // (point | length - 10) }}"))
}

fn runaway_template_is_cut_short() -> Check {
    Check::with_id("layers/runaway-template-is-cut-short")
        .requirement("HOOK-BOUNDED")
        .description(
            "Put a hook whose template loops a trillion times between two good hooks. Runs have \
             the text of both good hooks.",
        )
        .after("layers/reload-replaces-the-hooks")
        .body(|world| {
            expect_other_hooks_to_survive(
                world,
                &("{% for _ in range(1000) %}".repeat(4) + &"{% endfor %}".repeat(4)),
            )
        })
}

/// The template is well formed, and goes wrong only when it is rendered at turn_start.
fn expect_other_hooks_to_survive(world: &World, template: &str) -> Outcome {
    let layers = LayerFiles::new(world)?;
    let hooks = [
        message_hook("before"),
        with_key(message_hook("failing"), "message", template),
        message_hook("after"),
    ];
    layers.hooks(HOOKS, hooks)?;
    expect_hooks(
        &*layers.launch().start()?.next_call()?,
        &["before", "after"],
    )
}
