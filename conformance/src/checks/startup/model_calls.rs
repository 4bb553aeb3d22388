//! Model calls that would work at a real endpoint, and not only at a lenient mock.

use serde_json::json;

use crate::check::Check;
use crate::types::{Capability, Setting, ensure};
use crate::world::{Invariant, Reply, STEP_COST, config};

/// Far more steps than the budget has room for, however roughly a target estimates them.
const MANY_STEPS: usize = 8;

pub fn checks() -> Vec<Check> {
    vec![
        model_calls_are_well_formed(),
        budget_needs_no_unasked_usage(),
    ]
}

fn model_calls_are_well_formed() -> Check {
    Check::with_id("startup/model-calls-are-well-formed")
        .requirement("ENDPOINT-WELL-FORMED")
        .description(
            "In each API that the target offers, take a run through a step with two tool calls. In \
             this sandbox and every other, the mock model gets no request that a real endpoint \
             would refuse.",
        )
        .after("startup/a-run-calls-a-tool")
        .watches(Invariant::WellFormedModelCalls)
        .body(|world| {
            world.model.reply_with(|call| {
                let tools = call.request_for_each_tool().filter(|_| call.step() == 1);
                tools.or(Some(Reply::Answer))
            });
            let (inbox, other) = (world.inbox(), world.server("other")?);
            let launch = world.once(&config().server(&inbox).server(&other));
            launch.clone().finish()?;
            if world.offers(Capability::Anthropic) {
                let launch = launch.set(Setting::Endpoint, world.url("/v1/messages"));
                let finished = launch.set(Setting::ModelApi, "anthropic").finish();
                world.if_expressible(finished)?;
            }
            world.expect_flawless_model_calls()
        })
}

fn budget_needs_no_unasked_usage() -> Check {
    Check::with_id("startup/budget-needs-no-unasked-usage")
        .requirement("LIMIT-BUDGETS")
        .description(
            "As OpenAI does, report no usage to a target that streams without asking for it. Make \
             each such reply as long as 30,000 tokens. A budget of 50,000 still ends the run.",
        )
        .after("limits/max-tokens-ends-the-run")
        .body(|world| {
            let inbox = world.inbox();
            let tool = inbox.tool();
            world.model.withhold_unasked_usage();
            world.model.reply_with(move |call| {
                let Some(name) = call.tool(&tool).filter(|_| call.step() < MANY_STEPS) else {
                    return Some(Reply::Answer);
                };
                let reply = call.tool_request(name).costing(STEP_COST);
                if call.is_owed_usage() {
                    return Some(reply);
                }
                let mut arguments = reply.uses()[0].arguments.clone();
                arguments["notes"] = json!(" jam".repeat(STEP_COST as usize));
                Some(reply.with_arguments(arguments))
            });
            let budgeted = config().server(&inbox).set(Setting::MaxTokens, 50_000);
            let process = world.once(&budgeted).spawn()?;
            let finished = process.finish()?;
            let calls = world.calls(process.started).len();
            ensure(
                calls < MANY_STEPS,
                "a target that streams to ask for usage (stream_options.include_usage), or to \
                 estimate it",
                format!("{calls} model calls, far beyond the budget"),
            )?;
            finished.expect_spent()
        })
}
