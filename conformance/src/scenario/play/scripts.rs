//! The step that scripts replies. A reply that is never given would leave the scenario's point
//! untested, so that fails it.

use std::iter::repeat_n;
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::json;

use super::player::Player;
use super::replies::{TOOL_CALL, concrete};
use crate::scenario::format::{ModelReply, OrShort, ReplyKind, Script, ServerReply, ServerScript};
use crate::types::{Capability, Outcome, Stop, ensure, mismatch};
use crate::world::{HALF_A_CHARACTER, Reply, ScriptedReply, StepPlace};

/// A script that was set, and its step.
pub struct SetScript {
    place: Option<StepPlace>,
    progress: ScriptProgress,
}

enum ScriptProgress {
    /// What became of each reply.
    Model(Arc<Mutex<Vec<Fate>>>),
    Server {
        name: String,
        method: &'static str,
    },
}

#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Waiting,
    NoSuchTool,
    NoSubagents,
    Given,
}

impl Player<'_> {
    pub(super) fn script(&mut self, script: &Script) -> Outcome {
        let progress = match script {
            Script::ModelCall(replies) => self.script_the_model(replies)?,
            Script::ToolCall(script) => self.script_a_server(script, TOOL_CALL)?,
            Script::Handshake(script) => {
                let method = self.world.server(&script.server)?.handshake();
                self.script_a_server(script, method)?
            }
        };
        let place = self.world.step_under_way();
        self.scripts.push(SetScript { place, progress });
        Ok(())
    }

    /// After the last step. A failure points at the script.
    pub(super) fn expect_scripts_to_be_used(&mut self) -> Outcome {
        for script in std::mem::take(&mut self.scripts) {
            if self.expect_used(&script).is_err() {
                self.settle()?;
            }
            self.expect_used(&script).inspect_err(|_| {
                (script.place.iter()).for_each(|place| self.world.begin_step(place.clone()));
            })?;
        }
        Ok(())
    }

    fn expect_used(&self, script: &SetScript) -> Outcome {
        let expected = "each scripted reply to be given";
        match &script.progress {
            ScriptProgress::Server { name, method } => {
                let left = self.world.server(name)?.replies_left(method);
                ensure(left == 0, expected, format!("{name} has {left} left"))
            }
            ScriptProgress::Model(fates) => {
                (1..)
                    .zip(fates.lock().iter())
                    .try_for_each(|(number, fate)| {
                        let why = match fate {
                            Fate::Given => return Ok(()),
                            Fate::NoSubagents => {
                                return Err(Stop::NotOffered(Capability::Subagents));
                            }
                            Fate::NoSuchTool => "its call did not offer the tool",
                            Fate::Waiting => "no call came for it",
                        };
                        Err(mismatch(expected, format!("not reply {number}: {why}")))
                    })
            }
        }
    }

    /// A call that does not offer the tool gets a final answer.
    fn script_the_model(&mut self, replies: &[OrShort<ModelReply>]) -> Outcome<ScriptProgress> {
        let mut turns = Vec::new();
        for (index, reply) in replies.iter().enumerate() {
            let tool = self.tool_of(reply)?;
            let anyway = tool.as_ref().filter(|_| reply.anyway == Some(true));
            let old_name = anyway.map(|tool| self.last_name_of(tool));
            let turn = (index, reply.0.clone(), tool, old_name);
            turns.push(repeat_n(turn, reply.times.unwrap_or(1).into()));
        }
        let fates = Arc::new(Mutex::new(vec![Fate::Waiting; replies.len()]));
        let (mut turns, dialect) = (turns.into_iter().flatten(), self.world.dialect());
        let noted = fates.clone();
        self.world.model.reply_with(move |call| {
            let scripted = turns.next().and_then(|(index, reply, tool, old_name)| {
                let offered = tool.and_then(|tool| call.tool(&tool));
                let given = concrete(&reply, offered.or(old_name.as_deref()), dialect, call);
                let fate = &mut noted.lock()[index];
                *fate = match reply.kind {
                    _ if given.is_some() || *fate == Fate::Given => Fate::Given,
                    Some(ReplyKind::Subagent | ReplyKind::SubagentAndTools) => Fate::NoSubagents,
                    _ => Fate::NoSuchTool,
                };
                given
            });
            scripted.or(Some(Reply::Answer))
        });
        self.holds_the_model = false;
        Ok(ScriptProgress::Model(fates))
    }

    fn script_a_server(
        &self,
        script: &ServerScript,
        method: &'static str,
    ) -> Outcome<ScriptProgress> {
        let server = self.world.server(&script.server)?;
        server.script(method, script.replies.iter().map(scripted));
        let name = script.server.clone();
        Ok(ScriptProgress::Server { name, method })
    }
}

fn scripted(reply: &ServerReply) -> ScriptedReply {
    match reply {
        ServerReply::Text(text) => {
            let content = json!([{"type": "text", "text": text}]);
            Ok([("content".into(), content)].into_iter().collect())
        }
        ServerReply::CutText(text) => {
            scripted(&ServerReply::Text(format!("{text}{HALF_A_CHARACTER}")))
        }
        ServerReply::Error(message) => Err(message.clone()),
        ServerReply::Result(result) => Ok(result.clone()),
    }
}
