//! What can be wrong with a config (RFC 0017 §4.1).

use crate::util::features;
use crate::util::words::words;

words!(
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
        SecretInArguments = "secret_in_arguments",
        NotExpanded = "not_expanded",
    }
);

/// What is wrong, before it is known where.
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

    pub(crate) fn usage(msg: impl Into<String>) -> Self {
        Self::new(Code::Usage, msg)
    }

    pub(crate) fn too_many(what: &str, limit: usize) -> Self {
        let msg = format!("too many {what}: the limit is {limit}");
        Self::new(Code::TooLarge, msg)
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
