//! One JSON line of a target's stderr.

use std::fmt;

use serde_json::Value;

use crate::check::{Outcome, ensure};

/// Fields that every line repeats, and that would bury the rest in a timeline.
const ENVELOPE: [&str; 7] = ["event", "ts", "run_id", "agent_id", "agent_path", "comp", "pid"];

#[derive(Debug, Clone)]
pub struct Event {
    line: String,
    fields: Value,
}

impl Event {
    /// `None` unless the line is a JSON object with an `event` name.
    pub fn parse(line: &str) -> Option<Self> {
        let fields: Value = serde_json::from_str(line).ok()?;
        fields.get("event")?.is_string().then(|| Event { line: line.into(), fields })
    }

    pub fn name(&self) -> &str {
        self.text("event")
    }

    pub fn line(&self) -> &str {
        &self.line
    }

    /// A string field, or "" if there is none.
    pub fn text(&self, field: &str) -> &str {
        self.fields[field].as_str().unwrap_or_default()
    }

    /// Whether an array field holds this string.
    pub fn lists(&self, field: &str, item: &str) -> bool {
        self.fields[field].as_array().is_some_and(|items| items.iter().any(|found| found == item))
    }

    pub fn has_utc_timestamp(&self) -> bool {
        chrono::DateTime::parse_from_rfc3339(self.text("ts")).is_ok_and(|time| time.offset().local_minus_utc() == 0)
    }

    pub fn is_complaint(&self) -> bool {
        matches!(self.text("level"), "warn" | "error")
    }

    pub fn expect_field(&self, field: &str, value: impl Into<Value>) -> Outcome {
        let value = value.into();
        ensure(self[field] == value, format!("{} with {field} {value}", self.name()), &self.line)
    }
}

impl std::ops::Index<&str> for Event {
    type Output = Value;

    fn index(&self, field: &str) -> &Value {
        &self.fields[field]
    }
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())?;
        let fields = self.fields.as_object().into_iter().flatten();
        fields
            .filter(|(name, _)| !ENVELOPE.contains(&name.as_str()))
            .try_for_each(|(name, value)| write!(f, " {name}={value}"))
    }
}
