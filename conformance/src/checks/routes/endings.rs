//! Each way in which a `once` run ends or goes on, at each point of the run.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::support::{Change, apis, apply, change, has, named, with_api};
use crate::checks::tables::{Choice, Table};
use crate::types::{Outcome, Setting, ensure, ensure_eq};
use crate::world::{ANSWER, Daemon, ModelCall, Reply, STEP_COST, World, config, spawn};

#[derive(Default)]
pub struct EndingTrial {
    /// The status that the call at that point gets. Without one, it is never answered.
    status: Option<u16>,
    limit: Option<(Setting, u64)>,
}

type Row = Choice<Change<EndingTrial>>;

const DEADLINE: Duration = Duration::from_secs(2);

pub fn table() -> Table<Change<EndingTrial>> {
    macro_rules! status {
        ($name:literal, $status:literal) => {
            change($name, |trial: &mut EndingTrial, _| {
                Ok(trial.status = Some($status))
            })
        };
    }
    macro_rules! limit {
        ($setting:expr, $value:expr) => {
            change($setting.into(), |trial: &mut EndingTrial, _| {
                Ok(trial.limit = Some(($setting, $value)))
            })
        };
    }
    let refusal = |row: Row| {
        row.citing("EXIT-ENDPOINT")
            .after(&["startup/refusing-endpoint-exits-4"])
            .is(&["refusal", "reply"])
    };
    let retried = |row: Row| {
        row.after(&[
            "startup/server-error-is-retried",
            "startup/rate-limit-is-retried",
        ])
        .is(&["reply"])
    };
    let budget = |row: Row| {
        row.citing("LIMIT-BUDGETS").is(&["budget"]).not_with(&[
            "first-step",
            "in-a-subagent",
            "in-a-tool-call",
        ])
    };
    let causes = vec![
        refusal(status!("status-401", 401)),
        refusal(status!("status-403", 403)),
        retried(status!("status-429", 429)).slow(),
        retried(status!("status-502", 502)),
        retried(status!("status-504", 504)),
        retried(status!("status-529", 529)),
        budget(limit!(Setting::MaxSteps, 2)).after(&[
            "limits/max-steps-ends-the-run",
            "limits/spent-budget-exits-7",
        ]),
        budget(limit!(Setting::MaxTokens, STEP_COST * 2 - 10_000)).after(&[
            "limits/max-tokens-ends-the-run",
            "limits/spent-budget-exits-7",
        ]),
        budget(limit!(Setting::TreeBudget, STEP_COST * 2 - 10_000)).after(&[
            "limits/tree-budget-ends-the-run",
            "limits/spent-budget-exits-7",
        ]),
        limit!(Setting::Deadline, DEADLINE.as_secs())
            .citing("LIMIT-DEADLINE")
            .after(&["limits/deadline-exits-124"])
            .slow(),
    ];
    let points = vec![
        named("first-step"),
        named("later-step"),
        named("after-a-retry").after(&["startup/server-error-is-retried"]),
        named("after-a-retry-in-each-step")
            .after(&["startup/server-error-is-retried"])
            .not_with(&[
                "refusal",
                "budget",
                "deadline",
                "status-429",
                "status-504",
                "status-529",
            ])
            .slow(),
        named("in-a-subagent")
            .after(&["limits/subagent-gets-its-instruction"])
            .not_with(&["refusal"]),
        named("in-a-tool-call").not_with(&["reply"]),
    ];
    Table::new(
        "routes/endings",
        "ENDPOINT-RETRIES",
        vec![causes, points, apis()],
        play,
    )
    .words(
        "In once mode, have {0} meet the run at the point {1}. The run ends with the \
             code for that, or tries again.",
    )
    .after(&["startup/a-run-calls-a-tool"])
}

fn play(world: &World, choices: &[&Row]) -> Outcome {
    let (trial, inbox) = (
        apply(EndingTrial::default(), world, choices)?,
        world.inbox(),
    );
    let (mut file, deadline) = (config().server(&inbox), world.short_timeout().max(DEADLINE));
    if let Some((limit, value)) = trial.limit {
        let is_deadline = limit == Setting::Deadline;
        let seconds = if is_deadline { deadline.as_secs() } else { 600 };
        file = file.set(limit, value).set(Setting::Deadline, seconds);
    }
    world.model.hold();
    let began = Instant::now();
    let daemon = with_api(world, world.once(&file), choices).spawn()?;
    let call = match reach_the_point(world, &daemon, choices) {
        // A slow target is out of time before it gets there, and must end all the same.
        Err(_) if has(choices, "deadline") && began.elapsed().as_secs() >= deadline.as_secs() => {
            return daemon.finish()?.expect_out_of_time();
        }
        call => call?,
    };
    let since = world.mark();
    match trial.status {
        None if has(choices, "budget") => {
            world.model.script([]);
            call.reply(ask(world, &call)?);
            daemon.finish()?.expect_spent()?;
            ensure_eq(
                "the number of calls beyond the budget",
                0,
                world.calls(since).len(),
            )
        }
        None => daemon
            .finish_within(world.timeout() + world.short_timeout())?
            .expect_out_of_time(),
        Some(status) if has(choices, "refusal") => {
            // Whether it may try again is for another check to say.
            world.model.reply_with(move |_| Some(failure(status)));
            call.reply(failure(status));
            daemon.finish_within(daemon.stop_timeout())?.expect_exit(4)
        }
        Some(status) => {
            world.model.script([]);
            call.reply(failure(status));
            let (finished, later) = (daemon.finish()?, world.calls(since));
            let is_repeated = later.first().is_some_and(|again| again.body == call.body);
            ensure(is_repeated, "the same call again", &finished)?;
            finished.expect_exit(0)?;
            ensure_eq("stdout", ANSWER, finished.stdout.trim())
        }
    }
}

/// Leads the run to the case's point, and returns the last call before it.
fn reach_the_point(world: &World, daemon: &Daemon, choices: &[&Row]) -> Outcome<Arc<ModelCall>> {
    let next = |call: &ModelCall, reply| daemon.expect_call(call.reply(reply));
    let mut call = daemon.expect_call(daemon.started)?;
    if has(choices, "after-a-retry") {
        call = next(&call, Reply::error(503, "try again"))?;
    }
    if has(choices, "later-step") || has(choices, "after-a-retry") {
        // A target may count the failed call as a step.
        let has_a_limit = has(choices, "budget") || has(choices, "deadline");
        match next(&call, ask(world, &call)?) {
            Err(_) if has_a_limit && daemon.exit().is_some() => {}
            second => call = second?,
        }
    } else if has(choices, "after-a-retry-in-each-step") {
        for _ in 0..5 {
            call = next(&call, Reply::error(503, "try again"))?;
            call = next(&call, ask(world, &call)?.costing(1))?;
        }
    } else if has(choices, "in-a-subagent") {
        call = next(
            &call,
            spawn(world.dialect(), &call).unwrap_or(Reply::Answer),
        )?;
    } else if has(choices, "in-a-tool-call") {
        world.inbox().hold("tools/call");
        call.reply(ask(world, &call)?);
    }
    Ok(call)
}

fn ask(world: &World, call: &ModelCall) -> Outcome<Reply> {
    let tool = call.expect_tool(&world.inbox().tool())?;
    Ok(call.tool_request(tool).costing(STEP_COST))
}

/// A gateway's page is no JSON, and may be empty.
fn failure(status: u16) -> Reply {
    let body = match status {
        401 | 502 => "<html>Not now</html>".into(),
        504 => String::new(),
        _ => return Reply::error(status, "not now"),
    };
    Reply::Raw { status, body }
}
