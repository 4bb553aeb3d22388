//! The programs that a sandbox offers its target.
//!
//! Each is a script whose interpreter is the suite's own binary, so the machine needs no shell. It
//! takes no arguments of its own, and has a real path of its own, which a link would not.

use std::fs::{self, OpenOptions};
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::Context;
use nix::sys::signal::{Signal, raise};
use parking_lot::RwLock;
use serde::{Deserialize, Serialize};

use super::channel::frame;
use super::relay;

/// Starts the suite's binary in this role.
pub const ARGUMENT: &str = "--internal-program";

/// Where Linux before 5.1 cuts a `#!` line. Later kernels read 255 bytes.
const LONGEST_FIRST_LINE: usize = 127;

/// Longer than any check.
const HELPERS_LIFE: Duration = Duration::from_secs(600);

/// A fork while another thread writes a script would make that script "text file busy".
pub(super) static FORK_LOCK: RwLock<()> = RwLock::new(());

#[derive(Debug, Serialize, Deserialize)]
pub enum Program {
    /// Exits 0.
    Harmless,
    /// Appends its arguments to a file, one to a line.
    Recorder { trace: String },
    /// A stdio MCP server, which first starts the helper if there is one.
    Server {
        port: u16,
        name: String,
        helper: Option<String>,
    },
    /// Stays in place as a program's parent, and passes no signal on.
    Launcher { child: String },
    /// Outlives the server that starts it, and holds none of its pipes.
    Helper(HelperSession),
    /// Gives a program this line as all of its input.
    Caller { callee: String, line: String },
    /// Sends itself the signal of this name.
    Signaller { signal: String },
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum HelperSession {
    Shared,
    /// A signal to the server's process group misses it.
    Detached,
}

impl Program {
    pub fn write(&self, path: &Path) -> io::Result<()> {
        let script = [first_line()?.into_bytes(), frame(self)?].concat();
        // The target may be running it.
        if fs::read(path).is_ok_and(|known| known == script) {
            return Ok(());
        }
        let _no_forks = FORK_LOCK.write();
        fs::write(path, script)?;
        fs::set_permissions(path, PermissionsExt::from_mode(0o755))
    }

    fn read(path: &str) -> anyhow::Result<Self> {
        let script = fs::read_to_string(path)?;
        let (_, body) = script.split_once('\n').context("it has one line")?;
        Ok(serde_json::from_str(body)?)
    }
}

/// `args` is the script's path, and then whatever its caller passed.
pub fn run(args: &[String]) -> anyhow::Result<()> {
    let (path, args) = args.split_first().context("expected a script")?;
    match Program::read(path).with_context(|| format!("cannot read {path}"))? {
        Program::Harmless => Ok(()),
        Program::Recorder { trace } => {
            let mut trace = OpenOptions::new().append(true).create(true).open(trace)?;
            Ok(trace.write_all((args.join("\n") + "\n").as_bytes())?)
        }
        Program::Server { port, name, helper } => {
            helper.as_deref().map(start_helper).transpose()?;
            relay::run(port, name, args)
        }
        Program::Launcher { child } => exit_with(Command::new(child).args(args)),
        Program::Helper(session) => {
            if session == HelperSession::Detached {
                nix::unistd::setsid()?;
            }
            writeln!(io::stdout())?;
            std::thread::sleep(HELPERS_LIFE);
            Ok(())
        }
        Program::Caller { callee, line } => {
            let (input, mut writer) = io::pipe()?;
            writeln!(writer, "{line}")?;
            drop(writer);
            exit_with(Command::new(callee).stdin(input))
        }
        Program::Signaller { signal } => Ok(raise(signal.parse::<Signal>()?)?),
    }
}

/// A `#!` line is short and cannot quote. The path through `/proc` always fits, but leads nowhere
/// for a target that changes its user or its pid namespace, so the real one is preferred.
fn first_line() -> io::Result<String> {
    let line = |suite: &str| format!("#!{suite} {ARGUMENT}\n");
    let suite = std::env::current_exe()?;
    let plain = (suite.to_str()).filter(|own| !own.contains(char::is_whitespace));
    let fitting = plain
        .map(line)
        .filter(|own| own.len() <= LONGEST_FIRST_LINE);
    Ok(fitting.unwrap_or_else(|| line(&format!("/proc/{}/exe", std::process::id()))))
}

/// Waits until it is in its session, or a quick target would end it with the server's group.
fn start_helper(path: &str) -> io::Result<()> {
    let (mut ready, stdout) = io::pipe()?;
    Command::new(path)
        .stdin(Stdio::null())
        .stdout(stdout)
        .stderr(Stdio::null())
        .spawn()?;
    ready.read_exact(&mut [0])
}

/// Exits as a shell would, and silently, since its stderr may be the target's log.
fn exit_with(child: &mut Command) -> anyhow::Result<()> {
    let status = child.status()?;
    let by_signal = status.signal().map(|signal| 128 + signal);
    std::process::exit(status.code().or(by_signal).unwrap_or(1))
}
