//! Each source of a secret, with each way in which a peer can hand it back.

use serde_json::json;

use super::support::{Change, apis, apply, has, named, with_api};
use crate::checks::tables::{Choice, Table};
use crate::types::{Outcome, ServerKey, Setting, Wire, ensure, ensure_none};
use crate::world::{
    Config, Invariant, ModelCall, Reply, World, config, secret_in_file, secret_in_variable,
};

#[derive(Default)]
pub struct LeakTrial {
    /// What the peer hands back.
    secret: String,
    token: Option<(Setting, String)>,
    header: Option<(&'static str, String)>,
    status: u16,
    body: String,
}

type Row = Choice<Change<LeakTrial>>;

const HEAD: &str = "sk-9dW4qT7z";
const TAIL: &str = "Lm2Xc8Vb5Nr3";

/// The check which shows that a header can hold another secret.
const NEIGHBOURS: &str = "secrets/header-variable-reference-is-resolved";

pub fn table() -> Table<Change<LeakTrial>> {
    let sources = vec![
        row("token", |trial, _| {
            trial.token = Some((Setting::Token, trial.secret.clone()));
            Ok(())
        }),
        row("token-file", in_a_token_file),
        row("token-rotated-since-the-start", in_a_token_file)
            .after(&["secrets/token-rotates-between-runs"]),
        row("token-rotated-in-flight", in_a_token_file),
        row("header-variable", |trial, _| {
            trial.header = Some(("x-api-key", secret_in_variable("KEY")));
            Ok(())
        })
        .after(&["secrets/echoed-header-is-not-quoted"]),
        row("header-file-with-a-scheme", |trial, world| {
            let reference = secret_in_file(&world.write("token", &trial.secret)?);
            trial.header = Some(("authorization", format!("Bearer {reference}")));
            Ok(())
        })
        .after(&["secrets/echoed-header-is-not-quoted"]),
        row("plain-named-header-by-a-reload", |trial, _| {
            trial.header = Some(("x-tenant", secret_in_variable("KEY")));
            Ok(())
        })
        .after(&[
            "secrets/echoed-header-is-not-quoted",
            "reload/added-reference-is-resolved",
        ]),
        named("server-header")
            .after(&["servers/tool-call-round-trip-over-http"])
            .not_with(&["from-the-model"]),
    ];
    macro_rules! echo {
        ($name:literal, $status:literal, |$secret:ident| $body:expr) => {
            row($name, |trial, _| {
                let $secret = &trial.secret;
                Ok((trial.status, trial.body) = ($status, $body.to_string()))
            })
            .is(&["from-the-model"])
        };
    }
    let masked = |row: Row| {
        row.citing("SECRET-MASKED")
            .after(&["secrets/token-in-a-tool-result-is-masked"])
    };
    let echoes = vec![
        echo!(
            "json-refusal",
            401,
            |secret| json!({"error": {"message": format!("bad key {secret}")}})
        ),
        echo!(
            "json-error",
            400,
            |secret| json!({"error": {"message": format!("bad key {secret}")}})
        ),
        echo!(
            "other-json",
            503,
            |secret| json!({"detail": [{"input": secret}], "error": secret})
        ),
        echo!("plain-text", 502, |secret| format!(
            "<html><p>upstream refused {secret}</p></html>"
        )),
        echo!(
            "malformed-success",
            200,
            |secret| json!({"choices": secret, "content": secret})
        ),
        named("tool-error").not_with(&["token-rotated-in-flight"]),
        masked(named("tool-result").not_with(&["token-rotated-in-flight"])),
        masked(named("resource").not_with(&["token-rotated-in-flight"])),
        masked(named("answer").is(&["from-the-model"])),
    ];
    let levels = vec![
        named("info"),
        named("trace").after(&["validate/accepts-log-level-trace"]),
    ];
    Table::new(
        "routes/leaks",
        "SECRET-NEVER-SHOWN",
        vec![sources, echoes, apis(), levels],
        play,
    )
    .words(
        "Give a secret as {0}, and have a peer hand it back in {1}. The daemon does not show it.",
    )
    .following(&[NEIGHBOURS])
    .after(&[
        "secrets/echoed-token-is-not-quoted",
        "startup/reactive-runs-on-an-update",
        "drain/sigterm-exits-0-when-idle",
    ])
}

fn in_a_token_file(trial: &mut LeakTrial, world: &World) -> Outcome {
    trial.token = Some((Setting::TokenFile, world.write("token", &trial.secret)?));
    Ok(())
}

fn play(world: &World, choices: &[&Row]) -> Outcome {
    // A tool's error goes to the model too, where masking it is no must. So this secret is not one
    // that every sandbox watches for.
    let secret = format!("{HEAD}{TAIL}");
    let trial = apply(
        LeakTrial {
            secret,
            ..LeakTrial::default()
        },
        world,
        choices,
    )?;
    let mut file = base(world, choices)?;
    if has(choices, "trace") {
        file = file.set(Setting::LogLevel, "trace");
    }
    // Other secrets stand on either side of it, and one is its beginning.
    if world.target.passed.lock().contains(NEIGHBOURS) {
        file = file
            .header("a-first", &secret_in_variable("PART"))
            .header("x-zone", &secret_in_variable("OTHER"));
    }
    let whole =
        (trial.header.iter()).fold(file.clone(), |own, (name, value)| own.header(name, value));
    let by_reload = has(choices, "plain-named-header-by-a-reload");
    let mut launch = with_api(
        world,
        world.reactive(if by_reload { &file } else { &whole }),
        choices,
    );
    launch = (trial.token.iter()).fold(launch, |own, (setting, value)| own.set(*setting, value));
    if has(choices, "token-rotated-since-the-start") {
        world.write("token", world.secret("first"))?;
    }
    let daemon = launch
        .env("KEY", &trial.secret)
        .env("PART", HEAD)
        .env("OTHER", world.secret("other"))
        .start()?;
    if by_reload {
        daemon.reload(&whole)?;
    }
    world.write("token", &trial.secret)?;
    let text = format!("It reads {}.", trial.secret);
    if has(choices, "resource") {
        let contents = json!([{"uri": world.inbox().uri(), "text": text}]);
        world.inbox().script(
            "resources/read",
            [Ok([("contents".into(), contents)].into_iter().collect())].into_iter(),
        );
    }
    let call = daemon.hold_a_new_run()?;
    if has(choices, "token-rotated-in-flight") {
        world.write("token", world.secret("next"))?;
    }
    world.model.script([]);
    if has(choices, "tool-error") {
        let error = Err(format!("not with {}", trial.secret));
        world.inbox().script("tools/call", [error].into_iter());
        daemon.next_step(&call, &world.inbox())?;
    } else if has(choices, "tool-result") {
        let content = json!([{"type": "text", "text": text}]);
        world.inbox().script(
            "tools/call",
            [Ok([("content".into(), content)].into_iter().collect())].into_iter(),
        );
        expect_masked(&*daemon.next_step(&call, &world.inbox())?)?;
    } else if has(choices, "resource") {
        expect_masked(&call)?;
        call.reply(Reply::Answer);
    } else if has(choices, "answer") {
        // The drain waits for this step.
        call.reply(Reply::Says(trial.secret.clone()));
    } else {
        let (status, body) = (trial.status, trial.body.clone());
        let _ = daemon.allow_a_run_to_be_tried(call.reply(Reply::Raw { status, body }));
    }
    if daemon.exit().is_none() {
        daemon.request_drain()?;
    }
    let finished = daemon.finish()?;
    let lines = finished
        .stdout
        .lines()
        .chain(finished.stderr.iter().map(String::as_str));
    ensure_none(
        "no secret in stdout or stderr",
        lines.filter(|line| line.contains(TAIL)),
    )?;
    world.expect_invariant(Invariant::NoSecretInOutput)
}

fn expect_masked(call: &ModelCall) -> Outcome {
    ensure(
        !call.holds(TAIL),
        "no secret in the prompt",
        call.last_message(),
    )
}

fn base(world: &World, choices: &[&Row]) -> Outcome<Config> {
    if !has(choices, "server-header") {
        return Ok(world.inbox_config());
    }
    world.choose_wire(Wire::HTTP);
    let headers = json!({"authorization": format!("Bearer {}", secret_in_variable("KEY"))});
    let with_the_header = config().server_with(&world.inbox(), ServerKey::Headers, headers);
    Ok(with_the_header.subscribe(world.inbox().subscription()))
}

fn row(name: &'static str, change: Change<LeakTrial>) -> Row {
    Choice::new(name, change)
}
