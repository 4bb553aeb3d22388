//! Says where and how a new schema refuses what an old one accepts.
//!
//! It takes the new schema apart, and asks the solver about each piece. Where that yields nothing,
//! the solver's answer about the whole is reported, so no refusal is lost on the way down.

mod choices;
mod members;
mod wording;

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use itertools::Itertools;
use serde_json::Value;

use super::formula::{Constraint, Opened, Remark, Scalar, Term, ValueKinds};
use super::solve::{MAX_NESTING, Solution, Solver};

const MAX_LEADS: usize = 1000;
/// What it costs to take a piece apart, besides the questions to the solver.
const STEPS_OF_A_PIECE: usize = 500;

/// Something that may be refused, in the value that is being compared.
#[derive(Clone)]
pub struct Lead {
    /// From that value on, as in `.mcp_servers[].name`.
    pub path: String,
    pub what: String,
    pub support: Support,
}

#[derive(Clone)]
pub enum Support {
    /// That whole value, in a form that is refused.
    Example(Rc<Value>),
    Undecided,
    /// The old schema leaves this open, by `x-free` or `x-only-with`.
    Waived,
    /// It is a lead from further up, met again in a recursive schema.
    Repeated,
}

impl Lead {
    /// `what` describes an example. Without one, the solver's reason is all that can be said.
    fn of(solution: &Solution, what: impl FnOnce(&Value) -> String) -> Option<Lead> {
        let (what, support) = match solution {
            Solution::Impossible => return None,
            Solution::Example(value) => (what(value), Support::Example(value.clone())),
            Solution::Undecided(why) => (why.to_string(), Support::Undecided),
        };
        let path = String::new();
        Some(Lead {
            path,
            what,
            support,
        })
    }

    fn silent(support: Support) -> Vec<Lead> {
        let (path, what) = Default::default();
        vec![Lead {
            path,
            what,
            support,
        }]
    }

    fn has_example(&self) -> bool {
        matches!(self.support, Support::Example(_))
    }

    fn is_reported(&self) -> bool {
        matches!(self.support, Support::Example(_) | Support::Undecided)
    }
}

/// Empty only if it is shown that `new` accepts all that `old` does, or all that it does not waive.
pub fn refusals(solver: &mut Solver, old: Term, new: Term) -> Vec<Lead> {
    let whole = solver.ask(&[old, !new]);
    let mut explainer = Explainer {
        solver,
        explained: HashMap::new(),
        depth: 0,
    };
    let mut leads = explainer.compare(old, new);
    let is_waived = leads.iter().any(|it| matches!(it.support, Support::Waived));
    let is_told = match whole {
        Solution::Example(_) => leads.iter().any(Lead::has_example),
        _ => leads.iter().any(Lead::is_reported),
    };
    if !is_told && !is_waived {
        leads.extend(Lead::of(&solver.ask(&[old, !new]), wording::lost_value));
    }
    leads.retain(Lead::is_reported);
    leads
}

struct Explainer<'s> {
    solver: &'s mut Solver,
    explained: HashMap<(Term, Term), Vec<Lead>>,
    depth: usize,
}

/// What the two schemas say of one value.
#[derive(Clone, Copy)]
struct Sides {
    /// The old schema, narrowed to the case at hand.
    old: Term,
    /// The whole of the new one, of which a piece is being looked at.
    new: Term,
}

