//! The four modes, and how a start can end.

use crate::check::{Check, Outcome, Stop, ensure, ensure_eq, ensure_none};
use crate::checks::after;
use crate::dialect::{EventKind, Field, Mode, ServerKey};
use crate::target::Capability::HotReload;
use crate::world::{ANSWER, Config, Fact, INSTRUCTION, Traffic, World, config, secret_in_variable};

pub const RUNS: &str = "startup/once-calls-the-model";
pub const CALLS_TOOLS: &str = "startup/a-run-calls-a-tool";
pub const REACTS: &str = "startup/reactive-runs-on-an-update";
pub const LOOPS: &str = "startup/loop-runs-again";
pub const SCHEDULES: &str = "startup/schedule-runs-by-the-clock";

pub fn checks() -> Vec<Check> {
    let root = Check::new(
        RUNS,
        "MODE-ONCE",
        "Run with a file that names a model. The endpoint gets that model and the instruction, and the exit code is 0.",
        once_calls_the_model,
    );
    let one_run = after(
        RUNS,
        [
            Check::new(
                "startup/once-prints-the-answer",
                "MODE-ONCE",
                "Run once. There is one model call, and stdout holds its answer and no log line.",
                once_prints_the_answer,
            ),
            Check::new(
                CALLS_TOOLS,
                "RUN-TOOLS",
                "Run once with a server. The model asks for its tool; the server gets the arguments and the model gets the result.",
                a_run_calls_a_tool,
            ),
            Check::new(
                REACTS,
                "MODE-REACTIVE",
                "Start reactive with one subscription. Each of two updates leads to a model call.",
                reactive_runs_on_an_update,
            ),
            Check::new(
                LOOPS,
                "MODE-PERIODIC",
                "Start loop with an interval of 1 s. Runs keep coming, and not early.",
                |world| runs_again(world, Mode::Loop),
            ),
            Check::new(
                SCHEDULES,
                "MODE-PERIODIC",
                "Start schedule with an interval of 1 s. Runs keep coming, and not early.",
                |world| runs_again(world, Mode::Schedule),
            ),
            Check::new(
                "startup/bad-config-exits-2-before-any-effect",
                "EXIT-CONFIG",
                "Start with a server and a misspelled key. The exit code is 2, and neither model nor server was contacted.",
                |world| exits_2_before_any_effect(world, &world.inbox_config().with_typo()),
            ),
            Check::new(
                "startup/unsound-config-exits-2-before-any-effect",
                "EXIT-CONFIG",
                "The same with a repeated server, all three tags, an inline credential and an unset secret, in turn.",
                unsound_config_exits_2,
            ),
            Check::new(
                "startup/unknown-flag-exits-2",
                "EXIT-CONFIG",
                "Run a valid command with one unknown flag. The exit code is 2.",
                |world| {
                    world
                        .once(&config())
                        .arg("--no-such-flag")
                        .finish()?
                        .expect_exit(2)
                },
            ),
            Check::new(
                "startup/dead-server-exits-6",
                "EXIT-SERVER",
                "Run once with a server that is down. The exit code is 6.",
                dead_server_exits_6,
            ),
        ],
    );
    let reactive = after(
        REACTS,
        [
            Check::new(
                "startup/reactive-subscribes-reads-then-runs",
                "MODE-REACTIVE",
                "Start reactive and send no update. The server sees a subscription and then a read, and a run follows.",
                subscribes_reads_then_runs,
            ),
            Check::new(
                "startup/update-during-a-run-is-not-lost",
                "TRIGGER-NOT-LOST",
                "Hold a run's model call and update its resource. After the answer, a run sees the new contents.",
                update_during_a_run_is_not_lost,
            ),
            Check::new(
                "startup/update-before-readiness-is-not-lost",
                "TRIGGER-NOT-LOST",
                "Keep back the reply to the first read, update the resource, then send the stale reply. A run sees the new contents.",
                update_before_readiness_is_not_lost,
            ),
            Check::new(
                "startup/updates-during-a-run-fold-into-one",
                "TRIGGER-FOLDS",
                "Hold a run's model call and send 20 updates. At most two runs follow.",
                updates_fold,
            ),
            Check::new(
                "startup/at-most-four-runs-at-a-time",
                "TRIGGER-FOLDS",
                "Start with six subscriptions and hold every model call. At most four arrive until one is answered, and in the end all six do.",
                at_most_four_runs,
            ),
            Check::new(
                "startup/early-sighup-does-not-kill",
                "SIGNAL-EARLY",
                "Stall a server's handshake at start-up, send SIGHUP, let the handshake go on. The daemon serves.",
                early_sighup_does_not_kill,
            )
            .needs(HotReload),
            Check::new(
                "startup/sighup-is-left-alone-without-hot-reload",
                "SIGHUP-DEFAULT",
                "On a target that does not offer hot_reload, send SIGHUP. It dies of the signal.",
                sighup_is_left_alone,
            ),
        ],
    );
    [vec![root], one_run, reactive].concat()
}

fn once_calls_the_model(world: &World) -> Outcome {
    let call = world
        .once(&config().model("named-in-the-file"))
        .first_call()?;
    call.expect_model("named-in-the-file")?;
    ensure(
        call.text().contains(INSTRUCTION),
        "the instruction in the request",
        call.text(),
    )
}

fn once_prints_the_answer(world: &World) -> Outcome {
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
        world.calls(process.born).len(),
    )
}

