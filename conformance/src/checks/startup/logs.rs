//! What stderr holds.

use super::CALLS_TOOLS;
use crate::check::{Check, Outcome, ensure, ensure_none};
use crate::checks::after;
use crate::checks::drain::DRAINS;
use crate::dialect::{EventKind, Field, Setting};
use crate::world::{ANSWER, Config, Event, Finished, INSTRUCTION, Invariant, Launch, World};

pub fn checks() -> Vec<Check> {
    let checks = [
        Check::new("startup/log-lines-are-json", "LOG-FORMAT", "Take a daemon through a run with a tool call and stop it. There and in every other sandbox, each line of stderr is a JSON object with ts, level and event.", log_lines_are_json).watches(Invariant::WellFormedLog),
        Check::new("startup/log-lines-say-who-wrote-them", "LOG-IDENTITY", "Start a daemon with --run-id. Each line after start-up has that run_id, and agent_id, agent_path, comp and pid.", log_lines_say_who_wrote_them),
        Check::new("startup/lifecycle-events-are-logged", "LOG-EVENTS", "Take a daemon through a run and stop it. It logs proc.start, config.loaded, mcp.connect, proc.ready and proc.exit.", lifecycle_events_are_logged),
        Check::new("startup/work-events-are-logged", "LOG-EVENTS", "At log_level debug, take a daemon through a run with a tool call. It logs subscribe, trigger.fired, tool.call and tool.result.", work_events_are_logged),
Check::new("startup/log-level-comes-from-a-flag-and-a-variable", "PRECEDENCE", "Over a file's level of debug, give warn by --log-level, then by AGENT_LOG_LEVEL. No run's event is at info or below.", log_level_comes_from_a_flag_and_a_variable).uses(Field::Level),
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
    for field in [Field::Time, Field::Level] {
        world.if_spelt(world.dialect().require(field))?;
    }
    let finished = whole_life(world, world.reactive(&world.inbox_config()))?;
    ensure(!finished.stderr.is_empty(), "a log on stderr", "nothing")
}

fn log_lines_say_who_wrote_them(world: &World) -> Outcome {
    let finished = whole_life(
        world,
        world
            .reactive(&world.inbox_config())
            .set(Setting::RunId, "run-7"),
    )?;
    ensure(!finished.events.is_empty(), "events on stderr", "none")?;
    finished
        .events
        .iter()
        .filter(|event| !event.is_config_warning())
        .try_for_each(|event| {
            let has_identity = world
                .dialect()
                .field(Field::Identity)
                .map_err(Into::into)
                .and_then(|names| {
                    names.iter().try_for_each(|name| {
                        ensure(
                            !event.own(name).is_null(),
                            format!("a field {name}"),
                            event.line(),
                        )
                    })
                });
            world.each_spelt([
                has_identity,
                event.expect_that(Field::RunId, "run-7", |id| id == "run-7"),
            ])
        })
}

fn lifecycle_events_are_logged(world: &World) -> Outcome {
    expect_events(
        world,
        &world.inbox_config(),
        &[
            EventKind::Start,
            EventKind::ConfigLoaded,
            EventKind::ServerConnected,
            EventKind::Ready,
            EventKind::Exit,
        ],
    )
}

fn work_events_are_logged(world: &World) -> Outcome {
    let verbose = world.inbox_config().set(Setting::LogLevel, "debug");
    expect_events(
        world,
        &verbose,
        &[
            EventKind::Subscribed,
            EventKind::Triggered,
            EventKind::ToolCall,
            EventKind::ToolResult,
        ],
    )
}

fn expect_events(world: &World, config: &Config, kinds: &[EventKind]) -> Outcome {
    let finished = whole_life(world, world.reactive(config))?;
    world.each_spelt(kinds.iter().map(|&kind| {
        ensure(
            finished.logged(kind).next().is_some(),
            format!("a {} event", world.dialect().event(kind)?),
            "none",
        )
    }))
}

fn prompts_are_not_logged(world: &World) -> Outcome {
    let finished = whole_life(world, world.reactive(&world.inbox_config()))?;
    let contents = [INSTRUCTION, ANSWER, "quince-", &world.inbox().result()].map(String::from);
    let telling = finished
        .stderr
        .iter()
        .filter(|line| contents.iter().any(|text| line.contains(text)));
    ensure_none("a log without prompts, arguments or results", telling)
}

fn log_level_comes_from_a_flag_and_a_variable(world: &World) -> Outcome {
    let launch = world.reactive(&world.inbox_config().set(Setting::LogLevel, "debug"));
    world.each_spelt(
        launch
            .by_flag_and_variable(Setting::LogLevel, "warn")
            .into_iter()
            .map(|launch| {
                let daemon = launch.start()?;
                let since = world.mark();
                daemon.expect_tool_works(&world.inbox())?;
                daemon.stop()?;
                // The process may announce its own start and end at any level.
                let of_runs = daemon.events(since, Event::is_about_a_run);
                ensure_none(
                    "no event below warn",
                    of_runs.into_iter().filter(|event| !event.is_complaint()),
                )
            }),
    )
}
