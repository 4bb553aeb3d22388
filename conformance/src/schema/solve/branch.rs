//! One way through a formula's choices, as far as they have been made.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use serde_json::Value;

use super::Solver;
use crate::schema::formula::{Constraint, Opened, Span, Term, ValueKinds};

#[derive(Clone)]
pub struct Branch {
    pub kinds: ValueKinds,
    assumed: BTreeSet<Term>,
    /// Each with whether it holds or fails.
    constraints: Vec<(Rc<Constraint>, bool)>,
    /// The terms that leave a choice, each with its options that are still open.
    choices: Vec<(Term, Vec<Term>)>,
}

/// The constraints of a branch that bear on its one kind of value.
pub struct Gathered {
    pub kind: ValueKinds,
    pub span: Span,
    pub keys: BTreeMap<Rc<str>, KeyRules>,
    /// The other constraints that hold, and those that fail.
    pub holding: Vec<Rc<Constraint>>,
    pub failing: Vec<Rc<Constraint>>,
}

#[derive(Clone, Default)]
pub struct KeyRules {
    pub is_required: bool,
    pub is_forbidden: bool,
    pub value: Vec<Term>,
}

impl Branch {
    pub fn new() -> Self {
        Branch {
            kinds: ValueKinds::ALL,
            assumed: BTreeSet::new(),
            constraints: Vec::new(),
            choices: Vec::new(),
        }
    }

    pub fn of_kind(&self, kind: ValueKinds) -> Self {
        Branch {
            kinds: kind,
            ..self.clone()
        }
    }

    pub fn size(&self) -> usize {
        1 + self.assumed.len()
    }

    /// All the values that can be meant, if they are few.
    pub fn listed_values(&self) -> Option<Vec<Value>> {
        match self.kinds {
            ValueKinds::NULL => return Some(vec![Value::Null]),
            ValueKinds::BOOLEAN => return Some(vec![false.into(), true.into()]),
            _ => {}
        }
        let lists = self
            .constraints
            .iter()
            .filter_map(|it| match (&*it.0, it.1) {
                (Constraint::Among(scalars), true) => Some(scalars),
                _ => None,
            });
        let shortest = lists.min_by_key(|scalars| scalars.len())?.iter();
        Some(
            shortest
                .filter_map(|it| it.written_as(self.kinds))
                .collect(),
        )
    }

    pub fn gather(&self) -> Gathered {
        let mut gathered = Gathered {
            kind: self.kinds,
            span: Span::default(),
            keys: BTreeMap::new(),
            holding: Vec::new(),
            failing: Vec::new(),
        };
        let bears = |it: &&(Rc<Constraint>, bool)| it.0.concerns().meets(self.kinds);
        for (constraint, holds) in self.constraints.iter().filter(bears) {
            match (&**constraint, holds) {
                (Constraint::Bound(limit), true) => gathered.span.narrow(*limit),
                (Constraint::Bound(limit), false) => gathered.span.narrow(limit.opposite()),
                (Constraint::Required(key), true) => gathered.key(key).is_required = true,
                (Constraint::Required(key), false) => gathered.key(key).is_forbidden = true,
                (Constraint::Property(key, value), true) => gathered.key(key).value.push(*value),
                (Constraint::Property(key, value), false) => {
                    gathered.key(key).is_required = true;
                    gathered.key(key).value.push(!*value);
                }
                (_, true) => gathered.holding.push(constraint.clone()),
                (_, false) => gathered.failing.push(constraint.clone()),
            }
        }
        gathered
    }

    /// The options of the choice that is best made next. First comes how the goal's negated schema
    /// is to fail, and then which variant is meant, since those settle most of the others.
    pub fn take_choice(&mut self, goal: &[Term]) -> Option<Vec<Term>> {
        let rank = |(term, options): &(Term, Vec<Term>)| match term.is_negated() {
            true if goal.contains(term) => (0, options.len()),
            false if !options.iter().any(|it| it.is_negated()) => (1, options.len()),
            false => (2, options.len()),
            true => (3, options.len()),
        };
        let best = (0..self.choices.len()).min_by_key(|&index| rank(&self.choices[index]))?;
        Some(self.choices.swap_remove(best).1)
    }
}

