//! The control surface (`--serve-mcp`): its resources, notifications and spawn tool.

mod access;
mod metrics;
mod operator;

use std::net::TcpStream;
use std::sync::Arc;

use serde_json::{Value, json};

use super::after;
use super::drain::WAITS;
use super::reload::{REJECTS, RELOADS, WAITS_FOR_THE_STEP};
use super::startup::REACTS;
use crate::check::{Check, Outcome, ensure, ensure_eq, ensure_none};
use crate::dialect::{Command, Setting};
use crate::target::Capability::{ConfigEffective, ConfigSchema};
use crate::world::{
    Answer, Client, Control, Daemon, Invariant, ModelCall, World, secret_in_variable,
};

pub const SERVES: &str = "control/effective-config-is-served";
const NOTIFIES: &str = "control/applied-reload-is-announced";
const SPAWNS: &str = "control/spawn-starts-a-run";

const EFFECTIVE: &str = "agent://config/effective";
const SCHEMA: &str = "agent://config/schema";
const UPDATED: &str = "notifications/resources/updated";

pub fn checks() -> Vec<Check> {
    let root = Check::new(
        SERVES,
        "CONTROL-EFFECTIVE",
        "Start with --serve-mcp on loopback HTTP and read agent://config/effective. It holds the running model.",
        |world| {
            let (_daemon, control) = Control::start_if_offered(world)?;
            expect_effective_model(&control, "old")
        },
    );
    let rest = after(SERVES, [
        Check::new("control/effective-config-matches-the-wire", "CONTROL-EFFECTIVE", "After an applied and after a rejected reload, the effective config holds the model that the next call has.", effective_config_matches_the_wire).after(REJECTS),
        Check::new("control/effective-config-is-redacted", "CONTROL-EFFECTIVE", "Start with a token and a header reference, and read every resource. None holds a secret.", effective_config_is_redacted),
        Check::new("control/effective-config-lists-servers-and-subscriptions", "CONTROL-EFFECTIVE", "Add a server and its subscription by reload, then remove them. The effective config follows.", effective_config_follows_the_servers).after(RELOADS),
        Check::new("control/effective-config-hides-a-flags-credential", "SETTINGS-SPELLING", "Pass an authorization header by flag. The model gets it whole, and the effective config does not show it.", flags_credential_is_hidden).after("startup/header-flag-is-sent"),
        Check::new("control/effective-config-says-where-keys-come-from", "CONTROL-EFFECTIVE", "Set keys by file, variable and flag. The effective config names all three sources.", effective_config_names_its_sources),
        Check::new("control/effective-config-has-the-usual-layout", "CONTROL-LAYOUT", "The effective config has its keys at the top, a provenance map by dotted key, and a generation that counts applied reloads from 0.", effective_config_has_the_usual_layout).about_the_rfcs_spelling().after(REJECTS),
        Check::new("control/schema-resource-is-the-exported-schema", "CONTROL-SCHEMA", "Read agent://config/schema. It is what --config-schema prints, as application/schema+json.", schema_resource_is_the_exported_schema).needs(ConfigSchema),
        Check::new("control/capabilities-resource-is-a-manifest", "CONTROL-SCHEMA", "Read agent://capabilities. It has the manifest's contract_version and surfaces.", capabilities_resource_is_a_manifest).uses(Command::Manifest),
        Check::new("control/serves-both-eras", "CONTROL-LAYOUT", "Call server/discover, then initialize, then read with no session at all. Each works.", serves_both_eras),
        Check::new(NOTIFIES, "CONTROL-NOTIFIES", "Subscribe to the effective config and reload. A notification arrives, and a read then shows the new model.", applied_reload_is_announced).after(RELOADS),
        Check::new("control/rejected-reload-is-not-announced", "CONTROL-NOTIFIES", "Subscribe, reload a typo, then a valid file. Only the second is announced.", rejected_reload_is_not_announced).after(NOTIFIES).after(REJECTS),
        Check::new("control/changed-tools-are-announced", "CONTROL-TOOLS-CHANGED", "Subscribe, reload a new model, then add a server. Only the second sends tools/list_changed.", changed_tools_are_announced).after(NOTIFIES),
        Check::new(SPAWNS, "CONTROL-SPAWN", "Call the subagent.spawn tool. Its instruction reaches the model.", spawn_starts_a_run),
        Check::new("control/spawn-has-the-new-model", "CONTROL-SPAWN", "Reload the model, then call subagent.spawn. Its run has the new one.", spawn_has_the_new_model).after(SPAWNS).after(RELOADS),
        Check::new("control/spawn-is-refused-during-a-reload", "RELOAD-REFUSES-SPAWN", "Hold a model call, send SIGHUP, and call subagent.spawn. The error is -32000.", spawn_is_refused_during_a_reload).after(SPAWNS).after(WAITS_FOR_THE_STEP),
        Check::new("control/spawn-is-refused-during-a-drain", "DRAIN-STOPS-TRIGGERS", "Hold a model call, send SIGTERM, and call subagent.spawn. The error is -32000, or the listener is closed.", spawn_is_refused_during_a_drain).after(SPAWNS).after(WAITS),
    ]);
    [
        vec![root.needs(ConfigEffective).after(REACTS)],
        rest,
        operator::checks(),
        access::checks(),
        metrics::checks(),
    ]
    .concat()
}

