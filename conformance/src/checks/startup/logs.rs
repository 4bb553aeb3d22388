//! What stderr holds.

use crate::check::Check;
use crate::types::{EventKind, Field, Outcome, Setting, ensure, ensure_none};
use crate::world::{ANSWER, Config, Event, Finished, INSTRUCTION, Invariant, Launch, World};

pub fn checks() -> Vec<Check> {
    vec![
        log_lines_are_json(),
        log_lines_say_who_wrote_them(),
        lifecycle_events_are_logged(),
        work_events_are_logged(),
        log_level_comes_from_a_flag_and_a_variable(),
        prompts_are_not_logged(),
    ]
}

fn log_lines_are_json() -> Check {
    Check::with_id("startup/log-lines-are-json")
        .requirement("LOG-FORMAT")
        .description(
            "Take a daemon through a run with a tool call and stop it. In this sandbox and every \
             other, each line of stderr is a JSON object with ts, level and event.",
        )
        .after("startup/a-run-calls-a-tool")
        .after("drain/sigterm-exits-0-when-idle")
        .watches(Invariant::WellFormedLog)
        .body(|world| {
            for field in [Field::Time, Field::Level] {
                world.if_expressible(world.dialect().require(field))?;
            }
            let finished = run_and_stop(world, world.inbox_launch())?;
            ensure(!finished.stderr.is_empty(), "a log on stderr", "nothing")
        })
}

fn log_lines_say_who_wrote_them() -> Check {
    Check::with_id("startup/log-lines-say-who-wrote-them")
        .requirement("LOG-IDENTITY")
        .description(
            "Start a daemon with --run-id. Each line after start-up has that run_id, and agent_id, \
             agent_path, comp and pid.",
        )
        .after("startup/a-run-calls-a-tool")
        .after("drain/sigterm-exits-0-when-idle")
        .body(|world| {
            let finished = run_and_stop(world, world.inbox_launch().set(Setting::RunId, "run-7"))?;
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
                    world.judge_each_expressible([
                        has_identity,
                        event.expect_that(Field::RunId, "run-7", |id| id == "run-7"),
                    ])
                })
        })
}

fn lifecycle_events_are_logged() -> Check {
    Check::with_id("startup/lifecycle-events-are-logged")
        .requirement("LOG-EVENTS")
        .description(
            "Take a daemon through a run and stop it. It logs proc.start, config.loaded, \
             mcp.connect, proc.ready and proc.exit.",
        )
        .after("startup/a-run-calls-a-tool")
        .after("drain/sigterm-exits-0-when-idle")
        .body(|world| {
            let kinds = [
                EventKind::Start,
                EventKind::ConfigLoaded,
                EventKind::ServerConnected,
                EventKind::Ready,
                EventKind::Exit,
            ];
            expect_events(world, &world.inbox_config(), &kinds)
        })
}

fn work_events_are_logged() -> Check {
    Check::with_id("startup/work-events-are-logged")
        .requirement("LOG-EVENTS")
        .description(
            "At log_level debug, take a daemon through a run with a tool call. It logs subscribe, \
             trigger.fired, tool.call and tool.result.",
        )
        .after("startup/a-run-calls-a-tool")
        .after("drain/sigterm-exits-0-when-idle")
        .body(|world| {
            let verbose = world.inbox_config().set(Setting::LogLevel, "debug");
            let kinds = [
                EventKind::Subscribed,
                EventKind::Triggered,
                EventKind::ToolCall,
                EventKind::ToolResult,
            ];
            expect_events(world, &verbose, &kinds)
        })
}

fn log_level_comes_from_a_flag_and_a_variable() -> Check {
    Check::with_id("startup/log-level-comes-from-a-flag-and-a-variable")
        .requirement("PRECEDENCE")
        .description(
            "With log_level debug in the file, set warn by --log-level, then by AGENT_LOG_LEVEL. \
             No event of a run is logged at info or below.",
        )
        .after("startup/a-run-calls-a-tool")
        .after("drain/sigterm-exits-0-when-idle")
        .uses(Field::Level)
        .body(|world| {
            let launch = world.reactive(&world.inbox_config().set(Setting::LogLevel, "debug"));
            world.judge_by_flag_and_variable(&launch, &[Setting::LogLevel], "warn", |launch| {
                let daemon = launch.start()?;
                let since = world.mark();
                daemon.expect_tool_works(&world.inbox())?;
                daemon.stop()?;
                // The process may announce its own start and end at any level.
                let of_runs = daemon.events(since, Event::is_about_a_run);
                ensure_none(
                    "no event below warn",
                    of_runs
                        .into_iter()
                        .filter(|event| !event.is_warning_or_error()),
                )
            })
        })
}

fn prompts_are_not_logged() -> Check {
    Check::with_id("startup/prompts-are-not-logged")
        .requirement("LOG-NO-CONTENT")
        .description(
            "Take a daemon through a run with a tool call. Its log holds no instruction, argument, \
             result or answer.",
        )
        .after("startup/a-run-calls-a-tool")
        .after("drain/sigterm-exits-0-when-idle")
        .body(|world| {
            let finished = run_and_stop(world, world.inbox_launch())?;
            let contents =
                [INSTRUCTION, ANSWER, "quince-", &world.inbox().result()].map(String::from);
            let telling = finished
                .stderr
                .iter()
                .filter(|line| contents.iter().any(|text| line.contains(text)));
            ensure_none("a log without prompts, arguments or results", telling)
        })
}

fn run_and_stop(world: &World, launch: Launch) -> Outcome<Finished> {
    let daemon = launch.start()?;
    daemon.expect_tool_works(&world.inbox())?;
    daemon.stop()?;
    daemon.finish()
}

fn expect_events(world: &World, config: &Config, kinds: &[EventKind]) -> Outcome {
    let finished = run_and_stop(world, world.reactive(config))?;
    world.judge_each_expressible(kinds.iter().map(|&kind| {
        ensure(
            finished.logged(kind).next().is_some(),
            format!("a {} event", world.dialect().event(kind)?),
            "none",
        )
    }))
}
