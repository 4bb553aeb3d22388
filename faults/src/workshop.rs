//! Builds patched copies of the reference, one at a time and incrementally.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::ensure;

use crate::sources::Sources;

pub struct Workshop(PathBuf);

impl Workshop {
    pub fn open(folder: PathBuf) -> anyhow::Result<Self> {
        fs::create_dir_all(&folder)?;
        Ok(Workshop(folder))
    }

    pub fn build(&self, sources: &Sources, features: Option<&[String]>, binary: &Path) -> anyhow::Result<()> {
        // A lock on a file, so that two runs can share the build cache too.
        let turn = File::create(self.0.join("lock"))?;
        turn.lock()?;
        for (path, text) in &sources.0 {
            let path = self.0.join(path);
            // Cargo goes by modification times.
            if fs::read_to_string(&path).ok().as_ref() != Some(text) {
                path.parent().map(fs::create_dir_all).transpose()?;
                fs::write(path, text)?;
            }
        }
        let mut cargo = Command::new("cargo");
        cargo.current_dir(&self.0).args(["build", "--quiet", "--target-dir", "target"]);
        cargo.env("CARGO_PROFILE_DEV_DEBUG", "false").env("RUSTFLAGS", "--cap-lints allow");
        match features {
            Some(features) => cargo.args(["--no-default-features", "--features", &features.join(",")]),
            None => cargo.arg("--all-features"),
        };
        let output = cargo.output()?;
        ensure!(output.status.success(), "it does not build:\n{}", String::from_utf8_lossy(&output.stderr));
        // Copied by a child: a file that we had open to write could leak into another thread's fork,
        // and could not be run meanwhile.
        let copied = Command::new("cp").arg(self.0.join("target/debug/agentd")).arg(binary).status()?;
        ensure!(copied.success(), "cannot copy the binary");
        Ok(())
    }
}
