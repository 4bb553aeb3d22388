//! Configs and command lines in another spelling.

use std::path::Path;

use conformance::dialect::{ConfigExtras, Dialect, GivenSetting, RfcFile, Route};
use conformance::types::{Command, Gap, Mode, Setting};
use serde_json::{Value, json};

use super::edited;
use crate::support::assert_has;

const HEADERS: &str =
    r#"headers = { key = "intelligence_headers", flag = "--intelligence-header" }"#;

fn nested() -> &'static Dialect {
    &Dialect::built_in()[1]
}

fn dialect(edits: &[(&str, &str)]) -> Dialect {
    Dialect::parse(Path::new("ours.toml"), &edited(edits)).unwrap()
}

fn translate(dialect: &Dialect, text: &str, is_yaml: bool) -> Result<String, Gap> {
    let original = RfcFile {
        bytes: text.into(),
        is_yaml,
        may_be_invalid: true,
    };
    let schema = json!({"properties": {"store": {}}});
    Ok(
        String::from_utf8(dialect.config_file(&original, &ConfigExtras::default(), &schema)?)
            .unwrap(),
    )
}

fn translated(dialect: &Dialect, config: Value) -> Value {
    serde_json::from_str(&translate(dialect, &config.to_string(), false).unwrap()).unwrap()
}

#[test]
fn keys_move_and_values_take_the_dialects_form() {
    let config = json!({
        "model": "m", "max_tokens": 5, "limits": {"max_steps": 2, "deadline_secs": 90},
        "mcp_servers": [{"name": "a", "endpoint": "https://a"}], "subscribe": ["a:file:///x"],
    });
    let found = translated(nested(), config);
    assert_eq!(found["intelligence"], json!({"model": "m"}));
    assert_eq!(
        found["limits"],
        json!({"run": {"tokens": 5, "steps": 2, "deadline": "90s"}})
    );
    assert_eq!(
        found["mcp"],
        json!({"servers": [{"name": "a", "endpoint": "https://a"}]})
    );
    assert_eq!(
        found["workflows"][0]["steps"]["start"],
        json!({"kind": "subscribe", "server": "a", "uri": "file:///x"})
    );
}

