//! The reference's log lines, as the shim's.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};

use crate::words::{KEYS, PEER_KEYS, SEVERITIES, STRAY, Table, ours};

const EVENTS: Table = &[
    ("born", "proc.start"),
    ("serving", "proc.ready"),
    ("stopping", "proc.shutdown"),
    ("gone", "proc.exit"),
    ("settingsRead", "config.loaded"),
    ("settingsFine", "config.valid"),
    ("settingsWrong", "config.invalid"),
    ("settingsOdd", "config.warn"),
    ("peerUp", "mcp.connect"),
    ("peerDown", "mcp.connect.fail"),
    ("listening", "subscribe"),
    ("woken", "trigger.fired"),
    ("asking", "intel.call"),
    ("toolAsked", "tool.call"),
    ("toolAnswered", "tool.result"),
    ("overBudget", "limit.exceeded"),
];

/// All three are the one event `refresh`.
const PHASES: Table = &[
    ("asked", "config.reload_requested"),
    ("done", "config.reloaded"),
    ("refused", "config.reload_rejected"),
];

const FIELDS: Table = &[
    ("what", "event"),
    ("severity", "level"),
    ("at", "ts"),
    ("who.label", "run_id"),
    ("who.agent", "agent_id"),
    ("who.lineage", "agent_path"),
    ("who.part", "comp"),
    ("who.process", "pid"),
    ("cause", "trigger"),
    ("sections", "changed"),
    ("tookMillis", "applied_ms"),
    ("impatient", "quiesce_timeout"),
    ("why", "reason"),
    ("problems", "diagnostics"),
    ("frozen", "field"),
    ("where", "path"),
    ("kind", "code"),
    ("text", "msg"),
];

const WORDS: Table = &[
    ("signal", "sighup"),
    ("follow", "watch"),
    ("unknownTrait", "unknown_tag"),
    ("absent", "missing"),
    ("inlineSecret", "secret_in_file"),
    ("needsRestart", "restart_required"),
];

/// A line that is no event stays as it is.
pub fn respell(line: &str, peers: &[String]) -> String {
    serde_json::from_str(line).map_or(line.into(), |fields| object(fields, peers).to_string())
}

pub fn complaint(text: &str) -> Value {
    json!({"what": "misused", "severity": "SEVERE", "text": text})
}

fn object(fields: Map<String, Value>, peers: &[String]) -> Value {
    let mut respelt = json!({});
    for (name, value) in fields {
        let value = match (name.as_str(), value) {
            ("event", Value::String(event)) if event.starts_with("config.reload") => {
                respelt["phase"] = ours(PHASES, &event).into();
                "refresh".into()
            }
            ("event", Value::String(event)) => ours(EVENTS, &event).into(),
            ("level", Value::String(level)) => ours(SEVERITIES, &level).into(),
            ("trigger" | "reason" | "code", Value::String(word)) => ours(WORDS, &word).into(),
            ("field" | "path", Value::String(theirs)) => path(&theirs, peers).into(),
            ("changed", Value::Array(keys)) => {
                json!(
                    keys.iter()
                        .filter_map(Value::as_str)
                        .map(section)
                        .collect::<BTreeSet<_>>()
                )
            }
            ("diagnostics", Value::Array(items)) => items
                .into_iter()
                .map(|item| {
                    item.as_object()
                        .map_or(item.clone(), |item| object(item.clone(), peers))
                })
                .collect(),
            (_, value) => value,
        };
        *ours(FIELDS, &name)
            .split('.')
            .fold(&mut respelt, |object, key| &mut object[key]) = value;
    }
    respelt
}

fn section(key: &str) -> &str {
    if key == "limits" {
        "budget"
    } else {
        ours(KEYS, key).split('.').next().unwrap_or_default()
    }
}

fn path(theirs: &str, peers: &[String]) -> String {
    let segments: Vec<&str> = theirs
        .split(['.', '[', ']', '"'])
        .filter(|segment| !segment.is_empty())
        .collect();
    let (head, rest) = match &segments[..] {
        ["limits", key, rest @ ..] => (ours(KEYS, &format!("limits.{key}")).into(), rest),
        ["mcp_servers", index, inside @ ..] => {
            let name = index
                .parse()
                .ok()
                .and_then(|index: usize| peers.get(index))
                .filter(|name| !name.is_empty());
            let key = inside
                .first()
                .filter(|key| **key != "name")
                .map(|key| ours(PEER_KEYS, key));
            let head: Vec<&str> = ["peers", name.map_or(index, String::as_str)]
                .into_iter()
                .chain(key)
                .collect();
            (head.join("."), inside.get(1..).unwrap_or_default())
        }
        [key, rest @ ..] => (ours(KEYS, key).into(), rest),
        [] => return theirs.into(),
    };
    let joined = [&[head.as_str()], rest]
        .concat()
        .join(".")
        .replace(STRAY, ".")
        .replace("..", ".");
    joined.trim_start_matches('.').into()
}
