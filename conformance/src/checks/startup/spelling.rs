//! Checks of RFC 0017's own names, which may therefore use those names literally.

use super::support::{expect_instruction, expect_model, without_instruction};
use crate::check::Check;
use crate::types::Setting;
use crate::world::{INSTRUCTION, config};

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
        .description("Set AGENT_INSTRUCTION, and INTELLIGENCE without a prefix. The run uses both.")
        .after("startup/once-calls-the-model")
        .only_in_the_rfc_dialect()
        .body(|world| {
            let launch = without_instruction(world).without(Setting::Endpoint);
            expect_instruction(
                launch
                    .env("AGENT_INSTRUCTION", INSTRUCTION)
                    .env("INTELLIGENCE", world.model_url()),
            )
        })
}
