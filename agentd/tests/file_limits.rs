//! Files at and past the stated limits get their verdict within a memory cap.

mod support;

use std::fs;
use std::process::Command;

use support::stderr_of;

const MIB: usize = 1 << 20;
/// Of address space, in KiB.
const MEMORY_CAP: usize = 256 << 10;

/// The exit code and stderr.
fn validate_capped(name: &str, content: &str) -> (Option<i32>, String) {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join(name), content).unwrap();
    let script = format!(
        "ulimit -v {MEMORY_CAP} && exec \"$0\" --validate-config --file-only --config {name}"
    );
    let mut shell = Command::new("/bin/sh");
    let output = shell
        .args(["-c", &script, env!("CARGO_BIN_EXE_agentd")])
        .env_clear()
        .current_dir(&folder)
        .output()
        .unwrap();
    (output.status.code(), stderr_of(&output))
}

#[track_caller]
fn assert_refused(name: &str, content: &str, code: &str) {
    let (exit, stderr) = validate_capped(name, content);
    let last_line = stderr.lines().last().unwrap_or_default();
    assert!(
        exit == Some(2) && last_line.contains(&format!(r#""code":"{code}""#)),
        "{exit:?}: {last_line}"
    );
}

#[test]
fn sixteen_mebibytes_pass_and_one_byte_more_does_not() {
    let padded = |size: usize| format!("{{}}/*{}*/", "x".repeat(size - 6));
    assert_eq!(validate_capped("a.json", &padded(16 * MIB)).0, Some(0));
    assert_refused("a.json", &padded(16 * MIB + 1), "too_large");
}

#[test]
fn millions_of_tiny_values_are_refused() {
    for item in ["0,", "[[[0]]],", r#"{"":{"":0}},"#] {
        assert_refused(
            "a.json",
            &format!("[{}0]", item.repeat(15 * MIB / item.len())),
            "too_large",
        );
    }
}

#[test]
fn endless_nesting_is_refused() {
    assert_refused("a.json", &"[".repeat(15 * MIB), "too_deep");
}

#[test]
fn a_flood_of_errors_is_cut_short_and_counted() {
    assert_refused(
        "a.json",
        &format!(r#"{{"subscribe":[{}0]}}"#, "0,".repeat(90_000)),
        "too_many_errors",
    );
}

#[test]
fn a_flood_of_empty_servers_is_refused() {
    assert_refused(
        "a.json",
        &format!(r#"{{"mcp_servers":[{}{{}}]}}"#, "{},".repeat(900_000)),
        "too_large",
    );
}

#[cfg(feature = "config-yaml")]
#[test]
fn yaml_is_held_to_the_same_limits() {
    assert_refused("a.yaml", &"- ".repeat(MIB), "too_deep");
    assert_refused("a.yaml", &"[".repeat(100_000), "too_deep");
    assert_refused(
        "a.yaml",
        &format!("[{}0]", "0,".repeat(299_000)),
        "wrong_type",
    );
    assert_refused("a.yaml", &"- 0\n".repeat(3 * MIB), "too_large");
    assert_refused(
        "a.yaml",
        &format!("[{}0]", "0,".repeat(7 * MIB)),
        "too_large",
    );
    assert_refused(
        "a.yaml",
        &format!("a: &a {}\nb: [{}]", "x".repeat(MIB), "*a,".repeat(1000)),
        "too_large",
    );
}
