//! `--metrics-addr`: the reload metrics and the two probes.

use crate::check::{Check, Outcome, ensure_eq};
use crate::checks::after;
use crate::checks::drain::WAITS;
use crate::checks::reload::{REJECTS, RELOADS};
use crate::checks::startup::REACTS;
use crate::dialect::Name;
use crate::target::Capability::Metrics;
use crate::world::{Daemon, Probes, World};

const PROBES: &str = "control/probes-answer";
pub const SERVED: &str = "control/metrics-are-served";

pub fn checks() -> Vec<Check> {
    let root = Check::new(
        SERVED,
        "RELOAD-METRICS",
        "Start with --metrics-addr. /metrics answers 200.",
        |world| start(world).map(drop),
    );
    let rest = after(SERVED, [
        Check::new("control/metrics-count-reloads", "RELOAD-METRICS", "Apply two reloads and have one rejected. The counters read 2 and 1, and the generation goes from 0 to 2.", metrics_count_reloads).after(REJECTS),
        Check::new("control/reload-never-flips-healthz", "RELOAD-STAYS-HEALTHY", "Ask /healthz while a reload waits for a step, after it, and after a rejection. It is 200 each time.", reload_never_flips_healthz).after(RELOADS),
        Check::new(PROBES, "PROBES", "Start with --metrics-addr. /healthz and /readyz answer 200.", probes_answer),
        Check::new("control/drain-turns-readyz-off", "PROBES", "Hold a model call and send SIGTERM. /readyz turns to 503.", drain_turns_readyz_off).after(PROBES).after(WAITS),
    ]);
    [root.needs(Metrics).after(REACTS)]
        .into_iter()
        .chain(rest)
        .collect()
}

fn start<'w>(world: &'w World) -> Outcome<(Daemon<'w>, Probes<'w>)> {
    let probes = Probes::new(world)?;
    let daemon = probes
        .serve_from(world.reactive(&world.inbox_config()).unhurried())
        .start()?;
    daemon.eventually(|| probes.expect_status("/metrics", 200))?;
    Ok((daemon, probes))
}

fn probes_answer(world: &World) -> Outcome {
    let (daemon, probes) = start(world)?;
    ["/healthz", "/readyz"]
        .into_iter()
        .try_for_each(|path| daemon.eventually(|| probes.expect_status(path, 200)))
}

fn metrics_count_reloads(world: &World) -> Outcome {
    let dialect = world.dialect();
    let (counter, gauge) = (
        dialect.name_of(Name::ReloadCounter)?,
        dialect.name_of(Name::GenerationGauge)?,
    );
    let (daemon, probes) = start(world)?;
    // A metric may be updated just after its event is logged.
    let expect = |counts: [f64; 3]| {
        daemon.eventually(|| {
            let total =
                |result| probes.metric(counter, &format!("result=\"{}\"", dialect.word(result)));
            let seen = [
                total("applied")?,
                total("rejected")?,
                probes.metric(gauge, "")?,
            ];
            ensure_eq("applied, rejected and the generation", counts, seen)
        })
    };
    expect([0.0, 0.0, 0.0])?;
    daemon.reload(&world.inbox_config().model("new"))?;
    daemon.reload_rejected(&world.inbox_config().with_typo())?;
    expect([1.0, 1.0, 1.0])?;
    daemon.reload(&world.inbox_config().model("newer"))?;
    expect([2.0, 1.0, 2.0])
}

fn reload_never_flips_healthz(world: &World) -> Outcome {
    let (daemon, probes) = start(world)?;
    probes.require("/healthz")?;
    daemon.hold_next_call()?;
    let since = daemon.begin_reload(&world.inbox_config().model("new"))?;
    probes.expect_status("/healthz", 200)?;
    world.model.release();
    daemon.expect_applied(since)?;
    probes.expect_status("/healthz", 200)?;
    daemon.verdict(daemon.request_reload_with(&world.inbox_config().with_typo())?)?;
    probes.expect_status("/healthz", 200)
}

fn drain_turns_readyz_off(world: &World) -> Outcome {
    let (daemon, probes) = start(world)?;
    daemon.hold_next_call()?;
    daemon.begin_drain()?;
    daemon.eventually(|| probes.expect_status("/readyz", 503))
}
