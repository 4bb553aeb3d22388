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
use super::files::FORKING;
use super::output::{Lines, Observer, forward_output};
use super::reaper::{self, Order};
use crate::types::{Outcome, Stop};

/// Dropping this ends the target and all that it started.
pub struct Custody {
    pub pid: i32,
    warden: Child,
    channel: UnixStream,
    scribe: Option<JoinHandle<()>>,
}

impl Custody {
    pub fn start(order: &Order, dir: &Path, observer: impl Observer) -> Outcome<Self> {
        let (channel, theirs) = UnixStream::pair()?;
        let ((stdout, stdout_end), (stderr, stderr_end)) = (io::pipe()?, io::pipe()?);
        let warden = {
            let _forking = FORKING.read();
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
        let scribe = thread::spawn(move || forward_output(streams, &started, &observer));
        let mut custody = Custody {
            pid: 0,
            warden,
            channel,
            scribe: Some(scribe),
        };
        send(&custody.channel, order)?;
        custody.pid = start.recv()?.map_err(|error| {
            Stop::Broken(format!("cannot start {}: {error}", order.program.display()))
        })?;
        Ok(custody)
    }

    pub fn signal(&self, signal: Signal) -> Outcome {
        Ok(kill(Pid::from_raw(self.pid), signal)?)
    }
}

impl Drop for Custody {
    fn drop(&mut self) {
        let _ = self.channel.shutdown(Shutdown::Write);
        let _ = self.warden.wait();
        self.scribe.take().map(JoinHandle::join);
    }
}
