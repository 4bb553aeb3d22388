//! Reads a running target's output, line by line.

use std::io::{self, BufRead, BufReader, PipeReader, Read};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::sync::{OnceLock, mpsc};

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use parking_lot::Mutex;

use super::exit::Exit;
use super::reaper::ReaperMessage;

/// A longer line is cut into pieces, so that a target without newlines cannot exhaust memory.
const MAX_LINE: usize = 4 << 20;

/// Is told what the target does, in the order in which it does it.
pub trait Observer: Send + Sync + 'static {
    fn stdout(&self, pid: i32, lines: Vec<String>);
    fn stderr(&self, pid: i32, lines: Vec<String>);
    fn exited(&self, pid: i32, exit: Exit);
    /// The names of the processes that outlived it.
    fn left_behind(&self, pid: i32, names: Vec<String>);
    /// Once this holds, the target's output is left unread.
    fn is_flooded(&self) -> bool;
}

/// A reaper's channel, and the pipes that it gives to each of its targets.
pub struct Streams {
    messages: UnixStream,
    stdout: Lines,
    stderr: Lines,
}

/// Hands what one target writes to its observer.
pub struct Forwarder {
    pub streams: Streams,
    pid: OnceLock<i32>,
    observer: Box<dyn Observer>,
}

/// A pipe that is read as it comes, and taken in whole lines.
struct Lines {
    pipe: PipeReader,
    pending: Mutex<Vec<u8>>,
}

impl Streams {
    pub fn new(messages: UnixStream, stdout: PipeReader, stderr: PipeReader) -> io::Result<Self> {
        let lines = |pipe| {
            fcntl(&pipe, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
            io::Result::Ok(Lines {
                pipe,
                pending: Mutex::default(),
            })
        };
        Ok(Streams {
            messages,
            stdout: lines(stdout)?,
            stderr: lines(stderr)?,
        })
    }
}

impl Forwarder {
    pub fn new(streams: Streams, observer: impl Observer) -> Self {
        Forwarder {
            streams,
            pid: OnceLock::new(),
            observer: Box::new(observer),
        }
    }

    /// Goes on until the reaper has swept. True if the streams are then fit for another target.
    pub fn run(&self, started: &mpsc::Sender<Result<i32, String>>) -> bool {
        let Streams {
            messages,
            stdout,
            stderr,
        } = &self.streams;
        let mut reader = BufReader::new(messages);
        loop {
            let fds = [messages.as_fd(), stdout.pipe.as_fd(), stderr.pipe.as_fd()];
            let mut fds = fds.map(|fd| PollFd::new(fd, PollFlags::POLLIN));
            let watched = if self.listening_to().is_some() { 3 } else { 1 };
            let has_more = !reader.buffer().is_empty();
            let has_message = has_more
                || (poll(&mut fds[..watched], PollTimeout::NONE).is_ok()
                    && fds[0].any() == Some(true));
            let mut line = String::new();
            if has_message && !reader.read_line(&mut line).is_ok_and(|length| length > 0) {
                return false;
            }
            // An exit is recorded only after all that the target wrote.
            let message = serde_json::from_str(&line).ok();
            let is_last = matches!(
                message,
                Some(ReaperMessage::Exited(_) | ReaperMessage::Free)
            );
            let pid = self.pid.get().copied().unwrap_or_default();
            if self.listening_to().is_some() {
                stdout.take(is_last, |lines| self.observer.stdout(pid, lines));
                stderr.take(is_last, |lines| self.observer.stderr(pid, lines));
            }
            match message {
                Some(ReaperMessage::Started(new)) => {
                    drop(started.send(Ok(*self.pid.get_or_init(|| new))))
                }
                Some(ReaperMessage::CannotStart(error)) => drop(started.send(Err(error))),
                Some(ReaperMessage::Exited(exit)) => self.observer.exited(pid, exit),
                Some(ReaperMessage::LeftBehind(names)) => self.observer.left_behind(pid, names),
                Some(ReaperMessage::Free) => return self.listening_to().is_some(),
                None => {}
            }
        }
    }

    /// Hands over, on this thread, all that the target has logged so far.
    pub fn catch_up(&self) {
        if let Some(pid) = self.listening_to() {
            (self.streams.stderr).take(false, |lines| self.observer.stderr(pid, lines));
        }
    }

    /// Output is left unread until the pid is known, and for good once it is a flood.
    fn listening_to(&self) -> Option<i32> {
        self.pid
            .get()
            .copied()
            .filter(|_| !self.observer.is_flooded())
    }
}

impl Lines {
    /// Hands over the whole lines so far, and with `unfinished` also the rest.
    fn take(&self, unfinished: bool, hand_over: impl FnOnce(Vec<String>)) {
        // Held to the end, so that lines stay in order whichever thread takes them.
        let mut pending = self.pending.lock();
        // It ends with an error when the pipe is empty, and keeps what it has read.
        let _ = (&self.pipe).take(MAX_LINE as u64).read_to_end(&mut pending);
        let end = match unfinished || pending.len() > MAX_LINE {
            true => pending.len(),
            false => (pending.iter().rposition(|&byte| byte == b'\n')).map_or(0, |index| index + 1),
        };
        let bytes: Vec<u8> = pending.drain(..end).collect();
        if !bytes.is_empty() {
            let text = String::from_utf8_lossy(&bytes);
            hand_over(text.lines().map(String::from).collect());
        }
    }
}
