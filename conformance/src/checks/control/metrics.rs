//! `--metrics-addr`: the reload metrics and the two probes.

use crate::check::Check;
use crate::types::{Capability, Name, Outcome, ensure_eq};
use crate::world::{Daemon, MetricsClient, World};

pub fn checks() -> Vec<Check> {
    vec![
        metrics_are_served(),
        metrics_count_reloads(),
        reload_never_flips_healthz(),
        probes_answer(),
        drain_turns_readyz_off(),
    ]
}

fn metrics_are_served() -> Check {
    Check::with_id("control/metrics-are-served")
        .requirement("RELOAD-METRICS")
        .description("Start with --metrics-addr. /metrics answers 200.")
        .after("startup/reactive-runs-on-an-update")
        .needs(Capability::Metrics)
        .body(|world| start(world).map(drop))
}

fn metrics_count_reloads() -> Check {
    Check::with_id("control/metrics-count-reloads")
        .requirement("RELOAD-METRICS")
        .description(
            "Apply two reloads and have one rejected. The counters read 2 and 1, and the \
             generation goes from 0 to 2.",
        )
        .after("reload/invalid-file-changes-nothing")
        .after("control/metrics-are-served")
        .body(|world| {
            let dialect = world.dialect();
            let counter = dialect.name_of(Name::ReloadCounter)?;
            let gauge = dialect.name_of(Name::GenerationGauge)?;
            let (daemon, metrics) = start(world)?;
            // A metric may be updated just after its event is logged.
            let expect = |counts: [f64; 3]| {
                daemon.eventually(|| {
                    let total = |result| {
                        metrics.metric(counter, &format!("result=\"{}\"", dialect.word(result)))
                    };
                    let seen = [
                        total("applied")?,
                        total("rejected")?,
                        metrics.metric(gauge, "")?,
                    ];
                    ensure_eq("the two counts of reloads and the generation", counts, seen)
                })
            };
            expect([0.0, 0.0, 0.0])?;
            daemon.reload(&world.inbox_config().model("new"))?;
            daemon.reload_rejected(&world.inbox_config().with_typo())?;
            expect([1.0, 1.0, 1.0])?;
            daemon.reload(&world.inbox_config().model("newer"))?;
            expect([2.0, 1.0, 2.0])
        })
}

fn reload_never_flips_healthz() -> Check {
    Check::with_id("control/reload-never-flips-healthz")
        .requirement("RELOAD-STAYS-HEALTHY")
        .description(
            "Request /healthz while a reload waits for a step, after that reload, and after a \
             rejected one. It answers 200 each time.",
        )
        .after("reload/sighup-applies-a-new-model")
        .after("control/metrics-are-served")
        .body(|world| {
            let (daemon, metrics) = start(world)?;
            metrics.require("/healthz")?;
            daemon.hold_next_call()?;
            let since = daemon.begin_reload(&world.inbox_config().model("new"))?;
            metrics.expect_status("/healthz", 200)?;
            world.model.release();
            daemon.expect_applied(since)?;
            metrics.expect_status("/healthz", 200)?;
            daemon.await_reload_outcome(
                daemon.request_reload_with(&world.inbox_config().with_typo())?,
            )?;
            metrics.expect_status("/healthz", 200)
        })
}

fn probes_answer() -> Check {
    Check::with_id("control/probes-answer")
        .requirement("PROBES")
        .description("Start with --metrics-addr. /healthz and /readyz answer 200.")
        .after("control/metrics-are-served")
        .body(|world| {
            let (daemon, metrics) = start(world)?;
            ["/healthz", "/readyz"]
                .into_iter()
                .try_for_each(|path| daemon.eventually(|| metrics.expect_status(path, 200)))
        })
}

fn drain_turns_readyz_off() -> Check {
    Check::with_id("control/drain-turns-readyz-off")
        .requirement("PROBES")
        .description("Hold a model call and send SIGTERM. /readyz turns to 503.")
        .after("control/probes-answer")
        .after("drain/waits-for-the-model-call-in-flight")
        .after("control/metrics-are-served")
        .body(|world| {
            let (daemon, metrics) = start(world)?;
            daemon.hold_next_call()?;
            daemon.begin_drain()?;
            daemon.eventually(|| metrics.expect_status("/readyz", 503))
        })
}

fn start<'w>(world: &'w World) -> Outcome<(Daemon<'w>, MetricsClient<'w>)> {
    let metrics = MetricsClient::new(world)?;
    let daemon = metrics
        .serve_from(world.inbox_launch().long_timeouts())
        .start()?;
    daemon.eventually(|| metrics.expect_status("/metrics", 200))?;
    Ok((daemon, metrics))
}
