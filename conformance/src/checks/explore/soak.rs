//! Thousands of reloads, each at the same time as a run and a token rotation.

use super::memory::expect_no_leak;
use super::version::ConfigVersion;
use crate::check::Check;
use crate::types::{Outcome, Setting, Stop};
use crate::world::{Daemon, Invariant, World};

/// How many reloads fit on a timeline before it is cleared.
const BATCH: usize = 100;

/// How often memory is measured, in all.
const SAMPLES: usize = 100;

pub fn soak(id: &str, reloads: usize) -> Check {
    Check::with_id(id)
        .requirement("RELOAD-NO-LEAK")
        .description(format!(
            "Make {reloads} reloads, valid and invalid, each at the same time as a run and a token \
             rotation. No run is lost, no model call mixes two configs, and the daemon's use of \
             resources does not grow."
        ))
        .after("reload/invalid-file-changes-nothing")
        .after("drain/sigterm-exits-0-when-idle")
        .after("startup/a-run-calls-a-tool")
        .after("startup/declared-header-is-sent")
        .after("secrets/token-file-is-sent")
        .slow()
        .body(move |world| {
            let mut running = ConfigVersion::default();
            let launch = world.reactive(&running.config(world)?);
            let daemon = launch
                .set(Setting::TokenFile, world.write("token", world.secret("0"))?)
                .start()?;
            let (mut random, mut warm) = (fastrand::Rng::with_seed(0), None);
            let mut resident = Vec::new();
            for number in 1..=reloads {
                running = race(
                    world,
                    &daemon,
                    running,
                    ConfigVersion::random(number, &mut random),
                )?;
                if number % BATCH == 0 {
                    world.expect_invariant(Invariant::NoSecretInOutput)?;
                    world.timeline.forget();
                }
                // Measured with the second server in place, as it may be at the end.
                if warm.is_none() && number >= reloads / 10 && running.has_second_server {
                    warm = Some(daemon.footprint());
                }
                if warm.is_some() && number % reloads.div_ceil(SAMPLES) == 0 {
                    resident.push(daemon.footprint().resident);
                }
            }
            let before = warm.ok_or(Stop::Inapplicable(
                "too few reloads to measure any growth".into(),
            ))?;
            let after = daemon.expect_no_growth_from(before)?;
            world.log_action(format!(
                "measures {before} after a tenth of the reloads, and {after} after {reloads}"
            ));
            expect_no_leak(&resident)?;
            daemon.stop()?;
            daemon.expect_exit(0)
        })
}

/// Returns the version that is running afterwards.
fn race(
    world: &World,
    daemon: &Daemon,
    running: ConfigVersion,
    next: ConfigVersion,
) -> Outcome<ConfigVersion> {
    let token = world.secret(&next.model());
    world.write("token", &token)?;
    world.write_config(&next.config(world)?)?;
    let since = world.inbox().update();
    daemon.request_reload()?;
    let winner = match next.flaw {
        None => daemon.expect_applied(since).map(|_| next)?,
        Some(_) => daemon.expect_rejected(since).map(|_| running)?,
    };
    daemon.expect_update_noticed(since, &world.inbox())?;
    for call in world.calls(since) {
        ConfigVersion::expect_one_of(&[running, winner], world, &call)?;
        call.expect_bearer(&token)?;
    }
    Ok(winner)
}
