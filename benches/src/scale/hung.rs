//! A reload that removes a server while another hangs: steps go on.

use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::json;

use super::{Figures, Scores};
use crate::daemon::Daemon;
use crate::peers::{RESOURCE, uri_on};
use crate::rig::Carrier;
use crate::{Target, relay};

/// The reference waits 2 s for a server that it does not yet know to be hung.
const MAX_FIRST_GAP: Duration = Duration::from_secs(3);
const MAX_LATER_GAP: Duration = Duration::from_millis(500);
const RELOAD_LIMIT: Duration = Duration::from_secs(40);

/// What the hung server keeps a reload waiting for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Hang {
    Handshake,
    Subscription,
    Stop,
}

pub fn measure(target: &Target, scores: &mut Scores) {
    for (name, hang) in [
        ("handshake", Hang::Handshake),
        ("subscription", Hang::Subscription),
        ("stop", Hang::Stop),
    ] {
        scores.take(&format!("hung/{name}"), || reload_beside(target, hang));
    }
}

fn reload_beside(target: &Target, hang: Hang) -> Result<Figures> {
    let mut daemon = Daemon::start(target)?;
    let hung = relay::STUBBORN;
    let present: &[_] = if hang == Hang::Handshake {
        &[]
    } else {
        &[hung]
    };
    reload_to(&mut daemon, &[present, &["a", "b", "c"]].concat())?;
    let (usual, _) = reload_to(&mut daemon, &[present, &["b", "c"]].concat())?;

    daemon.rig.peers.state().mcp.hung = Some(hung);
    if hang == Hang::Subscription {
        daemon.config["subscribe"] = json!([RESOURCE, format!("{hung}:{}", uri_on(hung, 0))]);
    }
    let present: &[_] = if hang == Hang::Stop { &[] } else { &[hung] };
    let (first, first_gap) = reload_to(&mut daemon, &[present, &["c"]].concat())?;
    let (later, later_gap) = reload_to(&mut daemon, present)?;
    let ratio = later.div_duration_f64(usual);
    Ok((
        format!(
            "first reload {first:.1?}, longest gap {first_gap:.1?}; \
             next {later:.1?} = {ratio:.1} x one with no hung server, longest gap {later_gap:.1?}"
        ),
        first_gap <= MAX_FIRST_GAP && later_gap <= MAX_LATER_GAP,
    ))
}

/// Keeps runs coming during a reload to the main server and `others`. Gives the time to
/// `config.reloaded`, and the longest gap between two model calls.
fn reload_to(daemon: &mut Daemon, others: &[&str]) -> Result<(Duration, Duration)> {
    let names = ["main"].iter().chain(others);
    let servers = names.map(|name| daemon.rig.server(name, Carrier::Stdio));
    daemon.config["mcp_servers"] = servers.collect();
    let call = |daemon: &Daemon| {
        daemon.rig.peers.send_update();
        daemon.await_model_call()
    };
    let (mut last, mut longest) = (call(daemon)?, Duration::ZERO);
    let began = daemon.request_reload()?;
    loop {
        let reloaded = daemon.event_within("config.reloaded", Duration::ZERO)?;
        let arrived = call(daemon)?;
        longest = longest.max(arrived - std::mem::replace(&mut last, arrived));
        if let Some(reloaded) = reloaded {
            return Ok((reloaded - began, longest));
        }
        ensure!(began.elapsed() < RELOAD_LIMIT, "the reload does not end");
    }
}
