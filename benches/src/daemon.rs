//! A live daemon in reactive mode: its reloads, its reactions, and its cost while idle.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Context, Result, ensure};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::peers::{Peers, RESOURCE};
use crate::{Target, relay};

const PATIENCE: Duration = Duration::from_secs(20);
/// Lets a run end after its model call, so that the next sample finds the daemon idle.
const SETTLE: Duration = Duration::from_millis(5);

pub struct Daemon {
    child: Child,
    /// Each line of stderr, and when it arrived.
    log: Receiver<(Instant, String)>,
    peers: Peers,
    config: Value,
    /// How to reach a mock server, as the keys of an `mcp_servers` entry.
    server: Value,
    folder: TempDir,
}

impl Daemon {
    /// Starts it with one server and one subscription.
    pub fn start(target: &Target) -> Result<Self> {
        let folder = TempDir::new()?;
        let socket = folder.path().join("mcp.sock");
        let peers = Peers::start(&socket)?;
        let server = if target.offers_stdio {
            json!({
                "name": "main",
                "command": std::env::current_exe()?,
                "argv": [relay::FLAG, socket],
            })
        } else {
            json!({"name": "main", "endpoint": format!("http://{}/mcp", peers.address)})
        };
        let config = json!({"model": "model-0", "mcp_servers": [server], "subscribe": [RESOURCE]});
        let file = folder.path().join("config.json");
        fs::write(&file, config.to_string())?;

        let mut command = Command::new(&target.path);
        command.args([
            "--mode",
            "reactive",
            "--instruction",
            "React.",
            "--intelligence",
            &format!("http://{}", peers.address),
        ]);
        let mut child = command
            .arg("--config")
            .arg(file)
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

        let daemon = Self {
            child,
            log,
            peers,
            config,
            server,
            folder,
        };
        daemon.await_event("proc.ready")?;
        daemon
            .peers
            .model_calls
            .recv_timeout(PATIENCE)
            .context("no first run")?;
        thread::sleep(Duration::from_millis(500));
        Ok(daemon)
    }

    /// From SIGHUP to `config.reloaded`, with a changed model.
    pub fn reload(&mut self) -> Result<Duration> {
        self.config["model"] = if self.config["model"] == "model-0" {
            "model-1"
        } else {
            "model-0"
        }
        .into();
        self.apply()
    }

    /// From a server's notification to the model call that it causes.
    pub fn react(&mut self) -> Result<Duration> {
        thread::sleep(SETTLE);
        let began = Instant::now();
        self.peers.send_update();
        Ok(self
            .peers
            .model_calls
            .recv_timeout(PATIENCE)
            .context("no model call")?
            - began)
    }

    /// The time to add `count` servers in one reload, when each handshake takes `delay`.
    pub fn add_servers(&mut self, count: usize, delay: Duration) -> Result<Duration> {
        self.peers.state().handshake_delay = delay;
        let servers = self.config["mcp_servers"]
            .as_array_mut()
            .context("no servers")?;
        for index in 0..count {
            self.server["name"] = format!("added-{index}").into();
            servers.push(self.server.clone());
        }
        self.apply()
    }

    /// The handshakes that changing the last server costs.
    pub fn change_one_server(&mut self) -> Result<usize> {
        let before = self.peers.state().handshakes;
        let last = self.config["mcp_servers"]
            .as_array_mut()
            .and_then(|servers| servers.last_mut())
            .context("no servers")?;
        last["tags"] = json!({"*": ["sensitive"]});
        self.apply()?;
        Ok(self.peers.state().handshakes - before)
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
        sum_of_status_lines(Path::new(&format!("/proc/{}", self.child.id())), "VmRSS:")
    }

    fn apply(&mut self) -> Result<Duration> {
        fs::write(
            self.folder.path().join("config.json"),
            self.config.to_string(),
        )?;
        thread::sleep(SETTLE);
        let began = Instant::now();
        self.signal(Signal::SIGHUP)?;
        Ok(self.await_event("config.reloaded")? - began)
    }

    fn await_event(&self, name: &str) -> Result<Instant> {
        loop {
            let (arrived, line) = self
                .log
                .recv_timeout(PATIENCE)
                .with_context(|| format!("no {name} event"))?;
            ensure!(
                !line.contains("config.invalid") && !line.contains("config.reload_rejected"),
                "{line}"
            );
            if line.contains(&format!("\"{name}\"")) {
                return Ok(arrived);
            }
        }
    }

    fn signal(&self, signal: Signal) -> Result<()> {
        Ok(kill(Pid::from_raw(self.child.id().try_into()?), signal)?)
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self
            .signal(Signal::SIGTERM)
            .and_then(|()| self.await_event("proc.exit"));
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn sum_of_status_lines(process: &Path, label: &str) -> Result<u64> {
    let status = fs::read_to_string(process.join("status"))?;
    let numbers = status
        .lines()
        .filter_map(|line| line.split_once(label)?.1.split_whitespace().next());
    numbers.map(|number| Ok(number.parse::<u64>()?)).sum()
}
