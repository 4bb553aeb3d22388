//! Each setting that only a start can give, by each of its routes.

use serde_json::json;

use super::support::{Change, has, named};
use crate::checks::tables::{Choice, Table};
use crate::types::{EventKind, Field, Gap, Mode, Outcome, Setting, ensure, ensure_eq};
use crate::world::{Client, Control, Launch, MetricsClient, World, config};

/// Gives a setting by the case's route.
pub struct GivenTrial {
    route: &'static str,
}

type Row = Choice<Change<GivenTrial>>;

/// The routes by which a setting is given.
const FLAG_OVER_VARIABLE: &str = "flag-over-variable";
const VARIABLE: &str = "variable";
const OTHER_VARIABLE: &str = "other-variable";

pub fn table() -> Table<Change<GivenTrial>> {
    let routes = vec![
        named(VARIABLE).citing("SETTINGS-VARIABLES"),
        named(FLAG_OVER_VARIABLE).after(&["startup/flag-outranks-the-variable"]),
        named(OTHER_VARIABLE)
            .citing("SETTINGS-SPELLING")
            .not_with(&["one-variable"]),
    ];
    Table::new(
        "routes/givens",
        "PRECEDENCE",
        vec![settings(), routes],
        play,
    )
    .words("Give {0} by the route {1}. The daemon has that value.")
    .after(&[
        "startup/once-calls-the-model",
        "startup/reactive-runs-on-an-update",
    ])
}

fn play(world: &World, choices: &[&Row]) -> Outcome {
    let routes = [FLAG_OVER_VARIABLE, OTHER_VARIABLE].into_iter();
    let route = routes
        .into_iter()
        .find(|own| has(choices, own))
        .unwrap_or(VARIABLE);
    (choices[0].data)(&mut GivenTrial { route }, world)
}

