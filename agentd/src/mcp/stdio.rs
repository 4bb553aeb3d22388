//! The stdio transport: a child process, and a thread for each of its three pipes.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::sync::mpsc::{self, SyncSender, TrySendError};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::inbox::Inbox;
use super::salvage::ReplyFinder;
use super::transport::{McpTransport, Outgoing};
use super::{MAX_MESSAGE_BYTES, McpError};
use crate::config::Launch;
use crate::http::HttpError;
use crate::log::{self, Level, event};
use crate::secret::{Redactor, SecretSource};
use crate::util::child::{self, Group};
use crate::util::wait::{self, Awaited, Cancel, Deadline, lock};

/// Messages that may wait for a server that has stopped reading.
const MAX_QUEUED_LINES: usize = 64;
/// How long a full queue may stay full. Notifications can come faster than a sound server reads.
const FULL_QUEUE_GRACE: Duration = Duration::from_secs(1);
/// The reply to a server's request echoes its id, so a longer one is not sent.
const MAX_RESPONSE_BYTES: usize = 4 << 10;
/// A longer line is taken to have no end.
const MAX_SKIPPED_BYTES: usize = 256 << 20;
/// A variable with a shorter value is a switch, such as `DEBUG=1`.
const MIN_PASSED_SECRET_BYTES: usize = 4;
const MAX_STDERR_LINE_BYTES: usize = 16 << 10;
const MAX_STDERR_LINES_PER_SECOND: u32 = 100;
/// The end of output comes just before the exit status, which says more.
const EXIT_STATUS_GRACE: Duration = Duration::from_millis(100);

pub struct StdioTransport {
    group: Group,
    input: Arc<StdinQueue>,
    inbox: Arc<Inbox>,
}

/// The queue to the thread that writes to stdin. Dropping the sender closes stdin.
struct StdinQueue(Mutex<Option<SyncSender<String>>>);

impl StdioTransport {
    pub fn start(name: &str, launch: &Launch, inbox: &Arc<Inbox>) -> io::Result<Self> {
        let (child_stdin, mut stdin) = io::pipe()?;
        let (stdout, child_stdout) = io::pipe()?;
        let (stderr, child_stderr) = io::pipe()?;
        let (lines, backlog) = mpsc::sync_channel::<String>(MAX_QUEUED_LINES);
        let input = Arc::new(StdinQueue(Mutex::new(Some(lines))));
        let (exited, exit) = wait::oneshot();

        // The threads come first: if the spawn fails, they see their pipes close and end.
        let writer_inbox = Arc::clone(inbox);
        wait::spawn_small("mcp-stdin", move || {
            if backlog
                .iter()
                .try_for_each(|line| stdin.write_all(line.as_bytes()))
                .is_err()
            {
                std::thread::sleep(EXIT_STATUS_GRACE);
                writer_inbox.lose("the server closed its input".into());
            }
        })?;
        let reader = StdoutReader {
            server: name.into(),
            inbox: Arc::clone(inbox),
            input: Arc::clone(&input),
        };
        wait::spawn_small("mcp-stdout", move || {
            reader.run(BufReader::new(stdout), exit)
        })?;
        let (server, secrets) = (name.to_owned(), secrets_of(launch));
        wait::spawn_small("mcp-stderr", move || {
            drop(relay_stderr(
                &server,
                BufReader::with_capacity(1024, stderr),
                &secrets,
            ))
        })?;

        let command = child::command(&launch.command, &launch.argv, &launch.env_passthrough);
        let streams = [child_stdin.into(), child_stdout.into(), child_stderr.into()];
        let exit_inbox = Arc::clone(inbox);
        let group = Group::spawn(&command, streams, move |status| {
            let reason = format!("the server ended with {status}");
            exit_inbox.lose(reason.clone());
            exited.send(reason);
        })?;
        Ok(Self {
            group,
            input,
            inbox: Arc::clone(inbox),
        })
    }

    /// Waits only if the queue is full. A slow server is left to the caller's deadline.
    fn write(&self, message: &Outgoing) -> Result<(), McpError> {
        let queued = message
            .text()
            .iter()
            .try_for_each(|body| self.input.queue(format!("{body}\n"), FULL_QUEUE_GRACE));
        queued.inspect_err(|error| self.inbox.lose(error.to_string()))
    }
}

impl McpTransport for StdioTransport {
    fn send(&self, message: &Outgoing, _deadline: &Deadline) -> Result<(), McpError> {
        self.write(message)
    }

    /// Stdout is the only stream, and it is always open.
    fn listen(&self, message: Outgoing, _until: &Cancel) -> Result<(), McpError> {
        self.write(&message)
    }

    fn close(&self, _goodbye: &Outgoing) {
        lock(&self.input.0).take();
        self.group.stop();
        self.inbox.close("the server was stopped".into());
    }
}

