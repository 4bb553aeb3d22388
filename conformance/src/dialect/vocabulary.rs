//! The neutral names of all that a dialect spells. Checks speak only in these.

use serde::Deserialize;

/// One entry of a dialect file, such as `settings.model`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Part {
    pub table: &'static str,
    pub name: &'static str,
}

impl std::fmt::Display for Part {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}.{}", self.table, self.name)
    }
}

/// Declares each enum as the keys of one table of a dialect file.
macro_rules! tables {
    ($($(#[$doc:meta])* $name:ident in $table:literal { $($variants:tt)* })*) => {
        $(
            $(#[$doc])*
            #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
            #[derive(strum::Display, strum::EnumIter, strum::EnumString, strum::IntoStaticStr)]
            #[serde(rename_all = "kebab-case")]
            #[strum(serialize_all = "kebab-case")]
            pub enum $name { $($variants)* }

            impl From<$name> for Part {
                fn from(entry: $name) -> Self {
                    Part { table: $table, name: entry.into() }
                }
            }
        )*

        impl Part {
            pub fn all() -> Vec<Part> {
                [$(<$name as strum::IntoEnumIterator>::iter().map(Part::from).collect::<Vec<_>>()),*].concat()
            }
        }
    };
}

tables! {
    /// What the target is started to do.
    Command in "commands" { Run, Validate, Schema, Manifest, Help, Version, PolicySchema, RuntimeSchema }

    Setting in "settings" {
        Config, ConfigVersion, Watch, Instruction, InstructionFile,
        Endpoint, Model, ModelApi, Headers, Token, TokenFile, TlsCa,
        Servers, ServerTags, ServerList, Subscriptions, Exec, AllowTrifecta,
        MaxTokens, MaxSteps, MaxDepth, MaxSubagents, TreeBudget, Deadline,
        Mode, Interval, Cron, RunId, DrainTimeout, Quiesce, PodGrace, LogLevel, Metrics,
        Control, ControlCert, ControlKey, ControlClientCa, ControlBearer, ControlBearerFile,
        FileOnly, Against, Policy, RuntimeDir, Agent,
    }

    /// The keys of one server's entry.
    ServerKey in "server" { Name, Command, Argv, Passthrough, Transport, Endpoint, Headers, Tags }

    SubscriptionForm in "subscription" { AtServer, Bare }

    Mode in "modes" { Once, Loop, Schedule, Reactive }

    /// Where a reference to a secret leads.
    Reference in "references" { Variable, File }

    EventKind in "events" {
        Start, Ready, Drain, Exit,
        ConfigLoaded, ConfigValid, ConfigInvalid, ConfigWarning, RestartKeyWarning,
        ReloadRequested, ReloadApplied, ReloadInvalid, RestartRequired,
        ServerConnected, ServerFailed, Subscribed, Triggered, ModelCall, ToolCall, ToolResult, LimitReached,
    }

    /// The fields of events.
    Field in "fields" {
        Event, Level, Time, RunId, Identity,
        Trigger, Changed, Duration, TimedOut, Diagnostics, RefusedKeys,
        Path, Code, Message,
    }

    Name in "names" { SpawnTool, ReloadCounter, GenerationGauge }
}

/// The values that RFC 0017 fixes, which a dialect's `[words]` may replace.
pub const WORDS: [&str; 19] = [
    "$",
    "error",
    "warn",
    "info",
    "debug",
    "trace",
    "untrusted_input",
    "sensitive",
    "egress",
    "anthropic",
    "sighup",
    "watch",
    "operator",
    "unknown_tag",
    "missing",
    "secret_in_file",
    "restart_required",
    "applied",
    "rejected",
];

impl From<Mode> for serde_json::Value {
    fn from(mode: Mode) -> Self {
        mode.to_string().into()
    }
}

impl Setting {
    /// RFC 0017 §5.1 has a reload apply it.
    pub fn reloads(self) -> bool {
        use Setting::*;
        let is_limit = matches!(
            self,
            MaxTokens | MaxSteps | MaxDepth | MaxSubagents | TreeBudget | Deadline
        );
        is_limit || matches!(self, Model | Headers | Servers | Subscriptions | LogLevel)
    }

    /// RFC 0017 §5.1 has a reload refuse it.
    pub fn needs_a_restart(self) -> bool {
        matches!(
            self,
            Setting::Mode | Setting::RunId | Setting::Control | Setting::Exec
        )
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
