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

/// A suite that prints its arguments, and whose `bench` finds the target too slow.
const STAND_IN: &str = r#"fn main() {
    let args: Vec<String> = std::env::args().skip(1).collect();
    println!("ran with {}", args.join("|"));
    std::process::exit((args[0] == "bench").into());
}"#;

/// Puts the gate and a stand-in for the suite's source in the user's repository, as a submodule
/// would. Returns a command that runs it where rustup has a compiler by this name alone.
fn vendored_gate(dir: &TestDir, toolchain: &str) -> Command {
    let version = env!("CARGO_PKG_RUST_VERSION");
    let package = "name = \"conformance\"\nversion = \"0.1.0\"\n";
    for (file, text) in [
        (
            "Cargo.toml",
            format!(
                "[workspace]\nmembers = [\"conformance\"]\n\
                 [workspace.package]\nrust-version = \"{version}\"\n"
            ),
        ),
        ("Cargo.lock", format!("version = 4\n[[package]]\n{package}")),
        ("conformance/Cargo.toml", format!("[package]\n{package}")),
        ("conformance/src/bin/agentd-conformance.rs", STAND_IN.into()),
        (
            "ci/action/gate",
            std::fs::read_to_string(repository().join("ci/action/gate")).unwrap(),
        ),
    ] {
        dir.write(&format!("suite/{file}"), text);
    }
    let [sysroot, host] = ["sysroot", "host-tuple"].map(|what| {
        let output = Command::new("rustc").args(["--print", what]).output();
        printed(&output.unwrap().assert().success())
    });
    std::fs::create_dir_all(dir.path("rustup/toolchains")).unwrap();
    let toolchain = format!("rustup/toolchains/{toolchain}-{}", host.trim());
    std::os::unix::fs::symlink(sysroot.trim(), dir.path(&toolchain)).unwrap();

    let mut command = Command::new("bash");
    command
        .arg("suite/ci/action/gate")
        .current_dir(dir.path(""))
        .env("RUSTUP_HOME", dir.path("rustup"))
        .env("GATE_HOME", "installed")
        .env("GATE_BIN", "./ours");
    command
}

#[test]
fn it_builds_the_suite_whatever_compiler_the_users_job_chooses() {
    let dir = TestDir::new();
    let mut command = vendored_gate(&dir, "stable");
    dir.write("rust-toolchain.toml", "[toolchain]\nchannel = \"theirs\"\n");
    dir.write("suite/rust-toolchain", "theirs\n");
    dir.write(
        "rustup/settings.toml",
        format!(
            "version = \"12\"\ndefault_toolchain = \"theirs\"\n[overrides]\n{:?} = \"theirs\"\n",
            dir.path("suite/conformance")
        ),
    );
    dir.write(
        ".cargo/config.toml",
        "[build]\nrustc = \"theirs\"\ntarget = \"theirs\"\nrustflags = [\"--theirs\"]\n",
    );
    for variable in [
        "RUSTUP_TOOLCHAIN",
        "RUSTC",
        "RUSTC_WRAPPER",
        "RUSTFLAGS",
        "CARGO_BUILD_TARGET",
        "CARGO_PROFILE_DEV_PANIC",
    ] {
        command.env(variable, "theirs");
    }
    let output = printed(&command.output().unwrap().assert().success());
    assert_has(&output, "ran with --bin=./ours|");
}

#[test]
fn without_a_stable_toolchain_it_takes_the_suites_own_version() {
    let dir = TestDir::new();
    let mut command = vendored_gate(&dir, concat!(env!("CARGO_PKG_RUST_VERSION"), ".0"));
    command.assert().success();
}

#[test]
fn a_suite_that_does_not_build_is_no_verdict() {
    let dir = TestDir::new();
    let mut command = vendored_gate(&dir, "stable");
    dir.write("suite/conformance/src/bin/agentd-conformance.rs", "broken");
    let output = printed(&command.output().unwrap().assert().code(2));
    assert_has(&output, "cannot build the suite");
}

#[test]
fn the_speed_gate_starts_the_target_as_the_suite_does_and_can_fail_the_job() {
    let dir = TestDir::new();
    let mut command = vendored_gate(&dir, "stable");
    command.env("GATE_SPEED_GATE", "true").env(
        "GATE_ARGS",
        "--arg\r\nagentd.js\n--thorough\n--env=A=b c\nreload/\n--dialect=ours.toml",
    );
    assert_has(
        &printed(&command.output().unwrap().assert().code(1)),
        "ran with bench|--bin=./ours|--arg|agentd.js|--env=A=b c|--dialect=ours.toml\n",
    );
}
