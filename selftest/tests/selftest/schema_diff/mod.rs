//! Schemas are compared by what they accept.

mod changes;
mod limits;
mod random;

use conformance::schema::{baseline, breaks, broken_promises, has_server_key};
use serde_json::{Value, json};

use crate::support::{TestDir, assert_has};

const SERVER: &str = "/properties/mcp_servers/items";

/// The baseline with one subschema replaced, or with one key removed if `value` is null.
fn edited(pointer: &str, value: Value) -> Value {
    let (parent, key) = pointer.rsplit_once('/').unwrap();
    let mut schema = baseline();
    let object = schema.pointer_mut(parent).unwrap().as_object_mut().unwrap();
    match value {
        Value::Null => object.remove(key),
        value => object.insert(key.into(), value),
    };
    schema
}

fn between(old: &Value, new: &Value) -> Vec<String> {
    breaks(old, new)
        .unwrap()
        .iter()
        .map(ToString::to_string)
        .collect()
}

#[test]
fn additions_and_respellings_break_nothing() {
    let levels = ["error", "warn", "info", "debug", "trace"].map(|level| json!({"const": level}));
    for (pointer, value) in [
        ("/properties/extra", json!({"type": "string"})),
        (
            "/properties/model",
            json!({"type": ["string", "null"], "description": "x"}),
        ),
        (
            "/properties/model",
            json!({"anyOf": [{"type": "null"}, {"allOf": [{"type": "string"}]}]}),
        ),
        (
            "/properties/max_tokens",
            json!({"type": "number", "exclusiveMinimum": 0}),
        ),
        ("/properties/log_level", json!({"oneOf": levels})),
        ("/properties/log_level", json!({"type": "string"})),
        (
            "/$defs/Limit",
            json!({"type": "integer", "minimum": 1, "maximum": 1000}),
        ),
        (&format!("{SERVER}/required"), json!(["name", "command"])),
        (
            &format!("{SERVER}/oneOf"),
            json!([{"required": ["command"]}, {"required": ["endpoint"]}]),
        ),
        (
            &format!("{SERVER}/properties/name/pattern"),
            json!("^[-A-Za-z_0-9]{1,}$"),
        ),
        (
            &format!("{SERVER}/properties/name/pattern"),
            json!(r"^[\w.-]+$"),
        ),
    ] {
        assert_eq!(
            between(&baseline(), &edited(pointer, value.clone())),
            [""; 0],
            "{pointer} = {value}"
        );
    }
}

#[test]
fn each_kind_of_break_is_named_with_its_path() {
    let tags = format!("{SERVER}/properties/tags/additionalProperties/items/enum");
    for (pointer, value, expected) in [
        (
            "/properties/limits/properties/max_depth",
            Value::Null,
            "limits.max_depth: the key is removed",
        ),
        (
            &format!("{SERVER}/properties/argv"),
            Value::Null,
            "mcp_servers[].argv: the key is removed",
        ),
        (
            &tags,
            json!(["sensitive", "untrusted_input"]),
            "mcp_servers[].tags.*[]: no longer accepts \"egress\"",
        ),
        (
            "/properties/max_tokens/minimum",
            json!(2),
            "max_tokens: the least value rises from 1 to 2",
        ),
        (
            "/properties/max_tokens/exclusiveMaximum",
            json!(10),
            "max_tokens: the greatest value falls from 4294967295 to 9",
        ),
        (
            "/properties/model/minLength",
            json!(1),
            "model: the least length rises from 0 to 1",
        ),
        (
            "/properties/model/type",
            json!("integer"),
            "model: no longer accepts type string",
        ),
        (
            "/properties/model/enum",
            json!(["a"]),
            "model: now accepts only listed values",
        ),
        (
            "/properties/model/pattern",
            json!("^a"),
            "model: the pattern ^a refuses strings that were valid",
        ),
        (
            "/properties/subscribe/uniqueItems",
            json!(true),
            "subscribe: items must now be unique",
        ),
        (
            "/required",
            json!(["model"]),
            "model: the key is now required",
        ),
        (
            "/additionalProperties",
            Value::Null,
            "$: the object is now open to unknown keys",
        ),
        (
            "/properties/intelligence_headers/additionalProperties",
            json!(false),
            "intelligence_headers: the object is now closed to other keys",
        ),
        (
            &format!("{SERVER}/properties/name/pattern"),
            json!("^[a-z]+$"),
            "mcp_servers[].name: the pattern ^[a-z]+$ refuses strings that were valid",
        ),
        (
            "/not",
            json!({"required": ["model"]}),
            r#"$: no longer accepts {"model":"a"}"#,
        ),
    ] {
        assert_eq!(between(&baseline(), &edited(pointer, value)), [expected]);
    }
}

