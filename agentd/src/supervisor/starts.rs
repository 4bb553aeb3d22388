//! Gives programs their turns to start, as a state machine. A thousand at once would all be slow.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use super::servers::ServerId;

const MAX_STARTING: usize = 32;
/// One that takes longer goes on, but keeps no other waiting.
const TURN: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Starts {
    queued: VecDeque<ServerId>,
    /// With the end of each turn, earliest first.
    starting: Vec<(ServerId, Instant)>,
}

impl Starts {
    pub fn queue(&mut self, id: ServerId) {
        self.queued.push_back(id);
    }

    /// The server has connected, failed or been removed.
    pub fn finish(&mut self, id: ServerId) {
        self.queued.retain(|&queued| queued != id);
        self.starting.retain(|&(starting, _)| starting != id);
    }

    /// A server whose turn has come.
    pub fn next_turn(&mut self, now: Instant) -> Option<ServerId> {
        self.starting.retain(|&(_, until)| until > now);
        let has_room = self.starting.len() < MAX_STARTING;
        let id = self.queued.pop_front_if(|_| has_room)?;
        self.starting.push((id, now + TURN));
        Some(id)
    }

    pub fn next_wake(&self) -> Option<Instant> {
        self.queued.front()?;
        self.starting.first().map(|&(_, until)| until)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_turn_ends_with_the_handshake_or_with_its_time() {
        let (now, mut starts) = (Instant::now(), Starts::default());
        (0..34).for_each(|id| starts.queue(id));
        assert_eq!(std::iter::from_fn(|| starts.next_turn(now)).count(), 32);
        starts.finish(0);
        assert_eq!(
            [starts.next_turn(now), starts.next_turn(now)],
            [Some(32), None]
        );
        assert_eq!(starts.next_wake(), Some(now + TURN));
        assert_eq!(starts.next_turn(now + TURN), Some(33));
        assert_eq!(starts.next_wake(), None);
    }
}
