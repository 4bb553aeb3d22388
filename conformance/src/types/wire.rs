//! The ways in which a target can reach an MCP server.

use super::capability::Capability;
use super::setting::ServerKey;

/// The transport, and so the form of a server's entry in the config.
#[derive(Debug, Clone, Copy, PartialEq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Form {
    Stdio,
    Http,
}

/// The two incompatible generations of the MCP protocol.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Era {
    /// Up to 2025-11-25: `initialize` and sessions.
    Old,
    /// From 2026-07-28: `server/discover` and no sessions.
    New,
}

/// How the target reaches a mock server: a transport and, optionally, an MCP era.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Wire {
    pub form: Form,
    /// `None` is the era that the target is known to speak.
    pub era: Option<Era>,
}

impl Form {
    /// The key that declares such a server.
    pub fn server_key(self) -> ServerKey {
        match self {
            Form::Stdio => ServerKey::Command,
            Form::Http => ServerKey::Endpoint,
        }
    }

    pub fn capability(self) -> Capability {
        match self {
            Form::Stdio => Capability::Command,
            Form::Http => Capability::Endpoint,
        }
    }
}

impl Era {
    pub fn capability(self) -> Capability {
        match self {
            Era::Old => Capability::Mcp2025,
            Era::New => Capability::Mcp2026,
        }
    }
}

impl Wire {
    pub const STDIO: Wire = Wire {
        form: Form::Stdio,
        era: None,
    };
    pub const HTTP: Wire = Wire {
        form: Form::Http,
        era: None,
    };

    pub const fn in_era(self, era: Era) -> Wire {
        Wire {
            form: self.form,
            era: Some(era),
        }
    }
}

/// The ending of a check's id.
impl std::fmt::Display for Wire {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let era = match self.era {
            None => "",
            Some(Era::Old) => "-2025",
            Some(Era::New) => "-2026",
        };
        write!(f, "over-{}{era}", self.form)
    }
}