fn start<'w>(world: &'w World) -> Outcome<(Daemon<'w>, Control<'w>)> {
    Control::start(
        world,
        world.reactive(&world.inbox_config()).unhurried(),
        Client::default(),
    )
}

/// The layout is free, so this looks for the value anywhere.
fn holds(document: &Value, text: &str) -> bool {
    document.to_string().contains(&json!(text).to_string())
}

fn expect_effective_model(control: &Control, model: &str) -> Outcome {
    let effective = control.read(EFFECTIVE)?;
    ensure(
        holds(&effective, model),
        format!("the model {model:?} in the effective config"),
        effective,
    )
}

fn effective_config_matches_the_wire(world: &World) -> Outcome {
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
}

fn effective_config_is_redacted(world: &World) -> Outcome {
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
}

fn effective_config_follows_the_servers(world: &World) -> Outcome {
    let (daemon, control) = start(world)?;
    let extra = world.server("extra")?;
    daemon.reload(&world.inbox_config().watching(&extra))?;
    let effective = control.read(EFFECTIVE)?;
    let is_listed = holds(&effective, extra.name()) && effective.to_string().contains(&extra.uri());
    ensure(
        is_listed,
        "the added server and its subscription",
        effective,
    )?;
    daemon.reload(&world.inbox_config())?;
    let effective = control.read(EFFECTIVE)?;
    ensure(
        !effective.to_string().contains(&extra.uri()),
        "no trace of the removed subscription",
        effective,
    )
}

fn flags_credential_is_hidden(world: &World) -> Outcome {
    let token = world.secret("flag");
    let launch = world.reactive(&world.inbox_config());
    let launch = launch.flag(Setting::Headers, format!("authorization=Bearer {token}"));
    let (daemon, control) = Control::start(world, launch, Client::default())?;
    daemon.next_call()?.expect_bearer(&token)?;
    control.read(EFFECTIVE)?;
    world.expect_invariant(Invariant::NoSecretInOutput)
}

fn start_with_three_sources<'w>(world: &'w World) -> Outcome<(Daemon<'w>, Control<'w>)> {
    let launch = world
        .reactive(&world.inbox_config())
        .variable(Setting::MaxTokens, 777_000)
        .flag(Setting::MaxSteps, 9);
    Control::start(world, launch, Client::default())
}

fn effective_config_names_its_sources(world: &World) -> Outcome {
    let (_daemon, control) = start_with_three_sources(world)?;
    let effective = control.read(EFFECTIVE)?;
    let missing = ["file", "env", "flag"]
        .into_iter()
        .filter(|source| !holds(&effective, source));
    ensure_none(
        "the provenance of each key",
        missing.map(|source| format!("nothing is said to come from {source}")),
    )
}

fn effective_config_has_the_usual_layout(world: &World) -> Outcome {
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
    let generations =
        [&first, &control.read(EFFECTIVE)?].map(|effective| effective["generation"].as_u64());
    ensure_eq(
        "the generation before and after",
        [Some(0), Some(1)],
        generations,
    )
}

fn schema_resource_is_the_exported_schema(world: &World) -> Outcome {
    let (_daemon, control) = start(world)?;
    ensure(
        control.read(SCHEMA)? == world.target.offers.schema,
        "the schema that --config-schema prints",
        "another document",
    )?;
    let result = control
        .call("resources/read", json!({"uri": SCHEMA}))?
        .result()?;
    ensure_eq(
        "its mimeType",
        Some("application/schema+json"),
        result["contents"][0]["mimeType"].as_str(),
    )
}

fn capabilities_resource_is_a_manifest(world: &World) -> Outcome {
    let (_daemon, control) = start(world)?;
    let served = control.read("agent://capabilities")?;
    let is_manifest = served["contract_version"]
        == world.target.offers.manifest["contract_version"]
        && served["surfaces"].is_object();
    ensure(
        is_manifest,
        "a manifest with the same contract_version as --capabilities",
        served,
    )
}

