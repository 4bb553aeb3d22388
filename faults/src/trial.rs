//! Gives each patch a binary, and runs the suite on it.

use std::collections::HashSet;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use tempfile::TempDir;

use crate::builder::Builder;
use crate::catalogue::Patch;
use crate::source::{Files, Source};
use crate::suite::Suite;
use crate::verdict::{judge_fault, judge_variant};

const SHIM_DIALECT: &str = "faults/shim.toml";
const SHARED_BINARY: &str = "shared-binary";

pub struct Targets {
    source: Files,
    builder: Builder,
    /// Holds the shared binary, and a folder for each patch on trial.
    folder: TempDir,
    /// The names of the patches that are in the shared binary.
    shared: HashSet<String>,
}

impl Targets {
    /// Makes one build for as many of the patches as can share it.
    pub fn prepare(source: Files, builder: Builder, patches: &[&Patch]) -> Result<Self> {
        let mut parsed = Source::parse(&source)?;
        let editor = parsed.editor();
        let mut shared = Vec::new();
        for patch in patches {
            if editor.can_switch(patch)? && patch.features.is_none() {
                shared.push(*patch);
            }
        }
        let folder = tempfile::tempdir()?;
        if !shared.is_empty() {
            builder.build(
                &parsed.with_switches(&shared)?,
                None,
                &folder.path().join(SHARED_BINARY),
            )?;
        }
        println!(
            "one build holds {} of {} patches",
            shared.len(),
            patches.len()
        );
        let shared = shared.iter().map(|patch| patch.name.clone()).collect();
        Ok(Targets {
            source,
            builder,
            folder,
            shared,
        })
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// What to test for this patch, in a folder of its own under `parent`.
    pub fn make(&self, patch: &Patch, parent: &Path) -> Result<PathBuf> {
        // The folder's name is what switches the patch on.
        let folder = parent.join(&patch.name);
        fs::create_dir_all(&folder)?;
        let binary = folder.join("agentd");
        if binary.exists() {
            fs::remove_file(&binary)?;
        }
        if self.shared.contains(&patch.name) {
            fs::hard_link(self.folder.path().join(SHARED_BINARY), &binary)?;
        } else {
            let source = Source::parse(&self.source)?.with_one(patch)?;
            self.builder
                .build(&source, patch.features.as_deref(), &binary)?;
        }
        let shim = std::env::current_exe()?.with_file_name("shim");
        let through_the_shim = patch.shim.then(|| {
            format!(
                "#!/bin/sh\nexec '{}' \"${{0%/*}}/agentd\" \"$@\"\n",
                shim.display()
            )
        });
        let Some(script) = patch.wrapper.as_ref().or(through_the_shim.as_ref()) else {
            return Ok(binary);
        };
        let wrapper = folder.join("wrapper");
        fs::write(&wrapper, script)?;
        fs::set_permissions(&wrapper, Permissions::from_mode(0o755))?;
        Ok(wrapper)
    }
}

/// A summary if the suite was right about the patch.
pub fn try_patch(suite: &Suite, targets: &Targets, patch: &Patch) -> Result<String> {
    let checks = patch.checks(&suite.ids)?;
    let target = targets.make(patch, targets.folder())?;
    let mut args: Vec<&str> = patch.args.iter().map(String::as_str).collect();
    if patch.shim {
        args.extend(["--dialect", SHIM_DIALECT]);
    }
    if patch.is_fault() {
        args.extend(["--strict", "--exact"].iter().chain(&checks));
        judge_fault(patch, &checks, &suite.run(&target, args)?.checks)
    } else {
        judge_variant(patch, &suite.run(&target, args)?.checks)
    }
}
