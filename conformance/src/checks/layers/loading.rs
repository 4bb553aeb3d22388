//! When each layer is read, and what a bad one does.

use serde_json::{Value, json};

use super::files::{
    AGENT_HOOKS, CRON, FOLDER, HOOKS, LayerFiles, MCP, POLICY, PROFILE, expect_field, expect_hooks,
    lists_component, message_hook, message_hook_at, server_file,
};
use crate::check::Check;
use crate::types::{Capability, Command, EventKind, ensure, ensure_eq, ensure_none, mismatch};

const BROKEN_SYNTAX: &str = r#"{"hooks": [{"on": "#;

pub fn checks() -> Vec<Check> {
    vec![
        policy_is_read_once(),
        bad_policy_exits_2(),
        boot_survives_a_missing_folder(),
        boot_drops_a_bad_layer_alone(),
        bad_layer_rejects_the_whole_reload(),
        yaml_layer_is_read(),
        reload_names_its_source_and_components(),
        validation_covers_every_layer(),
        schemas_are_exported(),
    ]
}

fn policy_is_read_once() -> Check {
    Check::with_id("layers/policy-is-read-once")
        .requirement("LAYERS-POLICY")
        .description(
            "Start with a policy hook. Replace it, then break the policy, each time with SIGHUP. \
             Both reloads apply, and runs keep the first hook.",
        )
        .after("layers/reload-replaces-the-hooks")
        .body(|world| {
            let layers = LayerFiles::new(world)?;
            layers.hooks(POLICY, [message_hook("first")])?;
            let daemon = layers.launch().start()?;
            [
                json!({"hooks": [message_hook("second")]}).to_string(),
                BROKEN_SYNTAX.into(),
            ]
            .iter()
            .try_for_each(|policy| {
                layers.put(POLICY, policy)?;
                daemon.reload_in_place()?;
                expect_hooks(&*daemon.next_call()?, &["first"])
            })
        })
}

fn bad_policy_exits_2() -> Check {
    Check::with_id("layers/bad-policy-exits-2")
        .requirement("LAYERS-POLICY")
        .description(
            "Start with a policy that is missing, malformed or has a typo. Each exits 2 and \
             contacts nothing.",
        )
        .after("layers/reload-replaces-the-hooks")
        .body(|world| {
            let (layers, since) = (LayerFiles::new(world)?, world.mark());
            world.remove(POLICY)?;
            layers.launch().finish()?.expect_exit(2)?;
            for policy in [
                BROKEN_SYNTAX.into(),
                bad_hooks().to_string(),
                json!({"max_hook_driven_turn": 3}).to_string(),
            ] {
                layers.put(POLICY, policy)?;
                layers.launch().finish()?.expect_exit(2)?;
            }
            ensure_none(
                "no contact with the model or a server",
                world.contacts(since),
            )
        })
}

fn boot_survives_a_missing_folder() -> Check {
    Check::with_id("layers/boot-survives-a-missing-folder")
        .requirement("LAYERS-BOOT")
        .description(
            "Start with no runtime folder. Runs happen, and a hook that is written later applies \
             on SIGHUP.",
        )
        .after("layers/reload-replaces-the-hooks")
        .body(|world| {
            let layers = LayerFiles::new(world)?;
            std::fs::remove_dir(world.path(FOLDER))?;
            let daemon = layers.launch().start()?;
            daemon.reload_in_place()?;
            layers.hooks(HOOKS, [message_hook("late")])?;
            daemon.reload_in_place()?;
            expect_hooks(&*daemon.next_call()?, &["late"])
        })
}

fn boot_drops_a_bad_layer_alone() -> Check {
    Check::with_id("layers/boot-drops-a-bad-layer-alone")
        .requirement("LAYERS-BOOT")
        .description(
            "Start with the runtime folder's hooks file broken, and then with the agent's. Each \
             time there is a config.warn, and the hooks of the other two layers reach the model.",
        )
        .after("layers/reload-replaces-the-hooks")
        .body(|world| {
            let layers = LayerFiles::new(world)?;
            layers.hooks(POLICY, [message_hook("policy")])?;
            [(HOOKS, AGENT_HOOKS), (AGENT_HOOKS, HOOKS)]
                .into_iter()
                .try_for_each(|(bad, good)| {
                    layers.hooks(
                        bad,
                        [
                            message_hook("beside-the-bad-one"),
                            message_hook_at("full_moon", "bad"),
                        ],
                    )?;
                    layers.hooks(good, [message_hook("sibling")])?;
                    let daemon = layers.launch().start()?;
                    expect_hooks(&*daemon.next_call()?, &["policy", "sibling"])?;
                    daemon.expect_event(daemon.started, EventKind::ConfigWarning)?;
                    daemon.stop()
                })
        })
}

fn bad_layer_rejects_the_whole_reload() -> Check {
    Check::with_id("layers/bad-layer-rejects-the-whole-reload")
        .requirement("LAYERS-ALL-OR-NOTHING")
        .description(
            "Write a new model and a new hook, and break each runtime file in turn. Each SIGHUP is \
             rejected and runs are unchanged. Once the file is repaired, all the changes apply.",
        )
        .after("layers/reload-replaces-the-hooks")
        .body(|world| {
            let (layers, new) = (LayerFiles::new(world)?, world.inbox_config().model("new"));
            layers.hooks(HOOKS, [message_hook("old")])?;
            let daemon = layers.launch().start()?;
            for (file, contents) in invalid_files() {
                layers.hooks(HOOKS, [message_hook("new")])?;
                layers.put(file, contents)?;
                daemon.reload_rejected(&new)?;
                let call = daemon.next_call()?;
                call.expect_model("old")?;
                expect_hooks(&call, &["old"])?;
                world.remove(file)?;
            }
            daemon.reload(&new)?;
            let call = daemon.next_call()?;
            call.expect_model("new")?;
            expect_hooks(&call, &["new"])
        })
}

