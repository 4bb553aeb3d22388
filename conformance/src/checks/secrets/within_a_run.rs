//! Secret files that change between two steps of one run.

use super::support::{bearer_reference, put_token, with_token_file};
use crate::check::Check;
use crate::types::{Outcome, ServerKey, Setting, Wire, ensure_eq, ensure_none};
use crate::world::{Config, Launch, World, config};

pub fn checks() -> Vec<Check> {
    vec![
        token_rotates_within_a_run(),
        token_named_by_variable_rotates_within_a_run(),
        header_reference_rotates_within_a_run(),
        token_lost_within_a_run_exits_4(),
        server_header_reference_rotates(),
    ]
}

fn token_rotates_within_a_run() -> Check {
    Check::with_id("secrets/token-rotates-within-a-run")
        .requirement("SECRET-ROTATES")
        .description(
            "Replace the token file between two calls of one run. The second has the new token.",
        )
        .after("secrets/token-file-is-sent")
        .after("startup/a-run-calls-a-tool")
        .body(|world| {
            rotates_within_a_run(
                world,
                with_token_file(world, world.once(&with_a_tool(world)))?,
            )
        })
}

fn token_named_by_variable_rotates_within_a_run() -> Check {
    Check::with_id("secrets/token-named-by-variable-rotates-within-a-run")
        .requirement("SECRET-ROTATES")
        .description(
            "Name the token file in AGENT_INTELLIGENCE_TOKEN_FILE, and replace it between two \
             calls of one run. The second has the new token.",
        )
        .after("secrets/token-file-is-sent")
        .after("startup/a-run-calls-a-tool")
        .body(|world| {
            rotates_within_a_run(
                world,
                world
                    .once(&with_a_tool(world))
                    .variable(Setting::TokenFile, put_token(world, "first")?),
            )
        })
}

fn header_reference_rotates_within_a_run() -> Check {
    Check::with_id("secrets/header-reference-rotates-within-a-run")
        .requirement("SECRET-ROTATES")
        .description(
            "Replace a {{secret-file:PATH}} file between two calls of one run. The second has the \
             new value.",
        )
        .after("secrets/header-file-reference-is-resolved")
        .after("startup/a-run-calls-a-tool")
        .body(|world| {
            rotates_within_a_run(
                world,
                world.once(&with_a_tool(world).header("authorization", &bearer_reference(world)?)),
            )
        })
}

fn token_lost_within_a_run_exits_4() -> Check {
    Check::with_id("secrets/token-lost-within-a-run-exits-4")
        .requirement("SECRET-UNREADABLE")
        .description(
            "In once mode, delete the token file between two calls. There is no second call, and \
             the exit code is 4.",
        )
        .after("secrets/token-file-is-sent")
        .after("startup/a-run-calls-a-tool")
        .body(|world| {
            world.model.hold();
            let process = with_token_file(world, world.once(&with_a_tool(world)))?.spawn()?;
            let first = process.expect_call(process.started)?;
            world.remove(&world.path("token"))?;
            let since = first.ask_for(&world.inbox())?;
            world.model.release();
            let finished = process.finish_within(world.timeout() * 2)?;
            ensure_none("no call once the token file is gone", world.calls(since))?;
            finished.expect_exit(4)
        })
}

fn server_header_reference_rotates() -> Check {
    Check::with_id("secrets/server-header-reference-rotates")
        .requirement("SECRET-SERVER-HEADERS")
        .description(
            "Give an HTTP server a {{secret-file:PATH}} header and replace the file during a run. \
             The tool call has the new value.",
        )
        .after("startup/a-run-calls-a-tool")
        .over(Wire::HTTP)
        .body(|world| {
            let inbox = world.inbox();
            let headers = serde_json::json!({"authorization": bearer_reference(world)?});
            world.model.hold();
            let process = world
                .once(&config().server_with(&inbox, ServerKey::Headers, headers))
                .spawn()?;
            let first = process.expect_call(process.started)?;
            put_token(world, "second")?;
            let sent = process.expect(first.ask_for(&inbox)?, "a tool call", |fact| {
                let (_, headers) = inbox.request(fact, "tools/call")?;
                Some(headers.get("authorization").cloned())
            })?;
            let sent = sent
                .as_ref()
                .and_then(|value| value.to_str().ok())
                .unwrap_or_default();
            ensure_eq(
                "the tool call's authorization",
                format!("Bearer {}", world.secret("second")),
                sent,
            )
        })
}

fn with_a_tool(world: &World) -> Config {
    config().server(&world.inbox())
}

fn rotates_within_a_run(world: &World, launch: Launch) -> Outcome {
    world.model.hold();
    let process = launch.spawn()?;
    let first = process.expect_call(process.started)?;
    first.expect_bearer(&world.secret("first"))?;
    put_token(world, "second")?;
    process
        .next_step(&first, &world.inbox())?
        .expect_bearer(&world.secret("second"))
}
