//! Triggers that wait for their run, as a state machine.
//!
//! A key has at most one run under way and one waiting, so a flood of triggers costs nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

const MAX_RUNNING: usize = 4;

pub struct Queue<K, T> {
    waiting: BTreeMap<K, Queued<T>>,
    /// The keys of `waiting`: first those that are due, by arrival, and then the others, by time.
    line: BTreeMap<Turn, K>,
    running: BTreeSet<K>,
    arrivals: u64,
}

struct Queued<T> {
    item: T,
    turn: Turn,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Turn {
    not_before: Option<Instant>,
    arrival: u64,
}

impl<K, T> Default for Queue<K, T> {
    fn default() -> Self {
        Self {
            waiting: BTreeMap::new(),
            line: BTreeMap::new(),
            running: BTreeSet::new(),
            arrivals: 0,
        }
    }
}

impl<K: Ord + Clone, T> Queue<K, T> {
    /// Replaces what waits under `key`, and keeps its place in line.
    pub fn push(&mut self, key: K, item: T) {
        let arrival = self.take(&key).map(|waiting| waiting.turn.arrival);
        self.insert(key, item, None, arrival);
    }

    /// Queues `item` for later, unless a newer trigger already waits under `key`.
    pub fn defer(&mut self, key: K, item: T, not_before: Instant) {
        if !self.waiting.contains_key(&key) {
            self.insert(key, item, Some(not_before), None);
        }
    }

    /// The longest-waiting trigger that may start now. It counts as running until `finish`.
    pub fn start(&mut self, now: Instant) -> Option<(K, T)> {
        while let Some((_, key)) = self.first_deferred().filter(|&(time, _)| time <= now) {
            let key = key.clone();
            let Queued { item, turn } = self.take(&key)?;
            self.insert(key, item, None, Some(turn.arrival));
        }
        let key = self.startable().next()?.clone();
        self.running.insert(key.clone());
        self.take(&key).map(|waiting| (key, waiting.item))
    }

    pub fn finish(&mut self, key: &K) {
        self.running.remove(key);
    }

    /// Drops the waiting triggers that `is_unwanted` picks, and counts them.
    pub fn discard(&mut self, is_unwanted: impl Fn(&K) -> bool) -> usize {
        self.line.retain(|_, key| !is_unwanted(key));
        self.waiting
            .extract_if(.., |key, _| is_unwanted(key))
            .count()
    }

    pub fn remove(&mut self, key: &K) {
        self.take(key);
    }

    pub fn waiting(&self) -> impl Iterator<Item = &K> {
        self.waiting.keys()
    }

    /// Call it after [`Self::start`] has given all that it can.
    pub fn next_wake(&self) -> Option<Instant> {
        self.first_deferred().map(|(time, _)| time)
    }

    fn startable(&self) -> impl Iterator<Item = &K> {
        let has_room = self.running.len() < MAX_RUNNING;
        self.line
            .range(..=Turn::LAST_DUE)
            .map(|(_, key)| key)
            .take_while(move |_| has_room)
            .filter(|key| !self.running.contains(key))
    }

    fn first_deferred(&self) -> Option<(Instant, &K)> {
        let (turn, key) = self.line.range(Turn::LAST_DUE..).next()?;
        Some((turn.not_before?, key))
    }

    fn insert(&mut self, key: K, item: T, not_before: Option<Instant>, arrival: Option<u64>) {
        self.arrivals += 1;
        let turn = Turn {
            not_before,
            arrival: arrival.unwrap_or(self.arrivals),
        };
        self.line.insert(turn, key.clone());
        self.waiting.insert(key, Queued { item, turn });
    }

    fn take(&mut self, key: &K) -> Option<Queued<T>> {
        let waiting = self.waiting.remove(key)?;
        self.line.remove(&waiting.turn);
        Some(waiting)
    }
}

impl Turn {
    const LAST_DUE: Self = Self {
        not_before: None,
        arrival: u64::MAX,
    };
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn triggers_during_a_run_fold_into_one_more() {
        let (now, mut queue) = (Instant::now(), Queue::default());
        queue.push("a", 1);
        assert_eq!(queue.start(now), Some(("a", 1)));
        (2..=9).for_each(|item| queue.push("a", item));
        assert_eq!(queue.start(now), None);
        queue.finish(&"a");
        assert_eq!(queue.start(now), Some(("a", 9)));
        assert_eq!(queue.waiting().count(), 0);
    }

    #[test]
    fn four_run_at_a_time_in_order_of_arrival() {
        let (now, mut queue) = (Instant::now(), Queue::default());
        (0..6).rev().for_each(|key| queue.push(key, ()));
        let started: Vec<_> = std::iter::from_fn(|| queue.start(now))
            .map(|(key, ())| key)
            .collect();
        assert_eq!(started, [5, 4, 3, 2]);
        queue.finish(&5);
        queue.push(5, ());
        assert_eq!(queue.start(now), Some((1, ())));
    }

    #[test]
    fn a_fresh_trigger_overtakes_a_deferred_one_and_never_the_reverse() {
        let (now, mut queue) = (Instant::now(), Queue::default());
        let later = now + Duration::from_secs(1);
        queue.defer("a", "retry", later);
        assert_eq!((queue.start(now), queue.next_wake()), (None, Some(later)));
        queue.push("a", "fresh");
        queue.defer("a", "retry", later);
        assert_eq!(queue.start(now), Some(("a", "fresh")));
    }
}
