//! The sandbox itself: its mocks, its timeouts and its timeline.

use std::collections::{BTreeSet, HashMap};
use std::fmt::Display;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::Value;

use super::certificates::Identity;
use super::deed::Deed;
use super::fact::{Fact, Lane, StepPlace};
use super::listeners::Listeners;
use super::loopback::loopback_host;
use super::model::{Model, ModelCall};
use super::timeline::{Mark, Timeline};
use super::{mcp, router};
use crate::dialect::{ConfigExtras, Dialect};
use crate::target::Target;
use crate::types::{Capability, Era, Form, Outcome, Wire, mismatch};

/// How long a user may keep the target at a breakpoint.
const DEBUGGING_TIME: Duration = Duration::from_secs(30 * 60);

/// What a check's body is handed. The other files of this folder add their own methods to it.
pub struct World<'t> {
    pub target: &'t Target,
    pub timeline: Arc<Timeline>,
    pub model: Arc<Model>,
    pub(super) dir: PathBuf,
    wire: Mutex<Option<Wire>>,
    pub(super) servers: Arc<mcp::Servers>,
    address: SocketAddr,
    /// The processes whose logs are held to the format.
    pub(super) agents: Mutex<Vec<i32>>,
    /// What the last launch had to put into the config file, and each later file must keep.
    pub(super) extras: Mutex<ConfigExtras>,
    /// Each config file that has been composed, with the same in the RFC's dialect.
    pub(super) composed: Mutex<HashMap<Vec<u8>, Arc<Value>>>,
    /// A file that is replaced keeps its modification time.
    pub(super) keeps_times: AtomicBool,
    pub(super) is_a_probe: bool,
    summary: Mutex<String>,
    /// Why parts of the check were left unjudged.
    pub(super) gaps: Mutex<BTreeSet<String>>,
    /// The step of a scenario that is under way.
    step_under_way: Mutex<Option<StepPlace>>,
    /// Set if the user starts each process of the target, and then tells them how.
    pub(super) tell_the_user: Option<fn(String)>,
    listeners: Listeners,
}

impl<'t> World<'t> {
    pub fn new(target: &'t Target, dir: &Path, wire: Option<Wire>) -> Outcome<Self> {
        for folder in ["config", "servers", "tmp"] {
            std::fs::create_dir_all(dir.join(folder))?;
        }
        let listeners = Listeners::new()?;
        let timeline = Timeline::new();
        let model = Model::new(timeline.clone());
        let servers = mcp::start_servers(&listeners)?;
        let address = router::serve(&listeners, &model, &servers, None)?;
        let (dir, (agents, extras, gaps)) = (dir.into(), Default::default());
        let world = World {
            target,
            timeline,
            model,
            dir,
            wire: Mutex::new(wire),
            servers,
            address,
            agents,
            extras,
            composed: Mutex::default(),
            keeps_times: AtomicBool::new(false),
            is_a_probe: false,
            summary: Mutex::default(),
            gaps,
            step_under_way: Mutex::default(),
            tell_the_user: None,
            listeners,
        };
        world.install_inbox()?;
        Ok(world)
    }

    /// A sandbox in which to learn something about the target, outside any check.
    pub fn for_probe(target: &'t Target, name: &str, wire: Option<Wire>) -> Outcome<Self> {
        let dir = target.scratch.join(format!("probe-{name}"));
        Ok(World {
            is_a_probe: true,
            ..World::new(target, &dir, wire).inspect_err(|own| target.note_probe_trouble(own))?
        })
    }

    /// How long anything that must happen may take.
    pub fn timeout(&self) -> Duration {
        if self.tell_the_user.is_some() {
            DEBUGGING_TIME
        } else {
            self.target.binary.scaled(self.target.pace().timeout())
        }
    }

    /// How long to wait for something that a lawful target may leave out.
    pub fn short_timeout(&self) -> Duration {
        self.target
            .binary
            .scaled(self.target.pace().short_timeout())
    }

    /// How long a target gets to take in a signal that it need not acknowledge.
    pub fn reaction_time(&self) -> Duration {
        self.target
            .binary
            .scaled(self.target.pace().reaction_time())
    }

    /// What has gone wrong in the mocks, so that a failure cannot be put down to the target.
    pub fn trouble(&self) -> Option<String> {
        self.listeners.trouble()
    }

    pub fn dialect(&self) -> &'static Dialect {
        self.target.dialect
    }

    pub fn offers(&self, capability: Capability) -> bool {
        self.target.offers.has(capability)
    }

    /// For a check that picks its transport by what the target can do. It comes before any server.
    pub fn choose_wire(&self, wire: Wire) {
        *self.wire.lock() = Some(wire);
    }

    pub fn keeps_times(&self) -> bool {
        self.keeps_times.load(Ordering::Relaxed)
    }

    /// Has the report say this of the check, if it passes.
    pub fn sum_up(&self, summary: String) {
        *self.summary.lock() = summary;
    }

    pub fn summary(&self) -> String {
        self.summary.lock().clone()
    }

    pub fn form(&self) -> Form {
        (self.wire.lock()).map_or_else(|| self.target.offers.usual_form(), |wire| wire.form)
    }

    pub fn era(&self) -> Era {
        let chosen = self.wire.lock().and_then(|wire| wire.era);
        chosen.unwrap_or_else(|| self.usual_era())
    }

    pub fn mark(&self) -> Mark {
        self.timeline.mark()
    }

    /// Notes what the suite is about to do, and returns the mark just before it.
    pub fn log_action(&self, action: impl Display) -> Mark {
        let mark = self.mark();
        self.timeline.record(Fact::Action(action.to_string()));
        mark
    }

    /// The same for something that the laws must know of.
    pub fn log_deed(&self, deed: Deed, words: impl Display) -> Mark {
        let mark = self.mark();
        self.timeline.record(Fact::Deed(deed, words.to_string()));
        mark
    }

    /// Marks the start of a scenario's step, to which a failure from now on points.
    pub fn begin_step(&self, step: StepPlace) {
        self.timeline.record(Fact::Step(step.clone()));
        *self.step_under_way.lock() = Some(step);
    }

    pub fn step_under_way(&self) -> Option<StepPlace> {
        self.step_under_way.lock().clone()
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
        let address = router::serve(&self.listeners, &self.model, &self.servers, tls)?;
        Ok(format!("https://{}:{}", loopback_host(), address.port()))
    }
}
