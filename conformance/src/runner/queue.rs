//! Decides which check may start next: its prerequisites are over, and the machine has room.

use std::collections::{HashMap, VecDeque};

use super::execution::Execution;
use crate::check::Check;
use crate::process::{cores, has_an_idle_core};
use crate::report::Row;

pub struct Queue<'c> {
    /// Each with the ids that it may still be waiting for.
    waiting: Vec<(&'c Check, Vec<&'c String>)>,
    second_tries: VecDeque<Turn<'c>>,
    /// How many of the running checks are waiting out a timeout, and how many are not.
    slow: usize,
    busy: usize,
    /// How many of the busy ones are second tries.
    repeating: usize,
    most_slow: usize,
    most_busy: usize,
}

pub struct Turn<'c> {
    pub check: &'c Check,
    pub first_try: Option<Execution>,
}

impl<'c> Queue<'c> {
    /// `room` is how many checks the target's pace lets run at once.
    pub fn new(plan: Vec<&'c Check>, room: usize) -> Self {
        let most_busy = (cores() * 6).min(24).min(room);
        let with_awaited = |check: &'c Check| (check, check.awaited().collect());
        Queue {
            waiting: plan.into_iter().map(with_awaited).collect(),
            second_tries: VecDeque::new(),
            slow: 0,
            busy: 0,
            repeating: 0,
            most_slow: (room - most_busy).max(room.div_ceil(2)),
            most_busy,
        }
    }

    pub fn is_over(&self) -> bool {
        self.waiting.is_empty() && self.second_tries.is_empty() && self.slow + self.busy == 0
    }

    /// Second tries run with little beside them, which holds everything up. So they wait until
    /// there are several, or until nothing else can start.
    pub fn next(&mut self, done: &HashMap<&str, Row>) -> Option<Turn<'c>> {
        let few = self.most_busy.div_ceil(4);
        let is_their_turn = self.repeating > 0 || self.second_tries.len() >= self.most_busy;
        let mut ready = (self.waiting.iter_mut().enumerate())
            .filter_map(|(index, (own, awaited))| {
                while awaited
                    .pop_if(|id| done.contains_key(id.as_str()))
                    .is_some()
                {}
                awaited.is_empty().then_some((index, own.slow))
            })
            .peekable();
        let has_room =
            |sure: usize, most: usize| self.busy < sure || (self.busy < most && has_an_idle_core());
        if !self.second_tries.is_empty() && (is_their_turn || ready.peek().is_none()) {
            let turn = has_room(few, self.most_busy).then(|| self.second_tries.pop_front())??;
            (self.busy, self.repeating) = (self.busy + 1, self.repeating + 1);
            return Some(turn);
        }
        // While a core is idle, half as many again may start.
        let sure = if self.repeating > 0 {
            few
        } else {
            self.most_busy
        };
        let takes_busy = has_room(sure, self.most_busy * 3 / 2);
        let takes_slow = self.slow < self.most_slow && (self.repeating == 0 || takes_busy);
        let (index, _) = ready.find(|&(_, slow)| if slow { takes_slow } else { takes_busy })?;
        let (check, _) = self.waiting.remove(index);
        *self.running_like(check) += 1;
        Some(Turn {
            check,
            first_try: None,
        })
    }

    pub fn leave(&mut self, check: &Check, was_a_second_try: bool) {
        match was_a_second_try {
            true => (self.busy, self.repeating) = (self.busy - 1, self.repeating - 1),
            false => *self.running_like(check) -= 1,
        }
    }

    pub fn try_again(&mut self, check: &'c Check, first_try: Execution) {
        let first_try = Some(first_try);
        self.second_tries.push_back(Turn { check, first_try });
    }

    fn running_like(&mut self, check: &Check) -> &mut usize {
        if check.slow {
            &mut self.slow
        } else {
            &mut self.busy
        }
    }
}
