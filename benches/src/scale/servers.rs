//! 1,000 stdio servers: all connect, and a SIGTERM at any moment ends them and the daemon.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{hint, thread};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::{Figures, Scores};
use crate::daemon::Daemon;
use crate::peers::RESOURCE;
use crate::rig::{Carrier, Rig};
use crate::{Target, relay};

const COUNT: usize = 1000;
/// The default.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(25);
const BUSY_LOOPS_PER_CORE: usize = 2;

pub fn measure(target: &Target, scores: &mut Scores) {
    for (suffix, loops) in [("", 0), ("-busy", BUSY_LOOPS_PER_CORE)] {
        scores.take(&format!("servers/connect{suffix}"), || {
            beside_busy_loops(loops, || connect(target))
        });
        for (moment, prefix, connected) in [
            ("early", "server", 0),
            ("midway", "server", COUNT / 2),
            ("ready", "server", COUNT),
            ("stubborn", relay::STUBBORN, COUNT),
        ] {
            scores.take(&format!("servers/sigterm-{moment}{suffix}"), || {
                beside_busy_loops(loops, || terminate(target, prefix, connected))
            });
        }
    }
}

fn connect(target: &Target) -> Result<Figures> {
    let time_to_ready = |count| -> Result<_> {
        let daemon = start(target, "server", count, count)?;
        let time = daemon.await_event("proc.ready")? - daemon.spawned_at;
        let handshakes = daemon.rig.peers.state().mcp.handshakes;
        Ok((time, handshakes))
    };
    let (tenth, _) = time_to_ready(COUNT / 10)?;
    let (time, handshakes) = time_to_ready(COUNT)?;
    let ratio = time.div_duration_f64(tenth);
    Ok((
        format!("{handshakes} handshakes in {time:.1?} = {ratio:.1} x a tenth at {tenth:.0?}"),
        handshakes == COUNT,
    ))
}

fn terminate(target: &Target, prefix: &str, connected: usize) -> Result<Figures> {
    let mut daemon = start(target, prefix, COUNT, connected)?;
    if connected == COUNT {
        daemon.await_event("proc.ready")?;
    }
    let before = daemon.rig.processes()?;
    let (time, status) = daemon.terminate()?;
    let left = daemon.rig.processes()?;
    let ratio = time.div_duration_f64(DRAIN_TIMEOUT);
    let processes = format!("{left} of {before} processes left");
    Ok((
        format!("{time:.2?} = {ratio:.3} x the drain timeout, {status}, {processes}"),
        ratio < 1.0 && status.success() && left == 0,
    ))
}

/// Returns once `connected` of its `count` servers have connected.
fn start(target: &Target, prefix: &str, count: usize, connected: usize) -> Result<Daemon> {
    let rig = Rig::new()?;
    let server = |index| rig.server(&format!("{prefix}-{index}"), Carrier::Stdio);
    let config = json!({
        "mcp_servers": (0..count).map(server).collect::<Value>(),
        "subscribe": [RESOURCE],
    });
    let daemon = Daemon::spawn(target, rig, config)?;
    daemon.await_event("config.loaded")?;
    for done in 0..connected {
        daemon
            .await_event("mcp.connect")
            .with_context(|| format!("{done} of {count} connected"))?;
    }
    Ok(daemon)
}

fn beside_busy_loops(per_core: usize, work: impl FnOnce() -> Result<Figures>) -> Result<Figures> {
    let is_done = AtomicBool::new(false);
    thread::scope(|scope| {
        for _ in 0..per_core * thread::available_parallelism()?.get() {
            scope.spawn(|| {
                while !is_done.load(Ordering::Relaxed) {
                    hint::black_box(());
                }
            });
        }
        let figures = work();
        is_done.store(true, Ordering::Relaxed);
        figures
    })
}
