//! 10,000 subscriptions: made in proportion to 1,000, and all dropped by one reload.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::{Figures, Scores, comes_within};
use crate::daemon::Daemon;
use crate::peers::uri_on;
use crate::rig::Carrier::{self, Http, Stdio};
use crate::rig::Rig;
use crate::{Target, medians_in_turn};

const COUNT: usize = 10_000;
const MAX_RATIO: f64 = 12.0;
/// Each subscription starts a run. A slow model keeps those from competing with the rest.
const MODEL_DELAY: Duration = Duration::from_millis(100);
const DROP_LIMIT: Duration = Duration::from_secs(60);

/// Where the subscriptions are.
#[derive(Clone, Copy)]
struct Spread {
    carrier: Carrier,
    is_stateless: bool,
    servers: usize,
    /// The config does not say which server has each.
    is_bare: bool,
}

pub fn measure(target: &Target, scores: &mut Scores) {
    for (name, carrier, is_stateless, servers, is_bare) in [
        ("stdio", Stdio, false, 1, false),
        ("stateless-stdio", Stdio, true, 1, false),
        ("http", Http, false, 1, false),
        ("stateless-http", Http, true, 1, false),
        ("100-servers", Stdio, false, 100, false),
        ("bare-uris", Stdio, false, 4, true),
    ] {
        let spread = Spread {
            carrier,
            is_stateless,
            servers,
            is_bare,
        };
        scores.take(&format!("subscribe/{name}"), || compare(target, spread));
        if servers == 1 {
            scores.take(&format!("drop/{name}"), || drop_half(target, spread));
        }
    }
}

fn compare(target: &Target, spread: Spread) -> Result<Figures> {
    // Ten of them last as long as the whole, and so meet as much noise.
    let mean_of_tenths = || {
        let tenths = (0..10).map(|_| Ok(subscribe(target, spread, COUNT / 10)?.1 / 10));
        tenths.sum()
    };
    // A short sample is noisier, and cheaper.
    let rounds = if spread.carrier == Stdio { 7 } else { 3 };
    let mut threads = 0;
    let [tenth, time] = medians_in_turn(
        rounds,
        [
            Box::new(mean_of_tenths),
            Box::new(|| {
                let (daemon, time) = subscribe(target, spread, COUNT)?;
                threads = daemon.status("Threads:")?;
                Ok(time)
            }),
        ],
    )?;
    let ratio = time.div_duration_f64(tenth);
    Ok((
        format!("{time:.2?} = {ratio:.1} x a tenth at {tenth:.0?}, {threads} threads"),
        ratio <= MAX_RATIO,
    ))
}

/// Removes every other subscription. The rest must stay, on the same connection.
fn drop_half(target: &Target, spread: Spread) -> Result<Figures> {
    let (mut daemon, making) = subscribe(target, spread, COUNT)?;
    let all = daemon.config["subscribe"].as_array().into_iter().flatten();
    daemon.config["subscribe"] = all.step_by(2).cloned().collect();
    let began = daemon.request_reload()?;
    let watched = || daemon.rig.peers.state().mcp.watched();
    comes_within(DROP_LIMIT, || Ok(watched() <= COUNT / 2))?;
    let (time, kept) = (began.elapsed(), watched());
    let ratio = time.div_duration_f64(making);
    let handshakes = daemon.rig.peers.state().mcp.handshakes;
    Ok((
        format!("{time:.2?} = {ratio:.2} x making them, {kept} kept, {handshakes} handshake(s)"),
        kept == COUNT / 2 && handshakes == 1,
    ))
}

/// A daemon that holds `count` subscriptions, and the time from its start to the last of them.
fn subscribe(target: &Target, spread: Spread, count: usize) -> Result<(Daemon, Duration)> {
    let rig = Rig::new()?;
    rig.peers.state().mcp.is_stateless = spread.is_stateless;
    rig.peers.state().model_delay = MODEL_DELAY;
    let name = |index| format!("server-{}", index % spread.servers);
    let server = |index| rig.server(&name(index), spread.carrier);
    let subscription = |index| {
        let uri = uri_on(&name(index), index);
        if spread.is_bare {
            uri
        } else {
            format!("{}:{uri}", name(index))
        }
    };
    let config = json!({
        "mcp_servers": (0..spread.servers).map(server).collect::<Value>(),
        "subscribe": (0..count).map(subscription).collect::<Value>(),
    });
    let daemon = Daemon::spawn(target, rig, config)?;
    let mut last = daemon.spawned_at;
    for done in 0..count {
        last = daemon
            .await_event("subscribe")
            .with_context(|| format!("{done} of {count} were made"))?;
    }
    let watched = daemon.rig.peers.state().mcp.watched();
    ensure!(watched == count, "the servers know of {watched} of {count}");
    let time = last - daemon.spawned_at;
    Ok((daemon, time))
}
