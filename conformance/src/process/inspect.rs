//! What `/proc` tells of a process and its descendants.

use std::path::{Path, PathBuf};
use std::time::Duration;

use procfs::process::{FDTarget, Process, Stat, all_processes};

/// The resources that a process and its descendants use.
#[derive(Debug, Clone, Copy)]
pub struct Footprint {
    pub descriptors: usize,
    pub threads: usize,
    pub children: usize,
    /// In bytes, of the process alone.
    pub resident: u64,
}

impl Footprint {
    pub fn of(pid: i32) -> Self {
        let children = descendants(pid);
        let pids = children.iter().map(|stat| stat.pid).chain([pid]);
        let stat = Process::new(pid).and_then(|process| process.stat());
        let resident = stat.map_or(0, |stat| stat.rss * procfs::page_size());
        let mut footprint = Footprint {
            descriptors: 0,
            threads: 0,
            children: children.len(),
            resident,
        };
        for process in pids.filter_map(|pid| Process::new(pid).ok()) {
            footprint.descriptors += process.fd_count().unwrap_or(0);
            footprint.threads += process.tasks().map_or(0, Iterator::count);
        }
        footprint
    }
}

impl std::fmt::Display for Footprint {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Footprint {
            descriptors,
            threads,
            children,
            resident,
        } = self;
        write!(
            f,
            "{descriptors} descriptors, {threads} threads, {children} children and {} KiB",
            resident >> 10
        )
    }
}

/// What a process and its descendants have used so far, those that have ended included.
pub fn cpu_time(pid: i32) -> Duration {
    let own = Process::new(pid).and_then(|process| process.stat());
    let ticks = |stat: Stat| stat.utime + stat.stime + (stat.cutime + stat.cstime).unsigned_abs();
    let total: u64 = own.into_iter().chain(descendants(pid)).map(ticks).sum();
    Duration::from_millis(total * 1000 / procfs::ticks_per_second())
}

pub fn with_descendants(pid: i32) -> Vec<i32> {
    let below = descendants(pid).into_iter().map(|stat| stat.pid);
    below.chain([pid]).collect()
}

/// `None` if the process has ended.
pub fn resident_kib(pid: i32) -> Option<u64> {
    Process::new(pid).ok()?.status().ok()?.vmrss
}

/// A zombie still exists.
pub fn exists(pid: i32) -> bool {
    Process::new(pid).is_ok()
}

/// A path that leads to the working folder of whatever started the suite.
pub fn parent_working_dir() -> PathBuf {
    format!("/proc/{}/cwd", std::os::unix::process::parent_id()).into()
}

/// The process that was started with these arguments last, and with this file as its stderr. A
/// debugger or a wrapper may match too, so the shortest command line wins, and then the oldest.
pub fn started_with(args: &[String], stderr: &Path) -> Option<i32> {
    let candidate = |process: Process| {
        let words = process.cmdline().ok().filter(|own| own.ends_with(args))?;
        let is_ours =
            matches!(process.fd_from_fd(2).ok()?.target, FDTarget::Path(own) if own == stderr);
        is_ours.then_some((words.len(), process.stat().ok()?.starttime, process.pid))
    };
    let processes = all_processes().ok()?.filter_map(Result::ok);
    processes.filter_map(candidate).min().map(|(.., pid)| pid)
}

/// Every process below `root`, zombies included, parents first.
pub fn descendants(root: i32) -> Vec<Stat> {
    // A process may end at any moment of the scan; it then counts as gone.
    let mut others: Vec<Stat> = all_processes()
        .into_iter()
        .flatten()
        .filter_map(|entry| entry.ok()?.stat().ok())
        .collect();
    let mut found: Vec<Stat> = others.extract_if(.., |stat| stat.ppid == root).collect();
    let mut visited = 0;
    while let Some(parent) = found.get(visited).map(|stat| stat.pid) {
        found.extend(others.extract_if(.., |stat| stat.ppid == parent));
        visited += 1;
    }
    found
}
