//! Credentials: that they arrive, that they rotate, and that they go nowhere else.

mod leaks;
mod rotation;

use super::after;
use super::startup::{RUNS, SENDS_HEADERS};
use crate::check::{Check, Outcome};
use crate::dialect::Setting;
use crate::world::{Launch, World, config, secret_in_file, secret_in_variable};

pub use rotation::ROTATES;

pub const TOKEN_FILE: &str = "secrets/token-file-is-sent";
pub const HEADER_FILE: &str = "secrets/header-file-reference-is-resolved";

pub fn checks() -> Vec<Check> {
    let sources = after(
        RUNS,
        [
            Check::new(
                "secrets/token-flag-is-sent",
                "SECRET-SOURCES",
                "Pass --intelligence-token. The model call has it as a bearer.",
                |world| expect_token(world, world.once(&config()).flag(Setting::Token, world.secret("first"))),
            ),
            Check::new(
                "secrets/token-variable-is-sent",
                "SECRET-SOURCES",
                "Set AGENT_INTELLIGENCE_TOKEN. The model call has it as a bearer.",
                |world| expect_token(world, world.once(&config()).variable(Setting::Token, world.secret("first"))),
            ),
            Check::new(
                TOKEN_FILE,
                "SECRET-SOURCES",
                "Pass --intelligence-token-file. The model call has the file's contents as a bearer.",
                |world| expect_token(world, with_token_file(world, world.once(&config()))?),
            ),
            Check::new(
                HEADER_FILE,
                "SECRET-REFERENCES",
                "Declare authorization as Bearer {{secret-file:PATH}}. The model call has the file's contents there.",
                |world| expect_token(world, world.once(&config().header("authorization", &bearer_reference(world)?))),
            )
            .after(SENDS_HEADERS),
            Check::new(
                "secrets/header-variable-reference-is-resolved",
                "SECRET-REFERENCES",
                "Declare x-api-key as {{secret:NAME}}. The model call has the variable's value there.",
                variable_reference_is_resolved,
            )
            .after(SENDS_HEADERS),
        ],
    );
    let tidiness = after(
        TOKEN_FILE,
        [
            Check::new(
                "secrets/trailing-newline-is-dropped",
                "SECRET-TIDY",
                "End the token file in LF, then in CRLF. The bearer is the token alone.",
                trailing_newline_is_dropped,
            ),
            Check::new(
                "secrets/declared-header-replaces-the-token",
                "SECRET-TIDY",
                "Give a token and also declare Authorization. Only the declared header is sent.",
                declared_header_replaces_the_token,
            )
            .after(HEADER_FILE),
        ],
    );
    [sources, tidiness, rotation::checks(), leaks::checks()].concat()
}

/// Writes the token file, and returns its path.
pub fn put_token(world: &World, label: &str) -> Outcome<String> {
    world.write("token", world.secret(label))
}

pub fn with_token_file<'w>(world: &World, launch: Launch<'w>) -> Outcome<Launch<'w>> {
    Ok(launch.set(Setting::TokenFile, put_token(world, "first")?))
}

fn bearer_reference(world: &World) -> Outcome<String> {
    Ok(format!(
        "Bearer {}",
        secret_in_file(&put_token(world, "first")?)
    ))
}

fn expect_token(world: &World, launch: Launch) -> Outcome {
    launch.first_call()?.expect_bearer(&world.secret("first"))
}

fn variable_reference_is_resolved(world: &World) -> Outcome {
    let launch = world.once(&config().header("x-api-key", &secret_in_variable("PROVIDER_KEY")));
    launch
        .env("PROVIDER_KEY", world.secret("key"))
        .first_call()?
        .expect_header("x-api-key", &world.secret("key"))
}

fn trailing_newline_is_dropped(world: &World) -> Outcome {
    ["\n", "\r\n"].into_iter().try_for_each(|ending| {
        let file = world.write("token", world.secret("first") + ending)?;
        expect_token(world, world.once(&config()).set(Setting::TokenFile, file))
    })
}

fn declared_header_replaces_the_token(world: &World) -> Outcome {
    let launch = world.once(&config().header("Authorization", &bearer_reference(world)?));
    expect_token(world, launch.with_token(world.secret("outranked")))
}
