//! The vocabulary of steps.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::actions::{
    Exchange, FileWrite, ModelReply, OperatorCall, Rotation, Script, ServerAction, Signalling,
    Update,
};
use super::expectations::{
    CallTraits, ExpectedCalls, ExpectedEvent, ExpectedExit, ExpectedMetrics, ExpectedServer, Leak,
    Probe, ReloadVerdict,
};
use super::settings::{Edit, Start, Way};
use super::shorthand::OrShort;

/// One thing to do, or to expect.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema, strum::IntoStaticStr)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Step {
    /// Starts the target with these settings, and waits until it is idle.
    Start(Box<Start>),
    /// Changes these settings in the config file, and keeps the others.
    Write(Edit),
    /// Writes, sends SIGHUP, and expects the reload to be applied.
    Reload(Edit),
    /// Writes any file of the sandbox.
    WriteFile(FileWrite),
    /// Deletes a file of the sandbox. The config file is `config`.
    Delete(String),
    /// Puts the secret of this name in the file `token`.
    Rotate(OrShort<Rotation>),
    /// Sends a signal, and gives the daemon time to take it in.
    Signal(OrShort<Signalling>),
    /// Calls an operator method.
    Operator(OrShort<OperatorCall>),
    /// Changes a server's resource.
    Update(OrShort<Update>),
    /// Leaves a model call, a tool call or a handshake unanswered.
    Hold(Exchange),
    /// Answers what was held.
    Release(Exchange),
    /// Answers the held model call. The run's next call is held too.
    Reply(OrShort<ModelReply>),
    /// Sets the replies to the next model calls, tool calls or handshakes.
    Script(Script),
    /// Makes a server misbehave, or recover.
    Server(ServerAction),
    /// Makes later expectations leave out all that came before. The text is a label.
    Mark(String),
    /// Waits for all that the laws say is owed, and has a run show the config in force.
    ExpectLawful(Probe),
    /// Has a run start, and judges its first model call.
    ExpectRun(CallTraits),
    /// Judges the held model call, or else the next one. It starts no run.
    ExpectCall(CallTraits),
    /// Judges all model calls since the mark.
    ExpectCalls(ExpectedCalls),
    /// Asks for a tool at every step, at 30,000 tokens each. The run must end after this step.
    ExpectLastStep(u8),
    /// Waits for the outcome of the last reload that was asked for.
    ExpectReload(ReloadVerdict),
    /// Waits for an event.
    ExpectEvent(OrShort<ExpectedEvent>),
    /// There has been no such event since the mark.
    ExpectNoEvent(OrShort<ExpectedEvent>),
    /// Judges what a mock server has seen.
    ExpectServer(ExpectedServer),
    /// Waits until the metrics and the probes read like this.
    ExpectMetrics(ExpectedMetrics),
    /// Waits for the exit.
    ExpectExit(OrShort<ExpectedExit>),
    /// No secret has been shown, or no process has outlived the target.
    ExpectNoLeak(Leak),
}

impl Step {
    /// What steps call the config file.
    pub const CONFIG: &str = "config";

    pub fn name(&self) -> &'static str {
        self.into()
    }

    pub fn is_an_expectation(&self) -> bool {
        self.name().starts_with("expect-")
    }

    /// Whether it can tell a right target from a wrong one.
    pub fn judges(&self) -> bool {
        self.is_an_expectation() || matches!(self, Step::Reload(_) | Step::Operator(_))
    }

    /// What it changes in the config file.
    pub fn edit(&self) -> Option<&Edit> {
        match self {
            Step::Start(start) => Some(&start.edit),
            Step::Write(edit) | Step::Reload(edit) => Some(edit),
            _ => None,
        }
    }

    /// The file that it writes, and how.
    pub fn file_written(&self) -> Option<(&str, Way)> {
        let (name, way) = match self {
            Step::WriteFile(file) => (file.name.as_str(), file.by),
            Step::Rotate(rotation) => (rotation.file(), rotation.by),
            _ => (Step::CONFIG, self.edit()?.by),
        };
        Some((name, way.unwrap_or_default()))
    }

    /// The replies that it has the model give.
    pub fn replies(&self) -> impl Iterator<Item = &ModelReply> {
        let replies = match self {
            Step::Reply(reply) => std::slice::from_ref(reply),
            Step::Script(Script::ModelCall(replies)) => replies,
            _ => &[],
        };
        replies.iter().map(|reply| &reply.0)
    }

    /// What it asks of a model call, and then each alternative within that.
    pub fn call_traits(&self) -> Vec<&CallTraits> {
        let traits = match self {
            Step::ExpectRun(traits) | Step::ExpectCall(traits) => Some(traits),
            Step::ExpectCalls(calls) => calls.each.as_ref(),
            _ => None,
        };
        traits.map_or(Vec::new(), CallTraits::with_alternatives)
    }

    /// The same step, with `change` applied to each text in it.
    pub fn map_texts<E: From<serde_json::Error>>(
        &self,
        mut change: impl FnMut(&str) -> Result<String, E>,
    ) -> Result<Step, E> {
        let mut step = serde_json::to_value(self)?;
        let mut values = vec![&mut step];
        while let Some(value) = values.pop() {
            match value {
                Value::String(text) => *text = change(text)?,
                Value::Array(items) => values.extend(items),
                Value::Object(members) => values.extend(members.values_mut()),
                _ => {}
            }
        }
        Ok(serde_json::from_value(step)?)
    }
}

/// As TOML that reads back as the same step.
impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = String::new();
        match self.serialize(toml::ser::ValueSerializer::new(&mut text)) {
            Ok(_) => f.write_str(&text),
            Err(_) => f.write_str(self.name()),
        }
    }
}