impl Explainer<'_> {
    fn compare(&mut self, old: Term, new: Term) -> Vec<Lead> {
        let [old, new] = [old, new].map(|term| self.solver.formulas.follow(term));
        if let Some(leads) = self.explained.get(&(old, new)) {
            return leads.clone();
        }
        if self.depth >= MAX_NESTING {
            return Vec::from_iter(Lead::of(&Solution::too_deep(), wording::lost_value));
        }
        self.explained
            .insert((old, new), Lead::silent(Support::Repeated));
        self.depth += 1;
        let leads = self.case_by_case(old, new).into_iter();
        self.depth -= 1;
        // The cut keeps examples before doubts, and of those the nearest.
        let leads = leads
            .sorted_by_key(|it| (!it.has_example(), it.path.len()))
            .unique_by(|it| {
                (
                    it.path.clone(),
                    it.what.clone(),
                    std::mem::discriminant(&it.support),
                )
            });
        let leads = Vec::from_iter(leads.take(MAX_LEADS));
        self.explained.insert((old, new), leads.clone());
        leads
    }

    /// Takes one type, variant or listed value of the old schema at a time.
    fn case_by_case(&mut self, old: Term, new: Term) -> Vec<Lead> {
        let (mut leads, mut rest) = (Vec::new(), old);
        loop {
            let solution = self.solver.ask(&[rest, !new]);
            let Solution::Example(value) = &solution else {
                leads.extend(self.piece(Sides { old: rest, new }, new));
                return leads;
            };
            let mut case = self.case_of(old, value);
            let sides = Sides {
                old: self.solver.formulas.all([rest, case]),
                new,
            };
            let demands = self.solver.formulas.demands(sides.old);
            if demands
                .iter()
                .any(|it| matches!(**it, Constraint::Among(_)))
            {
                case = self.solver.formulas.among(Scalar::of(value));
                leads.extend(Lead::of(&solution, wording::lost_value));
            } else {
                leads.extend(self.piece(sides, new));
            }
            if leads.len() > MAX_LEADS || self.solver.is_exhausted() {
                let rest =
                    Solution::Undecided("the search stopped here, and may have missed more".into());
                leads.extend(Lead::of(&rest, wording::lost_value));
                return leads;
            }
            rest = self.solver.formulas.all([rest, !case]);
        }
    }

    /// The type of `value`, and the variants of `old` that it takes.
    fn case_of(&mut self, old: Term, value: &Value) -> Term {
        let kinds = match value {
            Value::Number(_) => ValueKinds::NUMBER,
            _ => ValueKinds::of(value),
        };
        let (mut taken, mut pending) = (vec![self.solver.formulas.kinds(kinds)], vec![old]);
        while let Some(term) = pending.pop() {
            for part in self.solver.formulas.conjuncts(term) {
                let mut variants = self.solver.formulas.variants(part).into_iter().flatten();
                let variant = variants.find(|&it| self.solver.judge(it, value) == Some(true));
                pending.extend(variant.filter(|it| !taken.contains(it)));
                taken.extend(variant);
            }
        }
        self.solver.formulas.all(taken)
    }

    /// The leads of one piece of the new schema.
    fn piece(&mut self, sides: Sides, piece: Term) -> Vec<Lead> {
        self.solver.spend(STEPS_OF_A_PIECE);
        let solution = self.solver.ask(&[sides.old, !piece]);
        let leads = match self.solver.formulas.open(piece) {
            _ if solution.is_impossible() => return Vec::new(),
            _ if self.solver.is_exhausted() => Vec::new(),
            Opened::Each(_) => self.each_part(sides, piece),
            Opened::Either(_) if piece.is_negated() => Vec::new(),
            Opened::Either(options) => self.closest_option(sides, piece, options, &solution),
            Opened::Holds(constraint) => self.constraint(sides, &constraint, &solution),
            Opened::Fails(_) => Vec::new(),
        };
        if !leads.is_empty() {
            return leads;
        }
        // What was too much at once may follow now from the answers about its parts.
        let solution = self.solver.ask(&[sides.old, !piece]);
        Vec::from_iter(Lead::of(&solution, wording::lost_value))
    }

    fn each_part(&mut self, mut sides: Sides, piece: Term) -> Vec<Lead> {
        let formulas = &self.solver.formulas;
        let kept = HashSet::<Term>::from_iter(formulas.conjuncts(sides.old));
        let changed = formulas
            .conjuncts(piece)
            .into_iter()
            .filter(|it| !kept.contains(it));
        let (types, others): (Vec<_>, Vec<_>) =
            changed.partition(|&it| matches!(**formulas.constraint(it), Constraint::Kinds(_)));
        let mut leads = Vec::new();
        for part in types {
            leads.extend(self.piece(sides, part));
            // No more need be said of a value whose type is refused.
            sides.old = self.solver.formulas.all([sides.old, part]);
        }
        // Negations all have the same wording, and a `oneOf` makes many.
        let (negations, others): (Vec<_>, Vec<_>) = others.iter().partition(|it| it.is_negated());
        for part in others {
            leads.extend(self.piece(sides, part));
        }
        let negations = self.solver.formulas.all(negations);
        let solution = self.solver.ask(&[sides.old, !negations]);
        leads.extend(Lead::of(&solution, wording::lost_value));
        leads
    }

    fn constraint(&mut self, sides: Sides, new: &Constraint, solution: &Solution) -> Vec<Lead> {
        let is_free = |remark| self.solver.formulas.remarks(sides.old, remark);
        let mut path = String::new();
        let what = match new {
            Constraint::Property(key, value) => return self.key(sides, key, *value, solution),
            &Constraint::Values { names, value } => return self.keys(sides, names, value),
            &Constraint::Item(index, item) => {
                return self.item(sides, index, &format!("[{index}]"), item, solution);
            }
            &Constraint::ItemsFrom(first, item) => return self.items(sides, first, item, solution),
            Constraint::Bound(_) if is_free(Remark::FreeRange) => {
                return Lead::silent(Support::Waived);
            }
            Constraint::Required(_) if is_free(Remark::FreeRequired) => {
                return Lead::silent(Support::Waived);
            }
            Constraint::Required(key) => {
                path = format!(".{key}");
                "the key is now required".into()
            }
            Constraint::Kinds(_) => return Vec::from_iter(Lead::of(solution, wording::lost_type)),
            Constraint::Bound(limit) => wording::narrower(self.solver, sides.old, *limit),
            Constraint::Among(_) => "now accepts only listed values".into(),
            Constraint::MultipleOf(divisor) => format!("must now be a multiple of {divisor}"),
            Constraint::Text(rule) => format!("{rule} refuses strings that were valid"),
            Constraint::Unique => "items must now be unique".into(),
            _ => return Vec::new(),
        };
        Vec::from_iter(Lead::of(solution, |_| what).map(|lead| Lead { path, ..lead }))
    }
}
