//! `--validate-config`, in process and as a whole process, and what each is compared with.

use std::fs;
use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use agentd::config::{self, Inputs, Scope};
use anyhow::{Result, ensure};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{Scenario, Target, process, stdout_of};

const TYPICAL: &str = include_str!("../typical.json");

/// The files and the empty program, in a temporary folder.
pub struct Workbench(TempDir);

impl Workbench {
    pub fn new() -> Result<Self> {
        Ok(Self(TempDir::new()?))
    }

    /// For a target without stdio servers, each server gets an endpoint instead.
    pub fn typical_file(&self, offers_stdio: bool) -> Result<PathBuf> {
        if offers_stdio {
            return self.write("typical.json", TYPICAL);
        }
        let mut file: Value =
            serde_json::from_str(&config::blank_comments(TYPICAL).unwrap_or_default())?;
        for server in file["mcp_servers"].as_array_mut().into_iter().flatten() {
            *server = json!({
                "name": server["name"],
                "endpoint": "http://127.0.0.1:9/mcp",
                "tags": server["tags"],
            });
        }
        self.write("typical-http.json", &format!("{file:#}"))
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

    /// `int main(){}`, linked statically: the least that a process can cost.
    pub fn empty_program(&self) -> Result<Scenario<'static>> {
        let (source, program) = (
            self.write("empty.c", "int main(){}\n")?,
            self.0.path().join("empty"),
        );
        stdout_of(
            Command::new("cc")
                .args(["-O2", "-static", "-o"])
                .arg(&program)
                .arg(source),
        )?;
        Ok(process(Command::new(program)))
    }

    fn write(&self, name: &str, text: &str) -> Result<PathBuf> {
        let path = self.0.path().join(name);
        fs::write(&path, text)?;
        Ok(path)
    }
}

pub fn whole_process(target: &Target, file: &Path) -> Scenario<'static> {
    let mut command = Command::new(&target.path);
    command.args(arguments(file));
    process(command)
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
