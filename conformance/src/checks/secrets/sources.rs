//! The ways to give a credential, and how it arrives at the model.

use super::support::{bearer_reference, with_token_file};
use crate::check::Check;
use crate::types::{Outcome, Setting};
use crate::world::{Launch, World, config, secret_in_variable};

pub fn checks() -> Vec<Check> {
    vec![
        token_flag_is_sent(),
        token_variable_is_sent(),
        token_file_is_sent(),
        header_file_reference_is_resolved(),
        header_variable_reference_is_resolved(),
        trailing_newline_is_dropped(),
        declared_header_replaces_the_token(),
    ]
}

fn token_flag_is_sent() -> Check {
    Check::with_id("secrets/token-flag-is-sent")
        .requirement("SECRET-SOURCES")
        .description("Pass --intelligence-token. The model call has it as a bearer.")
        .after("startup/once-calls-the-model")
        .body(|world| {
            expect_token(
                world,
                world
                    .once(&config())
                    .flag(Setting::Token, world.secret("first")),
            )
        })
}

fn token_variable_is_sent() -> Check {
    Check::with_id("secrets/token-variable-is-sent")
        .requirement("SECRET-SOURCES")
        .description("Set AGENT_INTELLIGENCE_TOKEN. The model call has it as a bearer.")
        .after("startup/once-calls-the-model")
        .body(|world| {
            expect_token(
                world,
                world
                    .once(&config())
                    .variable(Setting::Token, world.secret("first")),
            )
        })
}

fn token_file_is_sent() -> Check {
    Check::with_id("secrets/token-file-is-sent")
        .requirement("SECRET-SOURCES")
        .description(
            "Pass --intelligence-token-file. The model call has the file's contents as a bearer.",
        )
        .after("startup/once-calls-the-model")
        .body(|world| expect_token(world, with_token_file(world, world.once(&config()))?))
}

fn header_file_reference_is_resolved() -> Check {
    Check::with_id("secrets/header-file-reference-is-resolved")
        .requirement("SECRET-REFERENCES")
        .description(
            "Declare authorization as Bearer {{secret-file:PATH}}. The model call has the file's \
             contents there.",
        )
        .after("startup/declared-header-is-sent")
        .after("startup/once-calls-the-model")
        .body(|world| {
            expect_token(
                world,
                world.once(&config().header("authorization", &bearer_reference(world)?)),
            )
        })
}

fn header_variable_reference_is_resolved() -> Check {
    Check::with_id("secrets/header-variable-reference-is-resolved")
        .requirement("SECRET-REFERENCES")
        .description(
            "Declare x-api-key as {{secret:NAME}}. The model call has the variable's value there.",
        )
        .after("startup/declared-header-is-sent")
        .after("startup/once-calls-the-model")
        .body(|world| {
            let launch =
                world.once(&config().header("x-api-key", &secret_in_variable("PROVIDER_KEY")));
            launch
                .env("PROVIDER_KEY", world.secret("key"))
                .first_call()?
                .expect_header("x-api-key", &world.secret("key"))
        })
}

fn trailing_newline_is_dropped() -> Check {
    Check::with_id("secrets/trailing-newline-is-dropped")
        .requirement("SECRET-TIDY")
        .description("End the token file in LF, then in CRLF. The bearer is the token alone.")
        .after("secrets/token-file-is-sent")
        .body(|world| {
            ["\n", "\r\n"].into_iter().try_for_each(|ending| {
                let file = world.write("token", world.secret("first") + ending)?;
                expect_token(world, world.once(&config()).set(Setting::TokenFile, file))
            })
        })
}

fn declared_header_replaces_the_token() -> Check {
    Check::with_id("secrets/declared-header-replaces-the-token")
        .requirement("SECRET-TIDY")
        .description(
            "Give a token and also declare Authorization. Only the declared header is sent.",
        )
        .after("secrets/header-file-reference-is-resolved")
        .after("secrets/token-file-is-sent")
        .body(|world| {
            let launch = world.once(&config().header("Authorization", &bearer_reference(world)?));
            expect_token(world, launch.with_token(world.secret("outranked")))
        })
}

fn expect_token(world: &World, launch: Launch) -> Outcome {
    launch.first_call()?.expect_bearer(&world.secret("first"))
}