impl Gathered {
    fn key(&mut self, key: &Rc<str>) -> &mut KeyRules {
        self.keys.entry(key.clone()).or_default()
    }
}

impl Solver {
    /// Adds `term` to the branch. False if that is plainly impossible.
    pub(super) fn assume(&mut self, branch: &mut Branch, term: Term) -> bool {
        self.spend(1);
        if branch.assumed.contains(&!term) {
            return false;
        }
        if !branch.assumed.insert(term) {
            return true;
        }
        match self.formulas.open(term) {
            Opened::Each(parts) => return parts.iter().all(|&part| self.assume(branch, part)),
            Opened::Either(options) if options.is_empty() => return false,
            Opened::Either(options) => branch.choices.push((term, options)),
            Opened::Holds(constraint) | Opened::Fails(constraint) => {
                branch.kinds = branch.kinds & kinds_that_allow(&constraint, !term.is_negated());
                branch.constraints.push((constraint, !term.is_negated()));
            }
        }
        branch.kinds != ValueKinds::NONE
    }

    /// Drops the choices that are met and the options that cannot be, and takes each option that
    /// is left alone. Returns how many it took, or `None` if a choice has no option left.
    pub(super) fn make_forced_choices(
        &mut self,
        branch: &mut Branch,
        gathered: &Gathered,
    ) -> Option<usize> {
        let mut taken = 0;
        let mut known = BTreeMap::new();
        for (term, mut options) in std::mem::take(&mut branch.choices) {
            let mut rules_out = |term| self.rules_out(branch, gathered, term, &mut known);
            if options.iter().any(|&option| rules_out(!option)) {
                continue;
            }
            options.retain(|&option| !rules_out(option));
            match options[..] {
                [] => return None,
                [only] => taken += self.assume(branch, only).then_some(1)?,
                _ => branch.choices.push((term, options)),
            }
        }
        Some(taken)
    }

    /// A quick test, which may miss that `term` cannot hold in this branch.
    fn rules_out(
        &mut self,
        branch: &Branch,
        gathered: &Gathered,
        term: Term,
        known: &mut BTreeMap<Term, bool>,
    ) -> bool {
        if branch.assumed.contains(&!term) {
            return true;
        }
        if let Some(&answer) = known.get(&term) {
            return answer;
        }
        if !self.spend(1) {
            return false;
        }
        let opened = self.formulas.open(term);
        let mut rules_out = |&part: &Term| self.rules_out(branch, gathered, part, known);
        let answer = match opened {
            Opened::Each(parts) => parts.iter().any(&mut rules_out),
            Opened::Either(options) => options.iter().all(&mut rules_out),
            Opened::Holds(constraint) | Opened::Fails(constraint) => {
                self.contradicts(gathered, &constraint, !term.is_negated())
            }
        };
        known.insert(term, answer);
        answer
    }

    fn contradicts(&mut self, gathered: &Gathered, constraint: &Constraint, holds: bool) -> bool {
        if !kinds_that_allow(constraint, holds).meets(gathered.kind) {
            return true;
        }
        match constraint {
            _ if !constraint.concerns().meets(gathered.kind) => false,
            Constraint::Bound(limit) => {
                let mut span = gathered.span;
                span.narrow(if holds { *limit } else { limit.opposite() });
                span.is_empty()
            }
            _ => self.contradicts_keys(gathered, constraint, holds),
        }
    }
}

/// The kinds of value for which the constraint can hold, or else can fail.
fn kinds_that_allow(constraint: &Constraint, holds: bool) -> ValueKinds {
    match (constraint, holds) {
        (Constraint::Kinds(kinds), true) => *kinds,
        (Constraint::Kinds(kinds), false) => !*kinds,
        (Constraint::Among(_), true) => !(ValueKinds::OBJECT | ValueKinds::ARRAY),
        (_, true) => ValueKinds::ALL,
        (_, false) => constraint.concerns(),
    }
}
