//! Child processes: each leads its own group, and no descendant outlives the daemon.
//!
//! The daemon adopts orphans and reaps everything in one place, so it also learns when a group
//! has emptied, and it can be a container's PID 1.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::fd::OwnedFd;
use std::process::ExitStatus;
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;
use std::{env, io};

use crate::sys::process::{self, Pid, Stop};
use crate::sys::spawn::{self, Program};
use crate::util::wait::{Deadline, lock};

/// The variables that every child gets.
const BASE_ENV: [&str; 4] = ["PATH", "HOME", "LANG", "TMPDIR"];
const EOF_GRACE: Duration = Duration::from_secs(1);
const TERM_GRACE: Duration = Duration::from_secs(2);
const KILL_GRACE: Duration = Duration::from_secs(1);

static REGISTRY: Mutex<Registry> = Mutex::new(Registry {
    groups: BTreeMap::new(),
    spawning: 0,
    owes_reaping: false,
    used: false,
    closed: false,
});
static REAPED: Condvar = Condvar::new();

type OnExit = Box<dyn FnOnce(ExitStatus) + Send>;

struct Registry {
    /// Groups with members. A group leaves as it empties, so a reused pid is never signalled.
    /// The callback is there until the leader is reaped.
    groups: BTreeMap<Pid, Option<OnExit>>,
    /// Children that are not yet on record. Until they are, only known ones may be reaped.
    spawning: usize,
    owes_reaping: bool,
    used: bool,
    closed: bool,
}

/// A child and its descendants.
pub struct Group(Pid);

/// A command with no variables but the basic ones and `passthrough`.
pub fn command(program: impl AsRef<OsStr>, args: &[String], passthrough: &[String]) -> Program {
    let names = BASE_ENV
        .into_iter()
        .chain(passthrough.iter().map(String::as_str));
    let names: Vec<_> = names.map(OsStr::new).collect();
    Program {
        path: program.as_ref().into(),
        args: args.to_vec(),
        env: env::vars_os()
            .filter(|(name, _)| names.contains(&name.as_os_str()))
            .collect(),
    }
}

impl Group {
    /// Starts `command`, from a thread that must outlive it.
    /// `on_exit` is called when the leader ends, and must not block.
    pub fn spawn(
        command: &Program,
        streams: [OwnedFd; 3],
        on_exit: impl FnOnce(ExitStatus) + Send + 'static,
    ) -> io::Result<Self> {
        let mut registry = lock(&REGISTRY);
        if registry.closed {
            return Err(io::Error::other("the daemon is exiting"));
        }
        registry.used = true;
        registry.spawning += 1;
        // Loading a program can take any time, and signals must not wait for it.
        drop(registry);
        let leader = spawn::spawn(command, streams);
        let mut registry = lock(&REGISTRY);
        registry.spawning -= 1;
        if let Ok(leader) = leader {
            registry.groups.insert(leader, Some(Box::new(on_exit)));
        }
        if registry.owes_reaping {
            drop(registry);
            reap();
        }
        leader.map(Self)
    }

    /// Stops a child whose stdin is closed: wait, SIGTERM, wait, SIGKILL.
    pub fn stop(&self) {
        self.signal_and_wait(Stop::Probe, EOF_GRACE);
        self.signal_and_wait(Stop::Terminate, TERM_GRACE);
        self.kill();
    }

    pub fn kill(&self) {
        self.signal_and_wait(Stop::Kill, KILL_GRACE);
    }

    fn signal_and_wait(&self, stop: Stop, grace: Duration) {
        let registry = lock(&REGISTRY);
        if registry.groups.contains_key(&self.0) {
            process::signal_group(self.0, stop);
            drop(REAPED.wait_timeout_while(registry, grace, |registry| {
                registry.groups.contains_key(&self.0)
            }));
        }
    }
}

/// Reaps whatever has ended. Call it on each SIGCHLD.
pub fn reap() {
    let mut registry = lock(&REGISTRY);
    registry.owes_reaping = registry.spawning > 0;
    let ended: Vec<_> = if registry.owes_reaping {
        let leaders = registry.groups.keys();
        leaders
            .filter_map(|&leader| process::reap_one(Some(leader)))
            .collect()
    } else {
        std::iter::from_fn(|| process::reap_one(None)).collect()
    };
    let (has_ended, groups) = (!ended.is_empty(), registry.groups.len());
    for (pid, status) in ended {
        if let Some(on_exit) = registry.groups.get_mut(&pid).and_then(Option::take) {
            on_exit(status);
        }
    }
    registry
        .groups
        .retain(|&leader, on_exit| on_exit.is_some() || process::signal_group(leader, Stop::Probe));
    // Most of a burst of signals find nothing left to reap, and every stopping server would wake.
    if has_ended || registry.groups.len() < groups {
        REAPED.notify_all();
    }
}

/// Kills every descendant, those that left their group included, and allows no new child.
pub fn kill_all() {
    let mut registry = lock(&REGISTRY);
    registry.closed = true;
    let deadline = Deadline::after(KILL_GRACE);
    // Each death may hand the daemon new orphans, so look again after each.
    while let (true, Ok(left)) = (registry.used, deadline.remaining()) {
        let groups = registry
            .groups
            .keys()
            .copied()
            .chain(process::groups_of_children());
        if groups
            .filter(|&group| process::signal_group(group, Stop::Kill))
            .count()
            == 0
        {
            return;
        }
        registry = REAPED
            .wait_timeout(registry, left)
            .unwrap_or_else(PoisonError::into_inner)
            .0;
    }
}
