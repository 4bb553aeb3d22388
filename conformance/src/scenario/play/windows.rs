//! The stretch of the timeline in which a step counts, or looks for what must not have happened.

use std::time::Duration;

use super::player::Player;
use crate::types::{Mode, Outcome, mismatch};
use crate::world::Fact;

impl Player<'_> {
    /// No event need mark the end of a run, so one that was just answered gets time to end first.
    pub(super) fn set_the_mark(&mut self) -> Outcome {
        if let Some(process) = self.running().filter(|_| !self.is_busy()) {
            process.daemon.wait_or_end(self.world.reaction_time())?;
        }
        self.note_action();
        (self.mark, self.cause) = (self.acted, self.acted);
        Ok(())
    }

    /// Comes before a look at what has not happened, or a target could do it a moment later.
    pub(super) fn settle(&mut self) -> Outcome {
        self.settle_for(self.world.reaction_time())
    }

    pub(super) fn settle_for(&mut self, reaction: Duration) -> Outcome {
        let (world, process) = (self.world, self.process()?);
        let is_ending = (process.mode == Mode::Once || process.is_draining) && !self.is_busy();
        let within = match is_ending {
            true => world.timeout(),
            false => reaction + process.pause,
        };
        if !self.is_settled {
            process.daemon.wait_or_end(within)?;
        }
        // Nothing would ever be seen of a daemon that has died.
        let may_end = process.mode == Mode::Once || process.is_draining || process.has_ended;
        if let Some(exit) = process.daemon.exit().filter(|_| !may_end) {
            return Err(mismatch("the daemon to be still running", exit));
        }
        self.is_settled = true;
        Ok(())
    }

    /// All that `pick` finds since the mark, once there are `count` of them or no more will come.
    pub(super) fn gather<T>(
        &mut self,
        count: usize,
        mut pick: impl FnMut(&Fact) -> Option<T>,
    ) -> Outcome<Vec<T>> {
        let (timeline, daemon) = (&self.world.timeline, self.daemon()?);
        if count > 0 && daemon.exit().is_none() {
            let mut found = 0;
            timeline.find(self.mark, self.world.timeout(), |fact| {
                found += usize::from(pick(fact).is_some());
                (found >= count || daemon.exit_in(fact).is_some()).then_some(())
            })?;
        }
        self.settle()?;
        Ok(timeline.collect(self.mark, pick))
    }
}
