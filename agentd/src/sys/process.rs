//! Process groups and reaping.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::{fs, io};

use super::check;

pub type Pid = libc::pid_t;

/// What to send to a process group.
#[derive(Clone, Copy)]
pub enum Stop {
    /// Nothing: only learn whether the group has members.
    Probe = 0,
    Terminate = libc::SIGTERM as isize,
    Kill = libc::SIGKILL as isize,
}

/// Makes this process the parent of every orphan among its descendants.
pub fn adopt_orphans() -> io::Result<()> {
    // SAFETY: this `prctl` option takes one integer and touches no memory.
    check(unsafe { libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1 as libc::c_ulong) }).map(drop)
}

/// Signals the group that `leader` began, and says whether it has any member left.
pub fn signal_group(leader: Pid, stop: Stop) -> bool {
    // SAFETY: `kill` takes integers only. The guard keeps out 0 and -1, which mean other targets.
    leader > 1 && unsafe { libc::kill(-leader, stop as libc::c_int) } == 0
}

/// Reaps `child`, or any one, if it has ended.
pub fn reap_one(child: Option<Pid>) -> Option<(Pid, ExitStatus)> {
    let mut status = 0;
    // SAFETY: `status` is a live `int` for the call to write to.
    let pid = unsafe { libc::waitpid(child.unwrap_or(-1), &raw mut status, libc::WNOHANG) };
    (pid > 0).then(|| (pid, ExitStatus::from_raw(status)))
}

/// The process groups of this process's children, other than its own group.
///
/// Children in its own group were inherited from a shell, like the `tee` in `2> >(tee log)`.
pub fn groups_of_children() -> Vec<Pid> {
    // SAFETY: neither call takes an argument or can fail.
    let (own_pid, own_group) = unsafe { (libc::getpid(), libc::getpgrp()) };
    let group_if_child = |entry: fs::DirEntry| {
        let stat = fs::read(entry.path().join("stat")).ok()?;
        // The fields after the command's name are the state, the parent and the group.
        let fields = str::from_utf8(stat.rsplit(|&byte| byte == b')').next()?).ok()?;
        let mut ids = fields
            .split_whitespace()
            .skip(1)
            .map(|field| field.parse::<Pid>().ok());
        let (parent, group) = (ids.next()??, ids.next()??);
        (parent == own_pid && group != own_group).then_some(group)
    };
    fs::read_dir("/proc")
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(group_if_child)
        .collect()
}
