//! What a scenario's `case.toml` may hold. The doc comments here are the text of its JSON Schema,
//! which editors show.

mod actions;
mod expectations;
mod header;
mod settings;
mod shorthand;
mod step;

pub use actions::{
    Exchange, FileWrite, ModelReply, OperatorCall, OperatorMethod, ReplyEnding, ReplyKind,
    Rotation, Script, ServerAction, ServerDeed, ServerReply, ServerScript, SignalName, Signalling,
    Told, Update,
};
pub use expectations::{
    CallTraits, EventGroup, EventName, ExitRule, ExitWord, ExpectedCalls, ExpectedEvent,
    ExpectedExit, ExpectedMetrics, ExpectedServer, Leak, Probe, ReloadVerdict, ServerState,
};
pub use header::{ScenarioFile, Wires, json_schema};
pub use settings::{
    Edit, FileFlaw, SHORTEST, ServerEntry, Settings, Start, Surface, Timeouts, Via, Way,
};
pub use shorthand::OrShort;
pub use step::Step;
