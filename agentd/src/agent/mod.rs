//! A run: steps from a task to an answer, with its budgets, its tools and its subagents.

mod budget;
mod run;
mod toolbox;

use std::sync::Arc;
use std::{fmt, io};

pub use budget::Limit;
pub use run::{Outcome, Run};
pub use toolbox::{SPAWN_DESCRIPTION, spawn_schema};

use crate::exit::Exit;
use crate::extension::Extension;
use crate::intel::IntelError;
use crate::mcp::Server;
use crate::net::Connector;
use crate::reload::gate::{Gate, Stopped};
use crate::util::wait::Interrupt;

/// What every run shares with the supervisor.
pub struct RunContext {
    pub gate: Arc<Gate<Server>>,
    pub tls: Connector,
    pub extension: Box<dyn Extension>,
}

/// What a run is asked to do.
pub struct Task {
    pub instruction: Option<String>,
    pub resource: Option<UpdatedResource>,
}

/// The resource whose update started a run.
pub struct UpdatedResource {
    pub server: Arc<Server>,
    pub uri: String,
    /// `None` if the run has to read it.
    pub content: Option<String>,
}

/// Why a run ended without an answer.
#[derive(Debug)]
pub enum RunError {
    /// A drain stopped it at a step boundary.
    Drained,
    Cancelled,
    Deadline,
    Spent(Limit),
    /// The model's reply was cut off, after this text.
    CutOff(String),
    /// The model or its provider declined, in these words.
    Refused(String),
    Intelligence(IntelError),
    /// Its thread could not start, or its answer could not be printed.
    Io(io::Error),
}

impl RunError {
    /// The `status` of its `run.end` or `subagent.exit` event.
    pub fn status(&self) -> &'static str {
        match self {
            Self::Drained => "drained",
            Self::Cancelled => "cancelled",
            Self::Deadline => "deadline",
            Self::Spent(_) | Self::CutOff(_) => "exhausted",
            Self::Refused(_) => "refused",
            Self::Intelligence(_) | Self::Io(_) => "failed",
        }
    }

    /// What the model wrote, if anything. Like an answer, it is never logged.
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::CutOff(text) | Self::Refused(text) if !text.trim().is_empty() => Some(text),
            _ => None,
        }
    }

    /// The error and that text, for whoever asked for the run.
    pub fn with_text(&self) -> String {
        self.text()
            .map_or_else(|| self.to_string(), |text| format!("{self}:\n\n{text}"))
    }
}

impl From<Interrupt> for RunError {
    fn from(interrupt: Interrupt) -> Self {
        match interrupt {
            Interrupt::TimedOut => Self::Deadline,
            Interrupt::Cancelled => Self::Cancelled,
        }
    }
}

impl From<Stopped> for RunError {
    fn from(stopped: Stopped) -> Self {
        match stopped {
            Stopped::Drained => Self::Drained,
            Stopped::Interrupted(interrupt) => interrupt.into(),
        }
    }
}

impl From<&RunError> for Exit {
    fn from(error: &RunError) -> Self {
        match error {
            RunError::Drained => Self::Done,
            RunError::Intelligence(_) => Self::Intelligence,
            RunError::CutOff(_) if error.text().is_some() => Self::Partial,
            RunError::Spent(_) | RunError::CutOff(_) => Self::Budget,
            RunError::Refused(_) => Self::Refused,
            RunError::Deadline => Self::Deadline,
            RunError::Cancelled | RunError::Io(_) => Self::Failure,
        }
    }
}

impl fmt::Display for RunError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Drained => f.write_str("the daemon is draining"),
            Self::Cancelled => f.write_str("the run was cancelled"),
            Self::Deadline => f.write_str("the deadline passed"),
            Self::Spent(limit) => write!(f, "the limit {limit} is reached"),
            Self::CutOff(_) => f.write_str("the model's reply was cut off"),
            Self::Refused(_) => f.write_str("the model declined"),
            Self::Intelligence(error) => error.fmt(f),
            Self::Io(error) => error.fmt(f),
        }
    }
}
