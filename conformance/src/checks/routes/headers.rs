//! Each header that an HTTP client has its own ideas about, with each kind of value.

use super::support::{Change, apis, apply, arrivals, daemon_with, has, with_api};
use crate::checks::tables::{Choice, Table};
use crate::types::{Outcome, ensure, mismatch};
use crate::world::{World, secret_in_file, secret_in_variable};

#[derive(Default)]
pub struct HeaderTrial {
    declared: String,
    sent: String,
}

type Row = Choice<Change<HeaderTrial>>;

pub fn table() -> Table<Change<HeaderTrial>> {
    let header = |name| row(name, |_, _| Ok(()));
    let names = vec![
        header("x-team"),
        header("capitals"),
        header("anthropic-version"),
        header("user-agent").is(&["may-be-refused"]),
        header("accept").is(&["may-be-refused"]),
        header("host").is(&["may-be-refused"]).not_with(&["secret"]),
        header("authorization").not_with(&["plain"]),
        header("api-key").not_with(&["plain"]),
        header("x-api-key").not_with(&["plain"]),
    ];
    let values = vec![
        row("plain", |trial, _| {
            (trial.declared, trial.sent) = ("localhost:1".into(), "localhost:1".into());
            Ok(())
        }),
        row("two-references", |trial, world| {
            let file = world.write("key", world.secret("file"))?;
            trial.declared = format!("{}{}", secret_in_variable("KEY"), secret_in_file(&file));
            trial.sent = format!("{}{}", world.secret("variable"), world.secret("file"));
            Ok(())
        })
        .citing("SECRET-REFERENCES")
        .after(&[
            "secrets/header-file-reference-is-resolved",
            "validate/accepts-two-references-in-one-header",
        ])
        .is(&["secret", "may-be-refused"]),
    ];
    Table::new(
        "routes/headers",
        "HEADERS-SENT",
        vec![names, values, apis(), arrivals()],
        play,
    )
    .words(
        "Declare the header {0} with the value {1}. If the file is accepted, each \
             call has that value.",
    )
    .after(&[
        "reload/added-header-is-sent",
        "startup/a-run-calls-a-tool",
        "secrets/token-flag-is-sent",
    ])
}

fn play(world: &World, choices: &[&Row]) -> Outcome {
    let name = match choices[0].name {
        "capitals" => "OpenAI-Organization",
        name => name,
    };
    let trial = apply(HeaderTrial::default(), world, choices)?;
    let config = world.inbox_config().header(name, &trial.declared);
    let launch = with_api(world, world.inbox_launch(), choices)
        .env("KEY", world.secret("variable"))
        .with_token(world.secret("token"));
    let Some(daemon) = daemon_with(launch, &config, choices)? else {
        let refusal = mismatch(format!("the header {name} to be accepted"), "a refusal");
        return has(choices, "may-be-refused").then_some(()).ok_or(refusal);
    };
    let first = daemon.hold_a_new_run()?;
    let second = daemon.next_step(&first, &world.inbox())?;
    [first, second].iter().try_for_each(|call| {
        // Whether it displaces the token's header of its own name is left open.
        let is_the_tokens = name == "authorization" || (name == "x-api-key" && call.is_anthropic());
        let mut values = call.headers().values().filter_map(|own| own.to_str().ok());
        let has_the_token = values.any(|own| own.ends_with(&world.secret("token")));
        ensure(
            has_the_token || is_the_tokens,
            "the token beside the header",
            call,
        )?;
        let sent = call.header(name);
        let expected = format!("{:?} in header {name} of call {}", trial.sent, call.number);
        ensure(
            sent.iter().any(|own| own.contains(&trial.sent)),
            expected,
            format!("{sent:?}"),
        )
    })
}

fn row(name: &'static str, change: Change<HeaderTrial>) -> Row {
    Choice::new(name, change)
}
