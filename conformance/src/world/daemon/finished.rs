//! What a target leaves when it has ended.

use std::fmt::Display;
use std::sync::Arc;

use crate::process::{Exit, Signal};
use crate::types::{EventKind, Outcome, ensure, mismatch};
use crate::world::event::Event;
use crate::world::fact::Output;
use crate::world::timeline::Entry;

/// All that a process left after it ended.
#[derive(Clone)]
pub struct Finished {
    pub exit: Exit,
    pub stdout: String,
    pub events: Vec<Event>,
    /// Every line of stderr, events included.
    pub stderr: Vec<String>,
}

impl Finished {
    pub(in crate::world) fn of(pid: i32, exit: Exit, entries: &[Arc<Entry>]) -> Self {
        let mut finished = Finished {
            exit,
            stdout: String::new(),
            events: Vec::new(),
            stderr: Vec::new(),
        };
        for entry in entries {
            match entry.fact.output_of(pid) {
                Some(Output::Stdout(line)) => finished.stdout.extend([line, "\n"]),
                Some(Output::Stderr(line)) => finished.stderr.push(line.clone()),
                Some(Output::Event(event)) => {
                    finished.stderr.push(event.line().into());
                    finished.events.push(event.clone());
                }
                _ => {}
            }
        }
        finished
    }

    /// The line that best says why it ended.
    pub fn last_words(&self) -> String {
        let warning = self.events.iter().rfind(|own| own.is_warning_or_error());
        match warning
            .map(Event::to_string)
            .as_ref()
            .or(self.stderr.last())
        {
            Some(line) => format!("after {line}"),
            None => "with nothing on stderr".into(),
        }
    }

    /// A crash is never taken for an exit code.
    pub fn expect_exit(&self, code: i32) -> Outcome {
        ensure(self.exit == Exit::Code(code), Exit::Code(code), self)
    }

    pub fn expect_death_by_the_reload_signal(&self) -> Outcome {
        let expected = Exit::Signal(Signal::SIGHUP as i32);
        ensure(self.exit.is_death_by(Signal::SIGHUP), expected, self.exit)
    }

    pub fn expect_a_forced_exit(&self) -> Outcome {
        ensure(self.exit.is_death_by(Signal::SIGTERM), "exit 143", self)
    }

    pub fn logged(&self, kind: EventKind) -> impl Iterator<Item = &Event> {
        self.events.iter().filter(move |event| event.is(kind))
    }

    pub fn json(&self) -> Outcome<serde_json::Value> {
        self.expect_exit(0)?;
        ensure(
            !self.stdout.trim().is_empty(),
            "JSON on stdout",
            "exit 0 and no output",
        )?;
        serde_json::from_str(&self.stdout)
            .map_err(|error| mismatch("JSON on stdout", format!("{error}: {}", self.stdout)))
    }
}

impl Display for Finished {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}, {}", self.exit, self.last_words())
    }
}
