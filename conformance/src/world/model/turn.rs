//! What the model says in one reply, before an API gives it a shape.

use serde_json::Value;

use super::reply::ToolUse;

pub struct ModelTurn {
    pub text: Option<String>,
    pub uses: Vec<ToolUse>,
    pub tokens: u64,
    pub ending: StopReason,
}

/// Why the model stopped.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum StopReason {
    Complete,
    /// It reached the limit on a reply's length.
    CutOff,
    /// The provider's filter stopped it.
    Filtered,
    /// It declines, in its text and in the API's own way.
    Declined,
    /// It declines, and its words are in the API's field for that alone.
    Refused,
}

impl ModelTurn {
    /// What goes into the field that OpenAI's APIs have for a refusal.
    pub fn refusal(&self) -> Option<&str> {
        let refuses = matches!(self.ending, StopReason::Declined | StopReason::Refused);
        self.text.as_deref().filter(|_| refuses)
    }

    /// The text that stands beside that field.
    pub fn content(&self) -> Option<&str> {
        (self.text.as_deref()).filter(|_| self.ending != StopReason::Refused)
    }

    pub fn input_tokens(&self) -> u64 {
        self.tokens / 2
    }

    pub fn output_tokens(&self) -> u64 {
        self.tokens - self.input_tokens()
    }
}

/// The text in up to three pieces, as a stream delivers it.
pub fn pieces(text: &str) -> Vec<String> {
    let letters: Vec<char> = text.chars().collect();
    let size = letters.len().div_ceil(3).max(1);
    letters.chunks(size).map(String::from_iter).collect()
}

/// A server-sent event that is named after its `type`.
pub fn named_event(data: &Value) -> String {
    let name = data["type"].as_str().unwrap_or_default();
    format!("event: {name}\ndata: {data}\n\n")
}

/// The first object, with the members of the second.
pub fn merged(mut base: Value, more: Value) -> Value {
    if let (Some(base), Value::Object(more)) = (base.as_object_mut(), more) {
        base.extend(more);
    }
    base
}
