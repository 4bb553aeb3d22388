//! What the mock model can answer.

use serde_json::{Value, json};

pub const ANSWER: &str = "The marmalade figures are up.";
pub const USUAL_TOKENS: u64 = 10;

#[derive(Debug, Clone)]
pub enum Reply {
    Answer,
    /// Asks for one tool, and reports this many tokens as used.
    Tool {
        name: String,
        arguments: Value,
        tokens: u64,
    },
    /// Any status and body.
    Raw {
        status: u16,
        body: String,
    },
    /// A body that never ends.
    Endless,
    HangUp,
}

impl Reply {
    pub fn tool(name: &str, arguments: Value) -> Self {
        Reply::Tool {
            name: name.into(),
            arguments,
            tokens: USUAL_TOKENS,
        }
    }

    /// The same tool call, reported as having used this many tokens.
    pub fn costing(mut self, cost: u64) -> Self {
        if let Reply::Tool { tokens, .. } = &mut self {
            *tokens = cost;
        }
        self
    }

    pub fn error(status: u16, message: &str) -> Self {
        Reply::Raw {
            status,
            body: json!({"error": {"message": message}}).to_string(),
        }
    }
}
