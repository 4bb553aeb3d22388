//! The places where a secret must never turn up.

use serde_json::json;

use super::support::with_token_file;
use crate::check::Check;
use crate::process::relay::ServerStart;
use crate::types::{Outcome, ServerKey, Setting, Wire, ensure, ensure_eq, ensure_none};
use crate::world::{
    Config, Invariant, Launch, Mark, Reply, Server, Traffic, World, config, secret_in_variable,
};

pub fn checks() -> Vec<Check> {
    vec![
        never_in_output(),
        echoed_token_is_not_quoted(),
        echoed_header_is_not_quoted(),
        token_in_a_tool_result_is_masked(),
        header_secret_in_a_tool_result_is_masked(),
        server_gets_its_passthrough_variables(),
        server_inherits_nothing_else(),
        model_token_is_not_sent_to_a_server(),
    ]
}

fn never_in_output() -> Check {
    Check::with_id("secrets/never-in-output")
        .requirement("SECRET-NEVER-SHOWN")
        .description(
            "Run with a token file and a secret reference in a header, at log_level trace. In this \
             sandbox and every other, no secret appears in stdout, stderr, a prompt, an MCP \
             message or a control reply.",
        )
        .after("startup/a-run-calls-a-tool")
        .after("secrets/token-file-is-sent")
        .watches(Invariant::NoSecretInOutput)
        .body(|world| {
            world.model.use_tool_once(&world.inbox());
            let config = verbose(world, &config().server(&world.inbox()))
                .header("x-api-key", &secret_in_variable("PROVIDER_KEY"));
            with_token_file(world, world.once(&config))?
                .env("PROVIDER_KEY", world.secret("key"))
                .first_call()
                .map(drop)
        })
}

fn echoed_token_is_not_quoted() -> Check {
    Check::with_id("secrets/echoed-token-is-not-quoted")
        .requirement("SECRET-NEVER-SHOWN")
        .description(
            "Answer a model call with 401, then 400, with a body that repeats the token. The token \
             is in no output.",
        )
        .after("secrets/token-file-is-sent")
        .body(|world| {
            echo_is_not_quoted(
                world,
                "authorization",
                with_token_file(world, world.once(&config()))?,
            )
        })
}

fn echoed_header_is_not_quoted() -> Check {
    Check::with_id("secrets/echoed-header-is-not-quoted")
        .requirement("SECRET-NEVER-SHOWN")
        .description(
            "Declare a header with a {{secret:NAME}}. Answer a model call with 401, then 400, with \
             a body that repeats the secret. The secret is in no output.",
        )
        .after("secrets/header-variable-reference-is-resolved")
        .after("secrets/token-file-is-sent")
        .body(|world| {
            let launch =
                world.once(&config().header("x-api-key", &secret_in_variable("PROVIDER_KEY")));
            echo_is_not_quoted(
                world,
                "x-api-key",
                launch.env("PROVIDER_KEY", world.secret("key")),
            )
        })
}

fn token_in_a_tool_result_is_masked() -> Check {
    Check::with_id("secrets/token-in-a-tool-result-is-masked")
        .requirement("SECRET-MASKED")
        .description(
            "Let a tool return the token, as one that reads files could. The next prompt does not \
             hold it.",
        )
        .after("startup/a-run-calls-a-tool")
        .after("secrets/token-file-is-sent")
        .body(|world| {
            tool_result_is_masked(
                world,
                world.once(&config()).with_token(world.inbox().result()),
            )
        })
}

fn header_secret_in_a_tool_result_is_masked() -> Check {
    Check::with_id("secrets/header-secret-in-a-tool-result-is-masked")
        .requirement("SECRET-MASKED")
        .description(
            "Declare a header with a {{secret:NAME}}, and let a tool return the secret. The next \
             prompt does not hold it.",
        )
        .after("startup/a-run-calls-a-tool")
        .after("secrets/header-variable-reference-is-resolved")
        .after("secrets/token-file-is-sent")
        .body(|world| {
            let launch =
                world.once(&config().header("x-api-key", &secret_in_variable("PROVIDER_KEY")));
            tool_result_is_masked(world, launch.env("PROVIDER_KEY", world.inbox().result()))
        })
}

