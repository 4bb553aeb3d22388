//! Compiles patched copies of the reference, one at a time and incrementally.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use walkdir::WalkDir;

use crate::source::{self, Files};

pub struct Builder {
    /// A workspace with the reference as its only member.
    workspace: PathBuf,
    manifests: Files,
}

impl Builder {
    pub fn new(repository: &Path, workspace: PathBuf) -> Result<Self> {
        let read = |path: &str| fs::read_to_string(repository.join(path));
        let mut root: toml::Table = toml::from_str(&read("Cargo.toml")?)?;
        root["workspace"]["members"] = vec!["agentd"].into();
        // These name packages that the copy does not have.
        root["profile"]["dev"]
            .as_table_mut()
            .map(|dev| dev.remove("package"));
        let manifests = Files::from([
            ("Cargo.toml".into(), root.to_string()),
            ("Cargo.lock".into(), read("Cargo.lock")?),
            ("agentd/Cargo.toml".into(), read("agentd/Cargo.toml")?),
        ]);
        fs::create_dir_all(&workspace)?;
        Ok(Builder {
            workspace,
            manifests,
        })
    }

    pub fn build(&self, source: &Files, features: Option<&[String]>, binary: &Path) -> Result<()> {
        // A lock on a file, so that two runs can share the build cache too.
        let lock = File::create(self.workspace.join("lock"))?;
        lock.lock()?;
        let code = self.workspace.join("agentd/src");
        source::write(&self.workspace, &self.manifests)?;
        source::write(&code, source)?;
        remove_others(&code, source)?;

        let mut cargo = Command::new("cargo");
        cargo
            .current_dir(&self.workspace)
            .args(["build", "--quiet", "--target-dir", "target"]);
        cargo.env("CARGO_PROFILE_DEV_DEBUG", "false");
        cargo.env("CARGO_INCREMENTAL", "1");
        match features {
            Some(features) => {
                cargo.args(["--no-default-features", "--features", &features.join(",")])
            }
            None => cargo.arg("--all-features"),
        };
        let output = cargo.output()?;
        let (place, errors) = (
            self.workspace.display(),
            String::from_utf8_lossy(&output.stderr),
        );
        ensure!(
            output.status.success(),
            "the patched copy in {place} does not build:\n{errors}"
        );
        // Copied by a child: a file that we had open to write could leak into another thread's
        // fork, and could not be run meanwhile.
        let built = self.workspace.join("target/debug/agentd");
        ensure!(
            Command::new("cp")
                .arg(built)
                .arg(binary)
                .status()?
                .success(),
            "cannot copy the binary"
        );
        Ok(())
    }
}

/// A leftover `a.rs` would clash with a new `a/mod.rs`.
fn remove_others(folder: &Path, files: &Files) -> Result<()> {
    for entry in WalkDir::new(folder) {
        let path = entry?.into_path();
        if path.is_file() && !files.contains_key(path.strip_prefix(folder)?) {
            fs::remove_file(path)?;
        }
    }
    Ok(())
}
