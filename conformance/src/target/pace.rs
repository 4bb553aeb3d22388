//! How quick the target is on this machine, and the waits and the parallelism that follow from it.

use std::time::Duration;

use crate::process::cores;

/// How long the machine may need to get through the starts of all checks that run at once.
const QUEUE: Duration = Duration::from_secs(4);

/// A reaction that is slower than this does not lengthen the waits any further.
const SLOWEST_REACTION: Duration = Duration::from_secs(5);

/// Any check waits much of its time, so there can be several to a core.
const MOST_CHECKS_TO_A_CORE: usize = 24;

const MOST_CHECKS: usize = 96;

/// Each time is zero until it has been measured, with little else running.
#[derive(Debug, Clone, Copy, Default)]
pub struct Pace {
    /// From the start of its process to its first model call.
    pub start: Duration,
    /// The processor time that one run costs, its start included.
    pub cpu: Duration,
    /// From a resource's update to the model call for it.
    pub reaction: Duration,
    /// The processor time of that, which is much if each run is a process of its own.
    pub reaction_cpu: Duration,
}

impl Pace {
    /// How many checks can run at once.
    pub fn room(&self) -> usize {
        let starts_to_a_core = QUEUE.div_duration_f64(self.cpu) as usize;
        (cores() * starts_to_a_core.clamp(1, MOST_CHECKS_TO_A_CORE)).min(MOST_CHECKS)
    }

    /// How long a start may take before any wait begins to run out.
    pub fn start_allowance(&self) -> Duration {
        (self.start + self.delay_in_a_crowd(self.cpu)) * 4
    }

    pub fn timeout(&self) -> Duration {
        (self.reaction_in_a_crowd() * 8)
            .max(self.start * 2)
            .max(Duration::from_secs(8))
    }

    pub fn short_timeout(&self) -> Duration {
        (self.reaction_in_a_crowd() * 3).max(Duration::from_secs(2))
    }

    pub fn reaction_time(&self) -> Duration {
        (self.reaction_in_a_crowd() * 3 / 2).max(Duration::from_millis(500))
    }

    fn reaction_in_a_crowd(&self) -> Duration {
        (self.reaction + self.delay_in_a_crowd(self.reaction_cpu)).min(SLOWEST_REACTION)
    }

    /// How much longer this work takes when half of the other checks want the processor too.
    fn delay_in_a_crowd(&self, work: Duration) -> Duration {
        work.mul_f64(self.room() as f64 / cores() as f64 / 2.0)
    }
}