fn yaml_layer_is_read() -> Check {
    Check::with_id("layers/yaml-layer-is-read")
        .requirement("LAYERS-RELOAD")
        .description(
            "Write hooks.yaml with a bare `on` key, and send SIGHUP. Its hook reaches the model.",
        )
        .after("layers/reload-replaces-the-hooks")
        .needs(Capability::ConfigYaml)
        .body(|world| {
            let layers = LayerFiles::new(world)?;
            let daemon = layers.launch().start()?;
            // YAML 1.1 would read the key `on` as true.
            let yaml = "hooks:\n  - on: turn_start\n    name: yaml\n    \
                        message: chimes\n    wake: false\n";
            layers.put("runtime/hooks.yaml", yaml)?;
            daemon.reload_in_place()?;
            expect_hooks(&*daemon.next_call()?, &["yaml"])
        })
}

fn reload_names_its_source_and_components() -> Check {
    Check::with_id("layers/reload-names-its-source-and-components")
        .requirement("LAYERS-EVENTS")
        .description(
            "Change the hooks, then the cron jobs, then the profile, each with SIGHUP. In each \
             reload's event, source is operator, components names the changed part, and nothing is \
             listed as failed.",
        )
        .after("layers/reload-replaces-the-hooks")
        .body(|world| {
            let layers = LayerFiles::new(world)?;
            let daemon = layers.launch().start()?;
            let job = json!({"name": "job", "schedule": "0 0 29 2 *", "message": "Leap."});
            let changes = [
                ("hooks", HOOKS, json!({"hooks": [message_hook("new")]})),
                ("cron", CRON, json!({"cron": [job]})),
                (
                    "per_agent_capability",
                    PROFILE,
                    json!({"tool_deny": ["exec"]}),
                ),
            ];
            for (component, file, contents) in changes {
                layers.put(file, contents)?;
                let event = daemon.reload_in_place()?;
                expect_field(&event, "source", "operator")?;
                expect_field(&event, "failed", json!([]))?;
                ensure(
                    lists_component(&event, component),
                    format!("{component} among the components"),
                    &event,
                )?;
                let names_another = component != "hooks" && lists_component(&event, "hooks");
                ensure(
                    !names_another,
                    "only the changed parts among the components",
                    &event,
                )?;
            }
            Ok(())
        })
}

fn validation_covers_every_layer() -> Check {
    Check::with_id("layers/validation-covers-every-layer")
        .requirement("LAYERS-VALIDATE")
        .description(
            "Validate good layers, then break the policy and each runtime file in turn. The good \
             layers exit 0, and each broken file exits 2 with config.invalid.",
        )
        .after("validate/accepts-the-smallest-config")
        .after("layers/reload-replaces-the-hooks")
        .body(|world| {
            let layers = LayerFiles::new(world)?;
            layers.hooks(HOOKS, [message_hook("good")])?;
            layers.launch().validate()?.expect_exit(0)?;
            for (file, contents) in invalid_files()
                .into_iter()
                .chain([(POLICY, bad_hooks().to_string())])
            {
                layers.put(file, contents)?;
                let finished = layers.launch().validate()?;
                finished.expect_exit(2)?;
                ensure(
                    finished.logged(EventKind::ConfigInvalid).next().is_some(),
                    "a diagnostic",
                    &finished,
                )?;
                world.remove(file)?;
            }
            Ok(())
        })
}

fn schemas_are_exported() -> Check {
    Check::with_id("layers/schemas-are-exported")
        .requirement("LAYERS-SCHEMAS")
        .description(
            "Run --policy-schema and --runtime-schema. Each is a valid schema that takes a good \
             hook and refuses one with an unknown point.",
        )
        .after("layers/reload-replaces-the-hooks")
        .body(|world| {
            let policy = world.ask(Command::PolicySchema)?.json()?;
            let runtime = world.ask(Command::RuntimeSchema)?.json()?;
            let hooks = json!({"$defs": runtime["$defs"], "$ref": "#/$defs/hooks"});
            [policy, hooks].iter().try_for_each(|schema| {
                let validator = jsonschema::draft202012::new(schema)
                    .map_err(|error| mismatch("a valid schema", error))?;
                let verdicts = [json!({"hooks": [message_hook("good")]}), bad_hooks()]
                    .map(|file| validator.is_valid(&file));
                ensure_eq(
                    "the schema's verdicts on a good and a bad hook",
                    [true, false],
                    verdicts,
                )
            })
        })
}

fn bad_hooks() -> Value {
    json!({"hooks": [message_hook_at("full_moon", "bad")]})
}

/// Each runtime file, with contents that break its rules.
fn invalid_files() -> [(&'static str, String); 6] {
    [
        (MCP, server_file([json!({"name": "nowhere"})]).to_string()),
        (
            CRON,
            json!({"cron": [{"name": "job", "schedule": "at dawn", "message": "Rise."}]})
                .to_string(),
        ),
        (HOOKS, bad_hooks().to_string()),
        (HOOKS, BROKEN_SYNTAX.into()),
        (PROFILE, json!({"allowed_mcp": "all"}).to_string()),
        (AGENT_HOOKS, bad_hooks().to_string()),
    ]
}
