//! Each timer of a daemon, with each thing that can happen again and again while it runs. None of
//! them puts the timer off, and none fires it.

use std::time::{Duration, Instant};

use serde_json::json;

use super::support::{Change, Name, has, named};
use crate::checks::tables::Table;
use crate::types::{EventKind, Mode, Outcome, Setting, ensure_none, mismatch};
use crate::world::{Client, Config, Control, Daemon, Fact, Launch, Mark, World, config};

const LONGEST_PAUSE: Duration = Duration::from_millis(250);

pub fn table() -> Table<Change<()>> {
    let periodic = |name, after| {
        named(name)
            .after(after)
            .is(&["periodic"])
            .not_with(&["drain-method", "update", "step"])
    };
    let timers = vec![
        periodic("schedule", &["reload/works-in-schedule-mode"]),
        periodic("loop", &["reload/works-in-loop-mode"]),
        periodic("hourly-schedule", &["reload/works-in-schedule-mode"]),
        periodic("hourly-loop", &["reload/works-in-loop-mode"]).citing("MODE-LOOP-WAITS"),
        named("quiesce")
            .citing("RELOAD-QUIESCE")
            .after(&["reload/applies-at-the-quiesce-timeout"])
            .not_with(&["drain-method", "invalid-file", "step"]),
        named("drain-timeout")
            .citing("DRAIN-BOUNDED")
            .after(&["drain/ends-at-its-timeout"])
            .not_with(&["invalid-file", "step"]),
        named("operators-drain")
            .citing("DRAIN-BOUNDED")
            .after(&["drain/ends-at-its-timeout", "control/drain-method-drains"])
            .is(&["method"])
            .not_with(&[
                "invalid-file",
                "step",
                "watched-write",
                "reload-method",
                "drain-method",
                "update",
            ]),
        named("deadline")
            .citing("LIMIT-DEADLINE")
            .after(&["limits/deadline-ends-a-daemons-run"])
            .not_with(&["drain-method", "invalid-file"]),
    ];
    let prods = vec![
        named("sighup").after(&["reload/sighup-applies-a-new-model"]),
        named("invalid-file").after(&["reload/invalid-file-changes-nothing"]),
        named("watched-write").after(&["watch/rename-reloads"]),
        named("reload-method")
            .after(&["control/reload-method-returns-the-outcome"])
            .is(&["method"]),
        named("drain-method")
            .after(&["control/drain-method-drains"])
            .is(&["method"]),
        named("update"),
        named("step").after(&["startup/a-run-calls-a-tool"]),
    ];
    let timers = timers.into_iter().map(Name::slow).collect();
    Table::new("routes/timers", "MODE-PERIODIC", vec![timers, prods], play)
        .words(
            "While the timer {0} runs, repeat {1}. The timer is neither put off nor fired by that.",
        )
        .after(&["startup/reactive-runs-on-an-update"])
}

