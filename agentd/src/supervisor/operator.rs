//! Carries out what an operator asks through the control surface.

use std::time::Instant;

use serde_json::json;

use super::Supervisor;
use super::runs::{Cause, Work};
use crate::control::{
    Answer, Command, {self},
};
use crate::log::event;
use crate::mcp::protocol::RpcError;
use crate::reload::Trigger;

impl Supervisor {
    /// The effect is in force before the answer goes out.
    pub(super) fn obey(&mut self, command: Command, answer: Answer, now: Instant) {
        let result = match command {
            Command::Reload => match self.request_reload(Trigger::Operator) {
                Ok(()) => return self.reload_waiters.push(answer),
                Err(reason) => Err(RpcError::unavailable(reason)),
            },
            Command::Spawn {
                instruction,
                detach,
                agent,
            } => match self.admit_assignment() {
                Ok(handle) => return self.assign(handle, instruction, detach, agent, answer),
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
            Command::Hold { paused } => {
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
        answer.send(result);
    }

    fn admit_assignment(&mut self) -> Result<String, &'static str> {
        self.controls().spawn_refusal().map_or(Ok(()), Err)?;
        self.runs
            .reserve_handle()
            .ok_or("too many runs are waiting")
    }

    fn assign(
        &mut self,
        handle: String,
        instruction: String,
        detach: bool,
        agent: Option<String>,
        answer: Answer,
    ) {
        let extension = &self.runtime.extension;
        let role = match extension.choose_agent(&self.config, None, agent.as_deref()) {
            Ok(role) => Some(role),
            Err(reason) => return answer.send(Ok(control::run_refused(&handle, &reason))),
        };
        let answer = if detach {
            answer.send(Ok(control::run_accepted(&handle)));
            None
        } else {
            Some(answer)
        };
        self.runs.trigger(
            Cause::Operator(handle),
            Work::Assignment {
                instruction,
                answer,
                role,
            },
        );
    }
}