impl StdinQueue {
    fn queue(&self, mut line: String, grace: Duration) -> Result<(), McpError> {
        let began = Instant::now();
        loop {
            line = match lock(&self.0).as_ref().map(|lines| lines.try_send(line)) {
                Some(Ok(())) => return Ok(()),
                Some(Err(TrySendError::Full(line))) if began.elapsed() < grace => line,
                Some(Err(TrySendError::Full(_))) => {
                    return Err(McpError::Violation("has stopped reading its input"));
                }
                _ => return Err(McpError::Lost("the server's input is closed".into())),
            };
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}

struct StdoutReader {
    server: String,
    inbox: Arc<Inbox>,
    input: Arc<StdinQueue>,
}

impl StdoutReader {
    fn run(&self, mut stdout: impl BufRead, exit: Awaited<String>) {
        let mut was_noisy = false;
        let reason = loop {
            let mut line = Vec::new();
            if !read_piece(&mut stdout, MAX_MESSAGE_BYTES + 1, &mut line) {
                break exit
                    .wait(&Deadline::after(EXIT_STATUS_GRACE))
                    .ok()
                    .flatten()
                    .unwrap_or("the server closed its output".into());
            }
            let is_understood = if line.len() > MAX_MESSAGE_BYTES {
                let Some(finder) = skip_line(line, &mut stdout) else {
                    break format!("the server sent a line of over {MAX_SKIPPED_BYTES} bytes");
                };
                let too_large = HttpError::BodyTooLarge {
                    limit: MAX_MESSAGE_BYTES,
                };
                finder
                    .id()
                    .map(|id| self.inbox.resolve(id, Err(too_large.into())))
                    .is_some()
            } else {
                line.trim_ascii().is_empty() || self.deliver(line)
            };
            if !is_understood && !std::mem::replace(&mut was_noisy, true) {
                event!(
                    Warn,
                    "mcp.noise",
                    server = self.server,
                    msg = "skipping output that is not JSON, or is too large"
                );
            }
        };
        self.inbox.close(reason);
    }

    /// False if the line is not JSON.
    fn deliver(&self, line: Vec<u8>) -> bool {
        let Some(replies) = self.inbox.receive(line, None, &Redactor::default()) else {
            return false;
        };
        let lines = replies.iter().map(|reply| format!("{reply}\n"));
        for line in lines.filter(|line| line.len() <= MAX_RESPONSE_BYTES) {
            // A server that asks faster than it reads goes unanswered.
            let _ = self.input.queue(line, Duration::ZERO);
        }
        true
    }
}

/// Reads to the end of a line, or `limit` bytes of it. False at the end of the output.
fn read_piece(output: &mut impl BufRead, limit: usize, piece: &mut Vec<u8>) -> bool {
    piece.clear();
    let read = output.take(limit as u64).read_until(b'\n', piece);
    read.is_ok_and(|count| count > 0)
}

/// Passes over the line that begins with `piece`, so that it fails its own request and no other.
fn skip_line(mut piece: Vec<u8>, output: &mut impl BufRead) -> Option<ReplyFinder> {
    let (mut finder, mut allowance) = (ReplyFinder::default(), MAX_SKIPPED_BYTES);
    loop {
        finder.read(&piece);
        allowance = allowance.checked_sub(piece.len())?;
        if piece.ends_with(b"\n") || !read_piece(output, 64 << 10, &mut piece) {
            return Some(finder);
        }
    }
}

/// What a server is given that it must not get into the log. Neither changes while it runs.
fn secrets_of(launch: &Launch) -> Redactor {
    let is_long = |name: &&String| {
        std::env::var_os(name).is_some_and(|value| value.len() >= MIN_PASSED_SECRET_BYTES)
    };
    let passed = launch.env_passthrough.iter().filter(is_long).cloned();
    let mut redactor = Redactor::knowing(&passed.map(SecretSource::Env).collect::<Vec<_>>());
    redactor.add_inline(&launch.argv);
    redactor
}

/// Turns a server's stderr into `debug` events, with the values that it was passed masked.
fn relay_stderr(server: &str, mut stderr: impl BufRead, secrets: &Redactor) -> io::Result<()> {
    let (mut second, mut lines_this_second) = (Instant::now(), 0);
    let mut line = Vec::new();
    while read_piece(&mut stderr, MAX_STDERR_LINE_BYTES, &mut line) {
        if !line.ends_with(b"\n") {
            stderr.skip_until(b'\n')?;
        }
        if second.elapsed() >= Duration::from_secs(1) {
            (second, lines_this_second) = (Instant::now(), 0);
        }
        if log::enabled(Level::Debug) && lines_this_second < MAX_STDERR_LINES_PER_SECOND {
            lines_this_second += 1;
            let line = secrets.quote(String::from_utf8_lossy(&line).trim_end());
            event!(Debug, "mcp.stderr", server = server, line = line);
        }
    }
    Ok(())
}