/// Or an invalid fixture would be refused for its spelling, and prove nothing.
#[test]
fn a_flaw_survives_and_nothing_else_is_wrong() {
    assert_eq!(
        translated(nested(), json!({"model": [], "modle": 1})),
        json!({"intelligence": {"model": []}, "modle": 1})
    );
    assert_eq!(
        translated(nested(), json!({"limits": {"max_step": 1}})),
        json!({"limits": {"max_step": 1}})
    );
    let bare = |text: &str| {
        translate(nested(), text, false)
            .unwrap()
            .replace(char::is_whitespace, "")
    };
    assert_eq!(
        bare(r#"{"model": "a", "model": "b"}"#),
        r#"{"intelligence":{"model":"a","model":"b"}}"#
    );
    assert_eq!(
        bare(r#"{"model": "a",}"#).replace([',', '}'], ""),
        r#"{"intelligence":{"model":"a""#
    );
    assert_has(&bare(r#"{"model": "a",}"#), ",}");
    assert_has(&bare("{/* why */ \"model\": \"a\"}"), "/*why*/");
}

#[test]
fn yaml_stays_yaml() {
    let text = translate(nested(), "model: old\n", true).unwrap();
    assert_eq!(
        text.replace('"', "").split_whitespace().collect::<Vec<_>>(),
        ["intelligence:", "model:", "old"]
    );
}

#[test]
fn what_has_no_meaning_there_is_a_gap_that_says_why() {
    for (config, reason) in [
        (
            json!({"mcp_servers": [{"name": "a", "command": "x"}]}),
            "it starts no stdio server",
        ),
        (
            json!({"subscribe": ["file:///x"]}),
            "a start node always names its server",
        ),
        (
            json!({"store": 1}),
            "store, which RFC 0017 lacks, is a key in the dialect",
        ),
        (
            json!({"limits": {"deadline_secs": "10m"}}),
            "this value of settings.deadline has no counterpart",
        ),
    ] {
        assert_has(
            &translate(nested(), &config.to_string(), false)
                .unwrap_err()
                .0,
            reason,
        );
    }
}

#[test]
fn servers_can_be_a_map_and_headers_a_list() {
    let list = r#"headers = { key = "extra", value = { n = "${name}", v = "${rest}" } }"#;
    let ours = dialect(&[
        (HEADERS, list),
        ("name = \"name\"\n", ""),
        ("{{secret:${name}}}", "env://${name}"),
    ]);
    let config = json!({
        "intelligence_headers": {"x": "{{secret:KEY}}"},
        "mcp_servers": [{"name": "a", "command": "c"}],
    });
    let expected =
        json!({"extra": [{"n": "x", "v": "env://KEY"}], "mcp_servers": {"a": {"command": "c"}}});
    assert_eq!(translated(&ours, config), expected);
}

#[test]
fn a_flag_can_be_one_word_and_a_value_stays_text() {
    let ours = dialect(&[
        ("--model", "-Dmodel=${value}"),
        ("\"--interval\"", "'--every', text = '${millis}ms'"),
    ]);
    let given = |setting, value: &str| GivenSetting {
        setting,
        value: value.into(),
        route: Route::Any,
    };
    let givens = [
        given(Setting::Model, "a ${seconds} b"),
        given(Setting::Interval, "2s"),
    ];
    assert_eq!(
        ours.command_line(&givens, None, "").unwrap().args,
        ["-Dmodel=a ${seconds} b", "--every", "2000ms"]
    );
}

#[test]
fn a_program_and_its_arguments_can_be_one_list() {
    let ours = dialect(&[(r#"argv = "argv""#, r#"argv = "command""#)]);
    let servers =
        json!([{"argv": ["-v"], "command": "c"}, {"command": "d"}, {"endpoint": "https://a"}]);
    let expected = json!([{"command": ["c", "-v"]}, {"command": ["d"]}, {"endpoint": "https://a"}]);
    assert_eq!(
        translated(&ours, json!({"mcp_servers": servers}))["mcp_servers"],
        expected
    );
    for wrong in [
        json!({"command": ["c"]}),
        json!({"command": "c", "argv": "-v"}),
        json!({"argv": []}),
    ] {
        assert!(translate(&ours, &json!({"mcp_servers": [wrong]}).to_string(), false).is_err());
    }
}

#[test]
fn a_file_with_comments_is_a_gap_where_there_are_none() {
    let ours = dialect(&[("format-version = 1", "format-version = 1\ncomments = false")]);
    assert_has(
        &translate(&ours, "{} // why", false).unwrap_err().0,
        "takes no comments",
    );
    assert_eq!(
        translated(&ours, json!({"model": "a//b"})),
        json!({"model": "a//b"})
    );
}

#[test]
fn a_mode_can_be_a_subcommand() {
    let ours = dialect(&[
        ("once = {}", "once = { command = ['run'] }"),
        ("reactive = {}", "reactive = { command = ['serve'] }"),
        (
            r#"mode = { key = "mode", flag = "--mode", variable = "AGENT_MODE" }"#,
            "",
        ),
    ]);
    let words = |command, mode| ours.invocation(command, Some(mode), vec!["-x".into()]);
    assert_eq!(words(Command::Run, Mode::Once).unwrap(), ["run", "-x"]);
    assert_eq!(
        words(Command::Run, Mode::Reactive).unwrap(),
        ["serve", "-x"]
    );
    assert_eq!(
        words(Command::Validate, Mode::Once).unwrap(),
        ["-x", "--validate-config"]
    );
    assert_has(
        &words(Command::Validate, Mode::Reactive).unwrap_err().0,
        "that the mode is reactive",
    );
}

#[test]
fn a_mode_with_no_subcommand_of_its_own_takes_the_run_command() {
    let ours = dialect(&[
        ("[commands]", "[commands]\nrun = ['serve']"),
        ("once = {}", "once = { command = ['ask'] }"),
    ]);
    let words = |mode| ours.invocation(Command::Run, mode, Vec::new()).unwrap();
    assert_eq!(words(Some(Mode::Reactive)), ["serve"]);
    assert_eq!(words(Some(Mode::Once)), ["ask"]);
    assert_eq!(words(None), ["ask"]);
}

#[test]
fn the_first_of_several_words_is_written_and_any_is_read() {
    let ours = dialect(&[("[names]", "[words]\nwarn = ['warning', 'WARN']\n[names]")]);
    assert_eq!(
        translated(&ours, json!({"log_level": "warn"})),
        json!({"log_level": "warning"})
    );
    assert_eq!(
        ["warning", "WARN", "warn"].map(|said| ours.means(said, "warn")),
        [true, true, false]
    );
}

#[test]
fn a_header_in_a_list_may_be_blamed_by_its_index() {
    let ours = dialect(&[(
        HEADERS,
        r#"headers = { key = "extra", value = "${value}" }"#,
    )]);
    assert_eq!(
        ours.path_for(&["intelligence_headers", "api_key"]),
        [Some("extra"), None]
    );
}
