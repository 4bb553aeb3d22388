//! A live daemon in reactive mode: its reloads, its reactions, and its cost while idle.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Context, Result, ensure};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};

use crate::Target;
use crate::peers::RESOURCE;
use crate::rig::{Carrier, Rig};

const PATIENCE: Duration = Duration::from_secs(40);
/// Lets a run end after its model call, so that the next sample finds the daemon idle.
const SETTLE: Duration = Duration::from_millis(5);

pub struct Daemon {
    child: Child,
    /// Each line of stderr, and when it arrived.
    log: Receiver<(Instant, String)>,
    carrier: Carrier,
    pub(crate) rig: Rig,
    /// What the next reload reads.
    pub(crate) config: Value,
    pub(crate) spawned_at: Instant,
}

impl Daemon {
    /// Starts it with one server and one subscription.
    pub fn start(target: &Target) -> Result<Self> {
        Self::start_over(target, target.carrier())
    }

    pub(crate) fn start_over(target: &Target, carrier: Carrier) -> Result<Self> {
        let rig = Rig::new()?;
        let server = rig.server("main", carrier);
        let config = json!({"model": "model-0", "mcp_servers": [server], "subscribe": [RESOURCE]});
        let daemon = Self::spawn(target, rig, config)?;
        daemon.await_event("proc.ready")?;
        daemon.await_model_call().context("no first run")?;
        thread::sleep(Duration::from_millis(500));
        Ok(daemon)
    }

    /// Does not wait for it to be ready.
    pub(crate) fn spawn(target: &Target, rig: Rig, config: Value) -> Result<Self> {
        let mut command = Command::new(&target.path);
        command
            .args(["--mode", "reactive", "--instruction", "React."])
            .args(["--intelligence", &format!("http://{}", rig.peers.address)])
            .arg("--config")
            .arg(rig.write(&config)?);
        let spawned_at = Instant::now();
        let mut child = command
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()?;
        let stderr = BufReader::new(child.stderr.take().context("no stderr")?);
        let (sender, log) = mpsc::channel();
        thread::spawn(move || {
            stderr
                .lines()
                .map_while(Result::ok)
                .try_for_each(|line| sender.send((Instant::now(), line)))
        });
        Ok(Self {
            child,
            log,
            carrier: target.carrier(),
            rig,
            config,
            spawned_at,
        })
    }

    /// From a server's notification to the model call that it causes.
    pub fn react(&mut self) -> Result<Duration> {
        thread::sleep(SETTLE);
        let began = Instant::now();
        self.rig.peers.send_update();
        Ok(self.await_model_call()? - began)
    }

    /// The time to add `count` servers in one reload, when each handshake takes `delay`.
    pub fn add_servers(&mut self, count: usize, delay: Duration) -> Result<Duration> {
        self.rig.peers.state().handshake_delay = delay;
        let servers = self.config["mcp_servers"]
            .as_array_mut()
            .context("no servers")?;
        for index in 0..count {
            servers.push(self.rig.server(&format!("added-{index}"), self.carrier));
        }
        self.apply()
    }

    /// The handshakes that changing the last server costs.
    pub fn change_one_server(&mut self) -> Result<usize> {
        let before = self.rig.peers.state().mcp.handshakes;
        let last = self.config["mcp_servers"]
            .as_array_mut()
            .and_then(|servers| servers.last_mut())
            .context("no servers")?;
        let was_sensitive = last["tags"]["*"][0] == "sensitive";
        last["tags"] = json!({"*": [if was_sensitive { "egress" } else { "sensitive" }]});
        self.apply()?;
        Ok(self.rig.peers.state().mcp.handshakes - before)
    }

    /// Context switches a second, over all of its threads.
    pub fn idle_wake_ups(&self, window: Duration) -> Result<f64> {
        let switches = || -> Result<u64> {
            let tasks = fs::read_dir(format!("/proc/{}/task", self.child.id()))?;
            tasks
                .map(|task| sum_of_status_lines(&task?.path(), "ctxt_switches:"))
                .sum()
        };
        let before = switches()?;
        thread::sleep(window);
        Ok(switches()?.saturating_sub(before) as f64 / window.as_secs_f64())
    }

    pub fn resident_kib(&self) -> Result<u64> {
        self.status("VmRSS:")
    }

    /// A number from `/proc/PID/status`.
    pub(crate) fn status(&self, label: &str) -> Result<u64> {
        sum_of_status_lines(Path::new(&format!("/proc/{}", self.child.id())), label)
    }

    /// Writes the config and sends SIGHUP, at the time that it gives.
    pub(crate) fn request_reload(&self) -> Result<Instant> {
        self.rig.write(&self.config)?;
        thread::sleep(SETTLE);
        let began = Instant::now();
        self.signal(Signal::SIGHUP)?;
        Ok(began)
    }

    /// Sends SIGTERM, and gives the time to the exit.
    pub(crate) fn terminate(&mut self) -> Result<(Duration, ExitStatus)> {
        let began = Instant::now();
        self.signal(Signal::SIGTERM)?;
        self.await_event("proc.exit")?;
        let status = self.child.wait()?;
        Ok((began.elapsed(), status))
    }

    pub(crate) fn await_event(&self, name: &str) -> Result<Instant> {
        self.event_within(name, PATIENCE)?
            .with_context(|| format!("no {name} event"))
    }

    /// When the next such event arrived. Those before it are skipped.
    pub(crate) fn event_within(&self, name: &str, wait: Duration) -> Result<Option<Instant>> {
        let until = Instant::now() + wait;
        let left = || until.saturating_duration_since(Instant::now());
        while let Ok((arrived, line)) = self.log.recv_timeout(left()) {
            ensure!(
                !line.contains("config.invalid") && !line.contains("config.reload_rejected"),
                "{line}"
            );
            if serde_json::from_str(&line).is_ok_and(|line: Value| line["event"] == name) {
                return Ok(Some(arrived));
            }
        }
        Ok(None)
    }

    pub(crate) fn await_model_call(&self) -> Result<Instant> {
        let arrived = self.rig.peers.model_calls.recv_timeout(PATIENCE);
        arrived.context("no model call")
    }

    fn apply(&mut self) -> Result<Duration> {
        let began = self.request_reload()?;
        Ok(self.await_event("config.reloaded")? - began)
    }

    fn signal(&self, signal: Signal) -> Result<()> {
        Ok(kill(Pid::from_raw(self.child.id().try_into()?), signal)?)
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        // Once it has been waited for, its pid may be another's.
        if let Ok(None) = self.child.try_wait()
            && self.terminate().is_err()
        {
            let _ = self.child.kill();
            let _ = self.child.wait();
        }
    }
}

fn sum_of_status_lines(process: &Path, label: &str) -> Result<u64> {
    let status = fs::read_to_string(process.join("status"))?;
    let numbers = status
        .lines()
        .filter_map(|line| line.split_once(label)?.1.split_whitespace().next());
    numbers.map(|number| Ok(number.parse::<u64>()?)).sum()
}
