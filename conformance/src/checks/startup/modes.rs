//! The four modes, each at its simplest.

use crate::check::Check;
use crate::types::{Field, Mode, Outcome, ensure, ensure_eq, ensure_none};
use crate::world::{ANSWER, INSTRUCTION, World, config};

pub fn checks() -> Vec<Check> {
    vec![
        once_calls_the_model(),
        once_prints_the_answer(),
        a_run_calls_a_tool(),
        reactive_runs_on_an_update(),
        loop_runs_again(),
        schedule_runs_by_the_clock(),
    ]
}

fn once_calls_the_model() -> Check {
    Check::with_id("startup/once-calls-the-model")
        .requirement("MODE-ONCE")
        .description(
            "Run with a file that names a model. The endpoint gets that model and the instruction, \
             and the exit code is 0.",
        )
        .body(|world| {
            let call = world
                .once(&config().model("named-in-the-file"))
                .first_call()?;
            call.expect_model("named-in-the-file")?;
            ensure(
                call.text().contains(INSTRUCTION),
                "the instruction in the request",
                call.text(),
            )
        })
}

fn once_prints_the_answer() -> Check {
    Check::with_id("startup/once-prints-the-answer")
        .requirement("MODE-ONCE")
        .description(
            "Run once. There is one model call, and stdout holds its answer and no log line.",
        )
        .after("startup/once-calls-the-model")
        .body(|world| {
            let process = world.once(&config()).spawn()?;
            let stdout = process.finish()?.stdout;
            ensure(
                stdout.contains(ANSWER),
                "the model's answer on stdout",
                format!("{stdout:?}"),
            )?;
            let field = format!("{:?}", world.dialect().field(Field::Event)?[0]);
            ensure_none(
                "no log line on stdout",
                stdout.lines().filter(|line| line.contains(&field)),
            )?;
            ensure_eq(
                "the number of model calls",
                1,
                world.calls(process.started).len(),
            )
        })
}

fn a_run_calls_a_tool() -> Check {
    Check::with_id("startup/a-run-calls-a-tool")
        .requirement("RUN-TOOLS")
        .description(
            "Run once with a server. The model asks for its tool; the server gets the arguments \
             and the model gets the result.",
        )
        .after("startup/once-calls-the-model")
        .body(|world| {
            let (server, since) = (world.inbox(), world.mark());
            world.model.use_tool_once(&server);
            world
                .once(&config().server(&server))
                .first_call()?
                .expect_tool(&server.tool())?;
            let calls = server.requests(since, "tools/call");
            let arguments: Vec<_> = calls
                .iter()
                .map(|params| params["arguments"]["query"].clone())
                .collect();
            ensure_eq(
                "the queries that reached the server",
                ["quince-1.0"],
                arguments,
            )?;
            world.step(2)?.expect_result_from(&server)
        })
}

fn reactive_runs_on_an_update() -> Check {
    Check::with_id("startup/reactive-runs-on-an-update")
        .requirement("MODE-REACTIVE")
        .description(
            "Start in reactive mode with one subscription. Each of two updates leads to a model \
             call.",
        )
        .after("startup/once-calls-the-model")
        .body(|world| {
            let daemon = world.inbox_launch().start()?;
            daemon.next_call()?;
            daemon.next_call().map(drop)
        })
}

fn loop_runs_again() -> Check {
    Check::with_id("startup/loop-runs-again")
        .requirement("MODE-PERIODIC")
        .description(
            "Start in loop mode with an interval of 1 s. Runs repeat, and none comes early.",
        )
        .after("startup/once-calls-the-model")
        .slow()
        .body(|world| runs_again(world, Mode::Loop))
}

fn schedule_runs_by_the_clock() -> Check {
    Check::with_id("startup/schedule-runs-by-the-clock")
        .requirement("MODE-PERIODIC")
        .description(
            "Start in schedule mode with an interval of 1 s. Runs repeat, and none comes early.",
        )
        .after("startup/once-calls-the-model")
        .slow()
        .body(|world| runs_again(world, Mode::Schedule))
}

fn runs_again(world: &World, mode: Mode) -> Outcome {
    let began = std::time::Instant::now();
    let daemon = world.periodic(mode, &config()).spawn()?;
    daemon.expect_call(daemon.started)?;
    let third = daemon.expect(daemon.started, "two more runs", |fact| {
        fact.call().filter(|call| call.number == 3)
    })?;
    // Measured from the start, so a slow machine can only lengthen it. A clock may tick at once and
    // again at the next whole second, so only the third run must be an interval away.
    let waited = third.arrived - began;
    ensure(
        waited.as_millis() >= 900,
        "runs an interval apart",
        format!("three within {waited:.0?}"),
    )
}
