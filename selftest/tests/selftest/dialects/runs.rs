//! Which dialect a run takes, and what its reports then say.

use serde_json::{Value, json};

use super::edited;
use crate::support::{REFERENCE, TestDir, assert_has, row, with_status};

const CAVEAT: &str = "(about RFC 0017's behaviour, not its file format; dialect ours.toml)";

/// A schema of closed objects that hold these dotted keys.
fn schema_of(keys: &[&str]) -> Value {
    let mut schema = json!({});
    for key in keys {
        *key.split('.')
            .fold(&mut schema, |object, name| &mut object["properties"][name]) = json!({});
    }
    schema
}

/// A target that prints this schema and a version, and refuses all else.
fn printing(dir: &TestDir, schema: &Value, version: &str) -> String {
    dir.script(&format!(
        "case $1 in --config-schema) echo '{schema}';; --version) echo {version};; *) exit 2;; esac"
    ))
}

#[test]
fn the_shape_of_the_schema_decides_and_the_version_does_not() {
    let limits = [
        "limits.run.tokens",
        "limits.run.steps",
        "limits.run.deadline",
    ];
    let nested = [
        &limits[..],
        &[
            "intelligence.model",
            "intelligence.headers",
            "mcp.servers",
            "workflows",
        ],
    ]
    .concat();
    let flat = [
        "model",
        "intelligence_headers",
        "mcp_servers",
        "subscribe",
        "max_tokens",
        "log_level",
    ];
    for (keys, version, dialect) in [
        (&nested[..], "other 9.0", "nested"),
        (&flat, "agentd 1.21.1", "rfc-0017"),
    ] {
        let dir = TestDir::new();
        dir.command(&format!(
            "{} accepts-the-smallest --json out.json",
            printing(&dir, &schema_of(keys), version)
        ))
        .output()
        .unwrap();
        assert_eq!(
            serde_json::from_str::<Value>(&dir.read("out.json")).unwrap()["dialect"]["name"],
            dialect
        );
    }
}

#[test]
fn a_binary_that_fits_no_dialect_gets_one_message_unless_one_is_chosen() {
    let dir = TestDir::new();
    let target = printing(&dir, &schema_of(&["llm.name", "peers", "triggers"]), "1.0");
    let printed = dir.run(&target, 2);
    assert_eq!(printed.lines().count(), 1, "{printed}");
    assert_has(&printed, "fit no built-in dialect (rfc-0017, nested)");
    assert_has(
        &dir.run(
            &format!("{target} --dialect rfc-0017 accepts-the-smallest"),
            1,
        ),
        "does not conform",
    );
}

#[test]
fn a_binary_with_subcommands_of_its_own_gets_one_message() {
    let dir = TestDir::new();
    let target = dir.script("[ \"$1\" = --help ] && echo 'usage: relay {run,serve}' || exit 2");
    assert_has(&dir.run(&target, 2), "fit no built-in dialect");
}

#[test]
fn a_diagnostics_path_can_be_a_pointer_that_is_empty_at_the_root() {
    let dir = TestDir::new();
    let as_pointers = concat!(
        r#"s/"path":"\$"/"path":""/; s/"path":"([^"]+)"/"path":"\/\1"/; "#,
        r#":more; s/("path":"[^".[]*)[.[]([^]".[]*)\]?/\1\/\2/; t more"#
    );
    let target = dir.wrapped(&format!(
        "case \"$*\" in *--validate-config*) \"$agentd\" \"$@\" 2>said; code=$?; \
         sed -E '{as_pointers}' said >&2; exit $code;; esac"
    ));
    dir.write(
        "ours.toml",
        edited(&[("[names]", "[words]\n'$' = ''\n[names]")]),
    );
    let run = format!("{target} validate/diagnostics-name-the-key");
    dir.run(&format!("{run} --dialect ours.toml"), 0);
    dir.run(&run, 1);
}

