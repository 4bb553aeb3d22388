//! Proposes a number.

use std::rc::Rc;

use itertools::Itertools;
use serde_json::Value;

use super::branch::Gathered;
use super::evaluate::every;
use super::{Solution, Solver};
use crate::schema::formula::{Constraint, Exact, NumberLimit, Ratio, Span, ValueKinds};

const MAX_TRIES: usize = 2000;

impl Solver {
    pub(super) fn propose_number(&mut self, gathered: &Gathered) -> Solution {
        let is_whole = gathered.kind != ValueKinds::FRACTION;
        // Each number that is asked for is a multiple of this.
        let step = divisors(&gathered.holding)
            .chain(is_whole.then_some(Ratio(1, 1)))
            .reduce(|so_far, it| so_far.least_common_multiple(it).unwrap_or(so_far));
        let mut barred = divisors(&gathered.failing).chain((!is_whole).then_some(Ratio(1, 1)));
        let is_barred = |step: Ratio| barred.any(|it| step.is_multiple_of(it) == Some(true));
        if gathered.span.is_empty() || step.is_some_and(is_barred) {
            return Solution::Impossible;
        }
        let (candidates, are_all) = match step {
            Some(Ratio(step, 1)) => whole_numbers(gathered.span, step),
            _ => fractions(gathered.span, step),
        };
        let tries = candidates.into_iter().map(|number| {
            let value = number.written_as(gathered.kind);
            match self.fits(gathered, &value) {
                // It may have been rounded, or be too large to be written as an integer.
                _ if Exact::of(&value) != Some(number) => Solution::not_found(),
                Some(true) if is_whole && ValueKinds::of(&value) != gathered.kind => {
                    Solution::not_found()
                }
                Some(true) if ValueKinds::of(&value) == gathered.kind => Solution::example(value),
                Some(_) => Solution::Impossible,
                None => Solution::not_found(),
            }
        });
        Solution::first_of(tries.chain((!are_all).then(Solution::not_found)))
    }

    /// Whether a number or a string meets what was gathered, apart from what is not understood.
    pub(super) fn fits(&mut self, gathered: &Gathered, value: &Value) -> Option<bool> {
        let ends = [gathered.span.lower, gathered.span.upper].into_iter();
        let bounds = Vec::from_iter(ends.flatten().map(|it| Rc::new(Constraint::Bound(it))));
        let holding = bounds.iter().chain(&gathered.holding).map(|it| (it, true));
        let all = holding.chain(gathered.failing.iter().map(|it| (it, false)));
        let read = all.filter(|(constraint, _)| !matches!(***constraint, Constraint::Unread(..)));
        every(read.map(|(constraint, holds)| {
            self.spend(1);
            Some(self.meets(constraint, value)? == holds)
        }))
    }
}

fn divisors(constraints: &[Rc<Constraint>]) -> impl Iterator<Item = Ratio> {
    constraints.iter().filter_map(|it| match **it {
        Constraint::MultipleOf(divisor) => divisor.ratio(),
        _ => None,
    })
}

/// Multiples of `step` from the one nearest to zero outward, and whether the span has no other.
fn whole_numbers(span: Span, step: i128) -> (Vec<Exact>, bool) {
    let least = span.lower.and_then(NumberLimit::last_whole);
    let greatest = span.upper.and_then(NumberLimit::last_whole);
    let first = least.map_or(i128::MIN, |least| -(-least).div_euclid(step));
    let last = greatest.map_or(i128::MAX, |greatest| greatest.div_euclid(step));
    let start = 0.max(first).min(last);
    let outward = (start..=last).interleave((first..start).rev());
    let mut numbers = Vec::from_iter(outward.take(MAX_TRIES).map(|it| Exact::whole(it * step)));
    let are_all = numbers.len() < MAX_TRIES;
    // Past 64 bits only some integers can be written.
    numbers.extend(near_the_ends(span).filter(|number| number.is_whole()));
    (numbers, are_all)
}

/// Some numbers in the span, and whether it has no other.
fn fractions(span: Span, step: Option<Ratio>) -> (Vec<Exact>, bool) {
    let [lower, upper] = [span.lower, span.upper].map(|end| end.map(|limit| limit.at));
    if let Some(only) = lower.filter(|_| lower == upper) {
        return (vec![only], true);
    }
    let least = lower.map_or(f64::MIN, |at| at.nearest);
    let greatest = upper.map_or(f64::MAX, |at| at.nearest);
    let start = 0_f64.max(least).min(greatest);
    let steps = match step {
        Some(step) => vec![step],
        None => [2, 10, 1000, 1_000_000].map(|parts| Ratio(1, parts)).into(),
    };
    let multiples = steps.into_iter().flat_map(|Ratio(above, below)| {
        let (above, below) = (above as f64, below as f64);
        let nearest = (start * below / above).round();
        let offsets = (0..20).flat_map(|offset| [offset, -offset]).map(f64::from);
        offsets.map(move |offset| (nearest + offset) * above / below)
    });
    let numbers = multiples.chain([least / 2.0 + greatest / 2.0]);
    let numbers = numbers.filter_map(|number| Exact::of(&number.into()));
    (numbers.chain(near_the_ends(span)).collect(), false)
}

fn near_the_ends(span: Span) -> impl Iterator<Item = Exact> {
    let ends = [span.lower, span.upper].into_iter().flatten();
    ends.map(|limit| limit.at.nearest)
        .flat_map(|at| [at, at.next_up(), at.next_down()])
        .filter_map(|number| Exact::of(&number.into()))
}
