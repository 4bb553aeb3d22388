//! Explains a value that fits no option of the new schema, by the option that comes closest.

use std::rc::Rc;

use itertools::Itertools;
use serde_json::Value;

use super::{Explainer, Lead, Sides, wording};
use crate::schema::formula::{Constraint, Opened, Term};
use crate::schema::solve::Solution;

const MAX_OPTIONS_EXPLAINED: usize = 8;

/// How far an option is from taking a value.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Distance {
    FailedParts(usize),
    /// This key tells the variants apart, and names another.
    OtherTag(Rc<str>),
    OtherType,
}

impl Explainer<'_> {
    pub(super) fn closest_option(
        &mut self,
        sides: Sides,
        choice: Term,
        mut options: Vec<Term>,
        solution: &Solution,
    ) -> Vec<Lead> {
        // The negated option of a condition is the case in which it does not apply.
        let conditions = Vec::from_iter(options.extract_if(.., |option| option.is_negated()));
        if let Solution::Example(value) = solution {
            let ranked = options.iter().map(|&it| (self.distance(it, value), it));
            let ranked = Vec::from_iter(ranked.sorted());
            match ranked.first() {
                Some((Distance::OtherType, _)) => {
                    return Vec::from_iter(Lead::of(solution, wording::lost_type));
                }
                Some((Distance::OtherTag(key), _)) => {
                    let lead = Lead::of(solution, |value| wording::lost_value(&value[&**key]));
                    let path = format!(".{key}");
                    return Vec::from_iter(lead.map(|lead| Lead { path, ..lead }));
                }
                _ => {}
            }
            let near = ranked
                .iter()
                .filter(|it| matches!(it.0, Distance::FailedParts(_)));
            options = near.map(|it| it.1).collect();
        } else {
            options.retain(|&option| self.overlaps(sides, option));
        }
        let mut refused = vec![sides.old, !choice];
        refused.extend(self.outcomes(sides.old, &conditions));
        let refused = Sides {
            old: self.solver.formulas.all(refused),
            ..sides
        };
        let explained = options.iter().take(MAX_OPTIONS_EXPLAINED).map(|&option| {
            let leads = self.piece(refused, option);
            let count = leads.iter().filter(|lead| lead.is_reported()).count();
            (count, option, leads)
        });
        match explained.min_by_key(|it| it.0) {
            // The differences from an unrelated variant would only mislead.
            Some((2.., option, _)) if options.len() > 1 && !self.overlaps(sides, option) => {
                Vec::new()
            }
            closest => closest.map(|it| it.2).unwrap_or_default(),
        }
    }

    /// What `old` itself asks on these conditions.
    fn outcomes(&mut self, old: Term, conditions: &[Term]) -> Vec<Term> {
        let mut outcomes = Vec::new();
        for part in self.solver.formulas.conjuncts(old) {
            if let Opened::Either(mut options) = self.solver.formulas.open(part)
                && options.extract_if(.., |it| conditions.contains(it)).count() > 0
            {
                outcomes.push(self.solver.formulas.any(options));
            }
        }
        outcomes
    }

    fn overlaps(&mut self, sides: Sides, option: Term) -> bool {
        !self.solver.ask(&[sides.old, option]).is_impossible()
    }

    fn distance(&mut self, option: Term, value: &Value) -> Distance {
        let mut failed = self.solver.formulas.conjuncts(option);
        failed.retain(|&part| self.solver.judge(part, value) == Some(false));
        let formulas = &self.solver.formulas;
        let is_tag = |term| {
            let is_one = |it: &Rc<_>| matches!(&**it, Constraint::Among(all) if all.len() == 1);
            formulas.demands(term).iter().any(is_one)
        };
        let distances = failed
            .iter()
            .map(|&part| match &**formulas.constraint(part) {
                Constraint::Kinds(_) => Distance::OtherType,
                Constraint::Property(key, term) if is_tag(*term) => Distance::OtherTag(key.clone()),
                _ => Distance::FailedParts(failed.len()),
            });
        distances.max().unwrap_or(Distance::FailedParts(0))
    }
}
