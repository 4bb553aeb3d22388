//! Properties of the config loader over generated files.

mod support;

use std::sync::LazyLock;

use agentd::config::{self, blank_comments};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::{Value, json};
use support::load;

/// Pasted where it does not belong. It must never be repeated.
const SECRET: &str = "9f8e7d6c5b4a3f2e1d0c";

static VALIDATOR: LazyLock<jsonschema::Validator> =
    LazyLock::new(|| jsonschema::draft202012::new(&config::schema()).unwrap());

/// A few bytes that are likely to mean something to a parser, or any one byte.
fn damage() -> impl Strategy<Value = Vec<u8>> {
    prop_oneof![
        r#"[\[\]{}"\\/*&:,#!|>\r\n é-]{0,4}"#.prop_map(String::into_bytes),
        any::<[u8; 1]>().prop_map(Vec::from)
    ]
}

/// Valid, and with every key.
fn full_config() -> Value {
    json!({
        "config_version": "1.0",
        "model": "m",
        "max_tokens": 10,
        "log_level": "warn",
        "limits": {
            "max_steps": 1,
            "max_depth": 0,
            "deadline_secs": 1,
            "tree_token_budget": 1,
            "max_total_subagents": 0,
        },
        "mcp_servers": [
            {
                "name": "a",
                "command": "c",
                "argv": ["x"],
                "transport": "stdio",
                "env_passthrough": ["X"],
                "tags": {"*": ["egress"]},
            },
            {
                "name": "b",
                "endpoint": "http://localhost/mcp",
                "headers": {"authorization": "Bearer {{secret:X}}"},
            },
        ],
        "subscribe": ["a:file:///x"],
        "intelligence_headers": {"x-a": "b"},
        "mode": "loop",
        "run_id": "r",
        "intelligence": "http://localhost",
        "serve_mcp": "http://localhost:1",
        "enable_exec": ["/bin/true"],
        "drain_timeout_secs": 5,
    })
}

fn any_json() -> impl Strategy<Value = Value> {
    let word = || {
        select(
            &[
                "", "a b", "name", "limits", "egress", "info", "unix", "token", "é", "a\n",
            ][..],
        )
        .prop_map(String::from)
    };
    let leaf = prop_oneof![
        select(vec![
            json!(null),
            json!(true),
            json!(0),
            json!(-1),
            json!(1),
            json!(0.5),
            json!(2.0),
            json!(1e30),
            json!(u64::MAX)
        ]),
        word().prop_map(Value::from),
    ];
    leaf.prop_recursive(2, 6, 3, move |inner| {
        prop_oneof![
            vec(inner.clone(), 0..3).prop_map(Value::from),
            vec((word(), inner), 0..3).prop_map(Value::from_iter),
        ]
    })
}

/// The JSON pointer of every value in a document.
fn pointers(value: &Value, here: &str) -> Vec<String> {
    let children: Vec<(String, &Value)> = match value {
        Value::Object(members) => members
            .iter()
            .map(|(key, member)| (key.clone(), member))
            .collect(),
        Value::Array(items) => items
            .iter()
            .enumerate()
            .map(|(index, item)| (index.to_string(), item))
            .collect(),
        _ => Vec::new(),
    };
    let below = children
        .into_iter()
        .flat_map(|(step, child)| pointers(child, &format!("{here}/{step}")));
    below.chain([here.to_owned()]).collect()
}

fn edited(edit: impl FnOnce(&mut Value), at: Index) -> Value {
    let mut config = full_config();
    let pointer = at.get(&pointers(&config, "")).clone();
    edit(config.pointer_mut(&pointer).unwrap());
    config
}

/// One step away from the full config: a value replaced, or a member added or removed.
fn nearly_valid() -> impl Strategy<Value = Value> {
    (any::<Index>(), any::<Index>(), 0..4, any_json()).prop_map(|(at, member, kind, value)| {
        let edit = |old: &mut Value| match (kind, old) {
            (0, Value::Object(members)) => drop(members.insert("extra".into(), value)),
            (1, Value::Object(members)) => drop(
                members.remove(
                    &members
                        .keys()
                        .nth(member.index(members.len()))
                        .unwrap()
                        .clone(),
                ),
            ),
            (_, old) => *old = value,
        };
        edited(edit, at)
    })
}

fn comment() -> impl Strategy<Value = String> {
    prop_oneof![
        "[ \n]?",
        r#"//[a"\\/* é]{0,6}(\n|\r|\r\n)"#,
        r#"/\*[a"\\/ \né]{0,6}\*{1,2}/"#
    ]
}

#[test]
fn the_full_config_is_valid() {
    assert!(VALIDATOR.is_valid(&full_config()));
    assert!(load("config.json", full_config().to_string()).is_valid());
}

proptest! {
    #![proptest_config(support::seeded())]

    #[test]
    fn blanking_comments_never_alters_a_string(
        items in vec((r#"[a"\\/*\n é]{0,8}"#, comment(), comment()), 1..6),
    ) {
        let spelled: Vec<_> = items
            .iter()
            .map(|(text, before, after)| format!("{before}{}{after}", json!(text)))
            .collect();
        let text = format!("[{}]", spelled.join(","));
        let blanked = blank_comments(&text).unwrap();
        prop_assert_eq!(blanked.len(), text.len());
        let strings: Vec<_> = items.into_iter().map(|(text, ..)| text).collect();
        prop_assert_eq!(serde_json::from_str::<Vec<String>>(&blanked).unwrap(), strings);
    }

    #[test]
    fn what_the_schema_refuses_the_loader_refuses(configs in vec(nearly_valid(), 8)) {
        for config in configs.iter().filter(|config| !VALIDATOR.is_valid(config)) {
            prop_assert!(!load("config.json", config.to_string()).is_valid(), "{config}");
        }
    }

    #[test]
    fn a_damaged_file_gets_a_verdict_with_positions_inside_it(
        name in select(&["config.json", "config.yaml"][..]),
        splices in vec((any::<Index>(), 0..12_usize, damage()), 1..4),
    ) {
        let mut bytes = format!("{:#}", full_config()).into_bytes();
        for (at, cut, inserted) in splices {
            let start = at.index(bytes.len());
            bytes.splice(start..(start + cut).min(bytes.len()), inserted);
        }
        let lines = bytes.split(|byte| b"\r\n".contains(byte)).count();
        for position in load(name, bytes).diagnostics.iter().filter_map(|found| found.position) {
            prop_assert!((1..=lines + 1).contains(&(position.line as usize)));
        }
    }

    #[test]
    fn a_misplaced_secret_is_never_repeated(at: Index, as_key: bool) {
        let misplaced = if as_key { json!({SECRET: SECRET}) } else { json!(SECRET) };
        let config = edited(|old| *old = misplaced, at);
        let report = format!("{:?}", load("config.json", config.to_string()).diagnostics);
        prop_assert!(!report.contains(SECRET), "{report}");
    }

    /// JSON is YAML too, so the two readers must say the same of it.
    #[cfg(feature = "config-yaml")]
    #[test]
    fn yaml_gets_the_same_diagnostics_as_json(config in nearly_valid()) {
        let is_too_large = config.to_string().contains(&u64::MAX.to_string());
        prop_assume!(!is_too_large, "YAML's integers are signed");
        let [json, yaml] = ["config.json", "config.yaml"].map(|name| {
            let diagnostics = load(name, format!("{config:#}")).diagnostics.into_iter();
            diagnostics.map(|found| (found.path, found.problem, found.position)).collect::<Vec<_>>()
        });
        prop_assert_eq!(json, yaml);
    }
}
