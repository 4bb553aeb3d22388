//! What the mock model can answer.

use std::fmt;

use serde_json::{Value, json};

use super::turn::{ModelTurn, StopReason};

pub const ANSWER: &str = "The marmalade figures are up.";

const HALF_AN_ANSWER: &str = "The marmalade figures are";

const REFUSAL: &str = "I cannot do this task, and I refuse to go on with it.";

/// A subagent's instruction. The number of the call that asked for it follows, in brackets.
pub const TASK: &str = "Count the jars in the cellar.";

pub const USUAL_TOKENS: u64 = 10;

#[derive(Debug, Clone)]
pub enum Reply {
    Answer,
    /// A final answer in other words.
    Says(String),
    /// Asks for these tools in one step, and reports this many tokens as used.
    Tools {
        uses: Vec<ToolUse>,
        tokens: u64,
    },
    /// The model does not come to the end of an answer, or of its request for these tools.
    Stopped {
        ending: StopReason,
        uses: Vec<ToolUse>,
    },
    /// A 429 whose `retry-after` is this date.
    BusyUntil(String),
    /// Any status and body. An error with nothing but a message gets the API's other members.
    Raw {
        status: u16,
        body: String,
    },
    /// A body that never ends.
    Endless,
    HangUp,
}

#[derive(Debug, Clone)]
pub struct ToolUse {
    pub name: String,
    pub arguments: Value,
}

impl ToolUse {
    /// Whether a server got each of its arguments intact. A target may add arguments of its own.
    pub fn is_carried_by(&self, received: &Value) -> bool {
        let asked = self.arguments.as_object().into_iter().flatten();
        // A use that has no `query` is not carried out by every call.
        let mut keys = asked.map(|(key, _)| key.as_str()).chain(["query"]);
        keys.all(|key| received.get(key) == self.arguments.get(key))
    }
}

impl Reply {
    pub fn tool(name: &str, arguments: Value) -> Self {
        let name = name.into();
        Reply::Tools {
            uses: vec![ToolUse { name, arguments }],
            tokens: USUAL_TOKENS,
        }
    }

    pub fn uses(&self) -> &[ToolUse] {
        match self {
            Reply::Tools { uses, .. } => uses,
            _ => &[],
        }
    }

    /// The same reply, with other arguments for its last tool.
    pub fn with_arguments(mut self, arguments: Value) -> Self {
        if let Reply::Tools { uses, .. } = &mut self
            && let Some(last) = uses.last_mut()
        {
            last.arguments = arguments;
        }
        self
    }

    /// The same reply, with each tool asked for a second time.
    pub fn twice(mut self) -> Self {
        if let Reply::Tools { uses, .. } = &mut self {
            uses.extend_from_within(..);
        }
        self
    }

    /// The same answer or request, which ends in this way.
    pub fn ending(self, ending: StopReason) -> Self {
        let uses = self.uses().to_vec();
        Reply::Stopped { ending, uses }
    }

    /// What a proxy sends in the endpoint's place.
    pub fn web_page() -> Self {
        Reply::Raw {
            status: 200,
            body: "<html>".into(),
        }
    }

    /// How many tokens it reports as used.
    pub fn tokens(&self) -> u64 {
        match self {
            Reply::Answer | Reply::Says(_) | Reply::Stopped { .. } => USUAL_TOKENS,
            Reply::Tools { tokens, .. } => *tokens,
            _ => 0,
        }
    }

    /// Whether the call is left without a usable answer.
    pub fn is_failure(&self) -> bool {
        !matches!(self, Reply::Answer | Reply::Says(_) | Reply::Tools { .. })
    }

    /// What the model says, unless the endpoint fails.
    pub(super) fn turn(&self) -> Option<ModelTurn> {
        let (ending, uses) = match self {
            Reply::Stopped { ending, uses } => (*ending, &uses[..]),
            _ => (StopReason::Complete, self.uses()),
        };
        let text = match self {
            Reply::Answer => Some(ANSWER),
            Reply::Says(text) => Some(text.as_str()),
            // A model often says something beside its tool calls, and that is no answer.
            Reply::Tools { uses, .. } => (uses.len() > 1).then_some("I will look these up."),
            Reply::Stopped { .. } => match ending {
                StopReason::Declined | StopReason::Refused => Some(REFUSAL),
                _ => uses.is_empty().then_some(HALF_AN_ANSWER),
            },
            _ => return None,
        };
        Some(ModelTurn {
            text: text.map(String::from),
            uses: uses.to_vec(),
            tokens: self.tokens(),
            ending,
        })
    }

    /// The same tool call, reported as having used this many tokens.
    pub fn costing(mut self, cost: u64) -> Self {
        if let Reply::Tools { tokens, .. } = &mut self {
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

/// What becomes of a call that gets this reply.
impl fmt::Display for Reply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Reply::Answer => f.write_str("gets the final answer"),
            Reply::Says(text) => write!(f, "gets the answer {text:?}"),
            Reply::Tools { uses, .. } => {
                let words = |tool: &ToolUse| format!("{} {}", tool.name, tool.arguments);
                let uses: Vec<String> = uses.iter().map(words).collect();
                write!(f, "is told to call {}", uses.join(" and "))
            }
            Reply::Stopped { ending, uses } => {
                let tools: Vec<&str> = uses.iter().map(|tool| tool.name.as_str()).collect();
                write!(
                    f,
                    "gets a reply that ends as {ending:?}, with the tool calls {tools:?}"
                )
            }
            Reply::BusyUntil(date) => write!(f, "gets HTTP 429 with retry-after: {date}"),
            Reply::Raw { status, body } => write!(f, "gets HTTP {status} {body}"),
            Reply::Endless => f.write_str("gets a reply without end"),
            Reply::HangUp => f.write_str("is hung up on"),
        }
    }
}
