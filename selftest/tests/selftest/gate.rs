//! The script behind the GitHub Action.

use std::process::Command;

use assert_cmd::assert::OutputAssertExt;

use crate::support::{HAS_NO_VERSION, REFERENCE, SUITE, TestDir, assert_has, printed, repository};

fn gate(dir: &TestDir, inputs: &[(&str, &str)], code: i32) -> String {
    if std::fs::create_dir(dir.path("bin")).is_ok() {
        std::os::unix::fs::symlink(SUITE, dir.path("bin/agentd-conformance")).unwrap();
    }
    let mut command = Command::new(repository().join("ci/action/gate"));
    command
        .current_dir(dir.path(""))
        .env("GATE_HOME", dir.path(""))
        .env("GITHUB_STEP_SUMMARY", "job.md");
    printed(
        &command
            .envs(inputs.iter().copied())
            .output()
            .unwrap()
            .assert()
            .code(code),
    )
}

#[test]
fn it_passes_the_reference_and_writes_every_report() {
    let dir = TestDir::new();
    let args = "schema/keeps\r\n\n--env\nNOTE=$(touch injected) two words\n";
    let inputs = [
        ("GATE_BIN", &**REFERENCE),
        ("GATE_ARGS", args),
        ("GATE_REQUIRE", "hot_reload, tls"),
        ("GATE_STRICT", "true"),
    ];
    gate(&dir, &inputs, 0);
    assert_has(&dir.read("job.md"), "conforms: 1 passed, 0 failed");
    assert_has(
        &dir.read("conformance-reports/report.json"),
        "\"strict\": true",
    );
    assert!(
        ["junit.xml", "report.html"]
            .iter()
            .all(|file| dir.path("conformance-reports").join(file).exists())
    );
    assert!(!dir.path("injected").exists());
}

#[test]
fn it_fails_with_a_summary_unless_the_failure_is_known() {
    let dir = TestDir::new();
    gate(&dir, &[("GATE_BIN", "/bin/false")], 1);
    assert_has(&dir.read("job.md"), "does not conform");
    dir.write("known failures.txt", "startup/prints-help-and-version\n");
    dir.wrapped(HAS_NO_VERSION);
    gate(
        &dir,
        &[
            ("GATE_BIN", "sh"),
            ("GATE_ARGS", "--arg=target.sh\nhelp-and-version"),
            ("GATE_STRICT", "true"),
            ("GATE_KNOWN_FAILURES", "known failures.txt"),
        ],
        0,
    );
}

#[test]
fn it_refuses_inputs_that_would_quietly_weaken_it() {
    let dir = TestDir::new();
    assert_has(&gate(&dir, &[], 2), "must name the binary");
    assert_has(
        &gate(
            &dir,
            &[("GATE_BIN", "/bin/false"), ("GATE_STRICT", "yes")],
            2,
        ),
        "true or false",
    );
}
