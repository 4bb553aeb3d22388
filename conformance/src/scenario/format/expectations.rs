//! The values of the steps that expect something.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Map, Value};
use strum::IntoEnumIterator;

use super::shorthand::{Shorthand, by_name, schema_of_names};
use crate::types::{EventKind, Setting};

/// What a model call must show.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct CallTraits {
    pub model: Option<String>,
    /// The name of the secret that is its bearer token.
    pub token: Option<String>,
    pub headers: Option<BTreeMap<String, String>>,
    pub no_headers: Option<Vec<String>>,
    /// The servers whose tools it offers.
    pub tools: Option<Vec<String>>,
    /// The servers whose tools it does not offer.
    pub no_tools: Option<Vec<String>>,
    /// The server whose tool's usual result it holds.
    pub result: Option<String>,
    /// Text that its body holds.
    pub contains: Option<String>,
    /// Text that its body does not hold.
    pub lacks: Option<String>,
    /// The path of its URL.
    pub path: Option<String>,
    /// Which step of its run it is, from 1.
    pub step: Option<u8>,
    /// Whether it is the first call of a subagent.
    pub subagent: Option<bool>,
    /// It shows all that one of these asks.
    pub one_of: Option<Vec<CallTraits>>,
    /// In expect-run: the server whose update starts the run, if not the inbox.
    pub from: Option<String>,
    /// In expect-run: runs are started until one is right.
    pub eventually: Option<bool>,
    /// In expect-call: it is the run that follows this server's last update.
    pub sees: Option<String>,
    /// In expect-call: the daemon still waits for the held call, or with false gives it up.
    pub awaited: Option<bool>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ExpectedCalls {
    /// How many there are. Without it there is at least one.
    pub count: Option<u16>,
    pub each: Option<CallTraits>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ReloadVerdict {
    Applied,
    /// For any reason.
    Rejected,
    /// Rejected because the file is invalid.
    Invalid,
    /// Rejected because a restart-only setting has changed.
    RestartRequired,
}

/// The run in which a daemon shows the config that it has.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Probe {
    /// It calls every server's tool in one step.
    Run,
    /// The same, and then it asks for a subagent.
    RunWithSubagent,
    /// Its first three steps cost 30,000 tokens each.
    LongRun,
    /// The same, and between them it asks for a subagent, which takes two such steps.
    LongTree,
    /// It asks for two subagents, and each of them for another.
    Subagents,
    /// Its second call is left unanswered for longer than the shortest deadline of any file.
    SlowRun,
    /// The same for the call of a subagent, which it asks for in its second step.
    SlowTree,
    /// There is no run, and the daemon gets a moment in which to misbehave.
    Unprobed,
    /// The same, for long enough that a short timer of the daemon's runs out: 2.5 s.
    Outwaited,
}

/// `kind` or `name`, and `with`, say which event it is. The other keys judge it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct ExpectedEvent {
    pub kind: Option<EventName>,
    /// The target's own name for it.
    pub name: Option<String>,
    /// Fields that it has, by the target's own names.
    pub with: Option<Map<String, Value>>,
    /// How many there have been since the mark.
    pub count: Option<u16>,
    /// RFC 0017's word for its level.
    pub level: Option<String>,
    /// RFC 0017's word for what triggered it.
    pub trigger: Option<String>,
    /// Settings that it lists as changed.
    pub changed: Option<Vec<Setting>>,
    /// Settings that it does not list as changed.
    pub unchanged: Option<Vec<Setting>>,
    /// A setting whose key a rejection names.
    pub refuses: Option<Setting>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum EventName {
    Kind(EventKind),
    Group(EventGroup),
}

