//! Each value that a file may not hold, given by a flag or a variable over a file that is valid.

use super::support::{Change, Name, has, named};
use crate::checks::tables::Table;
use crate::process::Exit;
use crate::types::{Outcome, Setting, ensure};
use crate::world::{World, secret_in_variable};

pub fn table() -> Table<Change<()>> {
    let value = |name, after| named(name).after(after);
    let values = vec![
        value(
            "max-tokens-of-zero",
            &["validate/rejects-max-tokens-of-zero"],
        ),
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
            &["validate/rejects-a-variable-reference-in-the-model"],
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
        .not_with(&["variable"]),
    ];
    Table::new(
        "routes/values",
        "SETTINGS-VALID",
        vec![values, vec![named("flag"), named("variable")]],
        play,
    )
    .words("Give {0} by a {1}, beside a valid file. The validator refuses it.")
    .after(&["validate/accepts-reactive-with-a-subscription"])
}

fn play(world: &World, choices: &[&Name]) -> Outcome {
    let (setting, value) = match choices[0].name {
        "max-tokens-of-zero" => (Setting::MaxTokens, "0".into()),
        "negative-max-steps" => (Setting::MaxSteps, "-1".into()),
        "fractional-max-depth" => (Setting::MaxDepth, "1.5".into()),
        "max-steps-with-a-tail" => (Setting::MaxSteps, "5x".into()),
        "unknown-log-level" => (Setting::LogLevel, "verbose".into()),
        "reference-in-the-model" => (Setting::Model, secret_in_variable("PATH")),
        "undeclared-server" => (
            Setting::Subscriptions,
            world.server("second")?.prefixed_uri(),
        ),
        "plain-http-endpoint" => (Setting::Endpoint, "http://models.invalid/v1".into()),
        _ => (
            Setting::Servers,
            format!("my {}", world.server("second")?.flag()),
        ),
    };
    let file = match setting {
        Setting::MaxTokens | Setting::MaxSteps | Setting::MaxDepth => world
            .inbox_config()
            .set(Setting::Deadline, 590)
            .set(setting, 9),
        _ => world.inbox_config(),
    };
    let [by_flag, by_variable] = world.reactive(&file).by_flag_and_variable(setting, &value);
    let exit = if has(choices, "flag") {
        by_flag
    } else {
        by_variable
    }
    .validate()?
    .exit;
    ensure(
        exit == Exit::Code(2),
        format!("exit 2 for {value:?} as {setting}"),
        exit,
    )
}
