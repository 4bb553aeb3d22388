//! `shim AGENTD COMMAND [FLAG]...` puts the reference behind an invented spelling.
//!
//! It shares no code with the suite, which knows it from `faults/shim.toml` alone. Whatever is
//! wrong is handed on in a form that the reference refuses, so that the verdicts stay its own.

mod command_line;
mod events;
mod file;
mod schema;
mod words;

use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitCode, Stdio};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use anyhow::{Context, bail};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use command_line::CommandLine;
use file::Mirror;

const FOLLOW_PAUSE: Duration = Duration::from_millis(20);

fn main() -> ExitCode {
    dispatch().unwrap_or_else(|error| {
        eprintln!("{}", events::complaint(&format!("{error:#}")));
        ExitCode::from(2)
    })
}

fn dispatch() -> anyhow::Result<ExitCode> {
    let words: Vec<String> = std::env::args().skip(1).collect();
    let [reference, command, flags @ ..] = &words[..] else {
        bail!("expected a command; see `usage`")
    };
    match command.as_str() {
        "serve" => return run(reference, CommandLine::read(flags)?),
        "check" => return run(reference, CommandLine::read(flags)?.validating()),
        "describe" => println!("{:#}", schema::schema()),
        "usage" | "--help" => println!("{}", command_line::usage()),
        "release" => println!("keeper {}", env!("CARGO_PKG_VERSION")),
        _ => bail!("unknown command; see `usage`"),
    }
    Ok(ExitCode::SUCCESS)
}

fn run(reference: &str, line: CommandLine) -> anyhow::Result<ExitCode> {
    let mut signals = Signals::new([SIGHUP, SIGINT, SIGTERM, SIGCHLD])?;
    let folder = tempfile::tempdir()?;
    let mirror = Arc::new(Mirror::new(
        line.settings.context("no --settings")?,
        folder.path().join("config.json"),
    ));
    let from_the_file = mirror.start()?;
    let mut command = Command::new(reference);
    command
        .env_clear()
        .envs(line.env)
        .args(from_the_file)
        .args(line.args)
        .stderr(Stdio::piped());
    let mut child = command.spawn()?;

    let (log, peers) = (
        BufReader::new(child.stderr.take().context("no stderr")?),
        Arc::clone(&mirror),
    );
    let scribe = thread::spawn(move || {
        let respelt = log
            .lines()
            .map_while(Result::ok)
            .map(|line| events::respell(&line, &peers.peers()) + "\n");
        respelt
            .into_iter()
            .try_for_each(|line| std::io::stderr().write_all(line.as_bytes()))
    });
    if line.follows {
        let mirror = Arc::clone(&mirror);
        thread::spawn(move || {
            while mirror.refresh().is_ok() {
                thread::sleep(FOLLOW_PAUSE);
            }
        });
    }
    for signal in signals.forever() {
        // Only this loop reaps the child, so its pid is still its own when it is signalled.
        if child.try_wait()?.is_some() {
            break;
        }
        if signal == SIGHUP {
            mirror.refresh()?;
        }
        if signal != SIGCHLD {
            kill(
                Pid::from_raw(child.id().try_into()?),
                Signal::try_from(signal)?,
            )?;
        }
    }
    let status = child.wait()?;
    let _ = scribe.join();
    Ok(ExitCode::from(u8::try_from(
        status
            .code()
            .or(status.signal().map(|signal| 128 + signal))
            .unwrap_or(1),
    )?))
}
