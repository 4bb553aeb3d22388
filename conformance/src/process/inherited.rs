//! The state that the suite gets from whatever started it, and would hand on to the target.

use std::io;
use std::sync::Arc;
use std::thread;

use anyhow::ensure;
use nix::sys::inotify::{InitFlags, Inotify};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::sys::signal::{SigSet, Signal};
use nix::sys::stat::{Mode, umask};
use parking_lot::RwLock;

/// What one check may take, in the suite and in a target that has thread pools of its own.
const TASKS_TO_A_CHECK: usize = 32;

const DESCRIPTORS_TO_A_CHECK: u64 = 32;

/// What the checks with the most servers and clients take beyond that.
const SPARE_TASKS: usize = 128;

const SPARE_DESCRIPTORS: u64 = 256;

/// Some programs close every possible descriptor before each child, so more would slow them.
const ENOUGH_DESCRIPTORS: u64 = 8192;

/// Above the largest file that a check writes.
const LARGEST_FILE: u64 = 256 << 20;

/// Puts right what a process can: blocked signals, a umask that locks out the owner, soft limits.
pub fn normalise() -> io::Result<()> {
    SigSet::empty().thread_set_mask()?;
    // While it is ignored, the exit of a child cannot be waited for.
    signal_hook::flag::register(Signal::SIGCHLD as i32, Arc::default())?;
    umask(umask(Mode::empty()) - Mode::S_IRWXU);
    for (resource, enough) in [
        (Resource::RLIMIT_NOFILE, ENOUGH_DESCRIPTORS),
        (Resource::RLIMIT_NPROC, u64::MAX),
        (Resource::RLIMIT_FSIZE, u64::MAX),
        (Resource::RLIMIT_CPU, u64::MAX),
    ] {
        let (soft, hard) = getrlimit(resource)?;
        setrlimit(resource, soft.max(enough.min(hard)), hard)?;
    }
    Ok(())
}

/// A handled signal returns to its default at exec, whereas one that `nohup` or a shell's `&`
/// ignores would stay ignored.
pub(super) fn default_signals_for_children() -> io::Result<()> {
    use Signal::{SIGALRM, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
    for signal in [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM] {
        signal_hook::flag::register(signal as i32, Arc::default())?;
    }
    Ok(())
}

/// How many of `wanted` checks the limits let run at once. It is an error if not even one can.
pub fn room_for(wanted: usize) -> anyhow::Result<usize> {
    let (file_size, _) = getrlimit(Resource::RLIMIT_FSIZE)?;
    ensure!(
        file_size >= LARGEST_FILE,
        "files are limited to {file_size} bytes (ulimit -f), and the suite needs {} MiB",
        LARGEST_FILE >> 20
    );
    let (descriptors, _) = getrlimit(Resource::RLIMIT_NOFILE)?;
    let by_descriptors = descriptors.saturating_sub(SPARE_DESCRIPTORS) / DESCRIPTORS_TO_A_CHECK;
    ensure!(
        by_descriptors > 0,
        "open files are limited to {descriptors} (ulimit -n), and the suite needs {}",
        SPARE_DESCRIPTORS + DESCRIPTORS_TO_A_CHECK
    );
    let tasks = tasks_available(SPARE_TASKS + wanted * TASKS_TO_A_CHECK);
    let by_tasks = tasks.saturating_sub(SPARE_TASKS) / TASKS_TO_A_CHECK;
    ensure!(
        by_tasks > 0,
        "only {tasks} more processes or threads can be started, and the suite needs {}; see \
         ulimit -u, ulimit -v and the container's pids limit",
        SPARE_TASKS + TASKS_TO_A_CHECK
    );
    Ok(by_tasks.min(by_descriptors.try_into()?))
}

/// A target that cannot get one would be blamed for not watching its file.
pub fn try_a_file_watch() -> io::Result<()> {
    Ok(Inotify::init(InitFlags::IN_CLOEXEC).map(drop)?)
}

/// Found by trying, since several limits apply and a container cannot read them all.
fn tasks_available(wanted: usize) -> usize {
    let gate = RwLock::new(());
    thread::scope(|scope| {
        let _closed = gate.write();
        let start = |_: &usize| {
            let thread = thread::Builder::new().stack_size(64 << 10);
            thread.spawn_scoped(scope, || drop(gate.read())).is_ok()
        };
        (0..wanted).take_while(start).count()
    })
}
