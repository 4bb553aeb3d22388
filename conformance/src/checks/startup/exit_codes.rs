//! Starts that must fail, and their exit codes.

use crate::check::Check;
use crate::types::{Outcome, ServerKey, ensure_none};
use crate::world::{Config, World, config, secret_in_variable};

pub fn checks() -> Vec<Check> {
    vec![
        bad_config_exits_2_before_any_effect(),
        unsound_config_exits_2_before_any_effect(),
        unknown_flag_exits_2(),
        dead_server_exits_6(),
    ]
}

fn bad_config_exits_2_before_any_effect() -> Check {
    Check::with_id("startup/bad-config-exits-2-before-any-effect")
        .requirement("EXIT-CONFIG")
        .description(
            "Start with a server and a misspelled key. The exit code is 2, and neither model nor \
             server was contacted.",
        )
        .after("startup/reactive-runs-on-an-update")
        .body(|world| exits_2_before_any_effect(world, &world.inbox_config().with_typo()))
}

/// Each parses, so a target finds it later than a typo, and perhaps too late.
fn unsound_config_exits_2_before_any_effect() -> Check {
    Check::with_id("startup/unsound-config-exits-2-before-any-effect")
        .requirement("EXIT-CONFIG")
        .description(
            "Start with each of these in turn: a repeated server, a server tagged untrusted_input, \
             sensitive and egress, an inline credential, and a reference to an unset secret. Each \
             exits 2, and neither model nor server is contacted.",
        )
        .after("startup/reactive-runs-on-an-update")
        .body(|world| {
            let sound = world.inbox_config();
            let all_tags = serde_json::json!({"*": ["untrusted_input", "sensitive", "egress"]});
            let unsound = [
                sound.server(&world.inbox()),
                sound.server_with(&world.server("vault")?, ServerKey::Tags, all_tags),
                sound.header("authorization", "Bearer inline"),
                sound.header("x-api-key", &secret_in_variable("NEVER_SET")),
            ];
            world.judge_each_expressible(
                unsound
                    .iter()
                    .map(|config| exits_2_before_any_effect(world, config)),
            )
        })
}

fn unknown_flag_exits_2() -> Check {
    Check::with_id("startup/unknown-flag-exits-2")
        .requirement("EXIT-CONFIG")
        .description("Run a valid command with one unknown flag. The exit code is 2.")
        .after("startup/once-calls-the-model")
        .body(|world| {
            world
                .once(&config())
                .arg("--no-such-flag")
                .finish()?
                .expect_exit(2)
        })
}

fn dead_server_exits_6() -> Check {
    Check::with_id("startup/dead-server-exits-6")
        .requirement("EXIT-SERVER")
        .description("Run once with a server that is down. The exit code is 6.")
        .after("startup/once-calls-the-model")
        .body(|world| {
            world.inbox().refuse_connections();
            world
                .once(&config().server(&world.inbox()))
                .spawn()?
                .finish_within(world.timeout() * 2)?
                .expect_exit(6)
        })
}

fn exits_2_before_any_effect(world: &World, config: &Config) -> Outcome {
    let process = world.reactive(config).spawn()?;
    process.expect_exit(2)?;
    ensure_none(
        "no contact with the model or a server",
        world.contacts(process.started),
    )
}