fn a_run_calls_a_tool(world: &World) -> Outcome {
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
        ["quince-1"],
        arguments,
    )?;
    world.step(2)?.expect_result_from(&server)
}

fn reactive_runs_on_an_update(world: &World) -> Outcome {
    let daemon = world.reactive(&world.inbox_config()).start()?;
    daemon.next_call()?;
    daemon.next_call().map(drop)
}

fn runs_again(world: &World, mode: Mode) -> Outcome {
    let began = std::time::Instant::now();
    let daemon = world.periodic(mode, &config()).spawn()?;
    daemon.expect_call(daemon.born)?;
    let third = daemon.expect(daemon.born, "two more runs", |fact| {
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

/// Each parses, so a target finds it later than a typo, and perhaps too late.
fn unsound_config_exits_2(world: &World) -> Outcome {
    let (sound, all_tags) = (
        world.inbox_config(),
        serde_json::json!({"*": ["untrusted_input", "sensitive", "egress"]}),
    );
    let unsound = [
        sound.server(&world.inbox()),
        sound.server_with(&world.server("vault")?, ServerKey::Tags, all_tags),
        sound.header("authorization", "Bearer inline"),
        sound.header("x-api-key", &secret_in_variable("NEVER_SET")),
    ];
    world.each_spelt(
        unsound
            .iter()
            .map(|config| exits_2_before_any_effect(world, config)),
    )
}

fn exits_2_before_any_effect(world: &World, config: &Config) -> Outcome {
    let process = world.reactive(config).spawn()?;
    process.expect_exit(2)?;
    ensure_none(
        "no contact with the model or a server",
        world.contacts(process.born),
    )
}

fn dead_server_exits_6(world: &World) -> Outcome {
    world.inbox().behave(|server| server.down = true);
    world
        .once(&config().server(&world.inbox()))
        .spawn()?
        .finish_within(world.patience() * 2)?
        .expect_exit(6)
}

fn subscribes_reads_then_runs(world: &World) -> Outcome {
    let inbox = world.inbox();
    let daemon = world.reactive(&world.inbox_config()).spawn()?;
    daemon.expect_subscribe_then_read(daemon.born, &inbox)?;
    daemon
        .expect(daemon.born, "a run without any update", Fact::call)
        .map(drop)
}

fn update_during_a_run_is_not_lost(world: &World) -> Outcome {
    let daemon = world.reactive(&world.inbox_config()).start()?;
    daemon.hold_next_call()?;
    let since = world.inbox().update();
    daemon.allow_reaction(since, EventKind::Triggered)?;
    world.model.release();
    daemon.expect_update_noticed(since, &world.inbox())
}

fn update_before_readiness_is_not_lost(world: &World) -> Outcome {
    let inbox = world.inbox();
    inbox.hold("resources/read");
    let daemon = world.reactive(&world.inbox_config()).spawn()?;
    daemon.await_subscriber(&inbox)?;
    let is_read = |fact: &Fact| {
        matches!(inbox.traffic(fact)?, Traffic::Request { method, .. } if method == "resources/read").then_some(())
    };
    daemon.look_for(world.lull(), daemon.born, "a first read", is_read)?;
    let since = inbox.update();
    inbox.release();
    daemon.expect_update_noticed(since, &inbox)
}

fn updates_fold(world: &World) -> Outcome {
    let daemon = world.reactive(&world.inbox_config()).start()?;
    daemon.hold_next_call()?;
    let since = world.mark();
    for _ in 0..20 {
        world.inbox().update();
    }
    daemon.allow_reaction(since, EventKind::Triggered)?;
    world.model.release();
    daemon.expect_update_noticed(since, &world.inbox())?;
    daemon.let_calls_pass(since, 3)?;
    let runs = world.calls(since).len();
    // Two, because the burst may straddle the end of the held run.
    ensure(
        runs <= 2,
        "20 updates during a run to fold into one more run",
        format!("{runs} runs or more"),
    )
}

fn at_most_four_runs(world: &World) -> Outcome {
    let servers: Vec<_> = (1..=6)
        .map(|number| world.server(&format!("feed{number}")))
        .collect::<Outcome<_>>()?;
    world.model.hold();
    let daemon = world
        .reactive(
            &servers
                .iter()
                .fold(config(), |config, server| config.watching(server)),
        )
        .spawn()?;
    for server in &servers {
        daemon.await_subscriber(server)?;
        server.update();
    }
    daemon.expect_call(daemon.born)?;
    daemon.let_calls_pass(daemon.born, 5)?;
    let at_once = world.calls(daemon.born).len();
    ensure(
        at_once <= 4,
        "at most four runs at a time",
        format!("{at_once} runs"),
    )?;
    world.model.release();
    servers
        .iter()
        .try_for_each(|server| daemon.expect_update_noticed(daemon.born, server))
}

fn early_sighup_does_not_kill(world: &World) -> Outcome {
    let inbox = world.inbox();
    inbox.hold_handshake();
    let daemon = world.reactive(&world.inbox_config()).spawn()?;
    daemon.await_held(&inbox)?;
    daemon.begin_reload(&world.inbox_config())?;
    inbox.release();
    daemon.next_call().map(drop)
}

fn sighup_is_left_alone(world: &World) -> Outcome {
    if world.offers(HotReload) {
        return Err(Stop::Inapplicable(
            "only for a target without hot_reload".into(),
        ));
    }
    let daemon = world.reactive(&world.inbox_config()).start()?;
    daemon.request_reload()?;
    daemon.finish()?.expect_death_by_the_reload_signal()
}
