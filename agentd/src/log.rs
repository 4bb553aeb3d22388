//! Events on stderr and results on stdout. Neither stream can stall the daemon.

use std::cell::RefCell;
use std::fmt::Write;
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::atomic::{AtomicU8, Ordering};
use std::sync::{Mutex, OnceLock};
use std::thread::{self, ThreadId};
use std::time::Duration;

use serde_json::{Value, json};

use crate::sys;
use crate::util::clock;
use crate::util::wait::lock;
use crate::util::words::words;

/// The `agent_path` of the supervisor. Runs are `0.N`, and their subagents `0.N.M`.
pub const ROOT_AGENT: &str = "0";

/// How long a full stderr may hold up the daemon before lines are dropped.
const STDERR_TIMEOUT: Duration = Duration::from_millis(500);

static LEVEL: AtomicU8 = AtomicU8::new(Level::Info as u8);
static CONTEXT: OnceLock<LogContext> = OnceLock::new();
static ONLY_THREAD: OnceLock<ThreadId> = OnceLock::new();
static STDERR: Mutex<OutputStream> = Mutex::new(OutputStream::OPEN);
static STDOUT: Mutex<OutputStream> = Mutex::new(OutputStream::OPEN);

thread_local! {
    static AGENT: RefCell<Option<String>> = const { RefCell::new(None) };
}

words!(
    /// From the most severe to the most verbose.
    pub enum Level {
        Error = "error",
        Warn = "warn",
        Info = "info",
        Debug = "debug",
        Trace = "trace",
    }
);

words!(
    pub enum LogFormat {
        Json = "json",
        Text = "text",
    }
);

/// A named value of an event. A null is left out.
pub type Field = (&'static str, Value);

struct LogContext {
    format: LogFormat,
    run_id: String,
    pid: u32,
}

/// Logs an event: `event!(Warn, "mcp.disconnect", server = name)`.
macro_rules! event {
    ($level:ident, $name:expr $(, $key:ident = $value:expr)* $(,)?) => {
        if $crate::log::enabled($crate::log::Level::$level) {
            let fields = [$((stringify!($key), serde_json::json!($value))),*];
            $crate::log::emit($crate::log::Level::$level, $name, &fields);
        }
    };
}
pub(crate) use event;

/// Starts logging. Until then, events are discarded.
pub fn init(format: LogFormat, level: Level, run_id: &str) {
    set_level(level);
    CONTEXT.get_or_init(|| LogContext {
        format,
        run_id: run_id.into(),
        pid: std::process::id(),
    });
}

pub fn set_level(level: Level) {
    LEVEL.store(level as u8, Ordering::Relaxed);
}

pub fn enabled(level: Level) -> bool {
    level as u8 <= LEVEL.load(Ordering::Relaxed)
}

/// Attributes this thread's events to an agent.
pub fn set_agent(agent_path: &str) {
    AGENT.set(Some(agent_path.into()));
}

/// From here on only this thread can log, so that nothing follows `proc.exit`.
pub fn silence_other_threads() {
    ONLY_THREAD.get_or_init(|| thread::current().id());
}

pub fn emit_if_enabled(level: Level, name: &str, fields: &[Field]) {
    if enabled(level) {
        emit(level, name, fields);
    }
}

/// Logs an event whatever the level is.
pub fn emit(level: Level, name: &str, fields: &[Field]) {
    let Some(context) = CONTEXT.get() else { return };
    let mut stderr = lock(&STDERR);
    if ONLY_THREAD
        .get()
        .is_some_and(|&only| only != thread::current().id())
    {
        return;
    }
    let mut lines = String::new();
    if stderr.dropped > 0 {
        lines = context.render(
            Level::Warn,
            "log.dropped",
            &[("lines", json!(stderr.dropped))],
        );
    }
    lines += &context.render(level, name, fields);
    // There is nowhere to report a failure of stderr, until it works again.
    let _ = stderr.write(io::stderr().as_fd(), &lines, STDERR_TIMEOUT);
}

/// Prints a run's answer, unless stdout takes nothing for `timeout`.
pub fn print_result(answer: &str, timeout: Duration) -> io::Result<()> {
    lock(&STDOUT).write(io::stdout().as_fd(), &format!("{answer}\n"), timeout)
}

/// One JSON line that starts with `ts`, `level` and `event`.
pub fn json_line<'a>(
    level: Level,
    name: &str,
    fields: impl IntoIterator<Item = &'a Field>,
) -> String {
    let mut line = format!(
        r#"{{"ts":"{}","level":"{level}","event":"{name}""#,
        clock::timestamp()
    );
    for (key, value) in fields.into_iter().filter(|(_, value)| !value.is_null()) {
        let _ = write!(line, r#","{key}":{value}"#);
    }
    line + "}\n"
}

/// The fields as one JSON object.
pub fn object(fields: &[Field]) -> Value {
    fields
        .iter()
        .filter(|(_, value)| !value.is_null())
        .cloned()
        .collect()
}

impl LogContext {
    fn render(&self, level: Level, name: &str, fields: &[Field]) -> String {
        let agent = AGENT.with_borrow(|agent| agent.clone().unwrap_or_else(|| ROOT_AGENT.into()));
        if self.format == LogFormat::Text {
            let mut line = format!(
                "{} {:5} [{agent}] {name}",
                clock::timestamp(),
                level.as_str()
            );
            for (key, value) in fields.iter().filter(|(_, value)| !value.is_null()) {
                let _ = write!(line, " {key}={value}");
            }
            return line + "\n";
        }
        let common = [
            ("run_id", json!(self.run_id)),
            ("agent_id", json!(agent)),
            ("agent_path", json!(agent)),
            ("comp", json!(component(name))),
            ("pid", json!(self.pid)),
        ];
        json_line(level, name, fields.iter().chain(&common))
    }
}

fn component(event: &str) -> &'static str {
    match event.split('.').next() {
        Some("intel") => "intel",
        Some("mcp" | "subscribe" | "unsubscribe") => "mcp",
        Some("run" | "subagent" | "tool" | "limit") => "agent",
        Some("control") => "control",
        _ => "supervisor",
    }
}

