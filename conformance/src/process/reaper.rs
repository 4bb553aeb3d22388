//! The reaper: the parent of one target process at a time, which ensures that no descendant is left
//! behind.
//!
//! It is a subreaper, so whatever the target forks stays below it, even after `setsid` or a double
//! fork. When the suite says so, or its channel to the suite closes for whatever reason, it kills
//! exactly those processes.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::OnceLock;
use std::thread;
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::sys::resource::{Resource, setrlimit};
use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{Id, WaitPidFlag, WaitStatus, waitid, waitpid};
use nix::unistd::{Pid, getpid};
use serde::{Deserialize, Serialize};

use super::channel::send;
use super::exit::Exit;
use super::inherited;
use super::inspect::descendants;

/// Starts the suite's binary in this role.
pub const ARGUMENT: &str = "--internal-reaper";

const REAP_PAUSE: Duration = Duration::from_millis(2);

/// What the suite asks the reaper to start.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct SpawnRequest {
    pub program: PathBuf,
    pub dir: PathBuf,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub stdin: Option<String>,
    pub blocks_stdout: bool,
    pub memory_limit: Option<u64>,
    /// How long children may outlive a target that exited before they count as left behind.
    pub grace: Duration,
}

/// What the reaper tells the suite.
#[derive(Debug, Serialize, Deserialize)]
pub enum ReaperMessage {
    Started(i32),
    CannotStart(String),
    Exited(Exit),
    LeftBehind(Vec<String>),
    /// No process is left, and it takes another request.
    Free,
}

/// The suite sends a request, and then any line to end that target.
pub fn run() -> anyhow::Result<()> {
    nix::sys::prctl::set_child_subreaper(true)?;
    inherited::default_signals_for_children()?;
    let channel = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let mut lines = BufReader::new(&channel).lines().map_while(Result::ok);
    while let Some(line) = lines.next() {
        let request: SpawnRequest = serde_json::from_str(&line)?;
        match start(&request) {
            Ok(child) => {
                let target = Pid::from_raw(child.id().try_into()?);
                look_after(target, request.grace, &channel, || drop(lines.next()));
            }
            Err(error) => {
                sweep();
                return Ok(send(
                    &channel,
                    &ReaperMessage::CannotStart(error.to_string()),
                )?);
            }
        }
    }
    Ok(())
}

fn look_after(target: Pid, grace: Duration, channel: &UnixStream, await_the_end: impl FnOnce()) {
    // A failed write means that the suite is gone, and the sweep must still happen.
    let tell = |message| drop(send(channel, &message));
    let exit = OnceLock::new();
    let ended_itself = thread::scope(|scope| {
        let watcher = thread::Builder::new().spawn_scoped(scope, || {
            tell(ReaperMessage::Started(target.as_raw()));
            if let Some(status) = await_exit(target) {
                tell(ReaperMessage::Exited(*exit.get_or_init(|| status)));
            }
        });
        match watcher {
            Ok(_) => await_the_end(),
            Err(error) => tell(ReaperMessage::CannotStart(error.to_string())),
        }
        let ended_itself = matches!(exit.get(), Some(Exit::Code(_)));
        let _ = kill(target, Signal::SIGKILL);
        ended_itself
    });
    if ended_itself && !all_end_within(grace) {
        let names = descendants(getpid().as_raw())
            .into_iter()
            .map(|stat| stat.comm);
        tell(ReaperMessage::LeftBehind(names.collect()));
    }
    sweep();
    tell(ReaperMessage::Free);
}

fn start(request: &SpawnRequest) -> io::Result<Child> {
    // An earlier target may have made the pipes non-blocking.
    for pipe in [io::stdout().as_fd(), io::stderr().as_fd()] {
        fcntl(pipe, FcntlArg::F_SETFL(OFlag::empty()))?;
    }
    if let Some(bytes) = request.memory_limit {
        setrlimit(Resource::RLIMIT_DATA, bytes, bytes)?;
    }
    let mut child = Command::new(&request.program)
        .args(&request.args)
        .current_dir(&request.dir)
        .env_clear()
        .envs(&request.env)
        .stdin(if request.stdin.is_some() {
            Stdio::piped()
        } else {
            Stdio::null()
        })
        .stdout(if request.blocks_stdout {
            full_pipe()?
        } else {
            Stdio::inherit()
        })
        .process_group(0)
        .spawn()?;
    if let (Some(mut pipe), Some(text)) = (child.stdin.take(), request.stdin.clone()) {
        thread::Builder::new().spawn(move || pipe.write_all(text.as_bytes()))?;
    }
    Ok(child)
}

/// Its other end stays open for as long as the reaper lives.
fn full_pipe() -> io::Result<Stdio> {
    let (reader, mut writer) = io::pipe()?;
    let capacity = fcntl(&writer, FcntlArg::F_GETPIPE_SZ)?;
    writer.write_all(&vec![b'\n'; capacity.unsigned_abs() as usize])?;
    std::mem::forget(reader);
    Ok(writer.into())
}

/// Reaps orphans as init would. The target stays a zombie, so that its pid cannot be reused while
/// the suite may still signal it.
fn await_exit(target: Pid) -> Option<Exit> {
    loop {
        match waitid(Id::All, WaitPidFlag::WEXITED | WaitPidFlag::WNOWAIT) {
            Ok(WaitStatus::Exited(pid, code)) if pid == target => return Some(Exit::Code(code)),
            Ok(WaitStatus::Signaled(pid, signal, _)) if pid == target => {
                return Some(Exit::Signal(signal as i32));
            }
            Ok(orphan) => drop(waitpid(orphan.pid(), None)),
            Err(Errno::EINTR) => {}
            Err(_) => return None,
        }
    }
}

fn all_end_within(grace: Duration) -> bool {
    let deadline = Instant::now() + grace;
    loop {
        match waitpid(None, Some(WaitPidFlag::WNOHANG)) {
            Err(Errno::ECHILD) => return true,
            Ok(WaitStatus::StillAlive) if Instant::now() >= deadline => return false,
            Ok(WaitStatus::StillAlive) => thread::sleep(REAP_PAUSE),
            _ => {}
        }
    }
}

/// Kills only its own children, whose pids cannot be reused until it has reaped them. Theirs then
/// become its own.
fn sweep() {
    let own = getpid().as_raw();
    while !all_end_within(REAP_PAUSE) {
        for stat in descendants(own).iter().filter(|stat| stat.ppid == own) {
            let _ = kill(Pid::from_raw(stat.pid), Signal::SIGKILL);
        }
    }
}
