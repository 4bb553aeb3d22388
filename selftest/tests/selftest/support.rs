//! Runs the suite as a user would, in a folder of the test's own.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use assert_cmd::assert::{Assert, OutputAssertExt};
use serde_json::Value;
use tempfile::TempDir;

pub const SUITE: &str = env!("CARGO_BIN_EXE_suite-under-test");

pub static REFERENCE: LazyLock<String> = LazyLock::new(|| {
    let located = conformance::target::locate(&repository().join("agentd")).unwrap();
    located.executable.display().to_string()
});

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

pub struct TestDir(TempDir);

impl TestDir {
    pub fn new() -> Self {
        TestDir(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// `line` is split as a shell would split it.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(SUITE);
        command
            .current_dir(self.0.path())
            .args(shlex::split(line).unwrap());
        command
    }

    /// Runs the suite, expects this exit code, and returns all that it printed.
    #[track_caller]
    pub fn run(&self, line: &str, code: i32) -> String {
        printed(&self.command(line).output().unwrap().assert().code(code))
    }

    /// Makes a target of a shell script, and returns the arguments that name it. `sh` runs it,
    /// since a file that another test's fork holds open cannot be executed.
    pub fn script(&self, body: &str) -> String {
        self.write("target.sh", body);
        format!("--bin sh --arg '{}'", self.path("target.sh").display())
    }

    /// The reference, behind a script that runs `prelude` first.
    pub fn wrapped(&self, prelude: &str) -> String {
        self.script(&format!(
            "agentd='{}'\n{prelude}\nexec \"$agentd\" \"$@\"\n",
            *REFERENCE
        ))
    }

    /// Runs the suite and returns its JSON report.
    #[track_caller]
    pub fn report(&self, line: &str, code: i32) -> Value {
        self.run(&format!("{line} --json report.json"), code);
        serde_json::from_str(&self.read("report.json")).unwrap()
    }
}

pub fn printed(assert: &Assert) -> String {
    let output = assert.get_output();
    String::from_utf8([&output.stdout[..], &output.stderr[..]].concat()).unwrap()
}

#[track_caller]
pub fn row<'r>(report: &'r Value, id: &str) -> &'r Value {
    let rows = report["checks"].as_array().unwrap();
    rows.iter()
        .find(|row| row["id"] == id)
        .unwrap_or_else(|| panic!("no {id} in {report:#}"))
}

pub fn with_status<'r>(report: &'r Value, status: &str) -> Vec<&'r str> {
    let rows = report["checks"].as_array().unwrap().iter();
    rows.filter(|row| row["status"] == status)
        .map(|row| row["id"].as_str().unwrap())
        .collect()
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in:\n{text}");
}

/// A prelude for [`TestDir::wrapped`] that makes the validator refuse everything.
pub const REFUSES_ALL: &str = r#"case "$*" in *--validate-config*) exit 2;; esac"#;

/// One that breaks only a `should`.
pub const HAS_NO_VERSION: &str = r#"[ "$1" = --version ] && exit 1"#;

/// One that gives the daemon a copy of its token file, so that it never sees a rotation.
pub const CACHES_THE_TOKEN: &str = concat!(
    r#"for arg; do shift; case $arg in */token) cp "$arg" cached; arg=$PWD/cached;; esac; "#,
    r#"set -- "$@" "$arg"; done"#
);
