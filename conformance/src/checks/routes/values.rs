//! Each value that a file may not hold, given by a flag or a variable over a file that is valid.

use super::support::{Change, Name, has, named};
use crate::checks::tables::Table;
use crate::process::Exit;
use crate::types::{Outcome, Setting, Stop, ensure};
use crate::world::{Config, World, secret_in_file};

pub fn table() -> Table<Change<()>> {
    let value = |name, after| named(name).after(after);
    let values = vec![
        value(
            "max-tokens-of-zero",
            &["validate/rejects-max-tokens-of-zero"],
        )
        .citing("SETTINGS-RANGES"),
        value("negative-max-steps", &["validate/rejects-a-negative-limit"]).citing("FILE-RULINGS"),
        value(
            "fractional-max-depth",
            &["validate/rejects-fractional-max-tokens"],
        ),
        value(
            "max-steps-with-a-tail",
            &["validate/rejects-a-variable-that-is-no-number"],
        ),
        value(
            "unknown-log-level",
            &["validate/rejects-an-unknown-log-level"],
        ),
        value(
            "reference-in-the-model",
            &["validate/rejects-a-file-reference-in-the-model"],
        ),
        value(
            "undeclared-server",
            &["validate/rejects-a-subscription-through-an-undeclared-server"],
        ),
        value(
            "plain-http-endpoint",
            &["validate/rejects-a-plain-http-endpoint-off-loopback"],
        ),
        value(
            "server-name-with-a-space",
            &["validate/rejects-a-server-name-with-a-space"],
        )
        .citing("SETTINGS-RANGES")
        .not_with(&["variable"]),
    ];
    Table::new(
        "routes/values",
        "SETTINGS-VALID",
        vec![values, vec![named("flag"), named("variable")]],
        play,
    )
    .words(
        "Give {0} by a {1}, beside a valid file. The validator refuses it, and takes a \
             right value by that route.",
    )
    .after(&["validate/accepts-reactive-with-a-subscription"])
}

fn play(world: &World, choices: &[&Name]) -> Outcome {
    let second = world.server("second")?;
    // Each with a value that is right, or else a refusal could be of the flag itself.
    let (setting, wrong, right): (_, String, String) = match choices[0].name {
        "max-tokens-of-zero" => (Setting::MaxTokens, "0".into(), "1".into()),
        "negative-max-steps" => (Setting::MaxSteps, "-1".into(), "1".into()),
        "fractional-max-depth" => (Setting::MaxDepth, "1.5".into(), "1".into()),
        "max-steps-with-a-tail" => (Setting::MaxSteps, "5x".into(), "5".into()),
        "unknown-log-level" => (Setting::LogLevel, "verbose".into(), "info".into()),
        "reference-in-the-model" => {
            let reference = secret_in_file(&world.write("key", world.secret("file"))?);
            (Setting::Model, reference, "any".into())
        }
        "undeclared-server" => (
            Setting::Subscriptions,
            second.prefixed_uri(),
            second.prefixed_uri(),
        ),
        "plain-http-endpoint" => (
            Setting::Endpoint,
            "http://models.invalid/v1".into(),
            world.model_url(),
        ),
        _ => (
            Setting::Servers,
            format!("my {}", second.flag()),
            second.flag(),
        ),
    };
    let file = match setting {
        Setting::MaxTokens | Setting::MaxSteps | Setting::MaxDepth => world
            .inbox_config()
            .set(Setting::Deadline, 590)
            .set(setting, 9),
        _ => world.inbox_config(),
    };
    let exit_with = |file: &Config, value: &str| {
        let launch = match has(choices, "flag") {
            true => world.reactive(file).flag(setting, value),
            false => world.reactive(file).variable(setting, value),
        };
        Outcome::Ok(launch.validate()?.exit)
    };
    let exit = exit_with(&file, &wrong)?;
    ensure(
        exit == Exit::Code(2),
        format!("exit 2 for {wrong:?} as {setting}"),
        exit,
    )?;
    let twin = match setting {
        Setting::Subscriptions => file.server(&second),
        _ => file,
    };
    match exit_with(&twin, &right)? {
        Exit::Code(2) => Err(Stop::Inapplicable(format!(
            "the target refuses even {right:?} as {setting}"
        ))),
        exit => ensure(exit == Exit::Code(0), format!("exit 0 for {right:?}"), exit),
    }
}
