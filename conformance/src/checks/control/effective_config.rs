//! The resource that shows the config that the daemon is running.

use serde_json::{Value, json};

use super::support::{await_effective, expect_effective_model, holds, start};
use crate::check::Check;
use crate::process::Exit;
use crate::types::{Outcome, ServerKey, Setting, Wire, ensure, ensure_eq, ensure_none};
use crate::world::{
    Client, Control, Daemon, EFFECTIVE, Fact, Invariant, Output, World, config, secret_in_variable,
};

pub fn checks() -> Vec<Check> {
    vec![
        effective_config_is_served(),
        effective_config_matches_the_wire(),
        effective_config_is_redacted(),
        effective_config_lists_servers_and_subscriptions(),
        effective_config_hides_a_flags_credential(),
        effective_config_hides_a_password_in_argv(),
        effective_config_says_where_keys_come_from(),
        effective_config_has_the_usual_layout(),
    ]
}

fn effective_config_is_served() -> Check {
    Check::with_id("control/effective-config-is-served")
        .requirement("CONTROL-EFFECTIVE")
        .description(
            "Start with --serve-mcp on loopback HTTP and read agent://config/effective. It holds \
             the running model.",
        )
        .after("control/surface-answers")
        .body(|world| {
            let (_daemon, control) = start(world)?;
            expect_effective_model(&control, "old")
        })
}

fn effective_config_matches_the_wire() -> Check {
    Check::with_id("control/effective-config-matches-the-wire")
        .requirement("CONTROL-EFFECTIVE")
        .description(
            "After an applied reload and after a rejected one, the effective config shows the \
             model that the next model call uses.",
        )
        .after("reload/invalid-file-changes-nothing")
        .after("control/effective-config-is-served")
        .body(|world| {
            let (daemon, control) = start(world)?;
            daemon.reload(&world.inbox_config().model("new"))?;
            expect_effective_model(&control, daemon.next_call()?.model())?;
            daemon.reload_rejected(&world.inbox_config().model("refused").with_typo())?;
            expect_effective_model(&control, daemon.next_call()?.model())?;
            let effective = control.read(EFFECTIVE)?;
            ensure(
                !holds(&effective, "refused") && !holds(&effective, "old"),
                "no trace of the other two files",
                effective,
            )
        })
}

fn effective_config_is_redacted() -> Check {
    Check::with_id("control/effective-config-is-redacted")
        .requirement("CONTROL-EFFECTIVE")
        .description(
            "Start with a token and a header reference, and read every resource. None holds a \
             secret.",
        )
        .after("control/effective-config-is-served")
        .body(|world| {
            let config = world
                .inbox_config()
                .header("x-api-key", &secret_in_variable("PROVIDER_KEY"));
            let launch = world
                .reactive(&config)
                .env("PROVIDER_KEY", world.secret("key"))
                .with_token(world.secret("token"));
            let (_daemon, control) = Control::start(world, launch, Client::default())?;
            control.read(EFFECTIVE)?;
            let listed = control.call("resources/list", json!({}))?.result()?;
            for resource in listed["resources"].as_array().into_iter().flatten() {
                control.call("resources/read", json!({"uri": resource["uri"]}))?;
            }
            world.expect_invariant(Invariant::NoSecretInOutput)
        })
}

fn effective_config_lists_servers_and_subscriptions() -> Check {
    Check::with_id("control/effective-config-lists-servers-and-subscriptions")
        .requirement("CONTROL-EFFECTIVE")
        .description(
            "Add a server and its subscription by reload, then remove them. The effective config \
             shows each change.",
        )
        .after("reload/sighup-applies-a-new-model")
        .after("control/effective-config-is-served")
        .body(|world| {
            let (daemon, control) = start(world)?;
            let extra = world.server("extra")?;
            daemon.reload(&world.inbox_config().watching(&extra))?;
            let has_its_uri = |effective: &Value| effective.to_string().contains(&extra.uri());
            await_effective(
                &daemon,
                &control,
                "the added server and its subscription",
                |own| holds(own, extra.name()) && has_its_uri(own),
            )?;
            daemon.reload(&world.inbox_config())?;
            await_effective(
                &daemon,
                &control,
                "no trace of the removed subscription",
                |own| !has_its_uri(own),
            )
        })
}

fn effective_config_hides_a_flags_credential() -> Check {
    Check::with_id("control/effective-config-hides-a-flags-credential")
        .requirement("SETTINGS-SPELLING")
        .description(
            "Pass an authorization header by flag. The model gets it whole, and the effective \
             config does not show it.",
        )
        .after("startup/header-flag-is-sent")
        .after("control/effective-config-is-served")
        .body(|world| {
            let token = world.secret("flag");
            let launch = world.inbox_launch();
            let launch = launch.flag(Setting::Headers, format!("authorization=Bearer {token}"));
            let (daemon, control) = Control::start(world, launch, Client::default())?;
            daemon.next_call()?.expect_bearer(&token)?;
            control.read(EFFECTIVE)?;
            world.expect_invariant(Invariant::NoSecretInOutput)
        })
}

