//! Dialect files, sound and unsound.

use std::path::Path;

use conformance::dialect::{Dialect, FILES};
use conformance::types::{Part, Setting};

use super::edited;
use crate::support::{REFERENCE, TestDir, assert_has, repository};

const MODEL: &str = r#"model = { key = "model", flag = "--model", variable = "AGENT_MODEL" }"#;
const RESTARTS: &str =
    r#"settings = ["mode", "run-id", "endpoint", "control", "exec", "drain-timeout"]"#;

/// `at` starts the line that must be blamed.
#[track_caller]
fn assert_refused(text: &str, at: &str, cause: &str) {
    let line = 1 + text.lines().position(|line| line.starts_with(at)).unwrap();
    let error = Dialect::parse(Path::new("ours.toml"), text)
        .unwrap_err()
        .to_string();
    assert!(
        error.starts_with(&format!("ours.toml, line {line}: ")),
        "not at line {line}: {error}"
    );
    assert_has(&error, cause);
}

#[test]
fn a_mistake_is_given_its_line() {
    for (old, new, cause) in [
        (
            MODEL,
            r#"model = { key = model }"#,
            "string values must be quoted",
        ),
        (
            MODEL,
            r#"modle = { key = "model" }"#,
            "unknown variant `modle`",
        ),
        (
            MODEL,
            r#"model = { key = "model", flags = "-m" }"#,
            "unknown field `flags`",
        ),
        (
            MODEL,
            r#"model = { key = "model", flag = 3 }"#,
            "a name, or a list of names",
        ),
        (
            MODEL,
            r#"model = { key = "llm..name" }"#,
            "has an empty name",
        ),
        (
            MODEL,
            r#"model = { key = "limits.max_steps.model" }"#,
            "is inside, the key of",
        ),
        (
            MODEL,
            r#"model = { key = "model", value = "${name}" }"#,
            "${name} is not allowed here",
        ),
        (
            r#"help = ["--help"]"#,
            r#"help = ["${mode}"]"#,
            "takes no placeholders",
        ),
        (
            "format-version = 1",
            "format-version = 2",
            "expected format-version = 1",
        ),
        (
            r#"file = "{{secret-file:${name}}}""#,
            r#"file = "@file""#,
            "must hold ${name} once",
        ),
        (
            r#"spawn-tool = "subagent.*spawn$""#,
            r#"spawn-tool = "(""#,
            "not a valid regular expression",
        ),
    ] {
        assert_refused(&edited(&[(old, new)]), new, cause);
    }
}

#[test]
fn nothing_that_the_rfc_rests_on_can_be_left_out_or_reclassified() {
    let with = |addition: &str| format!("{}{addition}", FILES[0].1);
    assert_refused(
        &edited(&[(MODEL, "")]),
        "[settings]",
        "settings.model is required",
    );
    assert_refused(
        &edited(&[("reactive = {}", "")]),
        "[modes]",
        "modes.reactive is required",
    );
    assert_refused(
        &edited(&[(MODEL, r#"model = { flag = "-m" }"#)]),
        "model =",
        "a reload must be able to change it",
    );
    assert_refused(
        &with("[lacks]\nreferences.file = 'cached'"),
        "references.file",
        "is required",
    );
    assert_refused(
        &with("[lacks]\nchecks.drain = 'hard'"),
        "checks.drain",
        "cannot list checks or requirements",
    );
    assert_refused(
        &with("[lacks]\nsettings.cron = 'none'"),
        "settings.cron",
        "both defined and listed in [lacks]",
    );
    assert_refused(
        &with("[words]\npass = 'fail'"),
        "pass =",
        "not one of the RFC 0017 values",
    );
    assert_refused(
        &with("[words]\nwarn = ['warn', 'info']"),
        "warn =",
        "cannot be distinguished from info",
    );
    for (list, cause) in [
        (
            r#"settings = ["mode", "run-id", "control", "exec", "headers"]"#,
            "headers cannot be restart-only",
        ),
        (
            r#"settings = ["mode", "control", "exec"]"#,
            "run-id must be listed here",
        ),
    ] {
        assert_refused(&edited(&[(RESTARTS, list)]), list, cause);
    }
    let by_key = format!("{RESTARTS}\nkeys = {{ limits = [1, 2] }}");
    assert_refused(
        &edited(&[(RESTARTS, &by_key)]),
        "keys =",
        "cannot be restart-only",
    );
    let as_success = edited(&[(
        r#"{ name = "config.reload_rejected", with = { reason = "invalid" } }"#,
        r#""config.reloaded""#,
    )]);
    assert_refused(
        &as_success,
        "reload-invalid",
        "cannot be distinguished from events.reload-applied",
    );
}

#[test]
fn a_bad_or_absent_file_stops_the_run_with_one_message() {
    let dir = TestDir::new();
    dir.write("ours.toml", "format-version = 1\nsetings = {}\n");
    dir.write("wide.toml", b"\xff\xfe#\0");
    for (dialect, cause) in [
        ("ours.toml", "ours.toml, line 2: unknown field `setings`"),
        ("wide.toml", "UTF-8"),
        ("nestde", "takes rfc-0017, nested or a file"),
    ] {
        let printed = dir.run(&format!("--bin '{}' --dialect {dialect}", *REFERENCE), 2);
        assert_eq!(printed.lines().count(), 1, "{printed}");
        assert_has(&printed, cause);
    }
}

#[test]
fn an_exported_dialect_is_the_built_in_one_however_it_is_saved() {
    let dir = TestDir::new();
    dir.run("export out", 0);
    for (name, text) in FILES {
        assert_eq!(dir.read(&format!("out/dialects/{name}.toml")), text);
    }
    dir.write(
        "saved.toml",
        format!("\u{feff}{}", FILES[0].1.replace('\n', "\r\n")),
    );
    let report = dir.report(
        &format!(
            "--bin '{}' --dialect saved.toml accepts-one-server",
            *REFERENCE
        ),
        0,
    );
    assert_eq!(report["dialect"]["respells"], false);
}

#[test]
fn a_name_does_not_make_a_file_the_rfcs() {
    let text = edited(&[("--model", "--llm")]);
    assert!(
        !Dialect::parse(Path::new("rfc-0017"), &text)
            .unwrap()
            .is_rfc()
    );
}

#[test]
fn the_manual_names_all_that_a_dialect_can_spell() {
    let manual = std::fs::read_to_string(repository().join("docs/dialects.md")).unwrap();
    let is_named = |part: &Part| manual.contains(&format!("`{}`", part.name));
    assert_eq!(
        Part::all()
            .into_iter()
            .filter(|part| !is_named(part))
            .collect::<Vec<_>>(),
        []
    );
}

#[test]
fn the_manuals_least_dialect_is_sound() {
    let manual = std::fs::read_to_string(repository().join("docs/dialects.md")).unwrap();
    let example = manual
        .split("```")
        .find_map(|block| block.strip_prefix("toml\n"))
        .unwrap();
    assert!(
        Dialect::parse(Path::new("least.toml"), example)
            .unwrap()
            .has(Setting::Model)
    );
}
