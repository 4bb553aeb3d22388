//! Carries out what an operator asks through the control surface.

use std::time::Instant;

use serde_json::json;

use super::Supervisor;
use super::triggers::{Cause, Work};
use crate::control::{self, Command, Responder};
use crate::log::event;
use crate::mcp::protocol::RpcError;
use crate::reload::ReloadTrigger;

impl Supervisor {
    /// The effect is in force before the answer goes out.
    pub(super) fn handle_command(&mut self, command: Command, responder: Responder, now: Instant) {
        let result = match command {
            Command::Reload => match self.request_reload(ReloadTrigger::Operator) {
                Ok(()) => return self.reload_waiters.push(responder),
                Err(reason) => Err(RpcError::unavailable(reason)),
            },
            Command::Spawn {
                instruction,
                detach,
                agent,
            } => match self.admit_spawn() {
                Ok(handle) => {
                    return self.queue_spawn(handle, instruction, detach, agent, responder);
                }
                Err(reason) => Err(RpcError::unavailable(reason)),
            },
            Command::Drain { within } => {
                let timeout = self.config.drain_timeout();
                self.begin_drain(
                    "operator",
                    None,
                    within.map_or(timeout, |within| within.min(timeout)),
                    now,
                );
                Ok(json!({"draining": true, "in_flight": self.runs.in_flight()}))
            }
            Command::LameDuck { ready } => {
                self.lame_duck = !ready;
                let ready = ready && self.is_serving();
                self.surfaces.set_ready(ready);
                Ok(json!({"ready": ready}))
            }
            Command::Pause { paused } => {
                self.paused = paused;
                self.sync_gate();
                Ok(json!({"paused": paused, "affected": self.runs.in_flight()}))
            }
            Command::Cancel { handle } => {
                let affected = self.runs.cancel(handle.as_deref());
                Ok(json!({"handle": handle, "cancelling": affected > 0, "affected": affected}))
            }
        };
        if let Ok(outcome) = &result {
            event!(Info, "control.command", outcome = outcome);
        }
        responder.send(result);
    }

    fn admit_spawn(&mut self) -> Result<String, &'static str> {
        self.controls().spawn_refusal().map_or(Ok(()), Err)?;
        self.runs
            .reserve_handle()
            .ok_or("too many runs are waiting")
    }

    fn queue_spawn(
        &mut self,
        handle: String,
        instruction: String,
        detach: bool,
        agent: Option<String>,
        responder: Responder,
    ) {
        let extension = &self.context.extension;
        let role = match extension.choose_agent(&self.config, None, agent.as_deref()) {
            Ok(role) => Some(role),
            Err(reason) => return responder.send(Ok(control::run_refused(&handle, &reason))),
        };
        let responder = if detach {
            responder.send(Ok(control::run_accepted(&handle)));
            None
        } else {
            Some(responder)
        };
        self.runs.trigger(
            Cause::Operator(handle),
            Work::Spawn {
                instruction,
                responder,
                role,
            },
        );
    }
}
