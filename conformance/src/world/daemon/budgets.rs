//! Drives a run until a limit ends it.

use std::sync::Arc;

use super::finished::Finished;
use super::running::Daemon;
use crate::process::Exit;
use crate::types::{EventKind, Outcome, ensure, mismatch};
use crate::world::fact::Fact;
use crate::world::model::ModelCall;
use crate::world::timeline::Mark;

/// The tokens that each step reports in a run that is to spend its budget.
pub const STEP_COST: u64 = 30_000;

impl Daemon<'_> {
    /// Asks for the inbox's tool at every step, and expects the held run to end after step `last`.
    pub fn expect_last_step(&self, mut call: Arc<ModelCall>, last: usize) -> Outcome {
        let world = self.world;
        let ask = |call: &ModelCall| {
            let request = call.tool_request(call.expect_tool(&world.inbox().tool())?);
            Outcome::Ok(call.reply(request.costing(STEP_COST)))
        };
        let expected = format!("the run to end after step {last}");
        ensure(call.step() <= last, &expected, &call)?;
        while call.step() < last {
            call = self.expect_step(ask(&call)?, call.step() + 1)?;
        }
        // A daemon may exit on a spent tree budget, and need not log the end of a run.
        let went_on = world
            .timeline
            .find(ask(&call)?, world.short_timeout(), |fact| {
                let ended = self.exit_in(fact).is_some() || is_limit(fact);
                fact.call()
                    .filter(|next| next.step() > last)
                    .map(Some)
                    .or(ended.then_some(None))
            })?;
        // A crash also ends a run.
        if self.exit().is_some() {
            self.finish()?.expect_spent()?;
        }
        went_on
            .flatten()
            .map_or(Ok(()), |next| Err(mismatch(expected, next)))
    }

    /// Waits until the daemon hangs up on a held call, or says that a limit has ended its run.
    pub fn expect_given_up(&self, since: Mark, call: &ModelCall) -> Outcome {
        self.expect(since, "the run to be abandoned", |fact| {
            (is_limit(fact) || call.expect_still_awaited().is_err()).then_some(())
        })
    }
}

impl Finished {
    /// RFC 0011 §5 has a deadline in the rows of all three codes.
    pub fn expect_out_of_time(&self) -> Outcome {
        let is_partial = self.exit == Exit::Code(3) && !self.stdout.trim().is_empty();
        ensure(
            [Exit::Code(124), Exit::Code(7)].contains(&self.exit) || is_partial,
            "exit 124 or 7, or 3 with a partial result",
            self,
        )
    }

    pub fn expect_spent(&self) -> Outcome {
        ensure(
            [Exit::Code(7), Exit::Code(3)].contains(&self.exit),
            "exit 7, or 3 with a partial result",
            self,
        )
    }
}

fn is_limit(fact: &Fact) -> bool {
    fact.event()
        .is_some_and(|event| event.is(EventKind::LimitReached))
}
