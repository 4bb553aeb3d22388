//! The little that depends on how the suite was started.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

use crate::process;

const PACKAGE: &str = env!("CARGO_MANIFEST_DIR");

/// How the user started the suite.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum EntryPoint {
    /// `cargo test -p conformance`, or cargo-nextest.
    CargoTest,
    /// `agentd-conformance`.
    Binary,
}

impl EntryPoint {
    /// Cargo runs a test in its package's folder, while the user's paths start from where cargo
    /// itself stands. `PWD` would be stale whenever something other than a shell started cargo.
    pub(super) fn return_to_the_users_folder(self) -> anyhow::Result<()> {
        let package = std::env::var_os("CARGO_MANIFEST_DIR")
            .and_then(|dir| Path::new(&dir).canonicalize().ok());
        if self == EntryPoint::CargoTest && package == std::env::current_dir().ok() {
            std::env::set_current_dir(process::parent_working_dir())
                .context("cannot find the folder where cargo was run")?;
        }
        Ok(())
    }

    /// An installed suite never falls back on the checkout that it was built from: a forgotten
    /// `--bin` would then pass for the wrong binary.
    pub(super) fn default_target(self) -> anyhow::Result<PathBuf> {
        let path = match self {
            EntryPoint::CargoTest => Path::new(PACKAGE).with_file_name("agentd"),
            EntryPoint::Binary => "./agentd".into(),
        };
        ensure!(
            path.exists(),
            "there is no {}; name the binary to test with --bin PATH",
            path.display()
        );
        Ok(path)
    }

    pub(super) fn command(self) -> &'static str {
        match self {
            EntryPoint::CargoTest => "cargo test -p conformance --",
            EntryPoint::Binary => "agentd-conformance",
        }
    }
}
