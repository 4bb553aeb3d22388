//! Starts the target under a warden and copies its output to the timeline.

use std::fs::File;
use std::io::{self, Read};
use std::net::Shutdown;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use parking_lot::RwLock;

use super::event::Event;
use super::fact::{Fact, Output};
use super::timeline::Timeline;
use crate::check::{Outcome, Stop};
use crate::dialect::Dialect;
use crate::helper::warden::{self, News, Order};

/// A longer line is cut into pieces, so that a target without newlines cannot exhaust memory.
const MAX_LINE: usize = 4 << 20;

/// A fork while another thread writes a script would make that script "text file busy".
static FORKING: RwLock<()> = RwLock::new(());

pub fn write_script(path: &Path, text: &str) -> io::Result<()> {
    let _no_forks = FORKING.write();
    std::fs::write(path, text)?;
    std::fs::set_permissions(path, PermissionsExt::from_mode(0o755))
}

/// Dropping this ends the target and all that it started.
pub struct Custody {
    pub pid: i32,
    warden: Child,
    channel: UnixStream,
    scribe: Option<JoinHandle<()>>,
}

impl Custody {
    pub fn start(
        order: &Order,
        dir: &Path,
        timeline: Arc<Timeline>,
        dialect: &'static Dialect,
    ) -> Outcome<Self> {
        let (channel, theirs) = UnixStream::pair()?;
        let ((stdout, stdout_end), (stderr, stderr_end)) = (io::pipe()?, io::pipe()?);
        let warden = {
            let _forking = FORKING.read();
            Command::new(std::env::current_exe()?)
                .arg(warden::ARGUMENT)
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
        let scribe = thread::spawn(move || transcribe(streams, &started, &timeline, dialect));
        let mut custody = Custody {
            pid: 0,
            warden,
            channel,
            scribe: Some(scribe),
        };
        crate::helper::send(&custody.channel, order)?;
        custody.pid = start.recv()?.map_err(|error| {
            Stop::Broken(format!("cannot start {}: {error}", order.program.display()))
        })?;
        Ok(custody)
    }
}

impl Drop for Custody {
    fn drop(&mut self) {
        let _ = self.channel.shutdown(Shutdown::Write);
        let _ = self.warden.wait();
        self.scribe.take().map(JoinHandle::join);
    }
}

/// Reads the warden's news, stdout and stderr in one thread, so that an exit is recorded only
/// after all that the target wrote.
fn transcribe(
    [mut news, mut stdout, mut stderr]: [Lines; 3],
    started: &mpsc::Sender<Result<i32, String>>,
    timeline: &Timeline,
    dialect: &'static Dialect,
) {
    let mut pid = None;
    while news.open {
        // Output is left unread until the pid is known, and for good once it is a flood.
        let listening = pid.is_some() && !timeline.is_flooded();
        let [has_news, has_stdout, has_stderr] = ready([&news, &stdout, &stderr], listening);
        let record = |what| {
            timeline.record(Fact::Process {
                pid: pid.unwrap_or_default(),
                what,
            })
        };
        let record_stderr = |line: String| {
            record(Event::parse(&line, dialect).map_or(Output::Stderr(line), Output::Event));
        };
        if has_stdout {
            stdout.read_some();
        }
        if has_stderr {
            stderr.read_some();
        }
        let item = (has_news && !has_stdout && !has_stderr)
            .then(|| news.read_line())
            .flatten();
        let item = item.and_then(|line| serde_json::from_str(&line).ok());
        let last_words = matches!(item, Some(News::Exited(_)));
        stdout
            .take(last_words)
            .into_iter()
            .map(Output::Stdout)
            .for_each(record);
        stderr.take(last_words).into_iter().for_each(record_stderr);
        match item {
            Some(News::Started(target)) => drop(started.send(Ok(*pid.insert(target)))),
            Some(News::CannotStart(error)) => drop(started.send(Err(error))),
            Some(News::Exited(exit)) => record(Output::Exit(exit)),
            Some(News::LeftBehind(names)) => record(Output::LeftBehind(names)),
            None => {}
        }
    }
}

/// Blocks until a stream can be read. Without `listening`, only the first stream counts.
fn ready(streams: [&Lines; 3], listening: bool) -> [bool; 3] {
    let watched: Vec<usize> = (0..3)
        .filter(|&i| streams[i].open && (i == 0 || listening))
        .collect();
    let mut fds: Vec<PollFd> = watched
        .iter()
        .map(|&i| PollFd::new(streams[i].file.as_fd(), PollFlags::POLLIN))
        .collect();
    let mut ready = [false; 3];
    if poll(&mut fds, PollTimeout::NONE).is_ok() {
        watched
            .iter()
            .zip(&fds)
            .for_each(|(&i, fd)| ready[i] = fd.any() == Some(true));
    }
    ready
}

struct Lines {
    file: File,
    pending: Vec<u8>,
    open: bool,
}

impl Lines {
    fn new(fd: OwnedFd) -> Self {
        Lines {
            file: fd.into(),
            pending: Vec::new(),
            open: true,
        }
    }

    fn read_some(&mut self) {
        let mut chunk = [0; 1 << 16];
        let length = self.file.read(&mut chunk).unwrap_or(0);
        self.open = length > 0;
        self.pending.extend_from_slice(&chunk[..length]);
    }

    /// Reads no further than the line's end, so that `poll` still tells of the next line.
    fn read_line(&mut self) -> Option<String> {
        let mut line = String::new();
        let read =
            io::BufRead::read_line(&mut io::BufReader::with_capacity(1, &self.file), &mut line);
        self.open = read.is_ok_and(|length| length > 0);
        self.open.then_some(line)
    }

    /// The whole lines so far, and with `unfinished` also the rest.
    fn take(&mut self, unfinished: bool) -> Vec<String> {
        let end = if unfinished || self.pending.len() > MAX_LINE {
            self.pending.len()
        } else {
            self.pending
                .iter()
                .rposition(|&byte| byte == b'\n')
                .map_or(0, |index| index + 1)
        };
        let bytes: Vec<u8> = self.pending.drain(..end).collect();
        String::from_utf8_lossy(&bytes)
            .lines()
            .map(String::from)
            .collect()
    }
}
