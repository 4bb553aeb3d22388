//! The ways in which a check ends, and the assertions that end one.

use std::fmt::{Debug, Display};
use std::time::Duration;

use super::capability::Capability;

/// What a wait that ran out has seen.
pub const NOTHING: &str = "nothing of the kind";

/// The result of a check, or of one operation in it.
pub type Outcome<T = ()> = Result<T, Stop>;

/// Why a check did not reach its end.
#[derive(Debug, Clone)]
pub enum Stop {
    /// The target did something other than what the requirement asks.
    Mismatch { expected: String, seen: String },
    /// The target turned out to lack something that it is free to lack.
    NotOffered(Capability),
    /// The check does not apply to this suite run, for the given reason.
    Inapplicable(String),
    /// The dialect cannot express what the check does, so the check is skipped.
    Inexpressible(String),
    /// The suite itself is in trouble, which says nothing about the target.
    Broken(String),
}

/// Why a dialect cannot express something. Reports list the affected checks as "unjudged".
#[derive(Debug, Clone, PartialEq)]
pub struct Gap(pub String);

impl<E: std::error::Error> From<E> for Stop {
    fn from(error: E) -> Self {
        Stop::Broken(error.to_string())
    }
}

impl From<Gap> for Stop {
    fn from(Gap(why): Gap) -> Self {
        Stop::Inexpressible(why)
    }
}

impl Display for Stop {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Stop::Mismatch { expected, seen } => write!(f, "expected {expected}; seen: {seen}"),
            Stop::NotOffered(missing) => write!(f, "the target does not offer {missing}"),
            Stop::Inapplicable(why) | Stop::Inexpressible(why) | Stop::Broken(why) => {
                f.write_str(why)
            }
        }
    }
}

impl Stop {
    /// Says which of a check's several tries a mismatch is about.
    pub fn within(self, circumstance: impl Display) -> Self {
        match self {
            Stop::Mismatch { expected, seen } => Stop::Mismatch {
                expected: format!("{expected} ({circumstance})"),
                seen,
            },
            other => other,
        }
    }
}

pub fn mismatch(expected: impl Display, seen: impl Display) -> Stop {
    Stop::Mismatch {
        expected: expected.to_string(),
        seen: seen.to_string(),
    }
}

/// For a wait that ran out, which a busy machine can cause too.
pub fn timed_out(expected: impl Display, within: Duration) -> Stop {
    mismatch(expected, format_args!("{NOTHING} within {within:.1?}"))
}

pub fn ensure(holds: bool, expected: impl Display, seen: impl Display) -> Outcome {
    if holds {
        Ok(())
    } else {
        Err(mismatch(expected, seen))
    }
}

pub fn ensure_eq<E: Debug, S: Debug + PartialEq<E>>(what: &str, expected: E, seen: S) -> Outcome {
    ensure(
        seen == expected,
        format_args!("{what} to be {expected:?}"),
        format_args!("{seen:?}"),
    )
}

/// Fails with every offender, one to a line.
pub fn ensure_none(expected: &str, offenders: impl IntoIterator<Item = impl Display>) -> Outcome {
    let lines: Vec<String> = offenders.into_iter().map(|item| item.to_string()).collect();
    ensure(lines.is_empty(), expected, lines.join("\n"))
}
