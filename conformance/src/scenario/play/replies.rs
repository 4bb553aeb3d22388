//! The steps that hold, give and release replies.

use std::sync::Arc;

use super::player::{Connection, NextCall, Player};
use crate::dialect::Dialect;
use crate::scenario::format::{Exchange, ModelReply, ReplyEnding, ReplyKind, Step};
use crate::types::{Capability, Mode, Outcome, Stop};
use crate::world::{Fact, Mark, ModelCall, Reply, StopReason, spawn};

pub(super) const TOOL_CALL: &str = "tools/call";

impl Player<'_> {
    pub(super) fn hold(&mut self, exchange: &Exchange, next: Option<&Step>) -> Outcome {
        if matches!(next, Some(Step::Start(_))) {
            (self.process, self.next_call) = (None, NextCall::NoRun);
        }
        match exchange {
            Exchange::ModelCall => self.hold_the_model(),
            Exchange::ToolCall(name) => self.hold_a_tool_call(name),
            Exchange::Handshake(name) => {
                self.world.server(name)?.hold_handshake();
                self.holding.insert(name.clone());
                self.handshake_may_hang = true;
                Ok(())
            }
        }
    }

    pub(super) fn release(&mut self, exchange: &Exchange) -> Outcome {
        match exchange {
            Exchange::ModelCall => self.release_the_model(),
            Exchange::ToolCall(name) | Exchange::Handshake(name) => {
                self.world.server(name)?.release();
                self.holding.remove(name);
            }
        }
        Ok(())
    }

    pub(super) fn reply(&mut self, reply: &ModelReply) -> Outcome {
        let call = self.take_call()?;
        self.may_exit = reply.may_exit.or(self.may_exit);
        let tool = self.tool_of(reply)?;
        let offered = match &tool {
            Some(tool) if reply.anyway == Some(true) => Some(self.last_name_of(tool)),
            Some(tool) => Some(call.expect_tool(tool)?.into()),
            None => None,
        };
        let concrete = concrete(reply, offered.as_deref(), self.world.dialect(), &call);
        if reply.kind == Some(ReplyKind::Outage) {
            self.world.model.reply_with(|_| Some(outage()));
        }
        let since = call.reply(concrete.ok_or(Stop::NotOffered(Capability::Subagents))?);
        let names_a_tool = tool.is_some() || reply.tool_name.is_some();
        let step = names_a_tool.then(|| call.step() + 1);
        self.next_call = match reply.kind {
            Some(ReplyKind::Answer) => NextCall::NoRun,
            _ => NextCall::Coming { since, step },
        };
        Ok(())
    }

    /// With a daemon, it also has a run start unless one is in flight, and waits for its call.
    pub(super) fn hold_the_model(&mut self) -> Outcome {
        let was_held = std::mem::replace(&mut self.holds_the_model, true);
        let Some(process) = self.running() else {
            self.world.model.hold();
            self.next_call = NextCall::NoRun;
            return Ok(());
        };
        let has_a_run = !matches!(self.next_call, NextCall::NoRun);
        let call = match process.mode {
            _ if has_a_run && was_held => self.take_call()?,
            // The run is at a held tool call, and its next step is the one to hold.
            _ if has_a_run && !self.holding.is_empty() => {
                self.world.model.hold();
                return Ok(());
            }
            Mode::Reactive => process.daemon.hold_a_new_run()?,
            _ => process.daemon.expect_call(self.world.model.hold())?,
        };
        self.note_call(&call);
        Ok(())
    }

    pub(super) fn release_the_model(&mut self) {
        self.world.model.release();
        self.holds_the_model = false;
        if matches!(self.next_call, NextCall::Held(_)) || self.holding.is_empty() {
            self.next_call = NextCall::NoRun;
        }
    }

    /// The held call, or else the next one.
    pub(super) fn take_call(&mut self) -> Outcome<Arc<ModelCall>> {
        let daemon = self.daemon()?;
        let is_new = |fact: &Fact| fact.call().filter(|call| call.number > self.last_call);
        let call = match self.next_call {
            NextCall::Held(ref call) => call.clone(),
            NextCall::Coming {
                since,
                step: Some(step),
            } => daemon.expect_step(since, step)?,
            NextCall::Coming { since, step: None } => daemon.expect_call(since)?,
            NextCall::NoRun => daemon.expect(self.acted, "a model call", is_new)?,
        };
        self.note_call(&call);
        Ok(call)
    }

    pub(super) fn note_call(&mut self, call: &Arc<ModelCall>) {
        self.last_call = call.number;
        self.next_call = if self.holds_the_model {
            NextCall::Held(call.clone())
        } else {
            NextCall::NoRun
        };
    }

    fn hold_a_tool_call(&mut self, name: &str) -> Outcome {
        let server = self.world.server(name)?;
        server.hold(TOOL_CALL);
        if self.running().is_none() {
            return Ok(());
        }
        self.hold_the_model()?;
        self.holding.insert(name.into());
        let call = self.take_call()?;
        call.expect_tool(&server.tool())?;
        let since = call.reply(call.request_for_each_tool().unwrap_or(Reply::Answer));
        self.release_the_model();
        let step = Some(call.step() + 1);
        self.next_call = NextCall::Coming { since, step };
        let process = self.process_mut()?;
        let session =
            process
                .daemon
                .expect(since, format!("a tool call at server {name}"), |fact| {
                    server.request(fact, TOOL_CALL).and(fact.session())
                })?;
        let subscribed = None;
        let connection = Connection {
            session,
            subscribed,
        };
        process.connections.insert(name.into(), connection);
        Ok(())
    }

    /// The name that its server has for the tool that a reply asks for.
    pub(super) fn tool_of(&self, reply: &ModelReply) -> Outcome<Option<String>> {
        let server = reply.tool.as_ref().map(|name| self.world.server(name));
        Ok(server.transpose()?.map(|server| server.tool()))
    }

    /// The name under which a tool was last offered to the model.
    pub(super) fn last_name_of(&self, tool: &str) -> String {
        let calls = self.world.calls(Mark::default());
        let offered = calls.iter().rev().find_map(|call| call.tool(tool));
        offered.unwrap_or(tool).into()
    }
}