#[derive(Debug, Clone, Copy, PartialEq, strum::Display, strum::EnumIter)]
#[strum(serialize_all = "kebab-case")]
pub enum EventGroup {
    /// Any event of a reload.
    Reload,
    /// A reload's request, or its being applied where requests are not logged.
    ReloadBegun,
    /// A rejection, for any reason.
    ReloadRejected,
    /// Any event at the level of a warning or an error.
    Warning,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct ExpectedServer {
    pub name: String,
    pub is: Option<ServerState>,
    /// An MCP method of which it has had a request since the mark.
    pub got: Option<String>,
    /// How many such requests.
    pub count: Option<u16>,
    /// Headers that each of them has.
    pub headers: Option<BTreeMap<String, String>>,
    /// The arguments of each of its processes since the mark.
    pub argv: Option<Vec<String>>,
    /// Variables that each of them has.
    pub env: Option<BTreeMap<String, String>>,
    /// Text that is in none of its requests, headers, arguments or variables since the mark.
    pub never_got: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ServerState {
    /// A new run can call its tool, and gets the result.
    Working,
    /// It is keeping a reply from the daemon.
    Holding,
    /// It has a subscriber, whose connection is noted.
    Subscribed,
    /// It has been subscribed to afresh, or has its stream back, and then read, and a run has seen
    /// the contents.
    CaughtUp,
    /// It has no subscriber.
    Unsubscribed,
    /// The noted connection has been left alone.
    Undisturbed,
    /// The noted connection has ended.
    Disconnected,
    /// One of its processes has ignored a request to stop.
    Lingering,
    /// None of its processes is left.
    Gone,
    /// Nothing has reached it since the mark.
    Untouched,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct ExpectedMetrics {
    pub reloads_applied: Option<u32>,
    pub reloads_rejected: Option<u32>,
    /// The config's generation.
    pub generation: Option<u32>,
    /// Any metrics, as `name` or `name{label="value"}`. The samples that match are summed.
    pub samples: Option<BTreeMap<String, f64>>,
    /// The HTTP status of /healthz.
    pub healthz: Option<u16>,
    /// The HTTP status of /readyz.
    pub readyz: Option<u16>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ExpectedExit {
    pub code: ExitRule,
    /// Also allows the time that it takes to kill a server.
    pub slowly: Option<bool>,
}

#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum ExitRule {
    Code(u8),
    AnyOf(Vec<u8>),
    Word(ExitWord),
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ExitWord {
    /// Any code, or death by a signal.
    Any,
    /// Any code.
    ByItself,
    /// It is still running once it has had time to react.
    NotYet,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Leak {
    /// In stdout, stderr, a prompt, an MCP message or a control reply.
    Secret,
    /// After the exit.
    Process,
}

impl CallTraits {
    /// Itself, and the alternatives within it.
    pub fn with_alternatives(&self) -> Vec<&CallTraits> {
        let within = self.one_of.iter().flatten();
        let within = within.flat_map(CallTraits::with_alternatives);
        [self].into_iter().chain(within).collect()
    }
}

impl Probe {
    pub fn is_a_run(self) -> bool {
        !matches!(self, Probe::Unprobed | Probe::Outwaited)
    }
}

impl ExpectedExit {
    pub fn is_not_yet(&self) -> bool {
        self.code == ExitRule::Word(ExitWord::NotYet)
    }
}

impl EventName {
    fn all() -> Vec<EventName> {
        let groups = EventGroup::iter().map(EventName::Group);
        groups
            .chain(EventKind::iter().map(EventName::Kind))
            .collect()
    }
}

impl fmt::Display for EventName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            EventName::Kind(kind) => kind.fmt(f),
            EventName::Group(group) => group.fmt(f),
        }
    }
}

impl Serialize for EventName {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for EventName {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = String::deserialize(deserializer)?;
        by_name("event", &name, EventName::all())
    }
}

impl JsonSchema for EventName {
    fn schema_name() -> Cow<'static, str> {
        "EventName".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        schema_of_names(EventName::all())
    }
}

impl<'de> Deserialize<'de> for ExitRule {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let read = match Value::deserialize(deserializer)? {
            word @ Value::String(_) => ExitWord::deserialize(word).map(ExitRule::Word),
            codes @ Value::Array(_) => Vec::deserialize(codes).map(ExitRule::AnyOf),
            code => u8::deserialize(code).map(ExitRule::Code),
        };
        read.map_err(D::Error::custom)
    }
}

impl Shorthand for ExpectedEvent {
    type Short = EventName;

    fn expand(kind: EventName) -> Self {
        ExpectedEvent {
            kind: Some(kind),
            ..ExpectedEvent::default()
        }
    }

    fn gist(&self) -> Option<EventName> {
        self.kind
    }
}

impl Shorthand for ExpectedExit {
    type Short = ExitRule;

    fn expand(code: ExitRule) -> Self {
        ExpectedExit { code, slowly: None }
    }

    fn gist(&self) -> Option<ExitRule> {
        Some(self.code.clone())
    }
}
