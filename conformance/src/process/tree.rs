//! Starts the target under a reaper, signals it, and ends it with all that it started.

use std::io;
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Weak, mpsc};
use std::thread::{self, JoinHandle};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use parking_lot::Mutex;

use super::channel::send;
use super::output::{Forwarder, Observer, Streams};
use super::program::FORK_LOCK;
use super::reaper::{self, SpawnRequest};
use crate::types::{Outcome, Stop};

/// Starting a reaper costs as much as starting the reference, so each is used again.
static FREE_REAPERS: Mutex<Vec<(Reaper, Streams)>> = Mutex::new(Vec::new());

/// Dropping this ends the target and all that it started.
pub struct ProcessTree {
    pub pid: i32,
    /// With the thread that reads from it, until the target is ended.
    reaper: Option<(Reaper, JoinHandle<Option<Streams>>)>,
    forwarder: Weak<Forwarder>,
    /// The request leaves the reaper as it was.
    is_plain: bool,
}

/// Dropping this ends the reaper, once it has swept.
struct Reaper {
    process: Child,
    channel: UnixStream,
}

impl ProcessTree {
    pub fn start(request: &SpawnRequest, observer: impl Observer) -> Outcome<Self> {
        let free = FREE_REAPERS.lock().pop();
        let (reaper, streams) = free.map_or_else(Reaper::start, Ok)?;
        send(&reaper.channel, request)?;
        let (started, start) = mpsc::channel();
        let own = Arc::new(Forwarder::new(streams, observer));
        let forwarder = Arc::downgrade(&own);
        // Nobody may still be catching up when the streams go to another target.
        let reader = thread::Builder::new()
            .spawn(move || Some(own.run(&started).then(|| Arc::into_inner(own))??.streams))?;
        let mut tree = ProcessTree {
            pid: 0,
            forwarder,
            reaper: Some((reaper, reader)),
            is_plain: request.memory_limit.is_none() && !request.blocks_stdout,
        };
        tree.pid = start.recv()?.map_err(|error| {
            let hint = match request.program.is_file() && error.contains("os error 2)") {
                true => "; its interpreter is missing, or its #! line ends in CRLF",
                false => "",
            };
            Stop::Broken(format!(
                "cannot start {}: {error}{hint}",
                request.program.display()
            ))
        })?;
        Ok(tree)
    }

    /// Something that any thread can call, to have all that the target has logged observed first.
    pub fn catching_up(&self) -> impl Fn() + Send + Sync + use<> {
        let forwarder = self.forwarder.clone();
        move || forwarder.upgrade().iter().for_each(|own| own.catch_up())
    }

    pub fn signal(&self, signal: Signal) -> Outcome {
        // Once it has been reaped, its pid may be another's.
        if self.reaper.is_none() {
            return Ok(());
        }
        Ok(kill(Pid::from_raw(self.pid), signal)?)
    }

    /// Ends the target and all that it started.
    pub fn end(&mut self) {
        let Some((reaper, reader)) = self.reaper.take() else {
            return;
        };
        let _ = send(&reaper.channel, &"end");
        let streams = reader.join().ok().flatten().filter(|_| self.is_plain);
        let free = streams.map(|streams| (reaper, streams));
        FREE_REAPERS.lock().extend(free);
    }

    /// For the end of the suite, so that none of its own processes outlives it.
    pub fn end_free_reapers() {
        FREE_REAPERS.lock().clear();
    }
}

impl Reaper {
    fn start() -> io::Result<(Self, Streams)> {
        let (channel, theirs) = UnixStream::pair()?;
        let ((stdout, stdout_end), (stderr, stderr_end)) = (io::pipe()?, io::pipe()?);
        let streams = Streams::new(channel.try_clone()?, stdout, stderr)?;
        let _forking = FORK_LOCK.read();
        let process = Command::new(std::env::current_exe()?)
            .arg(reaper::ARGUMENT)
            .stdin(Stdio::from(OwnedFd::from(theirs)))
            .stdout(stdout_end)
            .stderr(stderr_end)
            // Ctrl-C must reach the suite alone, or nobody would be left to clean up.
            .process_group(0)
            .spawn()?;
        Ok((Reaper { process, channel }, streams))
    }
}

impl Drop for Reaper {
    fn drop(&mut self) {
        let _ = self.channel.shutdown(Shutdown::Write);
        let _ = self.process.wait();
    }
}

impl Drop for ProcessTree {
    fn drop(&mut self) {
        self.end();
    }
}