fn effective_config_hides_a_password_in_argv() -> Check {
    Check::with_id("control/effective-config-hides-a-password-in-argv")
        .requirement("SECRET-IN-ARGV")
        .description(
            "Give a server a URL with a password, and then --api-key with a value, as arguments. \
             The config is refused, or the effective config does not show them.",
        )
        .after("control/effective-config-is-served")
        .after("servers/argv-arrives-intact")
        .over(Wire::STDIO)
        .body(|world| {
            // It is no watched secret, so that breaking this should fails no must.
            let (inbox, password) = (world.inbox(), "quince7f3a9b1d5e");
            let url = format!("postgres://app:{password}@db/jars");
            for argv in [json!([url]), json!(["--api-key", password])] {
                let file = config().server_with(&inbox, ServerKey::Argv, argv);
                let launch = world.reactive(&file.subscribe(inbox.subscription()));
                let since = world.mark();
                let started = Control::start(world, launch, Client::default());
                let is_refusal = |fact: &Fact| {
                    matches!(
                        fact,
                        Fact::Process {
                            what: Output::Exit(Exit::Code(2)),
                            ..
                        }
                    )
                    .then_some(())
                };
                if world.timeline.collect(since, is_refusal).is_empty() {
                    let (_daemon, control) = started?;
                    let effective = control.read(EFFECTIVE)?.to_string();
                    let expected = "no password in the effective config";
                    ensure(!effective.contains(password), expected, effective)?;
                }
            }
            Ok(())
        })
}

fn effective_config_says_where_keys_come_from() -> Check {
    Check::with_id("control/effective-config-says-where-keys-come-from")
        .requirement("CONTROL-EFFECTIVE")
        .description(
            "Set keys by file, variable and flag. The effective config names all three sources.",
        )
        .after("control/effective-config-is-served")
        .body(|world| {
            let (_daemon, control) = start_with_three_sources(world)?;
            let effective = control.read(EFFECTIVE)?;
            let missing = ["file", "env", "flag"]
                .into_iter()
                .filter(|source| !holds(&effective, source));
            ensure_none(
                "the provenance of each key",
                missing.map(|source| format!("no key has the source {source}")),
            )
        })
}

fn effective_config_has_the_usual_layout() -> Check {
    Check::with_id("control/effective-config-has-the-usual-layout")
        .requirement("CONTROL-LAYOUT")
        .description(
            "Read the effective config. It has its keys at the top level, a provenance map indexed \
             by dotted key, and a generation that goes up by one with an applied reload.",
        )
        .after("reload/invalid-file-changes-nothing")
        .after("control/effective-config-is-served")
        .only_in_the_rfc_dialect()
        .body(|world| {
            let (daemon, control) = start_with_three_sources(world)?;
            let first = control.read(EFFECTIVE)?;
            let key = |setting| world.dialect().key(setting).unwrap_or_default();
            let sources = [
                Setting::Model,
                Setting::MaxTokens,
                Setting::MaxSteps,
                Setting::LogLevel,
            ]
            .map(|setting| {
                first["provenance"][key(setting)]
                    .as_str()
                    .unwrap_or_default()
            });
            ensure_eq(
                "the provenance of model, max_tokens, limits.max_steps and log_level",
                ["file", "env", "flag", "default"],
                sources,
            )?;
            let value = |setting| {
                key(setting)
                    .split('.')
                    .fold(&first, |object, key| &object[key])
            };
            ensure(
                value(Setting::Model) == "old" && value(Setting::MaxSteps) == 9,
                "the config's keys at the top level",
                &first,
            )?;
            daemon.reload(&world.inbox_config().model("new"))?;
            daemon.reload_rejected(&world.inbox_config().with_typo())?;
            let generations = [&first, &control.read(EFFECTIVE)?]
                .map(|effective| effective["generation"].as_u64());
            ensure(
                matches!(generations, [Some(before), Some(after)] if after == before + 1),
                "the generation before and after to differ by one",
                format!("{generations:?}"),
            )
        })
}

fn start_with_three_sources<'w>(world: &'w World) -> Outcome<(Daemon<'w>, Control<'w>)> {
    let launch = world
        .inbox_launch()
        .variable(Setting::MaxTokens, 777_000)
        .flag(Setting::MaxSteps, 9);
    Control::start(world, launch, Client::default())
}
