//! A problem with its place in a file or flag, and how it is printed (RFC 0017 §4.1).

use std::fmt;

use serde_json::json;

use super::problem::{Code, Problem};
use crate::log::Field;

/// Counted from 1, with the column in characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub line: u32,
    pub column: u32,
}

/// A problem and where it lies. It displays like a compiler's message.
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
        !matches!(
            self.problem.code,
            Code::RestartOnly | Code::LongDrain | Code::SecretInArguments | Code::NotExpanded
        )
    }

    pub fn fields(&self) -> [Field; 9] {
        [
            ("path", json!(self.path)),
            ("code", json!(self.problem.code)),
            ("msg", json!(self.problem.msg)),
            ("value", json!(self.problem.value)),
            ("hint", json!(self.problem.hint)),
            ("file", json!(self.file)),
            ("line", json!(self.position.map(|at| at.line))),
            ("column", json!(self.position.map(|at| at.column))),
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
        let severity = if self.is_error() { "error" } else { "warning" };
        write!(f, ": {severity}[{}]: ", self.problem.code)?;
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
