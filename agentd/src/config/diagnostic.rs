//! What is wrong with a config, and how that is printed (RFC 0017 §4.1).

use std::fmt;

use serde_json::json;

use super::document::Position;
use super::place::Place;
use crate::log::Field;
use crate::util::features;
use crate::util::words::words;

/// Bounds the memory that a hostile file can cost.
const MAX_DIAGNOSTICS: usize = 20_000;

words! {
    /// The closed list of diagnostic codes. `docs/configuration.md` explains each.
    pub enum Code {
        Usage = "usage",
        Unreadable = "unreadable",
        Encoding = "encoding",
        Empty = "empty",
        TooLarge = "too_large",
        TooDeep = "too_deep",
        Syntax = "syntax",
        DuplicateKey = "duplicate_key",
        UnknownKey = "unknown_key",
        WrongType = "wrong_type",
        OutOfRange = "out_of_range",
        InvalidValue = "invalid_value",
        UnknownTag = "unknown_tag",
        Missing = "missing",
        Conflict = "conflict",
        Unsupported = "unsupported",
        SecretInFile = "secret_in_file",
        SecretMisplaced = "secret_misplaced",
        SecretUnresolved = "secret_unresolved",
        DuplicateServer = "duplicate_server",
        UnknownServer = "unknown_server",
        Trifecta = "trifecta",
        RestartRequired = "restart_required",
        TooManyErrors = "too_many_errors",
        RestartOnly = "restart_only",
        LongDrain = "long_drain",
    }
}

/// A fault, before it is known where it lies.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub code: Code,
    pub msg: String,
    pub hint: Option<String>,
    /// The offending value, only when it is a near miss of an allowed word.
    pub value: Option<String>,
}

impl Problem {
    pub fn new(code: Code, msg: impl Into<String>) -> Self {
        Self {
            code,
            msg: msg.into(),
            hint: None,
            value: None,
        }
    }

    pub fn invalid(msg: impl Into<String>) -> Self {
        Self::new(Code::InvalidValue, msg)
    }

    pub fn lacking(what: &str, feature: &str) -> Self {
        Self::new(Code::Unsupported, features::lacking(what, feature))
    }

    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self {
            hint: Some(hint.into()),
            ..self
        }
    }

    /// Adds a did-you-mean hint, if there is a candidate.
    pub fn suggest(self, nearest: Option<&str>) -> Self {
        Self {
            hint: nearest.map(|word| format!("did you mean '{word}'?")),
            ..self
        }
    }
}

/// A fault and where it lies. It displays like a compiler's message.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    /// The offending key, such as `mcp_servers[1].tags`, or `$`.
    pub path: String,
    pub problem: Problem,
    pub file: Option<String>,
    pub position: Option<Position>,
    /// The flag or variable that gave the value.
    pub source: Option<&'static str>,
}

impl Diagnostic {
    pub fn is_error(&self) -> bool {
        !matches!(self.problem.code, Code::RestartOnly | Code::LongDrain)
    }

    pub fn fields(&self) -> [Field; 9] {
        [
            ("path", json!(self.path)),
            ("code", json!(self.problem.code)),
            ("msg", json!(self.problem.msg)),
            ("value", json!(self.problem.value)),
            ("hint", json!(self.problem.hint)),
            ("file", json!(self.file)),
            ("line", json!(self.position.map(|position| position.line))),
            (
                "column",
                json!(self.position.map(|position| position.column)),
            ),
            ("source", json!(self.source)),
        ]
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.file.as_deref().or(self.source).unwrap_or("agentd"))?;
        if let Some(Position { line, column }) = self.position {
            write!(f, ":{line}:{column}")?;
        }
        write!(
            f,
            ": {}[{}]: ",
            if self.is_error() { "error" } else { "warning" },
            self.problem.code
        )?;
        if self.path != "$" {
            write!(f, "{}: ", self.path)?;
        }
        f.write_str(&self.problem.msg)?;
        self.problem
            .hint
            .iter()
            .try_for_each(|hint| write!(f, "\n  hint: {hint}"))
    }
}

/// Collects diagnostics, so that one pass finds them all.
#[derive(Default)]
pub struct Report {
    diagnostics: Vec<Diagnostic>,
    left_out: usize,
}

impl Report {
    pub fn starting_with(diagnostics: &[Diagnostic]) -> Self {
        Self {
            diagnostics: diagnostics.to_vec(),
            left_out: 0,
        }
    }

    #[cold]
    pub fn add(&mut self, place: &Place<'_>, problem: Problem) {
        if self.diagnostics.len() < MAX_DIAGNOSTICS {
            self.diagnostics.push(place.diagnose(problem));
        } else {
            self.left_out += 1;
        }
    }

    /// Reports a fault of a file that has no tree to point into.
    pub fn add_at(&mut self, file: &Place<'_>, position: Option<Position>, problem: Problem) {
        self.diagnostics.push(Diagnostic {
            position,
            ..file.diagnose(problem)
        });
    }

    /// The value of `result`, or `None` with its problem reported.
    pub fn accept<T>(&mut self, place: &Place<'_>, result: Result<T, Problem>) -> Option<T> {
        result.map_err(|problem| self.add(place, problem)).ok()
    }

    /// Whether a top-level key, or one of its items, already has an error.
    pub fn faults(&self, key: &str) -> bool {
        self.diagnostics
            .iter()
            .any(|found| found.is_error() && found.path.split('[').next() == Some(key))
    }

    pub fn finish(mut self) -> Vec<Diagnostic> {
        self.diagnostics.sort_by_cached_key(|found| {
            (
                found.problem.code != Code::Usage,
                found.file.is_none(),
                found.file.clone(),
                found.position,
            )
        });
        if self.left_out > 0 {
            let msg = format!("{} more problems are not shown", self.left_out);
            self.diagnostics
                .push(Place::NOWHERE.diagnose(Problem::new(Code::TooManyErrors, msg)));
        }
        self.diagnostics
    }
}