#[test]
fn a_target_with_only_http_servers_owes_no_stdio_keys() {
    let mut schema = edited(
        &format!("{SERVER}/properties/endpoint"),
        json!({"type": "string"}),
    );
    let keys = schema
        .pointer_mut(&format!("{SERVER}/properties"))
        .unwrap()
        .as_object_mut()
        .unwrap();
    keys.retain(|key, _| !["command", "argv", "env_passthrough"].contains(&key.as_str()));
    assert_eq!(between(&baseline(), &schema), [""; 0]);
    assert_eq!(
        ["command", "endpoint"].map(|key| has_server_key(&schema, key)),
        [false, true]
    );
}

fn broken(schema: &Value) -> Vec<String> {
    let found = broken_promises(schema).unwrap();
    found.iter().map(ToString::to_string).collect()
}

#[test]
fn the_baseline_lets_a_target_say_how_its_keys_go_together() {
    let variant = |keys: &[&str], required: &str| {
        let mut server = baseline().pointer(SERVER).unwrap().clone();
        let properties = server["properties"].as_object_mut().unwrap();
        properties.retain(|key, _| keys.contains(&key.as_str()));
        properties.insert(required.into(), json!({"type": "string"}));
        server["required"] = json!(["name", required]);
        server
    };
    let http = variant(&["name", "tags"], "endpoint");
    let stdio = variant(&["name", "tags", "argv", "env_passthrough"], "command");
    let mut flattened = json!({"oneOf": [http, stdio], "unevaluatedProperties": false});
    for variant in flattened["oneOf"].as_array_mut().unwrap() {
        variant
            .as_object_mut()
            .unwrap()
            .remove("additionalProperties");
    }
    let headers = "/properties/intelligence_headers";
    for (pointer, value) in [
        (SERVER, json!({"oneOf": [http, stdio]})),
        (SERVER, flattened),
        (SERVER, http),
        ("/dependentRequired", json!({"subscribe": ["mcp_servers"]})),
        (
            "/allOf",
            json!([{"if": {"required": ["limits"]}, "then": {"required": ["model"]}}]),
        ),
        (
            &format!("{SERVER}/not"),
            json!({"required": ["argv", "tags"]}),
        ),
        (
            &format!("{headers}/propertyNames"),
            json!({"pattern": "^[!-~]+$"}),
        ),
        (
            &format!("{headers}/patternProperties"),
            json!({"^Auth": {"pattern": "secret:"}}),
        ),
        ("/properties/model/format", json!("uri")),
        (
            &format!("{SERVER}/properties/name/pattern"),
            json!("^(?!\\s)"),
        ),
    ] {
        assert_eq!(
            broken(&edited(pointer, value.clone())),
            [""; 0],
            "{pointer} = {value}"
        );
    }
}