#[test]
fn a_program_that_does_nothing_fails_in_every_dialect() {
    for choice in ["", "--dialect nested"] {
        assert_has(
            &TestDir::new().run(&format!("--bin /bin/true --quiet {choice}"), 1),
            "does not conform",
        );
    }
}

#[test]
fn a_wrong_schema_is_a_finding_and_no_other_dialect() {
    let dir = TestDir::new();
    let schema = schema_of(&["llm.name"]);
    let target = dir.wrapped(&format!(
        r#"[ "$1" = --config-schema ] && {{ echo '{schema}'; exit; }}"#
    ));
    assert_eq!(
        dir.report(&format!("{target} schema/"), 1)["dialect"]["name"],
        "rfc-0017"
    );
}

#[test]
fn a_respelt_flag_is_used_and_a_wrong_one_is_not_excused() {
    let dir = TestDir::new();
    let renaming = concat!(
        r#"for arg; do shift; case $arg in --model) exit 2;; --llm) arg=--model;; esac; "#,
        r#"set -- "$@" "$arg"; done"#
    );
    let run = format!("{} startup/flag-outranks", dir.wrapped(renaming));
    dir.write("ours.toml", edited(&[("--model", "--llm")]));
    assert_has(&dir.run(&format!("{run} --dialect ours.toml"), 0), CAVEAT);
    assert!(!dir.run(&run, 1).contains("not its file format"));
}