fn play(world: &World, choices: &[&Name]) -> Outcome {
    let (timer, prod) = (choices[0].name, choices[1].name);
    let file = match timer {
        "deadline" => world
            .inbox_config()
            .set(Setting::Deadline, world.short_timeout().as_secs().max(2)),
        _ if has(choices, "periodic") => config(),
        _ => world.inbox_config(),
    };
    let mut launch = launch(world, timer, &file);
    if prod == "watched-write" {
        launch = launch.switch_on(Setting::Watch);
    }
    let mut control = has(choices, "method")
        .then(|| Control::new(world, Client::default()))
        .transpose()?;
    let daemon = control
        .iter()
        .fold(launch, |own, to| to.serve_from(own))
        .spawn()?;
    match timer {
        "hourly-schedule" => {
            let is_up = |fact: &Fact| {
                let is_ready = fact.event().is_some_and(|own| own.is(EventKind::Ready));
                (is_ready || fact.call().is_some()).then_some(())
            };
            daemon.look_for(
                world.timeout(),
                daemon.started,
                "a daemon that stays up",
                is_up,
            )?;
            daemon.allow_calls(daemon.started, 1)?;
        }
        _ if has(choices, "periodic") => drop(daemon.expect_call(daemon.started)?),
        _ => daemon.await_idle(1)?,
    }
    control
        .iter_mut()
        .try_for_each(|own| own.connect(&daemon))?;
    let since = world.mark();
    match timer {
        "quiesce" => daemon
            .hold_a_new_run()
            .and(daemon.begin_reload(&file.model("new")))
            .map(drop)?,
        "drain-timeout" => daemon
            .hold_a_new_run()
            .and(daemon.begin_drain())
            .map(drop)?,
        "operators-drain" => {
            daemon.hold_a_new_run()?;
            control.iter().try_for_each(|own| {
                own.call("a2a.Drain", json!({"deadline_ms": 600_000}))
                    .map(drop)
            })?;
        }
        "deadline" => drop(daemon.hold_a_new_run()?),
        _ => {}
    }

    let is_a_drain = ["drain-timeout", "operators-drain"].contains(&timer);
    let within = match is_a_drain {
        true => daemon.stop_timeout(),
        false => daemon.reload_timeout() + world.short_timeout(),
    };
    // These timers do not grow for a slow target, and must not fit between two prods.
    let pause = match is_a_drain || timer == "quiesce" {
        true => LONGEST_PAUSE.min(world.reaction_time() / 2),
        false => world.reaction_time() / 2,
    };
    let deadline = Instant::now() + within;
    for count in 1.. {
        let (before, next) = (world.mark(), file.model(&format!("model-{count}")));
        // An operator can shorten a drain, but not lengthen it.
        let params = if prod == "drain-method" && count % 2 == 0 {
            json!({"deadline_ms": 600_000})
        } else {
            json!({})
        };
        let call = |method| {
            control
                .iter()
                .try_for_each(|own| own.call_in_background(method, params.clone()))
        };
        match prod {
            "sighup" => drop(daemon.request_reload_with(&next)?),
            "invalid-file" => drop(daemon.request_reload_with(&next.with_typo())?),
            "watched-write" => world.write_config(&next)?,
            "reload-method" => world.write_config(&next).and(call("a2a.Reload"))?,
            "drain-method" => call("a2a.Drain")?,
            "update" => drop(world.inbox().update()),
            _ => world
                .calls(since)
                .last()
                .into_iter()
                .try_for_each(|own| own.ask_for(&world.inbox()).map(drop))?,
        }
        // No run need begin during a reload, so each leaves some time free.
        if has(choices, "periodic") {
            daemon.allow_reaction(before, EventKind::ReloadApplied)?;
        }
        world
            .timeline
            .find(world.mark(), pause, |fact| daemon.exit_in(fact))?;
        if timer.starts_with("hourly") && count == 2 {
            daemon.expect_alive()?;
            // The run at the start may be late.
            let calls = world.calls(daemon.started).into_iter().skip(1);
            return ensure_none("no run before the interval is up", calls);
        } else if has_fired(world, &daemon, timer, since) {
            break;
        } else if let Some(exit) = daemon.exit() {
            return Err(mismatch("the daemon to be still running", exit));
        } else if Instant::now() >= deadline {
            return Err(mismatch(
                format!("the {timer} to fire"),
                format!("nothing of the kind within {count} times {prod}"),
            ));
        }
    }
    Ok(())
}

fn launch<'w>(world: &'w World, timer: &str, file: &Config) -> Launch<'w> {
    match timer {
        "schedule" => world.periodic(Mode::Schedule, file),
        "loop" => world.periodic(Mode::Loop, file),
        "hourly-schedule" => world
            .periodic(Mode::Schedule, file)
            .set(Setting::Interval, "3600s"),
        "hourly-loop" => world
            .periodic(Mode::Loop, file)
            .set(Setting::Interval, "3600s"),
        "drain-timeout" | "operators-drain" => world.reactive(file).timeouts(1, 2),
        _ => world.reactive(file).short_quiesce(),
    }
}

fn has_fired(world: &World, daemon: &Daemon, timer: &str, since: Mark) -> bool {
    let has_logged = |kind| !daemon.events(since, |own| own.is(kind)).is_empty();
    let calls = world.calls(since);
    match timer {
        "quiesce" => has_logged(EventKind::ReloadApplied),
        "drain-timeout" | "operators-drain" => daemon.exit().is_some(),
        "deadline" => {
            let ends = world.timeline.collect(since, |fact| match fact {
                Fact::CallEnded { reply, .. } => Some(reply.is_none()),
                _ => None,
            });
            has_logged(EventKind::LimitReached) || ends.contains(&true) || ends.len() >= calls.len()
        }
        // The first may have been under way.
        _ => !timer.starts_with("hourly") && calls.len() >= 2,
    }
}
