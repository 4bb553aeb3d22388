//! The exported schema is a frozen public API (RFC 0017 §4.2).

use std::process::Command;

#[test]
fn the_schema_matches_its_golden() {
    let output = Command::new(env!("CARGO_BIN_EXE_agentd"))
        .arg("--config-schema")
        .output()
        .unwrap();
    let printed = String::from_utf8(output.stdout).unwrap();
    insta::with_settings!({
        snapshot_path => "../../golden",
        prepend_module_to_snapshot => false,
        omit_expression => true,
        description => "Update with `cargo test -p conformance -- --update-golden`, which \
            refuses a breaking change.",
    }, {
        insta::assert_snapshot!("config-schema", printed);
    });
}

#[test]
fn the_schema_is_valid_and_its_defaults_fit_it() {
    let schema = agentd::config::schema();
    jsonschema::draft202012::meta::validate(&schema).unwrap();

    let defaults = |properties: &serde_json::Value| -> serde_json::Value {
        let properties = properties.as_object().unwrap().iter();
        properties
            .filter_map(|(key, property)| Some((key, property.get("default")?.clone())))
            .collect()
    };
    let mut config = defaults(&schema["properties"]);
    config["limits"] = defaults(&schema["$defs"]["Limits"]["properties"]);
    assert_eq!(config["limits"]["max_steps"], 50);
    jsonschema::draft202012::new(&schema)
        .unwrap()
        .validate(&config)
        .unwrap();
}

#[cfg(feature = "runtime-layers")]
#[test]
fn the_schemas_of_the_runtime_layers_match_their_goldens() {
    for name in ["policy-schema", "runtime-schema"] {
        let output = Command::new(env!("CARGO_BIN_EXE_agentd"))
            .arg(format!("--{name}"))
            .output()
            .unwrap();
        jsonschema::draft202012::meta::validate(&serde_json::from_slice(&output.stdout).unwrap())
            .unwrap();
        insta::with_settings!({
            snapshot_path => "../../golden/agentd",
            prepend_module_to_snapshot => false,
            omit_expression => true,
        }, {
            insta::assert_snapshot!(name, String::from_utf8(output.stdout).unwrap());
        });
    }
}
