//! Shows which source of a setting has won.

use crate::types::{Outcome, Setting, ensure};
use crate::world::{INSTRUCTION, Launch, World, config};

pub fn without_instruction<'w>(world: &'w World) -> Launch<'w> {
    world.once(&config()).without(Setting::Instruction)
}

pub fn expect_model(launch: Launch) -> Outcome {
    launch.first_call()?.expect_model("chosen")
}

pub fn expect_instruction(launch: Launch) -> Outcome {
    let call = launch.first_call()?;
    ensure(
        call.text().contains(INSTRUCTION),
        "the instruction in the request",
        call.text(),
    )
}