/// `offered` is the model's name for the tool of `reply.tool`. `None` if the call offers no such
/// tool, or no subagent.
pub(super) fn concrete(
    reply: &ModelReply,
    offered: Option<&str>,
    dialect: &Dialect,
    call: &ModelCall,
) -> Option<Reply> {
    let mut concrete = match (reply.kind, reply.status) {
        (Some(ReplyKind::Answer), _) => Reply::Answer,
        (Some(ReplyKind::HangUp), _) => Reply::HangUp,
        (Some(ReplyKind::WebPage), _) => Reply::web_page(),
        (Some(ReplyKind::Tools), _) => call.request_for_each_tool().unwrap_or(Reply::Answer),
        (Some(ReplyKind::Subagent), _) => spawn(dialect, call)?,
        (Some(ReplyKind::SubagentAndTools), _) => call.behind(spawn(dialect, call)?),
        (Some(ReplyKind::Outage), _) => outage(),
        (None, Some(status)) => Reply::error(status, reply.message.as_deref().unwrap_or("failed")),
        (None, None) => call.tool_request(reply.tool_name.as_deref().or(offered)?),
    };
    if let Some(own) = &reply.arguments {
        concrete = concrete.with_arguments(own.clone().into());
    }
    if let Some(ends) = reply.ends {
        return Some(concrete.ending(match ends {
            ReplyEnding::CutOff => StopReason::CutOff,
            ReplyEnding::Filtered => StopReason::Filtered,
            ReplyEnding::Declined => StopReason::Declined,
            ReplyEnding::Refused => StopReason::Refused,
        }));
    }
    let cost = reply.tokens.map(u64::from);
    Some(cost.into_iter().fold(concrete, Reply::costing))
}

fn outage() -> Reply {
    Reply::error(503, "down for maintenance")
}
