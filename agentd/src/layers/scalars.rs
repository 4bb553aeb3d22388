//! The values that only the layers' files have: points, hook names and cron expressions.

use serde_json::{Value, json};

use crate::config::document::describe::{FromText, Textual};
use crate::config::problem::Problem;
use crate::config::values::{Choice, NonEmpty};
use crate::util::cron::Cron;
use crate::util::words::words;

const MAX_NAME_CHARS: usize = 64;

words!(
    /// A turn is a run, a task is a subagent, and a skill is a tool call.
    pub enum Point {
        SessionStart = "session_start",
        SessionEnd = "session_end",
        TurnStart = "turn_start",
        TurnEnd = "turn_end",
        TaskStart = "task_start",
        TaskEnd = "task_end",
        SkillStart = "skill_start",
        SkillEnd = "skill_end",
    }
);

/// The NAME in `[hook:NAME]`.
pub struct HookName(pub String);

/// A cron expression, which compares by its text.
#[derive(Debug)]
pub struct CronExpression {
    pub expression: String,
    pub cron: Cron,
}

impl Choice for Point {}

impl FromText for HookName {
    fn from_text(text: &str) -> Result<Self, Problem> {
        if text.chars().count() > MAX_NAME_CHARS
            || text.contains(|c: char| c.is_control() || matches!(c, '[' | ']'))
        {
            let msg = format!(
                "a hook's name is one line of at most {MAX_NAME_CHARS} \
                 characters, without '[' or ']'"
            );
            return Err(Problem::invalid(msg));
        }
        NonEmpty::from_text(text).map(|name| Self(name.0))
    }
}

impl Textual for HookName {
    fn schema() -> Value {
        json!({"type": "string", "minLength": 1, "maxLength": MAX_NAME_CHARS})
    }
}

impl PartialEq for CronExpression {
    fn eq(&self, other: &Self) -> bool {
        self.expression == other.expression
    }
}

impl Textual for CronExpression {}

impl FromText for CronExpression {
    fn from_text(text: &str) -> Result<Self, Problem> {
        Cron::from_text(text).map(|cron| Self {
            expression: text.into(),
            cron,
        })
    }
}
