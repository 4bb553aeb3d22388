//! Dialect-neutral names for what a target outputs. A dialect gives the target's name for each.

use serde::Deserialize;
use strum::{Display, EnumIter, EnumString, IntoStaticStr};

/// What a line of the log says has happened.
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
pub enum EventKind {
    Start,
    Ready,
    Drain,
    Exit,
    ConfigLoaded,
    ConfigValid,
    ConfigInvalid,
    ConfigWarning,
    RestartKeyWarning,
    ReloadRequested,
    ReloadApplied,
    ReloadInvalid,
    RestartRequired,
    ServerConnected,
    ServerFailed,
    Subscribed,
    Triggered,
    ModelCall,
    ToolCall,
    ToolResult,
    LimitReached,
}

/// The fields of events.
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
pub enum Field {
    Event,
    Level,
    Time,
    RunId,
    Identity,
    Trigger,
    Changed,
    Duration,
    TimedOut,
    Diagnostics,
    RefusedKeys,
    Path,
    Code,
    Message,
}

/// Other things whose names a check must know.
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
pub enum Name {
    SpawnTool,
    ReloadCounter,
    GenerationGauge,
}