fn serves_both_eras(world: &World) -> Outcome {
    let (_daemon, mut control) = start(world)?;
    control.call("server/discover", json!({}))?.result()?;
    control.initialize()?;
    expect_effective_model(&control, "old")?;
    control
        .call_as(
            &Client::default(),
            "resources/read",
            json!({"uri": EFFECTIVE}),
        )?
        .result()
        .map(drop)
}

fn subscribed<'w>(world: &'w World) -> Outcome<(Daemon<'w>, Control<'w>)> {
    let (daemon, control) = start(world)?;
    control.subscribe(&daemon, EFFECTIVE)?;
    Ok((daemon, control))
}

fn applied_reload_is_announced(world: &World) -> Outcome {
    let (daemon, control) = subscribed(world)?;
    let since = daemon.request_reload_with(&world.inbox_config().model("new"))?;
    // The schema's notification may come first.
    daemon.expect(since, format!("{UPDATED} for {EFFECTIVE}"), |_| {
        control
            .pushed(since, UPDATED)
            .into_iter()
            .find(|note| note["params"]["uri"] == EFFECTIVE)
    })?;
    expect_effective_model(&control, "new")
}

fn rejected_reload_is_not_announced(world: &World) -> Outcome {
    let (daemon, control) = subscribed(world)?;
    let since = world.mark();
    daemon.reload_rejected(&world.inbox_config().with_typo())?;
    daemon.expect_to_linger()?;
    ensure_none(
        "no notification after a rejected reload",
        control.pushed(since, UPDATED),
    )?;
    control
        .expect_pushed(
            &daemon,
            daemon.request_reload_with(&world.inbox_config().model("new"))?,
            UPDATED,
        )
        .map(drop)
}

fn changed_tools_are_announced(world: &World) -> Outcome {
    const CHANGED: &str = "notifications/tools/list_changed";
    let (daemon, control) = subscribed(world)?;
    let new = world.inbox_config().model("new");
    control.expect_pushed(&daemon, daemon.request_reload_with(&new)?, UPDATED)?;
    daemon.expect_to_linger()?;
    ensure_none(
        "no tools/list_changed for a new model",
        control.pushed(daemon.born, CHANGED),
    )?;
    control
        .expect_pushed(
            &daemon,
            daemon.request_reload_with(&new.server(&world.server("added")?))?,
            CHANGED,
        )
        .map(drop)
}

const ERRAND: &str = "Label the new jars.";

fn spawn(control: &Control) -> Outcome<Answer> {
    control.call(
        "tools/call",
        json!({"name": "subagent.spawn", "arguments": {"instruction": ERRAND}}),
    )
}

fn spawn_a_run(daemon: &Daemon, control: &Control) -> Outcome<Arc<ModelCall>> {
    spawn(control)?.result()?;
    daemon.expect(daemon.born, "a run with that instruction", |fact| {
        fact.call().filter(|call| call.text().contains(ERRAND))
    })
}

fn spawn_starts_a_run(world: &World) -> Outcome {
    let (daemon, control) = start(world)?;
    spawn_a_run(&daemon, &control).map(drop)
}

fn spawn_has_the_new_model(world: &World) -> Outcome {
    let (daemon, control) = start(world)?;
    daemon.reload(&world.inbox_config().model("new"))?;
    spawn_a_run(&daemon, &control)?.expect_model("new")
}

fn start_busy<'w>(world: &'w World) -> Outcome<(Daemon<'w>, Control<'w>)> {
    let (daemon, control) = start(world)?;
    daemon.hold_next_call()?;
    // Later calls are answered, so that a spawn which is wrongly let through returns.
    world.model.script([]);
    Ok((daemon, control))
}

fn spawn_is_refused_during_a_reload(world: &World) -> Outcome {
    let (daemon, control) = start_busy(world)?;
    daemon.begin_reload(&world.inbox_config().model("new"))?;
    // The event comes before the file is validated, and the refusals begin after that.
    daemon.expect_to_linger()?;
    spawn(&control)?.expect_error(-32000)
}

fn spawn_is_refused_during_a_drain(world: &World) -> Outcome {
    let (daemon, control) = start_busy(world)?;
    daemon.begin_drain()?;
    match spawn(&control) {
        Err(_) if TcpStream::connect(control.port.address).is_err() => daemon.expect_to_linger(),
        answer => answer?.expect_error(-32000),
    }
}