#[test]
fn an_event_that_only_shares_a_rejections_name_is_no_rejection() {
    let dir = TestDir::new();
    let inexpressible = edited(&[(r#"reload-requested = "config.reload_requested""#, "")]);
    let shared = r#""config.reload_requested", with = { phase = "refused","#;
    dir.write(
        "ours.toml",
        inexpressible.replace(r#""config.reload_rejected", with = {"#, shared),
    );
    let id = "reload/sighup-applies-a-new-model";
    assert_eq!(
        with_status(
            &dir.report(
                &format!("--bin '{}' --dialect ours.toml {id}", *REFERENCE),
                0
            ),
            "pass"
        ),
        [id]
    );
}

#[test]
fn with_no_manifest_and_no_validator_yaml_is_found_by_trying() {
    let id = "reload/yaml-is-read-again";
    for (prelude, status) in [
        ("", "pass"),
        (r#"case "$*" in *.yaml*) exit 2;; esac"#, "skip"),
    ] {
        let dir = TestDir::new();
        let commands = [
            (r#"manifest = ["--capabilities"]"#, ""),
            (r#"validate = ["--validate-config"]"#, ""),
        ];
        dir.write("ours.toml", edited(&commands));
        let report = dir.report(
            &format!("{} --dialect ours.toml {id}", dir.wrapped(prelude)),
            if status == "skip" { 2 } else { 0 },
        );
        assert_eq!(with_status(&report, status), [id]);
    }
}

#[test]
fn every_report_names_the_dialect_and_what_it_left_unjudged() {
    let dir = TestDir::new();
    let id = "watch/write-in-place-reloads";
    let reason = "the dialect lacks settings.watch: <no> inotify";
    let without = edited(&[(
        r#"watch = { flag = "--watch-config", variable = "AGENT_WATCH_CONFIG" }"#,
        "",
    )]);
    dir.write(
        "ours.toml",
        format!("{without}[lacks]\nsettings.watch = '<no> inotify'\n"),
    );
    let files = "--markdown out.md --html out.html --junit out.xml";
    let run = format!(
        "--bin '{}' --dialect ours.toml {files} {id} accepts-one-server",
        *REFERENCE
    );
    let report = dir.report(&run, 0);
    assert_eq!(with_status(&report, "skip"), [id]);
    assert_eq!(
        report["dialect"]["unjudged"],
        json!([{"reason": reason, "whole": [id], "in_part": []}])
    );
    assert_has(report["rerun"].as_str().unwrap(), "--dialect ours.toml");
    for text in [
        dir.run(&run, 0),
        dir.read("out.md"),
        dir.read("out.html"),
        dir.read("out.xml"),
    ] {
        ["ours.toml", "not its file format", "lacks settings.watch"]
            .iter()
            .for_each(|part| assert_has(&text, part));
    }
    assert!(!dir.read("out.html").contains("<no>"));
    dir.run(&format!("{run} --require config_watch"), 1);
}

#[test]
fn a_dialect_that_leaves_a_basic_check_unjudged_gets_no_verdict() {
    let dir = TestDir::new();
    dir.write(
        "ours.toml",
        edited(&[
            (r#"at-server = "${server}:${uri}""#, ""),
            ("once = {}", "once = { args = ['${interval}'] }"),
        ]),
    );
    let printed = dir.run(
        &format!(
            "--bin '{}' --dialect ours.toml once-calls-the-model",
            *REFERENCE
        ),
        2,
    );
    assert_has(&printed, "${interval}");
}

#[test]
fn a_users_fixture_is_translated_or_skipped_with_the_reason() {
    let dir = TestDir::new();
    for (name, config) in [
        ("our-depth", r#"{"limits": {"max_depth": 3}}"#),
        ("our-version", r#"{"config_version": "1.0"}"#),
    ] {
        dir.write(
            &format!("cases/valid/{name}/case.toml"),
            "requirement = 'FILE-SHAPE'\nabout = 'Ours.'\n",
        );
        dir.write(&format!("cases/valid/{name}/config.json"), config);
    }
    let version = r#"config-version = { key = "config_version" }"#;
    dir.write(
        "ours.toml",
        edited(&[("limits.max_depth", "limits.nesting"), (version, "")]),
    );
    let run = format!(
        "--bin '{}' --dialect ours.toml --fixtures cases accepts-our-",
        *REFERENCE
    );
    let report = dir.report(&run, 1);
    assert_has(
        &row(&report, "validate/accepts-our-depth").to_string(),
        "limits.nesting",
    );
    assert_eq!(with_status(&report, "fail"), ["validate/accepts-our-depth"]);
    assert_eq!(
        with_status(&report, "skip"),
        ["validate/accepts-our-version"]
    );
    assert_has(
        &row(&report, "validate/accepts-our-version").to_string(),
        "lacks settings.config-version",
    );
}

#[test]
fn a_users_scenario_is_translated_and_goes_without_only_what_it_says() {
    let dir = TestDir::new();
    let renaming = concat!(
        r#"for arg; do shift; case $arg in --model) exit 2;; --llm) arg=--model;; esac; "#,
        r#"set -- "$@" "$arg"; done"#
    );
    let ready = "ready = \"proc.ready\"";
    dir.write("ours.toml", edited(&[("--model", "--llm"), (ready, "")]));
    let (optional, call) = ("optional = ['events.ready']", "{ expect-run.model = 'x' }");
    for (name, top, last) in [
        ("whole", "", call),
        ("part", optional, call),
        ("none", optional, ""),
    ] {
        let steps = format!("{{ start.flags.model = 'x' }}, {{ expect-event = 'ready' }}, {last}");
        dir.write(
            &format!("cases/acme/{name}/case.toml"),
            format!("requirement = 'PRECEDENCE'\nabout = 'Ours.'\n{top}\nsteps = [{steps}]"),
        );
    }
    let target = dir.wrapped(renaming);
    let report = dir.report(
        &format!("{target} --dialect ours.toml --fixtures cases acme/"),
        0,
    );
    assert_eq!(with_status(&report, "pass"), ["acme/part"]);
    let unjudged = &report["dialect"]["unjudged"][0];
    assert_eq!(unjudged["whole"], json!(["acme/none", "acme/whole"]));
    assert_eq!(unjudged["in_part"], json!(["acme/part"]));
}
