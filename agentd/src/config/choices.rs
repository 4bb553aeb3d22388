//! The values that are one of a few words.

use crate::util::words::words;

words!(
    pub enum Mode {
        Once = "once",
        Loop = "loop",
        Reactive = "reactive",
        Schedule = "schedule",
    }
);

words!(
    pub enum Dialect {
        OpenAi = "openai",
        Anthropic = "anthropic",
    }
);

words!(
    /// A leg of the lethal trifecta.
    pub enum Tag {
        UntrustedInput = "untrusted_input",
        Sensitive = "sensitive",
        Egress = "egress",
    }
);

words!(
    /// Where a value came from. A later one wins (RFC 0017 §3.2).
    pub enum Origin {
        Default = "default",
        File = "file",
        Env = "env",
        Flag = "flag",
    }
);