/// An output stream whose reader may stop reading.
struct OutputStream {
    /// Writes given up since the last one that went through.
    dropped: u64,
    /// The end of a write that was given up halfway. It goes out first, to keep lines whole.
    unfinished: Vec<u8>,
}

impl OutputStream {
    const OPEN: Self = Self {
        dropped: 0,
        unfinished: Vec::new(),
    };

    fn write(&mut self, fd: BorrowedFd<'_>, text: &str, timeout: Duration) -> io::Result<()> {
        // Only the first write of a stall waits for the reader.
        let timeout = if self.dropped == 0 {
            timeout
        } else {
            Duration::ZERO
        };
        self.dropped += 1;
        self.flush(fd, timeout)?;
        self.unfinished = text.into();
        let result = self.flush(fd, timeout);
        if result.is_ok() {
            *self = Self::OPEN;
        } else if self.unfinished.len() == text.len() {
            self.unfinished.clear();
        }
        result
    }

    fn flush(&mut self, fd: BorrowedFd<'_>, timeout: Duration) -> io::Result<()> {
        let mut sent = 0;
        let mut result = Ok(());
        while sent < self.unfinished.len() && result.is_ok() {
            result =
                sys::write_within(fd, &self.unfinished[sent..], timeout).map(|count| sent += count);
        }
        self.unfinished.drain(..sent);
        result
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use super::*;

    #[test]
    fn a_stalled_reader_loses_whole_lines_only() {
        let (mut reader, writer) = io::pipe().unwrap();
        let mut stream = OutputStream::OPEN;
        let line = format!("{}\n", "x".repeat(9999));
        while stream.write(writer.as_fd(), &line, Duration::ZERO).is_ok() {}
        assert!(
            stream
                .write(writer.as_fd(), "lost\n", Duration::ZERO)
                .is_err()
        );

        let mut seen = vec![0; 32_768];
        reader.read_exact(&mut seen).unwrap();
        stream
            .write(writer.as_fd(), "last\n", Duration::ZERO)
            .unwrap();
        drop(writer);
        reader.read_to_end(&mut seen).unwrap();

        let seen = String::from_utf8(seen).unwrap();
        assert_eq!(seen.replace(&line, ""), "last\n");
    }
}