#[test]
fn the_baseline_keeps_each_key_and_value_and_its_objects_closed() {
    for (pointer, value, expected) in [
        (
            "/properties/log_level/not",
            json!({"const": "warn"}),
            r#"log_level: no longer accepts "warn""#,
        ),
        (
            "/properties/max_tokens/multipleOf",
            json!(2),
            "max_tokens: must now be a multiple of 2",
        ),
        (
            "/$defs/Limit/type",
            json!("string"),
            "limits.deadline_secs: no longer accepts type integer",
        ),
        (
            &format!("{SERVER}/properties/argv"),
            Value::Null,
            "mcp_servers[].argv: the key is removed",
        ),
        (
            &format!("{SERVER}/additionalProperties"),
            json!(true),
            "mcp_servers[]: the object is now open to unknown keys",
        ),
    ] {
        assert_eq!(broken(&edited(pointer, value))[0], expected);
    }
}

#[test]
fn a_recursive_schema_ends_and_a_circular_reference_is_refused() {
    let tree = |leaf: &str| {
        let properties = json!({"leaf": {"type": leaf}, "child": {"$ref": "#"}});
        json!({"type": "object", "properties": properties})
    };
    assert_eq!(between(&tree("string"), &tree("string")), [""; 0]);
    assert_eq!(
        between(&tree("string"), &tree("null")),
        ["leaf: no longer accepts type string"]
    );
    let circle = json!({"$ref": "#"});
    assert_has(
        &breaks(&circle, &circle).unwrap_err().to_string(),
        "nest more than 64",
    );
}

#[test]
fn the_command_exits_by_the_verdict() {
    let dir = TestDir::new();
    dir.write(
        "old.json",
        format!("\u{feff}{:#}", baseline()).replace('\n', "\r\n"),
    );
    dir.write(
        "wider.json",
        edited("/properties/extra", json!(true)).to_string(),
    );
    dir.write("broken.json", "{");
    assert_eq!(
        dir.run("schema-diff old.json wider.json", 0),
        "compatible\n"
    );
    assert_has(
        &dir.run("schema-diff wider.json old.json", 1),
        "breaks extra: the key is removed",
    );
    assert_has(
        &dir.run("schema-diff old.json broken.json", 2),
        "broken.json is not JSON",
    );
}

#[test]
fn a_golden_takes_additions_and_takes_breaks_only_with_a_new_major() {
    let dir = TestDir::new();
    let target = dir.script(&format!("cat '{}'", dir.path("schema.json").display()));
    let update = |schema: &Value, code| {
        dir.write("schema.json", format!("{schema:#}\n"));
        dir.run(
            &format!("{target} --update-golden --golden golden.snap"),
            code,
        )
    };
    let header = "---\nsource: tests/schema.rs\n---\n";
    dir.write("golden.snap", format!("{header}{:#}\n", baseline()));

    let wider = edited("/properties/extra", json!(true));
    assert_has(&update(&wider, 0), "+    \"extra\": true");
    assert_eq!(dir.read("golden.snap"), format!("{header}{wider:#}\n"));

    assert_has(
        &update(&baseline(), 1),
        "breaks extra: the key is removed\n  was valid: {\"extra\":\"a\"}\nrefused: a breaking",
    );
    assert_eq!(dir.read("golden.snap"), format!("{header}{wider:#}\n"));

    update(&edited("/x-agent-contract-version", json!("2.0")), 0);
    assert!(!dir.read("golden.snap").contains("extra"));
}

/// Two patterns that mean the same, which no automaton can show.
fn beyond_telling() -> [Value; 2] {
    ["^(?!x)", "^(?![x])"].map(|it| edited("/properties/model/pattern", json!(it)))
}

