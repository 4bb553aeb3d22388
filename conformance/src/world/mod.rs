//! One check's sandbox: a folder, a mock model, mock MCP servers, and a timeline of it all.

mod certificates;
mod config;
mod control;
mod custody;
mod daemon;
mod event;
mod fact;
mod http;
mod invariant;
mod launch;
mod mcp;
mod model;
mod ports;
mod process;
mod scrape;
mod timeline;
mod volume;

use std::collections::BTreeSet;
use std::fmt::Display;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::runtime::Runtime;

pub use certificates::{Authority, Identity};
pub use config::{Config, TYPO, config, secret_in_file, secret_in_variable};
pub use control::{Answer, Client, Control};
pub use daemon::{DEFAULT_QUIESCE, Daemon};
pub use event::Event;
pub use fact::{Fact, Lane, Traffic};
pub use invariant::Invariant;
pub use launch::Launch;
pub use mcp::Server;
pub use model::{ANSWER, Model, ModelCall, Reply};
pub use ports::Port;
pub use process::Finished;
pub use scrape::Probes;
pub use timeline::{Entry, Mark, Timeline};
pub use volume::Volume;

use crate::check::{Outcome, Stop, mismatch};
use crate::dialect::{Dialect, Extras};
use crate::target::{Capability, Era, Form, Target, Wire};

pub const INSTRUCTION: &str = "Summarise the quarterly marmalade figures.";

const CONFIG_FILE: &str = "config/config.json";

pub struct World<'t> {
    pub target: &'t Target,
    pub timeline: Arc<Timeline>,
    pub model: Arc<Model>,
    dir: PathBuf,
    wire: Option<Wire>,
    servers: Arc<mcp::Servers>,
    address: SocketAddr,
    /// The processes whose logs are held to the format.
    agents: Mutex<Vec<i32>>,
    /// What the last launch had to put into the config file, and each later file must keep.
    extras: Mutex<Extras>,
    /// Why parts of the check were left unjudged.
    gaps: Mutex<BTreeSet<String>>,
    runtime: Runtime,
}

impl<'t> World<'t> {
    pub fn new(target: &'t Target, dir: &Path, wire: Option<Wire>) -> Outcome<Self> {
        for folder in ["config", "servers", "tmp"] {
            std::fs::create_dir_all(dir.join(folder))?;
        }
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .enable_io()
            .build()?;
        let timeline = Timeline::new();
        let model = Model::new(timeline.clone());
        let servers = mcp::Servers::start(&runtime)?;
        let address = http::serve(&runtime, &model, &servers, None)?;
        let (dir, (agents, extras, gaps)) = (dir.into(), Default::default());
        let world = World {
            target,
            timeline,
            model,
            dir,
            wire,
            servers,
            address,
            agents,
            extras,
            gaps,
            runtime,
        };
        world.install_inbox()?;
        Ok(world)
    }

    /// How long anything that must happen may take.
    pub fn patience(&self) -> Duration {
        self.target.binary.scaled(Duration::from_secs(8))
    }

    /// How long to wait for something that a lawful target may leave out.
    pub fn lull(&self) -> Duration {
        self.target.binary.scaled(Duration::from_secs(2))
    }

    /// How long a target gets to take in a signal that it need not acknowledge.
    pub fn moment(&self) -> Duration {
        self.target.binary.scaled(Duration::from_millis(500))
    }

