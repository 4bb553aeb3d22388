//! Dialect-neutral names for a target's settings. A dialect gives the target's name for each.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter, EnumString, IntoStaticStr};

/// What the target is started to do.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Deserialize,
    Display,
    EnumIter,
    EnumString,
    IntoStaticStr,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Command {
    Run,
    Validate,
    Schema,
    Manifest,
    Help,
    Version,
    PolicySchema,
    RuntimeSchema,
}

/// Something that a key, a flag or a variable sets.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Deserialize,
    Display,
    EnumIter,
    EnumString,
    IntoStaticStr,
    Serialize,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Setting {
    Config,
    ConfigVersion,
    Watch,
    Instruction,
    InstructionFile,
    Endpoint,
    Model,
    ModelApi,
    Headers,
    Token,
    TokenFile,
    TlsCa,
    Servers,
    ServerTags,
    ServerList,
    Subscriptions,
    Exec,
    AllowTrifecta,
    MaxTokens,
    MaxSteps,
    MaxDepth,
    MaxSubagents,
    TreeBudget,
    Deadline,
    Mode,
    Interval,
    Cron,
    RunId,
    DrainTimeout,
    Quiesce,
    PodGrace,
    LogLevel,
    Metrics,
    Control,
    ControlCert,
    ControlKey,
    ControlClientCa,
    ControlBearer,
    ControlBearerFile,
    FileOnly,
    Against,
    Policy,
    RuntimeDir,
    Agent,
}

impl Setting {
    /// Whether a reload must apply a change to it (RFC 0017 §5.1).
    pub fn reloads(self) -> bool {
        use Setting::*;
        let is_limit = matches!(
            self,
            MaxTokens | MaxSteps | MaxDepth | MaxSubagents | TreeBudget | Deadline
        );
        is_limit || matches!(self, Model | Headers | Servers | Subscriptions | LogLevel)
    }

    /// Whether a reload must refuse a change to it (RFC 0017 §5.1).
    pub fn needs_a_restart(self) -> bool {
        matches!(
            self,
            Setting::Mode | Setting::RunId | Setting::Control | Setting::Exec
        )
    }

    /// The default that a target is likely to have. No verdict rests on that.
    pub fn usual_default(self) -> Option<serde_json::Value> {
        Some(match self {
            Setting::MaxSteps => 50.into(),
            Setting::MaxTokens => 200_000.into(),
            Setting::MaxDepth => 4.into(),
            Setting::MaxSubagents => 64.into(),
            Setting::TreeBudget => 2_000_000.into(),
            Setting::Deadline => 600.into(),
            Setting::LogLevel => "info".into(),
            _ => return None,
        })
    }

    /// Its flag takes no value.
    pub fn is_switch(self) -> bool {
        matches!(
            self,
            Setting::Watch | Setting::AllowTrifecta | Setting::FileOnly
        )
    }

    pub fn is_duration(self) -> bool {
        use Setting::*;
        matches!(
            self,
            Deadline | Interval | DrainTimeout | Quiesce | PodGrace
        )
    }
}

/// The keys of one server's entry.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Deserialize,
    Display,
    EnumIter,
    EnumString,
    IntoStaticStr,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum ServerKey {
    Name,
    Command,
    Argv,
    Passthrough,
    Transport,
    Endpoint,
    Headers,
    Tags,
}

/// Whether a subscription names its server.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Deserialize,
    Display,
    EnumIter,
    EnumString,
    IntoStaticStr,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum SubscriptionForm {
    AtServer,
    Bare,
}

/// When the target starts runs.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Deserialize,
    Display,
    EnumIter,
    EnumString,
    IntoStaticStr,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Mode {
    Once,
    Loop,
    Schedule,
    Reactive,
}

impl From<Mode> for serde_json::Value {
    fn from(mode: Mode) -> Self {
        mode.to_string().into()
    }
}

/// Where a reference to a secret leads.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Deserialize,
    Display,
    EnumIter,
    EnumString,
    IntoStaticStr,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Reference {
    Variable,
    File,
}
