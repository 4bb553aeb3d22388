//! Reads a running target's output, line by line.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsFd, OwnedFd};
use std::sync::mpsc;

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

use super::exit::Exit;
use super::reaper::ReaperMessage;

/// A longer line is cut into pieces, so that a target without newlines cannot exhaust memory.
const MAX_LINE: usize = 4 << 20;

/// Is told what the target does, in the order in which it does it.
pub trait Observer: Send + 'static {
    fn stdout(&self, pid: i32, line: String);
    fn stderr(&self, pid: i32, line: String);
    fn exited(&self, pid: i32, exit: Exit);
    /// The names of the processes that outlived it.
    fn left_behind(&self, pid: i32, names: Vec<String>);
    /// Once this holds, the target's output is left unread.
    fn is_flooded(&self) -> bool;
}

/// Reads the reaper's messages, stdout and stderr in one thread, so that an exit is recorded only
/// after all that the target wrote.
pub fn forward_output(
    [mut messages, mut stdout, mut stderr]: [Lines; 3],
    started: &mpsc::Sender<Result<i32, String>>,
    observer: &impl Observer,
) {
    let mut pid = None;
    while messages.open {
        // Output is left unread until the pid is known, and for good once it is a flood.
        let listening = pid.is_some() && !observer.is_flooded();
        let [has_message, has_stdout, has_stderr] = ready([&messages, &stdout, &stderr], listening);
        if has_stdout {
            stdout.read_some();
        }
        if has_stderr {
            stderr.read_some();
        }
        let item = (has_message && !has_stdout && !has_stderr)
            .then(|| messages.read_line())
            .flatten();
        let item = item.and_then(|line| serde_json::from_str(&line).ok());
        let has_exited = matches!(item, Some(ReaperMessage::Exited(_)));
        let target = pid.unwrap_or_default();
        for line in stdout.take(has_exited) {
            observer.stdout(target, line);
        }
        for line in stderr.take(has_exited) {
            observer.stderr(target, line);
        }
        match item {
            Some(ReaperMessage::Started(new)) => drop(started.send(Ok(*pid.insert(new)))),
            Some(ReaperMessage::CannotStart(error)) => drop(started.send(Err(error))),
            Some(ReaperMessage::Exited(exit)) => observer.exited(target, exit),
            Some(ReaperMessage::LeftBehind(names)) => observer.left_behind(target, names),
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

/// A stream that is read as it comes, and taken in whole lines.
pub struct Lines {
    file: File,
    pending: Vec<u8>,
    open: bool,
}

impl Lines {
    pub fn new(fd: OwnedFd) -> Self {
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
