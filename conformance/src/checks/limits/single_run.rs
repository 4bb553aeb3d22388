//! The budgets of a single run, in `once` mode.

use super::support::{STEP_COST, TWO_STEPS, expect_spent, limited};
use crate::check::Check;
use crate::types::{Outcome, Setting, ensure_eq, ensure_none};
use crate::world::{Launch, Reply, World, config};

pub fn checks() -> Vec<Check> {
    vec![
        max_steps_ends_the_run(),
        max_tokens_ends_the_run(),
        tree_budget_ends_the_run(),
        flag_outranks_the_files_limit(),
        deadline_exits_124(),
        token_budgets_come_from_flags_and_variables(),
        deadline_comes_from_a_flag_and_a_variable(),
        exec_is_not_offered_unless_enabled(),
    ]
}

fn max_steps_ends_the_run() -> Check {
    Check::with_id("limits/max-steps-ends-the-run")
        .requirement("LIMIT-BUDGETS")
        .description(
            "With max_steps 3, have the model ask for a tool at every step. There are three model \
             calls, and the exit code is 7 or 3.",
        )
        .after("startup/a-run-calls-a-tool")
        .body(|world| expect_end_after(world, 3, world.once(&limited(world, Setting::MaxSteps, 3))))
}

fn max_tokens_ends_the_run() -> Check {
    Check::with_id("limits/max-tokens-ends-the-run")
        .requirement("LIMIT-BUDGETS")
        .description(
            "With max_tokens 50,000, have the model report 30,000 tokens at every step. There are \
             two model calls, and the exit code is 7 or 3.",
        )
        .after("startup/a-run-calls-a-tool")
        .body(|world| {
            let launch = world.once(
                &config()
                    .server(&world.inbox())
                    .set(Setting::MaxTokens, TWO_STEPS),
            );
            expect_end_after(world, 2, launch)
        })
}

fn tree_budget_ends_the_run() -> Check {
    Check::with_id("limits/tree-budget-ends-the-run")
        .requirement("LIMIT-BUDGETS")
        .description(
            "With tree_token_budget 50,000, have the model report 30,000 tokens at every step. \
             There are two model calls, and the exit code is 7 or 3.",
        )
        .after("startup/a-run-calls-a-tool")
        .body(|world| {
            expect_end_after(
                world,
                2,
                world.once(&limited(world, Setting::TreeBudget, TWO_STEPS)),
            )
        })
}

fn flag_outranks_the_files_limit() -> Check {
    Check::with_id("limits/flag-outranks-the-files-limit")
        .requirement("PRECEDENCE")
        .description(
            "Set max_steps to 4 in the file, 3 by variable and 2 by flag. There are two model \
             calls.",
        )
        .after("limits/max-steps-ends-the-run")
        .after("startup/a-run-calls-a-tool")
        .body(|world| {
            let launch = world
                .once(&limited(world, Setting::MaxSteps, 4))
                .variable(Setting::MaxSteps, 3)
                .flag(Setting::MaxSteps, 2);
            expect_end_after(world, 2, launch)
        })
}

fn deadline_exits_124() -> Check {
    Check::with_id("limits/deadline-exits-124")
        .requirement("LIMIT-DEADLINE")
        .description("With deadline_secs 1, never answer the model call. The exit code is 124.")
        .after("startup/a-run-calls-a-tool")
        .body(|world| {
            world.model.hold();
            world
                .once(&config().set(Setting::Deadline, 1))
                .spawn()?
                .expect_exit(124)
        })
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
            let launches = [Setting::MaxTokens, Setting::TreeBudget]
                .map(|budget| launch.by_flag_and_variable(budget, TWO_STEPS));
            world.judge_each_expressible(
                launches
                    .concat()
                    .into_iter()
                    .map(|launch| expect_end_after(world, 2, launch)),
            )
        })
}

fn deadline_comes_from_a_flag_and_a_variable() -> Check {
    Check::with_id("limits/deadline-comes-from-a-flag-and-a-variable")
        .requirement("LIMIT-DEADLINE")
        .description(
            "Set a deadline of 1s by --deadline, then by AGENT_DEADLINE, and never answer the \
             model call. Each exits 124.",
        )
        .after("limits/deadline-exits-124")
        .after("startup/a-run-calls-a-tool")
        .body(|world| {
            world.model.hold();
            let launches = world
                .once(&config())
                .by_flag_and_variable(Setting::Deadline, "1s");
            world.judge_each_expressible(
                launches
                    .into_iter()
                    .map(|launch| launch.finish()?.expect_exit(124)),
            )
        })
}

fn exec_is_not_offered_unless_enabled() -> Check {
    Check::with_id("limits/exec-is-not-offered-unless-enabled")
        .requirement("EXEC-OPT-IN")
        .description("Run without --enable-exec. The model is offered no exec tool.")
        .after("startup/a-run-calls-a-tool")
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
    let finished = process.finish()?;
    ensure_eq(
        "the number of model calls",
        steps,
        world.calls(process.started).len(),
    )?;
    expect_spent(&finished)
}
