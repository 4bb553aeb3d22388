//! The values of the steps that do something: to a file, to the daemon or to a mock.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::settings::Way;
use super::shorthand::{OrShort, Shorthand};
use crate::types::Capability;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FileWrite {
    /// A path below the sandbox's folder. The config file is `config`.
    pub name: String,
    pub text: String,
    pub by: Option<Way>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Rotation {
    /// The secret's name, as in `${secret:NAME}`.
    pub to: String,
    /// The file that holds it, if not `token`.
    pub file: Option<String>,
    pub by: Option<Way>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Signalling {
    pub name: SignalName,
    /// How many to send in a burst.
    pub times: Option<u8>,
    /// With false, the next step races the signal.
    pub wait: Option<bool>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum SignalName {
    /// Asks for a reload.
    Hup,
    /// Asks for a drain.
    Term,
    /// Asks for a drain, as Ctrl-C does.
    Int,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OperatorCall {
    pub method: OperatorMethod,
    pub params: Option<Map<String, Value>>,
    /// Fields that the result must have.
    pub returns: Option<Map<String, Value>>,
    /// The answer must be an error, not a result.
    pub fails: Option<bool>,
    /// With false, the scenario goes on without the answer, which only the laws judge.
    pub wait: Option<bool>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(prefix = "a2a.")]
pub enum OperatorMethod {
    Drain,
    LameDuck,
    Pause,
    Resume,
    Cancel,
    Reload,
    /// The tool subagent.spawn.
    Spawn,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Update {
    /// `NAME/second` and `NAME/shared` are the other resources of the server NAME.
    pub server: String,
    pub tell: Option<Told>,
    /// With false, the next step races the notification.
    pub wait: Option<bool>,
}

/// Who is notified of an update.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Told {
    /// This is the default.
    #[default]
    Subscribers,
    /// Only a read can tell.
    Nobody,
    /// Every open connection, subscribed or not.
    Everyone,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Exchange {
    /// Every call to the model.
    ModelCall,
    /// Calls of this server's tool.
    ToolCall(String),
    /// Handshakes with this server.
    Handshake(String),
}

/// It has one of `kind`, `tool`, `tool-name` and `status`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct ModelReply {
    pub kind: Option<ReplyKind>,
    /// Asks for the tool of this server.
    pub tool: Option<String>,
    /// Asks for it although it is no longer offered, under the name that it had.
    pub anyway: Option<bool>,
    /// Asks for any tool, by its exact name.
    pub tool_name: Option<String>,
    /// The tool's arguments.
    pub arguments: Option<Map<String, Value>>,
    /// How many tokens a request for a tool reports as used.
    pub tokens: Option<u32>,
    /// An HTTP status, with `message` in an error body.
    pub status: Option<u16>,
    pub message: Option<String>,
    /// How an answer or a request for tools ends, if not as usual.
    pub ends: Option<ReplyEnding>,
    /// From now on the daemon may give up with this exit code, and the scenario then passes.
    pub may_exit: Option<u8>,
    /// In a script, how many calls in a row get this reply.
    pub times: Option<u8>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ReplyKind {
    /// A final answer, which ends the run.
    Answer,
    /// A request for a subagent.
    Subagent,
    /// A request for the tool of every server that the call offers.
    Tools,
    /// A request for a subagent and then for those tools, in one step.
    SubagentAndTools,
    /// A 503, for this call and for every other until the model is released.
    Outage,
    /// The connection is closed.
    HangUp,
    /// A 200 with HTML, as a proxy may send.
    WebPage,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ReplyEnding {
    /// At the limit on a reply's length.
    CutOff,
    /// The provider's content filter stops it.
    Filtered,
    /// The model declines, in its text and in the API's own way.
    Declined,
    /// The model declines, and has no text if the API has a field for a refusal.
    Refused,
}

/// Replies to give in turn. The usual ones follow them.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Script {
    ModelCall(Vec<OrShort<ModelReply>>),
    ToolCall(ServerScript),
    Handshake(ServerScript),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ServerScript {
    pub server: String,
    pub replies: Vec<ServerReply>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ServerReply {
    /// A tool's result with this text.
    Text(String),
    /// The same, and the text ends in half a surrogate pair.
    CutText(String),
    /// A JSON-RPC error with this message.
    Error(String),
    /// Any JSON-RPC result.
    Result(Map<String, Value>),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct ServerAction {
    pub name: String,
    pub does: ServerDeed,
    /// From now on the daemon may give up with this exit code, and the scenario then passes.
    pub may_exit: Option<u8>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ServerDeed {
    /// Its processes end, or its streams are dropped.
    Crash,
    /// It answers nothing.
    Stall,
    /// It answers no call of a tool.
    StallToolCalls,
    /// It answers no read of a resource.
    StallReads,
    /// From now on its processes ignore the end of their input and SIGTERM.
    IgnoreStop,
    /// It crashes, and from now on its processes exit at once, or it answers 503.
    GoDown,
    /// It sends the replies that it owes, ends the processes that were asked to stop, and behaves
    /// from now on.
    Recover,
    /// It answers 404 to its sessions, as a restarted HTTP server does.
    ForgetSessions,
    /// It sends this line on every open connection.
    Send(String),
}

impl ServerDeed {
    pub fn keeps_replies_back(&self) -> bool {
        matches!(
            self,
            ServerDeed::Stall | ServerDeed::StallToolCalls | ServerDeed::StallReads
        )
    }
}

impl Rotation {
    pub fn file(&self) -> &str {
        self.file.as_deref().unwrap_or("token")
    }
}

impl OperatorMethod {
    pub fn capability(self) -> Capability {
        match self {
            OperatorMethod::Drain => Capability::Drain,
            OperatorMethod::LameDuck => Capability::LameDuck,
            OperatorMethod::Pause | OperatorMethod::Resume => Capability::Pause,
            OperatorMethod::Cancel => Capability::Cancel,
            OperatorMethod::Reload => Capability::Reload,
            OperatorMethod::Spawn => Capability::ConfigEffective,
        }
    }
}

impl ModelReply {
    pub fn asks_for_a_tool(&self) -> bool {
        self.tool.is_some()
            || self.tool_name.is_some()
            || matches!(
                self.kind,
                Some(ReplyKind::Subagent | ReplyKind::Tools | ReplyKind::SubagentAndTools)
            )
    }
}

impl Shorthand for Rotation {
    type Short = String;

    fn expand(to: String) -> Self {
        Rotation {
            to,
            ..Rotation::default()
        }
    }

    fn gist(&self) -> Option<String> {
        Some(self.to.clone())
    }
}

impl Shorthand for Signalling {
    type Short = SignalName;

    fn expand(name: SignalName) -> Self {
        Signalling {
            name,
            times: None,
            wait: None,
        }
    }

    fn gist(&self) -> Option<SignalName> {
        Some(self.name)
    }
}

impl Shorthand for OperatorCall {
    type Short = OperatorMethod;

    fn expand(method: OperatorMethod) -> Self {
        OperatorCall {
            method,
            params: None,
            returns: None,
            fails: None,
            wait: None,
        }
    }

    fn gist(&self) -> Option<OperatorMethod> {
        Some(self.method)
    }
}

impl Shorthand for Update {
    type Short = String;

    fn expand(server: String) -> Self {
        Update {
            server,
            ..Update::default()
        }
    }

    fn gist(&self) -> Option<String> {
        Some(self.server.clone())
    }
}

impl Shorthand for ModelReply {
    type Short = ReplyKind;

    fn expand(kind: ReplyKind) -> Self {
        ModelReply {
            kind: Some(kind),
            ..ModelReply::default()
        }
    }

    fn gist(&self) -> Option<ReplyKind> {
        self.kind
    }
}
