//! A message of 8 MiB: the peak of memory is a small multiple of it, and is given back.

use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::{Figures, Scores, comes_within};
use crate::Target;
use crate::daemon::Daemon;
use crate::peers::RESOURCE;
use crate::rig::Carrier;

/// With its envelope, a message stays within the reference's limit.
const SIZE: usize = (8 << 20) - 1024;
const MAX_PEAK: f64 = 6.0;
const MAX_KEPT: f64 = 0.1;
const GIVE_BACK_LIMIT: Duration = Duration::from_secs(3);
/// In every row, to show that the model was given the rows and not an error.
const MARK: &str = "widget";

pub fn measure(target: &Target, scores: &mut Scores) {
    for (kind, method, result) in [
        ("rows", "tools/call", structured as fn(usize) -> Value),
        ("rows-and-text", "tools/call", repeated),
        ("resource", "resources/read", resource),
        ("tools", "tools/list", tools),
    ] {
        let mut text = None;
        for (name, carrier, streams_replies) in [
            ("stdio", Carrier::Stdio, false),
            ("json", Carrier::Http, false),
            ("events", Carrier::Http, true),
        ] {
            scores.take(&format!("memory/{kind}-{name}"), || {
                let daemon = Daemon::start_over(target, carrier)?;
                daemon.rig.peers.state().streams_replies = streams_replies;
                let text = text.get_or_insert_with(|| largest(result));
                receive(daemon, method, text.clone())
            });
        }
    }
}

fn receive(mut daemon: Daemon, method: &'static str, result: String) -> Result<Figures> {
    let (idle, size) = (daemon.resident_kib()?, result.len() as f64);
    let times_size = |kib: u64| (kib.saturating_sub(idle) * 1024) as f64 / size;
    // A server's tools are read when it connects, and are kept for as long as it lists them.
    let is_list = method == "tools/list";
    daemon.rig.peers.state().mcp.replaced = Some((method, result));
    if is_list {
        daemon.change_one_server()?;
    }
    daemon.rig.peers.state().calls_tool = method == "tools/call";
    let is_shown = |daemon: &Daemon| daemon.rig.peers.state().last_model_request.contains(MARK);
    let was_shown = comes_within(Duration::from_secs(20), || {
        daemon.react()?;
        comes_within(Duration::from_secs(5), || Ok(is_shown(&daemon)))
    })?;
    ensure!(was_shown, "the model was not shown the result");
    daemon.rig.peers.state().mcp.replaced = None;
    if is_list {
        daemon.change_one_server()?;
    }
    let kept = || daemon.resident_kib().map(times_size);
    comes_within(GIVE_BACK_LIMIT, || Ok(kept()? <= MAX_KEPT))?;
    let (peak, kept) = (times_size(daemon.status("VmHWM:")?), kept()?);
    Ok((
        format!("peak {peak:.1} x its size, {kept:.2} x afterwards"),
        peak <= MAX_PEAK && kept <= MAX_KEPT,
    ))
}

/// The text of `result` with as many rows as fit. All rows are equally long.
fn largest(result: fn(usize) -> Value) -> String {
    let [one, two] = [1, 2].map(|count| result(count).to_string().len());
    result(1 + (SIZE - one) / (two - one)).to_string()
}

fn rows(count: usize) -> Value {
    let row = |index| json!({"id": 1_000_000 + index, "is": MARK});
    json!({"rows": (0..count).map(row).collect::<Value>()})
}

fn structured(count: usize) -> Value {
    json!({"content": [{"type": "text", "text": "Found."}], "structuredContent": rows(count)})
}

fn repeated(count: usize) -> Value {
    let rows = rows(count);
    json!({"content": [{"type": "text", "text": rows.to_string()}], "structuredContent": rows})
}

fn resource(count: usize) -> Value {
    json!({"contents": [{"uri": RESOURCE, "text": rows(count).to_string()}]})
}

fn tools(count: usize) -> Value {
    let property = json!({"type": "string", "description": MARK});
    let properties = json!({"a": property, "b": property, "c": property, "d": property});
    let schema = json!({"type": "object", "properties": properties, "required": ["a"]});
    let tool = |index| json!({"name": format!("tool-{index:06}"), "inputSchema": schema});
    json!({"tools": (0..count).map(tool).collect::<Value>()})
}
