//! Triggers that wait for their run, as a state machine.
//!
//! A key has at most one run under way and one waiting, so a flood of triggers costs nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

const MAX_RUNNING: usize = 4;

pub struct Queue<K, T> {
    waiting: BTreeMap<K, Queued<T>>,
    running: BTreeSet<K>,
    arrivals: u64,
}

struct Queued<T> {
    item: T,
    arrival: u64,
    not_before: Option<Instant>,
}

impl<K, T> Default for Queue<K, T> {
    fn default() -> Self {
        Self {
            waiting: BTreeMap::new(),
            running: BTreeSet::new(),
            arrivals: 0,
        }
    }
}

impl<K: Ord + Clone, T> Queue<K, T> {
    /// Replaces what waits under `key`, and keeps its place in line.
    pub fn push(&mut self, key: K, item: T) {
        self.arrivals += 1;
        let arrival = self
            .waiting
            .get(&key)
            .map_or(self.arrivals, |waiting| waiting.arrival);
        self.waiting.insert(
            key,
            Queued {
                item,
                arrival,
                not_before: None,
            },
        );
    }

    /// Queues `item` for later, unless a newer trigger already waits under `key`.
    pub fn defer(&mut self, key: K, item: T, not_before: Instant) {
        self.arrivals += 1;
        self.waiting.entry(key).or_insert(Queued {
            item,
            arrival: self.arrivals,
            not_before: Some(not_before),
        });
    }

    /// The longest-waiting trigger that may start now. It counts as running until `finish`.
    pub fn start(&mut self, now: Instant, is_allowed: impl Fn(&K) -> bool) -> Option<(K, T)> {
        let due = self.startable().filter(|(key, waiting)| {
            waiting.not_before.is_none_or(|time| time <= now) && is_allowed(key)
        });
        let key = due.min_by_key(|(_, waiting)| waiting.arrival)?.0.clone();
        self.running.insert(key.clone());
        self.waiting
            .remove_entry(&key)
            .map(|(key, waiting)| (key, waiting.item))
    }

    pub fn finish(&mut self, key: &K) {
        self.running.remove(key);
    }

    /// Drops the waiting triggers that `is_unwanted` picks, and counts them.
    pub fn discard(&mut self, is_unwanted: impl Fn(&K) -> bool) -> usize {
        self.waiting
            .extract_if(.., |key, _| is_unwanted(key))
            .count()
    }

    pub fn remove(&mut self, key: &K) {
        self.waiting.remove(key);
    }

    pub fn waiting(&self) -> impl Iterator<Item = &K> {
        self.waiting.keys()
    }

    /// A trigger that is already due is waiting for something other than time.
    pub fn next_wake(&self, now: Instant) -> Option<Instant> {
        self.startable()
            .filter_map(|(_, waiting)| waiting.not_before)
            .filter(|&time| time > now)
            .min()
    }

    fn startable(&self) -> impl Iterator<Item = (&K, &Queued<T>)> {
        let has_room = self.running.len() < MAX_RUNNING;
        self.waiting
            .iter()
            .take_while(move |_| has_room)
            .filter(|(key, _)| !self.running.contains(key))
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn triggers_during_a_run_fold_into_one_more() {
        let (now, mut queue) = (Instant::now(), Queue::default());
        queue.push("a", 1);
        assert_eq!(queue.start(now, |_| true), Some(("a", 1)));
        (2..=9).for_each(|item| queue.push("a", item));
        assert_eq!(queue.start(now, |_| true), None);
        queue.finish(&"a");
        assert_eq!(queue.start(now, |_| true), Some(("a", 9)));
        assert_eq!(queue.waiting().count(), 0);
    }

    #[test]
    fn four_run_at_a_time_in_order_of_arrival() {
        let (now, mut queue) = (Instant::now(), Queue::default());
        (0..6).rev().for_each(|key| queue.push(key, ()));
        let started: Vec<_> = std::iter::from_fn(|| queue.start(now, |_| true))
            .map(|(key, ())| key)
            .collect();
        assert_eq!(started, [5, 4, 3, 2]);
        queue.finish(&5);
        queue.push(5, ());
        assert_eq!(queue.start(now, |_| true), Some((1, ())));
    }

    #[test]
    fn a_fresh_trigger_overtakes_a_deferred_one_and_never_the_reverse() {
        let (now, mut queue) = (Instant::now(), Queue::default());
        let later = now + Duration::from_secs(1);
        queue.defer("a", "retry", later);
        assert_eq!(
            (queue.start(now, |_| true), queue.next_wake(now)),
            (None, Some(later))
        );
        queue.push("a", "fresh");
        queue.defer("a", "retry", later);
        assert_eq!(queue.start(now, |_| true), Some(("a", "fresh")));
    }
}
