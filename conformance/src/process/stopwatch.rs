//! The stopwatch: runs short-lived programs in turn, and times each from its spawn to its exit.
//!
//! It runs below a reaper, as a target does, and prints nothing until it has finished. So the rest
//! of the suite sleeps meanwhile, and adds nothing to a time that is under a millisecond.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::channel::send;
use super::exit::Exit;
use super::reaper::SpawnRequest;

/// Starts the suite's binary in this role.
pub const ARGUMENT: &str = "--internal-stopwatch";

/// The index of the program that is running.
static RUNNING: AtomicUsize = AtomicUsize::new(0);

/// What the stopwatch reads from its input.
#[derive(Serialize, Deserialize)]
pub struct Race {
    pub programs: Vec<SpawnRequest>,
    /// The programs' indices, in the order in which they run.
    pub order: Vec<usize>,
    /// The whole order is repeated until this has passed.
    pub span: Duration,
    /// A program that is running after this long has hung.
    pub limit: Duration,
}

/// What it prints: the times of each program, or the first program that did not exit 0.
pub type Laps = Result<Vec<Vec<Duration>>, Dropout>;

#[derive(Serialize, Deserialize)]
pub struct Dropout {
    pub program: usize,
    pub seen: String,
}

impl Race {
    /// What starts a stopwatch on it.
    pub fn request(&self) -> io::Result<SpawnRequest> {
        Ok(SpawnRequest {
            program: std::env::current_exe()?,
            dir: "/".into(),
            args: vec![ARGUMENT.into()],
            stdin: Some(serde_json::to_string(self)?),
            ..SpawnRequest::default()
        })
    }

    fn run(&self) -> Result<Vec<Vec<Duration>>, String> {
        let (began, mut times) = (Instant::now(), vec![Vec::new(); self.programs.len()]);
        while began.elapsed() < self.span {
            for &index in &self.order {
                RUNNING.store(index, Ordering::Relaxed);
                let timed = time(&self.programs[index]).map_err(|error| error.to_string())?;
                match timed {
                    (time, Exit::Code(0)) => times[index].push(time),
                    (_, exit) => return Err(exit.to_string()),
                }
            }
        }
        Ok(times)
    }
}

pub fn run() -> anyhow::Result<()> {
    let race: Race = serde_json::from_reader(io::stdin().lock())?;
    let (limit, (finish, finished)) = (race.limit, mpsc::channel());
    thread::Builder::new().spawn(move || finish.send(race.run()))?;
    let hang = |_| Err(format!("no exit within {limit:.1?}"));
    let laps: Laps = (finished.recv_timeout(limit).unwrap_or_else(hang)).map_err(|seen| Dropout {
        program: RUNNING.load(Ordering::Relaxed),
        seen,
    });
    Ok(send(io::stdout(), &laps)?)
}

fn time(request: &SpawnRequest) -> io::Result<(Duration, Exit)> {
    // With a folder of its own, a command may be started by the slower way of a `fork`.
    std::env::set_current_dir(&request.dir)?;
    let mut command = Command::new(&request.program);
    command.args(&request.args).env_clear().envs(&request.env);
    command.stdin(Stdio::null());
    command.stdout(Stdio::null()).stderr(Stdio::null());
    let began = Instant::now();
    let status = command.status()?;
    let time = began.elapsed();
    let death = Exit::Signal(status.signal().unwrap_or_default());
    Ok((time, status.code().map_or(death, Exit::Code)))
}