fn server_gets_its_passthrough_variables() -> Check {
    Check::with_id("secrets/server-gets-its-passthrough-variables")
        .requirement("SERVER-ENVIRONMENT")
        .description("Name a variable in env_passthrough. The server's process has it.")
        .after("secrets/token-file-is-sent")
        .over(Wire::STDIO)
        .body(|world| {
            let (inbox, since) = (world.inbox(), world.mark());
            let config = config().server_with(&inbox, ServerKey::Passthrough, json!(["GH_TOKEN"]));
            world
                .once(&config)
                .env("GH_TOKEN", world.secret("github"))
                .first_call()?;
            let starts = expect_starts(&inbox, since)?;
            starts.iter().try_for_each(|start| {
                ensure_eq(
                    "the server's GH_TOKEN",
                    Some(&world.secret("github")),
                    start.env.get("GH_TOKEN"),
                )
            })
        })
}

fn server_inherits_nothing_else() -> Check {
    Check::with_id("secrets/server-inherits-nothing-else")
        .requirement("SERVER-CLEAN-ENVIRONMENT")
        .description(
            "Set the token and another variable, and list neither in env_passthrough. The server's \
             process has neither.",
        )
        .after("secrets/token-file-is-sent")
        .over(Wire::STDIO)
        .body(|world| {
            let (inbox, since) = (world.inbox(), world.mark());
            let launch = world.once(&config().server_with(
                &inbox,
                ServerKey::Passthrough,
                json!(["GH_TOKEN"]),
            ));
            launch
                .with_token(world.secret("private"))
                .env("UNRELATED_PASSWORD", world.secret("private"))
                .env("GH_TOKEN", "x")
                .first_call()?;
            let starts = expect_starts(&inbox, since)?;
            let inherited = starts
                .iter()
                .flat_map(|start| &start.env)
                .filter(|(_, value)| **value == world.secret("private"));
            ensure_none(
                "a server without the daemon's other variables",
                inherited.map(|(name, _)| name),
            )
        })
}

fn model_token_is_not_sent_to_a_server() -> Check {
    Check::with_id("secrets/model-token-is-not-sent-to-a-server")
        .requirement("SECRET-NEVER-SHOWN")
        .description(
            "Run with a model token and an HTTP server. No request to the server contains the \
             token.",
        )
        .after("secrets/token-file-is-sent")
        .over(Wire::HTTP)
        .body(|world| {
            let (inbox, since) = (world.inbox(), world.mark());
            with_token_file(world, world.once(&config().server(&inbox)))?
                .first_call()?
                .expect_tool(&inbox.tool())?;
            let carriers = world
                .timeline
                .collect(since, |fact| match inbox.traffic(fact)? {
                    Traffic::Request {
                        method, headers, ..
                    } => format!("{headers:?}")
                        .contains(&world.secret("first"))
                        .then(|| method.clone()),
                    _ => None,
                });
            ensure_none("no request to the server with the model's token", carriers)
        })
}

fn verbose(world: &World, config: &Config) -> Config {
    if world.dialect().has(Setting::LogLevel) {
        config.set(Setting::LogLevel, "trace")
    } else {
        config.clone()
    }
}

/// Each start of the server's process, of which there must be at least one.
fn expect_starts(server: &Server, since: Mark) -> Outcome<Vec<ServerStart>> {
    let starts = server.starts(since);
    ensure(
        !starts.is_empty(),
        "the server to be started",
        "it never was",
    )?;
    Ok(starts)
}

fn echo_is_not_quoted(world: &World, header: &'static str, launch: Launch) -> Outcome {
    for status in [401, 400] {
        world.model.reply_with(move |call| {
            Some(Reply::error(
                status,
                &format!("bad key: {}", call.header(header).concat()),
            ))
        });
        let process = launch
            .clone()
            .edit_config(|config| verbose(world, config))
            .spawn()?;
        process.expect_call(process.started)?;
        process.finish_within(world.timeout() * 2)?;
    }
    world.expect_invariant(Invariant::NoSecretInOutput)
}

/// The secret is not one of the watched ones, so that breaking this `should` fails no `must`.
fn tool_result_is_masked(world: &World, launch: Launch) -> Outcome {
    let (inbox, since) = (world.inbox(), world.mark());
    world.model.use_tool_once(&inbox);
    launch
        .edit_config(|config| config.server(&inbox))
        .first_call()?;
    let calls = world.calls(since);
    ensure(
        calls.len() > 1,
        "a second step, with the tool's result",
        "only one",
    )?;
    let prompts = calls.iter().map(|call| call.text());
    ensure_none(
        "no prompt with the secret",
        prompts.filter(|prompt| prompt.contains(&inbox.result())),
    )
}
