//! `--validate-config`, in process, and what it is compared with.

use std::fs;
use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::time::Instant;

use agentd::config::{self, Inputs, Scope};
use anyhow::{Result, ensure};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::Scenario;

const TYPICAL: &str = include_str!("../typical.json");

/// The config files, in a temporary folder.
pub struct Workbench(TempDir);

impl Workbench {
    pub fn new() -> Result<Self> {
        Ok(Self(TempDir::new()?))
    }

    pub fn typical_file(&self) -> Result<PathBuf> {
        self.write("typical.json", TYPICAL)
    }

    /// A file with `count` servers and as many subscriptions.
    pub fn large_file(&self, count: usize) -> Result<PathBuf> {
        let server = |index| {
            json!({
                "name": format!("server-{index}"),
                "command": "mcp-fetch",
                "argv": ["--shard", format!("{index}")],
                "tags": {"*": ["untrusted_input"]},
            })
        };
        let subscription = |index| format!("server-{index}:file:///watch/{index}");
        let file = json!({
            "mcp_servers": (0..count).map(server).collect::<Value>(),
            "subscribe": (0..count).map(subscription).collect::<Value>(),
        });
        self.write(&format!("large-{count}.json"), &format!("{file:#}"))
    }

    fn write(&self, name: &str, text: &str) -> Result<PathBuf> {
        let path = self.0.path().join(name);
        fs::write(&path, text)?;
        Ok(path)
    }
}

/// The reference's pipeline, from its arguments to its verdict, with the read of the file.
pub fn in_process(file: &Path) -> Scenario<'_> {
    Box::new(move || {
        let began = Instant::now();
        let is_valid = config::load(&Inputs::new(arguments(file), |_| None), Scope::Pod).is_valid();
        let elapsed = began.elapsed();
        ensure!(is_valid, "{} is not valid", file.display());
        Ok(elapsed)
    })
}

/// Reading the same file and parsing it into a `serde_json::Value`.
pub fn parse_only(file: &Path) -> Scenario<'_> {
    Box::new(move || {
        let began = Instant::now();
        black_box(serde_json::from_slice::<Value>(&fs::read(file)?)?);
        Ok(began.elapsed())
    })
}

fn arguments(file: &Path) -> Vec<std::ffi::OsString> {
    let flags = [
        "--validate-config",
        "--intelligence",
        "http://127.0.0.1:9",
        "--instruction",
        "Summarize.",
        "--config",
    ];
    flags
        .into_iter()
        .map(Into::into)
        .chain([file.into()])
        .collect()
}
