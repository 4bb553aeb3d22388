//! Why the model stopped. Each server of an API has words of its own for that.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Complete,
    /// It is taken as complete, with a warning.
    Unknown,
    CutOff,
    Refused,
    /// The provider broke off, and another attempt may succeed.
    Failed,
}

/// Parts of the reasons, in lower case. The first row that matches counts.
const WORDS: [(Ending, &[&str]); 4] = [
    (
        Ending::Failed,
        &[
            "error",
            "abort",
            "malformed",
            "insufficient",
            "timeout",
            "cancel",
        ],
    ),
    (
        Ending::Refused,
        &[
            "refus",
            "filter",
            "safety",
            "sensitive",
            "recitation",
            "guardrail",
            "block",
            "prohibit",
        ],
    ),
    (
        Ending::CutOff,
        &["length", "max_", "limit", "exceed", "pause", "incomplete"],
    ),
    (
        Ending::Complete,
        &["stop", "end", "eos", "complete", "tool", "function"],
    ),
];

impl Ending {
    pub fn of(reason: &str, has_calls: bool) -> Self {
        let reason = reason.to_ascii_lowercase();
        let row = (WORDS.iter()).find(|(_, words)| words.iter().any(|word| reason.contains(word)));
        match row {
            // The model asked for a tool, and the call was lost on the way.
            Some((Self::Complete, _)) if reason.starts_with("tool") && !has_calls => Self::CutOff,
            Some(&(ending, _)) => ending,
            None if reason.is_empty() => Self::Complete,
            None => Self::Unknown,
        }
    }

    /// Whether the reply may be acted on.
    pub fn is_whole(self) -> bool {
        matches!(self, Self::Complete | Self::Unknown)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_providers_words_are_understood() {
        for (reasons, ending) in [
            (
                " stop STOP end_turn stop_sequence eos_token tool_calls tool_use",
                Ending::Complete,
            ),
            (
                "length MAX_TOKENS model_length model_context_window_exceeded",
                Ending::CutOff,
            ),
            ("pause_turn", Ending::CutOff),
            (
                "refusal content_filter:SAFETY sensitive guardrail_intervened",
                Ending::Refused,
            ),
            (
                "error network_error abort insufficient_system_resource",
                Ending::Failed,
            ),
            (
                "function_call_filter:MALFORMED_FUNCTION_CALL",
                Ending::Failed,
            ),
            ("other", Ending::Unknown),
        ] {
            for reason in reasons.split(' ') {
                assert_eq!(Ending::of(reason, true), ending, "{reason}");
            }
        }
        assert_eq!(Ending::of("tool_calls", false), Ending::CutOff);
    }
}
