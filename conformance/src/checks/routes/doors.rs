//! Takes a file that breaks a rule to the validator, a start or a reload.

use super::rules::{Row, RuleTrial};
use super::support::{apply, has, put_server_list};
use crate::process::Exit;
use crate::types::{Capability, Mode, Outcome, Setting, Stop, ensure, ensure_none};
use crate::world::{CONFIG_FILE, Config, Daemon, Launch, World};

pub fn play(world: &World, choices: &[&Row]) -> Outcome {
    let (valid, invalid) = (world.inbox_config(), world.inbox_config());
    let trial = RuleTrial {
        valid,
        invalid,
        flags: Vec::new(),
        variables: Vec::new(),
    };
    let trial = apply(trial, world, choices)?;
    let launch = |config| launch(world, &trial, config, choices);
    if has(choices, "reload") {
        let daemon = start(launch(&trial.valid)?, choices)?;
        drop(launch(&trial.invalid)?);
        let verdict = daemon.await_reload_outcome(daemon.request_reload()?)?;
        return ensure(verdict.is_rejection(), "the reload to be rejected", verdict);
    }
    let since = world.mark();
    if has(choices, "start") {
        let refused = launch(&trial.invalid)?.spawn()?;
        let sign = refused.expect(refused.started, "exit 2", |fact| {
            refused.exit_in(fact).map(Ok).or(fact.call().map(Err))
        })?;
        let seen = sign
            .as_ref()
            .map_or_else(ToString::to_string, Exit::to_string);
        ensure(
            matches!(sign, Ok(Exit::Code(2))),
            "exit 2 at the start",
            seen,
        )?;
    } else {
        let mut refused = launch(&trial.invalid)?;
        if has(choices, "dry-run") {
            refused = refused.set(
                Setting::Against,
                world.write("old.json", world.render_config(&trial.valid)?)?,
            );
        } else if has(choices, "file-only") {
            refused = refused.switch_on(Setting::FileOnly);
        }
        let exit = refused.validate()?.exit;
        ensure(exit == Exit::Code(2), "exit 2 from the validator", exit)?;
    }
    ensure_none("no side effect before exit 2", world.contacts(since))?;
    // Or else the refusal would show nothing.
    match world.offers(Capability::ConfigValidate) {
        true if launch(&trial.valid)?.validate()?.exit == Exit::Code(0) => Ok(()),
        true => Err(refuses_both()),
        false => start(launch(&trial.valid)?, choices).map(drop),
    }
}

/// Writes the files too.
fn launch<'w>(
    world: &'w World,
    trial: &RuleTrial,
    config: &Config,
    choices: &[&Row],
) -> Outcome<Launch<'w>> {
    let (rest, servers) = config.apart_from_its_servers();
    let has_a_list = has(choices, "with-a-server-list");
    let config = if has_a_list { &rest } else { config };
    let mut launch = match has(choices, "loop") {
        true => world.periodic(Mode::Loop, config),
        false => world.reactive(config),
    };
    if has_a_list {
        launch = launch.variable(Setting::ServerList, put_server_list(world, servers)?);
    }
    launch = (trial.flags.iter()).fold(launch, |own, (setting, value)| own.flag(*setting, value));
    launch = (trial.variables.iter()).fold(launch, |own, (setting, value)| {
        own.variable(*setting, value)
    });
    launch = launch.prepare()?;
    if has(choices, "named-yaml") {
        let bytes = std::fs::read(world.path(CONFIG_FILE))?;
        launch = launch.set(Setting::Config, world.write("config/config.yaml", bytes)?);
    }
    Ok(launch)
}

fn start<'w>(launch: Launch<'w>, choices: &[&Row]) -> Outcome<Daemon<'w>> {
    let daemon = launch.spawn()?;
    let is_up = match has(choices, "loop") {
        true => daemon.expect_call(daemon.started).map(drop),
        false => daemon.await_idle(1),
    };
    match is_up {
        Err(_) if daemon.exit() == Some(Exit::Code(2)) => Err(refuses_both()),
        outcome => outcome.map(|()| daemon),
    }
}

fn refuses_both() -> Stop {
    Stop::Inapplicable("the target refuses the file even without the mistake".into())
}
