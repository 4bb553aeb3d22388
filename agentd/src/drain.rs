//! The drain, as a state machine: let the steps in flight finish, stop the servers, exit.

use std::time::{Duration, Instant};

use crate::exit::Exit;
use crate::util::clock;

pub struct Drain {
    deadline: Instant,
    /// The exit code of `once` mode's run. It stands however the drain ends.
    run_exit: Option<Exit>,
    is_stopping_servers: bool,
}

#[derive(Clone, Copy)]
pub struct DrainFacts {
    pub runs: usize,
    pub servers: usize,
}

#[derive(Debug, PartialEq, Eq)]
pub enum DrainAction {
    StopServers,
    Exit(Exit),
}

impl Drain {
    pub fn new(now: Instant, timeout: Duration, run_exit: Option<Exit>) -> Self {
        Self {
            deadline: clock::after(now, timeout),
            run_exit,
            is_stopping_servers: false,
        }
    }

    /// Takes a further request to drain, which can bring the deadline forward but not put it off.
    pub fn tighten(&mut self, now: Instant, timeout: Duration, run_exit: Option<Exit>) {
        self.deadline = self.deadline.min(clock::after(now, timeout));
        // A run that the drain itself stopped gives no exit code.
        self.run_exit = self
            .run_exit
            .or(run_exit.filter(|&exit| exit != Exit::Done));
    }

    pub fn deadline(&self) -> Instant {
        self.deadline
    }

    pub fn poll(&mut self, now: Instant, facts: DrainFacts) -> Option<DrainAction> {
        if facts.runs == 0 && facts.servers == 0 {
            return Some(DrainAction::Exit(self.run_exit.unwrap_or(Exit::Done)));
        }
        if now >= self.deadline {
            return Some(DrainAction::Exit(self.run_exit.unwrap_or(Exit::Forced)));
        }
        let may_stop = facts.runs == 0 && !std::mem::replace(&mut self.is_stopping_servers, true);
        may_stop.then_some(DrainAction::StopServers)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TIMEOUT: Duration = Duration::from_secs(25);
    const BUSY: DrainFacts = DrainFacts {
        runs: 1,
        servers: 1,
    };

    #[test]
    fn servers_stop_only_after_the_last_run_and_only_once() {
        let now = Instant::now();
        let mut drain = Drain::new(now, TIMEOUT, None);
        assert_eq!(drain.poll(now, BUSY), None);
        assert_eq!(
            drain.poll(
                now,
                DrainFacts {
                    runs: 0,
                    servers: 1
                }
            ),
            Some(DrainAction::StopServers)
        );
        assert_eq!(
            drain.poll(
                now,
                DrainFacts {
                    runs: 0,
                    servers: 1
                }
            ),
            None
        );
        assert_eq!(
            drain.poll(
                now,
                DrainFacts {
                    runs: 0,
                    servers: 0
                }
            ),
            Some(DrainAction::Exit(Exit::Done))
        );
    }

    #[test]
    fn the_timeout_forces_the_exit_and_cannot_be_put_off() {
        let now = Instant::now();
        let mut drain = Drain::new(now, TIMEOUT, None);
        drain.tighten(now, Duration::MAX, None);
        assert_eq!(
            drain.poll(now + TIMEOUT, BUSY),
            Some(DrainAction::Exit(Exit::Forced))
        );
    }

    #[test]
    fn a_server_that_will_not_stop_does_not_change_the_exit_code_of_a_finished_run() {
        let now = Instant::now();
        let mut drain = Drain::new(now, TIMEOUT, Some(Exit::Budget));
        assert_eq!(
            drain.poll(
                now + TIMEOUT,
                DrainFacts {
                    runs: 0,
                    servers: 1
                }
            ),
            Some(DrainAction::Exit(Exit::Budget))
        );
    }
}