#[test]
fn what_cannot_be_told_fails_the_gate_and_says_how_to_go_on() {
    let dir = TestDir::new();
    let [old, new] = beyond_telling();
    dir.write("old.json", old.to_string());
    dir.write("new.json", new.to_string());
    assert_eq!(
        dir.run("schema-diff old.json new.json", 1),
        "cannot tell model: the pattern ^(?![x]) cannot be compared\ncannot tell\n"
    );

    let target = dir.script(&format!("cat '{}'", dir.path("new.json").display()));
    let update = format!("{target} --update-golden --golden old.json");
    assert_has(&dir.run(&update, 1), "delete old.json and run this again");
    assert_eq!(dir.read("old.json"), old.to_string());
    std::fs::remove_file(dir.path("old.json")).unwrap();
    dir.run(&update, 0);
    assert_eq!(dir.read("old.json"), format!("{new}\n"));

    dir.write("new.json", r#"{"type": "text"}"#);
    assert_has(
        &dir.run(&update, 2),
        "what the target printed is not a schema",
    );
    assert_eq!(dir.read("old.json"), format!("{new}\n"));
}

#[test]
fn a_document_is_printed_whole_and_cannot_drive_a_terminal() {
    let dir = TestDir::new();
    let value = format!(
        "\u{1b}[2J\u{9b}\u{202e}##[error]\u{1f980}{}",
        "x".repeat(1000)
    );
    dir.write("old.json", json!({"enum": [value, 1]}).to_string());
    dir.write("new.json", json!({"enum": [1]}).to_string());
    let printed = dir.run("schema-diff old.json new.json", 1);
    assert!(!printed.contains(['\u{1b}', '\u{9b}', '\u{202e}']) && !printed.contains("##["));
    let document = printed
        .lines()
        .find_map(|it| it.strip_prefix("  was valid: "));
    assert_eq!(
        serde_json::from_str::<Value>(document.unwrap()).unwrap(),
        value
    );
    assert!(printed.ends_with("\nnot compatible\n"));
}

#[test]
fn a_file_is_read_by_its_own_draft_or_refused_by_name() {
    let dir = TestDir::new();
    let draft = |name: &str| format!("http://json-schema.org/{name}/schema#");
    let mut schema = json!({"minimum": 0, "exclusiveMinimum": true, "items": [{}]});
    for (name, code, expected) in [
        ("draft-04", 0, "compatible"),
        ("draft-07", 2, "schema.json is not a schema"),
        (
            "draft-03",
            2,
            "its $schema is \"http://json-schema.org/draft-03/schema#\"",
        ),
    ] {
        schema["$schema"] = draft(name).into();
        dir.write("schema.json", schema.to_string());
        assert_has(
            &dir.run("schema-diff schema.json schema.json", code),
            expected,
        );
    }
    dir.write("other.json", "{}");
    let beside = format!("file://{}", dir.path("other.json").display());
    for reference in ["other.json", &beside, "#/$defs/Gone", "#gone"] {
        dir.write("schema.json", json!({"$ref": reference}).to_string());
        let printed = dir.run("schema-diff other.json schema.json", 2);
        assert_has(&printed, "in the new schema, cannot follow");
        assert_has(&printed, reference.trim_start_matches('#'));
    }
}

#[test]
fn a_servers_key_is_found_behind_any_kind_of_reference() {
    let server = json!({"$anchor": "server", "properties": {"command": {}}});
    for reference in [
        "#server",
        "#/$defs/Opt%3CT%3E",
        "urn:ours#/$defs/Opt%3CT%3E",
    ] {
        let schema = json!({
            "$id": "urn:ours",
            "$defs": {"Opt<T>": server},
            "properties": {
                "mcp_servers": {"items": {"$ref": reference}},
                "elsewhere": {"$ref": "urn:another-file"},
            },
        });
        let found = ["command", "endpoint"].map(|key| has_server_key(&schema, key));
        assert_eq!(found, [true, false], "{reference}");
    }
}

#[test]
fn a_file_that_is_no_schema_is_never_called_compatible() {
    let dir = TestDir::new();
    dir.write("any.json", "{}");
    dir.write(
        "config.json",
        r#"{"model": "x", "limits": {"max_steps": 3}}"#,
    );
    dir.write("spoiled.json", r#"{"type": "string", "pattern": "("}"#);
    assert_has(
        &dir.run("schema-diff any.json config.json", 2),
        "config.json is not a schema",
    );
    dir.run("schema-diff spoiled.json any.json", 2);
    dir.run("schema-diff spoiled.json spoiled.json", 2);
}
