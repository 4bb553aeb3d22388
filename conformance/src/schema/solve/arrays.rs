//! Proposes an array.

use itertools::Itertools;
use serde_json::Value;

use super::branch::Gathered;
use super::{Solution, Solver};
use crate::schema::formula::{Constraint, Term};

const MAX_ITEMS: usize = 100_000;

/// What an array must be like.
struct Slots {
    /// The terms for each of the first items. The last entry is also for all that follow.
    terms: Vec<Vec<Term>>,
    least: usize,
    greatest: usize,
    /// So many items from this index on must satisfy the term.
    wanted: Vec<(usize, usize, Term)>,
}

impl Slots {
    fn of(gathered: &Gathered) -> Option<Self> {
        let (least, greatest) = gathered.span.sizes()?;
        let constraints = gathered.holding.iter().chain(&gathered.failing);
        let lengths = constraints.map(|constraint| match **constraint {
            Constraint::Item(index, _) => index + 1,
            Constraint::ItemsFrom(first, _) => first,
            _ => 0,
        });
        let mut slots = Slots {
            terms: vec![Vec::new(); lengths.max().unwrap_or(0) + 1],
            least,
            greatest,
            wanted: Vec::new(),
        };
        for constraint in &gathered.holding {
            match **constraint {
                Constraint::Item(index, item) => slots.terms[index].push(item),
                Constraint::ItemsFrom(first, item) => {
                    slots.terms[first..].iter_mut().for_each(|it| it.push(item));
                }
                Constraint::Contains(count, item) => slots.want(count, 0, item),
                _ => {}
            }
        }
        for constraint in &gathered.failing {
            match **constraint {
                Constraint::Item(index, item) => {
                    slots.terms[index].push(!item);
                    slots.least = slots.least.max(index + 1);
                }
                Constraint::ItemsFrom(first, item) => slots.want(1, first, !item),
                Constraint::Unique => slots.least = slots.least.max(2),
                _ => {}
            }
        }
        Some(slots)
    }

    fn want(&mut self, count: usize, first: usize, item: Term) {
        self.wanted.push((count, first, item));
        self.least = self.least.max(first + count);
    }

    fn at(&self, index: usize) -> &[Term] {
        &self.terms[index.min(self.terms.len() - 1)]
    }
}

impl Solver {
    pub(super) fn propose_array(&mut self, gathered: &Gathered) -> Solution {
        self.build_array(gathered)
            .map_or_else(|why| why, Solution::example)
    }

    fn build_array(&mut self, gathered: &Gathered) -> Result<Vec<Value>, Solution> {
        let mut slots = Slots::of(gathered).ok_or(Solution::Impossible)?;
        let mut all = slots.terms.iter();
        if let Some(index) = all.position(|terms| self.solve(terms.clone()).is_impossible()) {
            slots.greatest = slots.greatest.min(index);
        }
        if slots.least > slots.greatest || self.lacks_an_item(gathered, &slots) {
            return Err(Solution::Impossible);
        }
        let must_repeat = gathered.failing.iter().any(|it| **it == Constraint::Unique);
        let twins = must_repeat.then(|| self.twins(&slots)).transpose()?;
        if slots.least > MAX_ITEMS {
            return Err(Solution::too_large(MAX_ITEMS, "items"));
        }
        let mut items = self.place_wanted_items(&slots)?;
        if let Some((first, second)) = twins {
            items.extend((items.len()..=second).map(|index| slots.at(index).to_vec()));
            let both = [&items[first][..], &items[second]].concat();
            (items[first], items[second]) = (both.clone(), both);
        }
        let must_differ = gathered.holding.iter().any(|it| **it == Constraint::Unique);
        let (mut values, mut not_taken) = (Vec::new(), Vec::new());
        for terms in &items {
            let value = match self.solve([terms, &not_taken[..]].concat()) {
                Solution::Example(value) => self.copy(&value)?,
                // Items that are all alike have run out of values.
                Solution::Impossible if slots.terms.len() == 1 && slots.wanted.is_empty() => {
                    return Err(Solution::Impossible);
                }
                Solution::Impossible => return Err(Solution::not_found()),
                undecided => return Err(undecided),
            };
            if must_differ {
                not_taken.push(!self.formulas.equal_to(&value));
            }
            values.push(value);
        }
        Ok(values)
    }

    /// Whether some item that is wanted can stand nowhere, or is wanted more often than allowed.
    fn lacks_an_item(&mut self, gathered: &Gathered, slots: &Slots) -> bool {
        let caps = Vec::from_iter(gathered.failing.iter().filter_map(|it| match **it {
            Constraint::Contains(too_many, counted) => Some((too_many, counted)),
            _ => None,
        }));
        slots.wanted.iter().any(|&(count, first, item)| {
            let mut places = first..slots.greatest.min(slots.terms.len());
            places.all(|index| self.solve_with(slots.at(index), item).is_impossible())
                || caps.iter().any(|&(too_many, counted)| {
                    count >= too_many && self.solve(vec![item, !counted]).is_impossible()
                })
        })
    }

    /// Two places that can hold the same value.
    fn twins(&mut self, slots: &Slots) -> Result<(usize, usize), Solution> {
        let mut failures = Vec::new();
        let places = 0..slots.greatest.min(slots.terms.len() + 1);
        for [first, second] in places.array_combinations() {
            match self.solve([slots.at(first), slots.at(second)].concat()) {
                Solution::Example(_) => return Ok((first, second)),
                _ if !self.spend(1) => return Err(Solution::out_of_steps()),
                failure => failures.push(failure),
            }
        }
        Err(Solution::first_of(failures))
    }

    /// The terms for each item of the array, with those that are wanted as early as they fit.
    fn place_wanted_items(&mut self, slots: &Slots) -> Result<Vec<Vec<Term>>, Solution> {
        let mut items = Vec::from_iter((0..slots.least).map(|index| slots.at(index).to_vec()));
        self.spend(items.len());
        for &(count, first, item) in &slots.wanted {
            let end = items.len().max(slots.terms.len()) + count;
            let (mut missing, mut failures) = (count, Vec::new());
            for index in first..end.min(slots.greatest) {
                let terms = items.get(index).map_or(slots.at(index), Vec::as_slice);
                match self.solve_with(terms, item) {
                    Solution::Example(_) => missing -= 1,
                    failure => {
                        failures.push(failure);
                        continue;
                    }
                }
                items.extend((items.len()..=index).map(|index| slots.at(index).to_vec()));
                items[index].push(item);
                if missing == 0 {
                    break;
                }
            }
            if missing > 0 {
                failures.push(Solution::not_found());
                return Err(Solution::first_of(failures));
            }
        }
        Ok(items)
    }
}