fn settings() -> Vec<Row> {
    vec![
        setting("token", |trial, world| {
            let (right, wrong) = (world.secret("right"), world.secret("wrong"));
            let launch = trial.give(
                world,
                world.once(&config()),
                Setting::Token,
                [&right, &wrong],
            )?;
            launch.first_call()?.expect_bearer(&right)
        })
        .after(&["secrets/token-flag-is-sent"]),
        setting("token-file", |trial, world| {
            let [right, wrong] =
                ["right", "wrong"].map(|name| world.write(name, world.secret(name)));
            let launch = trial.give(
                world,
                world.once(&config()),
                Setting::TokenFile,
                [&right?, &wrong?],
            )?;
            launch.first_call()?.expect_bearer(&world.secret("right"))
        })
        .after(&["secrets/token-file-is-sent"])
        .is(&["one-variable"]),
        setting("endpoint", |trial, world| {
            let [right, wrong] =
                ["/right", "/wrong"].map(|own| world.url(&format!("{own}/chat/completions")));
            let launch = trial.give(
                world,
                world.once(&config()),
                Setting::Endpoint,
                [&right, &wrong],
            )?;
            let path = launch.first_call()?.path.clone();
            ensure(
                path.starts_with("/right"),
                "the endpoint that was given",
                path,
            )
        })
        .after(&["startup/endpoint-comes-from-a-variable"])
        .is(&["one-variable"]),
        setting("config", |trial, world| {
            let launch = world.once(&config().model("right")).prepare()?;
            let wrong =
                world.write("wrong.json", world.render_config(&config().model("wrong"))?)?;
            let launch = trial.give(
                world,
                launch,
                Setting::Config,
                [&world.config_path(), &wrong],
            )?;
            launch.first_call()?.expect_model("right")
        })
        .after(&["startup/config-path-comes-from-a-variable"])
        .is(&["one-variable"]),
        setting("run-id", |trial, world| {
            world.dialect().require(Field::RunId)?;
            let ids = ["01ARZ3NDEKTSV4RRFFQ69G5FAV", "01BX5ZZKBKACTAV9WEVGEMMVRZ"];
            let daemon = trial
                .give(world, world.inbox_launch(), Setting::RunId, ids)?
                .start()?;
            let ready = daemon.expect_event(daemon.started, EventKind::Ready)?;
            ensure_eq("the run id in the log", ids[0], ready.text(Field::RunId))
        })
        .after(&["startup/log-lines-say-who-wrote-them"])
        .is(&["one-variable"]),
        setting("interval", |trial, world| {
            let launch = world.periodic(Mode::Schedule, &config());
            let intervals = [world.shortest_interval(), "3600s"];
            let daemon = trial
                .give(world, launch, Setting::Interval, intervals)?
                .spawn()?;
            let second = |fact: &crate::world::Fact| fact.call().filter(|call| call.number == 2);
            daemon
                .expect(daemon.started, "a second run at that interval", second)
                .map(drop)
        })
        .after(&["startup/schedule-runs-by-the-clock"])
        .is(&["one-variable"]),
        setting("drain-timeout", |trial, world| {
            let launch = world.inbox_launch().short_quiesce();
            let daemon = trial
                .give(world, launch, Setting::DrainTimeout, ["2s", "25s"])?
                .start()?;
            daemon.hold_next_call()?;
            daemon.request_drain()?;
            daemon
                .finish_within(world.timeout() + std::time::Duration::from_secs(2))
                .map(drop)
        })
        .after(&["drain/ends-at-its-timeout"])
        .is(&["one-variable"])
        .slow(),
        setting("control", |trial, world| {
            let [right, wrong] = [(); 2].map(|()| Control::new(world, Client::default()));
            let (mut right, wrong) = (right?, wrong?);
            let launch = trial.give(
                world,
                world.inbox_launch(),
                Setting::Control,
                [&right.origin(), &wrong.origin()],
            )?;
            right.connect(&launch.start()?)?;
            Ok(())
        })
        .after(&["control/effective-config-is-served"])
        .is(&["one-variable"]),
        setting("metrics", |trial, world| {
            let (right, wrong) = (MetricsClient::new(world)?, MetricsClient::new(world)?);
            let addresses = [&right, &wrong].map(|own| own.port.address.to_string());
            let launch = trial.give(
                world,
                world.inbox_launch(),
                Setting::Metrics,
                [&addresses[0], &addresses[1]],
            )?;
            launch
                .start()?
                .eventually(|| right.expect_status("/metrics", 200))
        })
        .citing("SETTINGS-SPELLING")
        .after(&["control/metrics-are-served"])
        .is(&["one-variable"]),
        setting("watch", |trial, world| {
            let daemon = trial
                .give(
                    world,
                    world.inbox_launch(),
                    Setting::Watch,
                    ["true", "false"],
                )?
                .start()?;
            // The watch may be armed late.
            let mut count = 0;
            daemon.eventually(|| {
                count += 1;
                let (since, model) = (world.mark(), format!("model-{count}"));
                world.write_config(&world.inbox_config().set(Setting::Model, json!(model)))?;
                daemon.allow_reaction(since, EventKind::ReloadApplied)?;
                daemon.next_call()?.expect_model(&model)
            })
        })
        .citing("SETTINGS-SPELLING")
        .after(&["watch/rename-reloads"])
        .is(&["one-variable"]),
    ]
}

impl GivenTrial {
    /// The second value is the one that must lose.
    fn give<'w>(
        &self,
        world: &World,
        launch: Launch<'w>,
        setting: Setting,
        [right, wrong]: [&str; 2],
    ) -> Outcome<Launch<'w>> {
        let launch = launch.without(setting);
        Ok(match self.route {
            FLAG_OVER_VARIABLE => launch.flag(setting, right).variable(setting, wrong),
            OTHER_VARIABLE => {
                let gap = || {
                    Gap(format!(
                        "the dialect has no second variable for settings.{setting}"
                    ))
                };
                launch.env(
                    world.dialect().variables(setting).get(1).ok_or_else(gap)?,
                    right,
                )
            }
            _ => launch.variable(setting, right),
        })
    }
}

fn setting(name: &'static str, change: Change<GivenTrial>) -> Row {
    Choice::new(name, change)
}
