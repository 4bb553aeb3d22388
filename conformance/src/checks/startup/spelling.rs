//! Checks whose subject is RFC 0017's own spelling, and which therefore hold it.

use super::RUNS;
use super::settings::{expect_instruction, expect_model, uninstructed};
use crate::check::{Check, Outcome};
use crate::dialect::Setting;
use crate::world::{INSTRUCTION, World, config};

pub fn checks() -> Vec<Check> {
    let checks = [
        Check::new(
            "startup/flag-takes-an-equals-sign",
            "SETTINGS-SPELLING",
            "Pass --model=NAME. That model is called.",
            |world| expect_model(world.once(&config()).arg("--model=chosen")),
        ),
        Check::new(
            "startup/other-variable-spellings-are-read",
            "SETTINGS-SPELLING",
            "Use AGENT_INSTRUCTION and bare INTELLIGENCE. The run uses both.",
            other_variables_are_read,
        ),
    ];
    checks
        .map(|check| check.about_the_rfcs_spelling().after(RUNS))
        .into()
}

fn other_variables_are_read(world: &World) -> Outcome {
    let launch = uninstructed(world).without(Setting::Endpoint);
    expect_instruction(
        launch
            .env("AGENT_INSTRUCTION", INSTRUCTION)
            .env("INTELLIGENCE", world.model_url()),
    )
}
