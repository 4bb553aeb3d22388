//! `--metrics-addr`: the reload metrics and the two probes.

use crate::check::Check;
use crate::types::{Capability, EventKind, Name, Outcome, ensure_eq};
use crate::world::{Daemon, MetricsClient, World};

pub fn checks() -> Vec<Check> {
    vec![
        metrics_are_served(),
        generation_counts_applied_reloads(),
        reload_never_flips_healthz(),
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

fn generation_counts_applied_reloads() -> Check {
    Check::with_id("control/generation-counts-applied-reloads")
        .requirement("RELOAD-METRICS")
        .description(
            "Apply a reload, have one rejected, and apply another. The generation goes up by one \
             with each that is applied.",
        )
        .after("reload/invalid-file-changes-nothing")
        .after("control/metrics-are-served")
        .uses(Name::GenerationGauge)
        .body(|world| {
            let (daemon, metrics) = start(world)?;
            let gauge = world.dialect().name_of(Name::GenerationGauge)?;
            let first = metrics.metric(gauge, "")?;
            let expect_a_rise_of = |count: f64| {
                let what = format!("the metric {gauge}");
                daemon.eventually(|| ensure_eq(&what, first + count, metrics.metric(gauge, "")?))
            };
            daemon.reload(&world.inbox_config().model("new"))?;
            daemon.reload_rejected(&world.inbox_config().with_typo())?;
            expect_a_rise_of(1.0)?;
            daemon.reload(&world.inbox_config().model("newer"))?;
            expect_a_rise_of(2.0)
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
            // A probe's answer may be brought up to date after the event.
            daemon.allow_reaction(since, EventKind::ReloadApplied)?;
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

fn drain_turns_readyz_off() -> Check {
    Check::with_id("control/drain-turns-readyz-off")
        .requirement("DRAIN-NOT-READY")
        .description("Hold a model call and send SIGTERM. /readyz turns to 503.")
        .after("drain/waits-for-the-model-call-in-flight")
        .after("control/metrics-are-served")
        .body(|world| {
            let (daemon, metrics) = start(world)?;
            metrics.require("/readyz")?;
            daemon.hold_next_call()?;
            daemon.request_drain()?;
            // What it last said counts, for a daemon that gives up on the step and exits meanwhile.
            let mut last = None;
            let outcome = daemon.eventually(|| {
                let status = metrics.get("/readyz")?.0;
                last = Some(status);
                ensure_eq("the status of /readyz", 503, status)
            });
            match last {
                Some(status) => ensure_eq("the status of /readyz", 503, status),
                None => outcome,
            }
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
