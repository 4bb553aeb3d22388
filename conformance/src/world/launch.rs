//! A command line for the target, built up flag by flag.

use std::fmt::Display;
use std::sync::Arc;

use super::config::Config;
use super::custody::Custody;
use super::daemon::Daemon;
use super::process::{Finished, Process};
use super::{INSTRUCTION, ModelCall, World};
use crate::check::Outcome;
use crate::helper::warden::Order;

/// The suite's own variables that a target gets. Anything else could be a real credential, a proxy
/// or an `AGENT_` setting; `--env` adds more.
const INHERITED: [&str; 7] = ["PATH", "HOME", "LANG", "USER", "LD_LIBRARY_PATH", "VIRTUAL_ENV", "JAVA_HOME"];

#[must_use]
#[derive(Clone)]
pub struct Launch<'w> {
    world: &'w World<'w>,
    config: Option<Config>,
    order: Order,
    /// It is started to do work, rather than to validate or to print something.
    is_agent: bool,
}

impl World<'_> {
    /// The target with no argument of ours.
    pub fn bare(&self) -> Launch<'_> {
        let binary = &self.target.binary;
        let inherited = INHERITED.iter().filter_map(|&name| Some((name.into(), std::env::var(name).ok()?)));
        let env = inherited.chain([("TMPDIR".into(), self.path("tmp"))]).chain(binary.env.clone());
        let order = Order { program: binary.path.clone(), env: env.collect(), grace: self.lull(), ..Order::default() };
        Launch { world: self, config: None, order, is_agent: false }
    }

    /// What every run needs, reading whatever the config file already holds.
    pub fn plain(&self) -> Launch<'_> {
        Launch { is_agent: true, ..self.bare() }
            .flag("--config", self.config_path())
            .flag("--instruction", INSTRUCTION)
            .flag("--intelligence", self.model_url())
    }

    pub fn once(&self, config: &Config) -> Launch<'_> {
        Launch { config: Some(config.clone()), ..self.plain() }
    }

    pub fn reactive(&self, config: &Config) -> Launch<'_> {
        self.once(config).flag("--mode", "reactive")
    }

    /// `loop` or `schedule`, once a second.
    pub fn periodic(&self, mode: &str, config: &Config) -> Launch<'_> {
        self.once(config).flag("--mode", mode).flag("--interval", "1s")
    }
}

impl<'w> Launch<'w> {
    pub fn arg(mut self, arg: impl Display) -> Self {
        self.order.args.push(arg.to_string());
        self
    }

    pub fn flag(self, name: &str, value: impl Display) -> Self {
        self.arg(name).arg(value)
    }

    /// Removes a flag and its value.
    pub fn without(mut self, name: &str) -> Self {
        if let Some(index) = self.order.args.iter().position(|arg| arg == name) {
            self.order.args.drain(index..self.order.args.len().min(index + 2));
        }
        self
    }

    pub fn replace(self, name: &str, value: impl Display) -> Self {
        self.without(name).flag(name, value)
    }

    pub fn env(mut self, name: &str, value: impl Display) -> Self {
        self.order.env.insert(name.into(), value.to_string());
        self
    }

    /// Two launches: one with the flag, and one with its `AGENT_` variable.
    pub fn by_flag_and_variable(&self, flag: &str, value: impl Display) -> [Self; 2] {
        let variable = format!("AGENT_{}", flag.trim_start_matches('-').replace('-', "_").to_uppercase());
        [self.clone().flag(flag, &value), self.clone().env(&variable, value)]
    }

    pub fn edit_config(self, edit: impl FnOnce(Config) -> Config) -> Self {
        Launch { config: self.config.map(edit), ..self }
    }

    pub fn stdin(mut self, text: impl Display) -> Self {
        self.order.stdin = Some(text.to_string());
        self
    }

    pub fn memory_limit(mut self, bytes: u64) -> Self {
        self.order.memory_limit = Some(bytes);
        self
    }

    /// Always both, because a target may refuse a drain timeout that is not above the quiesce.
    pub fn timeouts(self, quiesce_secs: u64, drain_secs: u64) -> Self {
        self.env("AGENT_RELOAD_QUIESCE", format!("{quiesce_secs}s")).flag("--drain-timeout", format!("{drain_secs}s"))
    }

    /// A quiesce and a drain that outlast any wait of the suite's.
    pub fn unhurried(self) -> Self {
        let secs = self.world.patience().as_secs() * 2 + 1;
        self.timeouts(secs, secs + 1)
    }

    /// A quiesce that runs out soon.
    pub fn brief_quiesce(self) -> Self {
        self.timeouts(1, 20)
    }

    pub fn validate(self) -> Outcome<Finished> {
        Launch { is_agent: false, ..self }.arg("--validate-config").finish()
    }

    pub fn finish(self) -> Outcome<Finished> {
        self.spawn()?.finish()
    }

    /// Runs to a clean exit, and returns the first model call.
    pub fn first_call(self) -> Outcome<Arc<ModelCall>> {
        let daemon = self.spawn()?;
        let call = daemon.expect_call(daemon.born)?;
        daemon.expect_exit(0)?;
        Ok(call)
    }

    /// Starts a reactive daemon and waits until it is idle.
    pub fn start(self) -> Outcome<Daemon<'w>> {
        let by_flag = self.order.args.iter().filter(|arg| *arg == "--subscribe").count();
        let subscriptions = by_flag + self.config.as_ref().map_or(0, Config::subscriptions);
        let daemon = self.spawn()?;
        daemon.settle(subscriptions.max(1))?;
        Ok(daemon)
    }

    pub fn spawn(mut self) -> Outcome<Daemon<'w>> {
        let world = self.world;
        if let Some(config) = &self.config {
            world.write_config(config)?;
        }
        let extra = &world.target.binary.args;
        self.order.args.splice(0..0, extra.iter().cloned());
        let born = world.act(format!("runs {}", self.describe()));
        let custody = Custody::start(&self.order, world.dir(), world.timeline.clone())?;
        if self.is_agent {
            world.agents.lock().push(custody.pid);
        }
        Ok(Daemon(Process { world, custody, born }))
    }

    /// The command as a shell would take it, without the user's own variables.
    fn describe(&self) -> String {
        let usual = self.world.bare().order.env;
        let quote = |text: &str| shlex::try_quote(text).map_or(text.into(), String::from);
        let env = self.order.env.iter().filter(|(name, _)| !usual.contains_key(*name));
        let mut words: Vec<_> = env.map(|(name, value)| format!("{name}={}", quote(value))).collect();
        words.push("TARGET".into());
        words.extend(self.order.args.iter().map(|arg| quote(arg)));
        words.join(" ")
    }
}
