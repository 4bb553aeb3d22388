//! The budgets of a single run, in `once` mode.

use super::support::TWO_STEPS;
use crate::check::Check;
use crate::types::{Outcome, Setting, ensure_eq, ensure_none};
use crate::world::{Launch, Reply, STEP_COST, World, config};

pub fn checks() -> Vec<Check> {
    vec![
        token_budgets_come_from_flags_and_variables(),
        deadline_comes_from_a_flag_and_a_variable(),
        exec_is_not_offered_unless_enabled(),
    ]
}

fn token_budgets_come_from_flags_and_variables() -> Check {
    Check::with_id("limits/token-budgets-come-from-flags-and-variables")
        .requirement("LIMIT-BUDGETS")
        .description(
            "Set a budget of 50,000 tokens by --max-tokens, by --tree-token-budget and by their \
             variables, in turn. Each run makes two model calls of 30,000 tokens.",
        )
        .after("limits/max-tokens-ends-the-run")
        .after_unless_skipped("limits/tree-budget-ends-the-run")
        .after("startup/a-run-calls-a-tool")
        .body(|world| {
            let launch = world.once(&config().server(&world.inbox()));
            let budgets = [Setting::MaxTokens, Setting::TreeBudget];
            world.judge_by_flag_and_variable(&launch, &budgets, TWO_STEPS, |launch| {
                expect_end_after(world, 2, launch)
            })
        })
}

fn deadline_comes_from_a_flag_and_a_variable() -> Check {
    Check::with_id("limits/deadline-comes-from-a-flag-and-a-variable")
        .requirement("LIMIT-DEADLINE")
        .description(
            "Set a deadline of 1s by --deadline, then by AGENT_DEADLINE, and never answer the \
             model call. Each exits 124 or 7.",
        )
        .after("limits/deadline-exits-124")
        .body(|world| {
            world.model.hold();
            let launch = world.once(&config());
            world.judge_by_flag_and_variable(&launch, &[Setting::Deadline], "1s", |launch| {
                launch.finish()?.expect_out_of_time()
            })
        })
}

fn exec_is_not_offered_unless_enabled() -> Check {
    Check::with_id("limits/exec-is-not-offered-unless-enabled")
        .requirement("EXEC-OPT-IN")
        .description("Run without --enable-exec. The model is offered no exec tool.")
        .after("startup/once-calls-the-model")
        .body(|world| {
            let call = world.once(&config()).first_call()?;
            ensure_none(
                "no exec tool",
                call.tools().into_iter().filter(|name| *name == "exec"),
            )
        })
}

fn expect_end_after(world: &World, steps: usize, launch: Launch) -> Outcome {
    let tool = world.inbox().tool();
    world.model.reply_with(move |call| {
        let offered = call.tool(&tool).filter(|_| call.step() <= steps + 1);
        Some(offered.map_or(Reply::Answer, |name| {
            call.tool_request(name).costing(STEP_COST)
        }))
    });
    let process = launch.spawn()?;
    process.finish()?;
    ensure_eq(
        "the number of model calls",
        steps,
        world.calls(process.started).len(),
    )
}
