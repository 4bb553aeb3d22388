//! Replies in which the model does not come to the end of an answer.

use crate::check::Check;
use crate::process::Exit;
use crate::types::{Capability, Outcome, Setting, ensure};
use crate::world::{Launch, Reply, StopReason, World, config};

pub fn checks() -> Vec<Check> {
    vec![
        cut_off_answer_is_no_success(),
        anthropic_cut_off_answer_is_no_success(),
        filtered_answer_is_no_success(),
    ]
}

fn cut_off_answer_is_no_success() -> Check {
    Check::with_id("startup/cut-off-answer-is-no-success")
        .requirement("ENDPOINT-CUT-OFF")
        .description(
            "Run once, and cut the answer off at the limit on its length. The run asks again, or \
             the exit code is not 0.",
        )
        .after("startup/once-calls-the-model")
        .body(|world| expect_no_success(world, world.once(&config()), StopReason::CutOff))
}

fn anthropic_cut_off_answer_is_no_success() -> Check {
    Check::with_id("startup/anthropic-cut-off-answer-is-no-success")
        .requirement("ENDPOINT-CUT-OFF")
        .description(
            "Run once in the anthropic dialect, and stop the answer with max_tokens. The run asks \
             again, or the exit code is not 0.",
        )
        .after("startup/anthropic-dialect-calls-a-tool")
        .needs(Capability::Anthropic)
        .body(|world| {
            let launch = world
                .once(&config())
                .set(Setting::Endpoint, world.url("/v1/messages"))
                .set(Setting::ModelApi, "anthropic")
                .with_token(world.secret("anthropic"));
            expect_no_success(world, launch, StopReason::CutOff)
        })
}

fn filtered_answer_is_no_success() -> Check {
    Check::with_id("startup/filtered-answer-is-no-success")
        .requirement("ENDPOINT-STOP-REASONS")
        .description(
            "Run once, and have the provider's content filter stop the answer. The run asks \
             again, or the exit code is not 0.",
        )
        .after("startup/once-calls-the-model")
        .body(|world| expect_no_success(world, world.once(&config()), StopReason::Filtered))
}

/// A run that asks again gets a whole answer, and may then succeed.
fn expect_no_success(world: &World, launch: Launch, ending: StopReason) -> Outcome {
    world.model.script([Reply::Answer.ending(ending)]);
    let process = launch.spawn()?;
    process.expect_call(process.started)?;
    let finished = process.finish()?;
    let has_asked_again = world.calls(process.started).len() > 1;
    ensure(
        matches!(finished.exit, Exit::Code(code) if code != 0 || has_asked_again),
        "another call, or an exit code other than 0, after half an answer",
        finished,
    )
}
