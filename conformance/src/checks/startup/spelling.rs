//! Checks of RFC 0017's own names, which may therefore use those names literally.

use super::support::{expect_instruction, expect_model, without_instruction};
use crate::check::Check;
use crate::types::Setting;
use crate::world::{INSTRUCTION, config, given_by};

pub fn checks() -> Vec<Check> {
    vec![
        flag_takes_an_equals_sign(),
        other_variable_spellings_are_read(),
    ]
}

fn flag_takes_an_equals_sign() -> Check {
    Check::with_id("startup/flag-takes-an-equals-sign")
        .requirement("SETTINGS-SPELLING")
        .description("Pass --model=NAME. That model is called.")
        .after("startup/once-calls-the-model")
        .only_in_the_rfc_dialect()
        .body(|world| expect_model(world.once(&config()).arg("--model=chosen")))
}

fn other_variable_spellings_are_read() -> Check {
    Check::with_id("startup/other-variable-spellings-are-read")
        .requirement("SETTINGS-SPELLING")
        .description("Set AGENT_INSTRUCTION, then INTELLIGENCE without a prefix. A run uses each.")
        .after("startup/once-calls-the-model")
        .only_in_the_rfc_dialect()
        .body(|world| {
            let instruction = without_instruction(world).env("AGENT_INSTRUCTION", INSTRUCTION);
            given_by("AGENT_INSTRUCTION", expect_instruction(instruction))?;
            let launch = world.once(&config()).without(Setting::Endpoint);
            let endpoint = launch.env("INTELLIGENCE", world.model_url());
            given_by("INTELLIGENCE", expect_instruction(endpoint))
        })
}