    pub fn dialect(&self) -> &'static Dialect {
        self.target.dialect
    }

    /// Lets a check go on without a part that the dialect cannot spell. The report lists the gap.
    pub fn if_spelt<T>(&self, part: Result<T, impl Into<Stop>>) -> Outcome<Option<T>> {
        match part.map_err(Into::into) {
            Err(Stop::Unspelt(why)) => {
                self.gaps.lock().insert(why);
                Ok(None)
            }
            outcome => outcome.map(Some),
        }
    }

    /// The same for a part that is only judged.
    pub fn judge_if_spelt(&self, part: Outcome) -> Outcome {
        self.if_spelt(part).map(drop)
    }

    /// The same for each of several parts, of which at least one must be spelt.
    pub fn each_spelt(&self, parts: impl IntoIterator<Item = Outcome>) -> Outcome {
        let mut verdict = None;
        for part in parts {
            self.if_spelt(part.clone())?;
            if verdict.is_none() || part.is_ok() {
                verdict = Some(part);
            }
        }
        verdict.unwrap_or(Ok(()))
    }

    pub fn gaps(&self) -> Vec<String> {
        self.gaps.lock().iter().cloned().collect()
    }

    pub fn offers(&self, capability: Capability) -> bool {
        self.target.offers.has(capability)
    }

    pub fn form(&self) -> Form {
        self.wire
            .map_or_else(|| self.target.offers.usual_form(), |wire| wire.form)
    }

    pub fn era(&self) -> Era {
        self.wire
            .and_then(|wire| wire.era)
            .unwrap_or_else(|| self.target.era_over(self.form()))
    }

    pub fn mark(&self) -> Mark {
        self.timeline.mark()
    }

    /// Notes what the suite is about to do, and returns the mark just before it.
    pub fn act(&self, action: impl Display) -> Mark {
        let mark = self.mark();
        self.timeline.record(Fact::Action(action.to_string()));
        mark
    }

    pub fn calls(&self, since: Mark) -> Vec<Arc<ModelCall>> {
        self.timeline.collect(since, Fact::call)
    }

    /// The first model call so far that is this step of its run.
    pub fn step(&self, step: usize) -> Outcome<Arc<ModelCall>> {
        let calls = self.calls(Mark::default());
        let seen = format!("{} model calls, none of them that step", calls.len());
        calls
            .into_iter()
            .find(|call| call.step() == step)
            .ok_or_else(|| mismatch(format!("step {step} of a run"), seen))
    }

    /// Whatever reached the model or a server.
    pub fn contacts(&self, since: Mark) -> Vec<String> {
        self.timeline.collect(since, |fact| {
            matches!(fact.lane(), Lane::Model | Lane::Servers).then(|| fact.to_string())
        })
    }

    /// The whole path is given, since a target need not complete it.
    pub fn model_url(&self) -> String {
        self.url("/v1/chat/completions")
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address)
    }

    /// Serves the same mocks over TLS, and returns their origin.
    pub fn serve_tls(&self, identity: &Identity) -> Outcome<String> {
        let tls = Some(identity.acceptor()?);
        let address = http::serve(&self.runtime, &self.model, &self.servers, tls)?;
        Ok(format!("https://localhost:{}", address.port()))
    }

    /// A value that must never show in the target's output.
    pub fn secret(&self, label: &str) -> String {
        format!("sk-{label}-{}", invariant::SECRET_MARKER)
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn path(&self, name: &str) -> String {
        self.dir.join(name).display().to_string()
    }

    pub fn config_path(&self) -> String {
        self.path(CONFIG_FILE)
    }

    /// Replaces a file in one step, as careful tools do, and returns its path.
    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> Outcome<String> {
        let bytes = bytes.as_ref();
        let preview = String::from_utf8_lossy(&bytes[..bytes.len().min(2000)]);
        self.act(format!("writes {name}: {preview}"));
        let staged = self.dir.join("staged");
        std::fs::write(&staged, bytes)?;
        std::fs::rename(staged, self.dir.join(name))?;
        Ok(self.path(name))
    }

    /// Writes a script that the target can run, and returns its path.
    pub fn write_program(&self, name: &str, script: &str) -> Outcome<String> {
        custody::write_script(&self.dir.join(name), script)?;
        Ok(self.path(name))
    }

    /// Truncates and writes, as an editor or a shell's `>` does.
    pub fn overwrite(&self, path: &str, text: &str) -> Outcome {
        self.act(format!("overwrites {path} in place: {text}"));
        Ok(std::fs::write(path, text)?)
    }

    /// Puts a named pipe, which nobody writes to, in a file's place.
    pub fn replace_with_a_pipe(&self, path: &str) -> Outcome {
        self.remove(path)?;
        self.act("puts a named pipe in its place");
        Ok(nix::unistd::mkfifo(path, nix::sys::stat::Mode::S_IRWXU)?)
    }

    pub fn remove(&self, path: &str) -> Outcome {
        self.act(format!("deletes {path}"));
        Ok(std::fs::remove_file(path)?)
    }
}
