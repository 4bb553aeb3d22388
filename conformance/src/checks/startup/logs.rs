//! What stderr holds.

use super::CALLS_TOOLS;
use crate::check::{Check, Outcome, ensure, ensure_eq, ensure_none};
use crate::checks::after;
use crate::checks::drain::DRAINS;
use crate::world::{ANSWER, Config, Finished, INSTRUCTION, Invariant, Launch, World};

pub fn checks() -> Vec<Check> {
    let checks = [
        Check::new("startup/log-lines-are-json", "LOG-FORMAT", "Take a daemon through a run with a tool call and stop it. There and in every other sandbox, each line of stderr is a JSON object with ts, level and event.", log_lines_are_json).watches(Invariant::WellFormedLog),
        Check::new("startup/log-lines-say-who-wrote-them", "LOG-IDENTITY", "Start a daemon with --run-id. Each line after start-up has that run_id, and agent_id, agent_path, comp and pid.", log_lines_say_who_wrote_them),
        Check::new("startup/lifecycle-events-are-logged", "LOG-EVENTS", "Take a daemon through a run and stop it. It logs proc.start, config.loaded, mcp.connect, proc.ready and proc.exit.", lifecycle_events_are_logged),
        Check::new("startup/work-events-are-logged", "LOG-EVENTS", "At log_level debug, take a daemon through a run with a tool call. It logs subscribe, trigger.fired, tool.call and tool.result.", work_events_are_logged),
Check::new("startup/log-level-comes-from-a-flag-and-a-variable", "PRECEDENCE", "Over a file's level of debug, give warn by --log-level, then by AGENT_LOG_LEVEL. No run's event is at info or below.", log_level_comes_from_a_flag_and_a_variable),
        Check::new("startup/prompts-are-not-logged", "LOG-NO-CONTENT", "Take a daemon through a run with a tool call. Its log holds no instruction, argument, result or answer.", prompts_are_not_logged),
    ];
    after(DRAINS, after(CALLS_TOOLS, checks))
}

fn whole_life(world: &World, launch: Launch) -> Outcome<Finished> {
    let daemon = launch.start()?;
    daemon.expect_tool_works(&world.inbox())?;
    daemon.stop()?;
    daemon.finish()
}

fn log_lines_are_json(world: &World) -> Outcome {
    let finished = whole_life(world, world.reactive(&world.inbox_config()))?;
    ensure(!finished.stderr.is_empty(), "a log on stderr", "nothing")
}

fn log_lines_say_who_wrote_them(world: &World) -> Outcome {
    let finished = whole_life(world, world.reactive(&world.inbox_config()).flag("--run-id", "run-7"))?;
    ensure(!finished.events.is_empty(), "events on stderr", "none")?;
    for event in finished.events.iter().filter(|event| event.name() != "config.warn") {
        let missing = ["agent_id", "agent_path", "comp", "pid"].into_iter().find(|field| event[*field].is_null());
        ensure(missing.is_none(), format!("a field {}", missing.unwrap_or_default()), event.line())?;
        ensure_eq(&format!("the run_id of {}", event.name()), "run-7", event.text("run_id"))?;
    }
    Ok(())
}

fn lifecycle_events_are_logged(world: &World) -> Outcome {
    expect_events(
        world,
        &world.inbox_config(),
        &["proc.start", "config.loaded", "mcp.connect", "proc.ready", "proc.exit"],
    )
}

fn work_events_are_logged(world: &World) -> Outcome {
    let verbose = world.inbox_config().set("log_level", "debug");
    expect_events(world, &verbose, &["subscribe", "trigger.fired", "tool.call", "tool.result"])
}

fn expect_events(world: &World, config: &Config, names: &[&str]) -> Outcome {
    let finished = whole_life(world, world.reactive(config))?;
    let missing = names.iter().filter(|name| finished.named(name).next().is_none());
    ensure_none(&format!("the events {}", names.join(", ")), missing.map(|name| format!("no {name}")))
}

fn prompts_are_not_logged(world: &World) -> Outcome {
    let finished = whole_life(world, world.reactive(&world.inbox_config()))?;
    let contents = [INSTRUCTION, ANSWER, "quince-", &world.inbox().result()].map(String::from);
    let telling = finished.stderr.iter().filter(|line| contents.iter().any(|text| line.contains(text)));
    ensure_none("a log without prompts, arguments or results", telling)
}

fn log_level_comes_from_a_flag_and_a_variable(world: &World) -> Outcome {
    let launch = world.reactive(&world.inbox_config().set("log_level", "debug"));
    launch.by_flag_and_variable("--log-level", "warn").into_iter().try_for_each(|launch| {
        let daemon = launch.start()?;
        let since = world.mark();
        daemon.expect_tool_works(&world.inbox())?;
        daemon.stop()?;
        // The process may announce its own start and end at any level.
        let of_runs = ["trigger.", "tool.", "intel."].map(|prefix| daemon.events(since, prefix)).concat();
        ensure_none("no event below warn", of_runs.into_iter().filter(|event| !event.is_complaint()))
    })
}
