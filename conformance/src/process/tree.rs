//! Starts the target under a reaper, signals it, and ends it with all that it started.

use std::io;
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::thread::{self, JoinHandle};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::channel::send;
use super::files::FORK_LOCK;
use super::output::{Lines, Observer, forward_output};
use super::reaper::{self, SpawnRequest};
use crate::types::{Outcome, Stop};

/// Dropping this ends the target and all that it started.
pub struct ProcessTree {
    pub pid: i32,
    reaper: Child,
    channel: UnixStream,
    reader: Option<JoinHandle<()>>,
}

impl ProcessTree {
    pub fn start(request: &SpawnRequest, dir: &Path, observer: impl Observer) -> Outcome<Self> {
        let (channel, theirs) = UnixStream::pair()?;
        let ((stdout, stdout_end), (stderr, stderr_end)) = (io::pipe()?, io::pipe()?);
        let reaper = {
            let _forking = FORK_LOCK.read();
            Command::new(std::env::current_exe()?)
                .arg(reaper::ARGUMENT)
                .current_dir(dir)
                .stdin(Stdio::from(OwnedFd::from(theirs)))
                .stdout(stdout_end)
                .stderr(stderr_end)
                // Ctrl-C must reach the suite alone, or nobody would be left to clean up.
                .process_group(0)
                .spawn()?
        };
        let streams = [channel.try_clone()?.into(), stdout.into(), stderr.into()].map(Lines::new);
        let (started, start) = mpsc::channel();
        let reader = thread::spawn(move || forward_output(streams, &started, &observer));
        let mut tree = ProcessTree {
            pid: 0,
            reaper,
            channel,
            reader: Some(reader),
        };
        send(&tree.channel, request)?;
        tree.pid = start.recv()?.map_err(|error| {
            Stop::Broken(format!(
                "cannot start {}: {error}",
                request.program.display()
            ))
        })?;
        Ok(tree)
    }

    pub fn signal(&self, signal: Signal) -> Outcome {
        // Once it has been reaped, its pid may be another's.
        if self.reader.is_none() {
            return Ok(());
        }
        Ok(kill(Pid::from_raw(self.pid), signal)?)
    }

    /// Ends the target and all that it started.
    pub fn end(&mut self) {
        let _ = self.channel.shutdown(Shutdown::Write);
        let _ = self.reaper.wait();
        self.reader.take().map(JoinHandle::join);
    }
}

impl Drop for ProcessTree {
    fn drop(&mut self) {
        self.end();
    }
}
