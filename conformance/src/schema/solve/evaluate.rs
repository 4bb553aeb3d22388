//! Whether a value satisfies a term. `None` throughout means that it cannot be told.

use std::collections::HashMap;
use std::ptr;

use itertools::Itertools;
use serde_json::Value;

use super::Solver;
use crate::schema::formula::{Constraint, Exact, Scalar, Term, ValueKinds};

impl Solver {
    pub(super) fn holds(&mut self, term: Term, value: &Value) -> Option<bool> {
        Evaluation::by(self).holds(term, value)
    }

    pub(super) fn all_hold(&mut self, terms: &[Term], value: &Value) -> Option<bool> {
        Evaluation::by(self).all_hold(terms, value)
    }

    /// `value` is of a kind that the constraint concerns.
    pub(super) fn meets(&mut self, constraint: &Constraint, value: &Value) -> Option<bool> {
        Evaluation::by(self).meets(constraint, value)
    }
}

struct Evaluation<'s> {
    solver: &'s mut Solver,
    /// For the arrays and objects within the value. Each variant of a recursive schema asks again.
    known: HashMap<(Term, *const Value), Option<bool>>,
}

impl<'s> Evaluation<'s> {
    fn by(solver: &'s mut Solver) -> Self {
        let known = HashMap::new();
        Evaluation { solver, known }
    }

    fn holds(&mut self, term: Term, value: &Value) -> Option<bool> {
        if !self.solver.spend(1) {
            return None;
        }
        let constraint = self.solver.formulas.constraint(term).clone();
        if !constraint.concerns().meets(ValueKinds::of(value)) {
            return Some(!term.is_negated());
        }
        let place = (value.is_array() || value.is_object()).then_some((term, ptr::from_ref(value)));
        if let Some(&answer) = place.and_then(|place| self.known.get(&place)) {
            return answer;
        }
        let answer = self
            .meets(&constraint, value)
            .map(|is_met| is_met != term.is_negated());
        self.known.extend(place.map(|place| (place, answer)));
        answer
    }

    fn all_hold(&mut self, terms: &[Term], value: &Value) -> Option<bool> {
        every(terms.iter().map(|&term| self.holds(term, value)))
    }

    fn meets(&mut self, constraint: &Constraint, value: &Value) -> Option<bool> {
        let items = value.as_array().map_or(&[][..], Vec::as_slice);
        match constraint {
            Constraint::All(parts) => self.all_hold(parts, value),
            Constraint::Any(options) => {
                every(options.iter().map(|&it| self.holds(!it, value))).map(|none| !none)
            }
            Constraint::Link(meaning) => self.holds(*meaning, value),
            Constraint::Kinds(kinds) => Some(kinds.meets(ValueKinds::of(value))),
            Constraint::Among(scalars) => {
                Some(Scalar::of(value).is_some_and(|it| scalars.contains(&it)))
            }
            Constraint::Bound(limit) => Some(limit.admits(amount(value)?)),
            Constraint::MultipleOf(divisor) => {
                Exact::of(value)?.ratio()?.is_multiple_of(divisor.ratio()?)
            }
            Constraint::Text(rule) => self
                .solver
                .formulas
                .text_test(rule)
                .accepts(value.as_str()?),
            Constraint::Required(key) => Some(value.get(&**key).is_some()),
            Constraint::Property(key, term) => match value.get(&**key) {
                Some(member) => self.holds(*term, member),
                None => Some(true),
            },
            Constraint::Values { names, value: term } => {
                every(value.as_object()?.iter().map(|(key, member)| {
                    match self.holds(*names, &key.as_str().into()) {
                        Some(false) => Some(true),
                        Some(true) => self.holds(*term, member),
                        None => self.holds(*term, member).filter(|&holds| holds),
                    }
                }))
            }
            Constraint::Item(index, term) => match items.get(*index) {
                Some(item) => self.holds(*term, item),
                None => Some(true),
            },
            Constraint::ItemsFrom(first, term) => {
                every(items.iter().skip(*first).map(|it| self.holds(*term, it)))
            }
            Constraint::Contains(least, term) => {
                let matches = items
                    .iter()
                    .map(|it| self.holds(*term, it).map(usize::from));
                Some(matches.sum::<Option<usize>>()? >= *least)
            }
            Constraint::Unique => {
                let mut terms = items.iter().map(|item| self.solver.formulas.equal_to(item));
                Some(terms.all_unique())
            }
            Constraint::Note(_) => Some(true),
            Constraint::Unread(..) => None,
        }
    }
}

fn amount(value: &Value) -> Option<Exact> {
    match value {
        Value::String(text) => Some(text.chars().count().into()),
        Value::Array(items) => Some(items.len().into()),
        Value::Object(members) => Some(members.len().into()),
        number => Exact::of(number),
    }
}

/// One that fails settles it, whatever the others are.
pub fn every(answers: impl Iterator<Item = Option<bool>>) -> Option<bool> {
    let mut so_far = Some(true);
    for answer in answers {
        match answer {
            Some(false) => return answer,
            Some(true) => {}
            None => so_far = None,
        }
    }
    so_far
}
