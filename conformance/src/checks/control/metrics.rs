//! `--metrics-addr`: the reload metrics and the two probes.

use crate::check::Check;
use crate::types::{Capability, EventKind, Outcome};
use crate::world::{Daemon, MetricsClient, World};

pub fn checks() -> Vec<Check> {
    vec![metrics_are_served(), reload_never_flips_healthz()]
}

fn metrics_are_served() -> Check {
    Check::with_id("control/metrics-are-served")
        .requirement("RELOAD-METRICS")
        .description("Start with --metrics-addr. /metrics answers 200.")
        .after("startup/reactive-runs-on-an-update")
        .needs(Capability::Metrics)
        .body(|world| start(world).map(drop))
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

fn start<'w>(world: &'w World) -> Outcome<(Daemon<'w>, MetricsClient<'w>)> {
    let metrics = MetricsClient::new(world)?;
    let daemon = metrics
        .serve_from(world.inbox_launch().long_timeouts())
        .start()?;
    daemon.eventually(|| metrics.expect_status("/metrics", 200))?;
    Ok((daemon, metrics))
}
