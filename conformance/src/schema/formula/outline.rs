//! What a term says on its face. Reports are worded from this, and no proof rests on it.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use super::{ANYTHING, Constraint, Formulas, NOTHING, Opened, Remark, Scalar, Term, ValueKinds};

const MAX_ALTERNATIVES: usize = 500;

/// A place within an object or an array.
#[derive(Clone, Copy)]
pub enum Inner<'k> {
    Key(&'k str),
    Index(usize),
}

impl Formulas {
    /// The terms that must all hold, none of which is itself such a list.
    pub fn conjuncts(&self, term: Term) -> Vec<Term> {
        self.leaves(term, false)
    }

    /// The constraints that hold whichever way it is met.
    pub fn demands(&self, term: Term) -> Vec<Rc<Constraint>> {
        self.stated(self.leaves(term, false))
    }

    /// The constraints that hold in some way to meet it.
    pub fn mentions(&self, term: Term) -> Vec<Rc<Constraint>> {
        self.stated(self.leaves(term, true))
    }

    fn stated(&self, terms: Vec<Term>) -> Vec<Rc<Constraint>> {
        let stated = terms.into_iter().filter(|term| !term.is_negated());
        stated.map(|term| self.constraint(term).clone()).collect()
    }

    fn leaves(&self, term: Term, into_choices: bool) -> Vec<Term> {
        let (mut leaves, mut seen, mut pending) = (Vec::new(), HashSet::new(), vec![term]);
        while let Some(term) = pending.pop() {
            match self.open(term) {
                _ if !seen.insert(term) => {}
                Opened::Each(parts) => pending.extend(parts.iter().rev()),
                Opened::Either(parts) if into_choices => pending.extend(parts.iter().rev()),
                _ => leaves.push(term),
            }
        }
        leaves
    }

    pub fn remarks(&self, term: Term, remark: Remark) -> bool {
        self.demands(term)
            .contains(&Constraint::Note(remark).into())
    }

    pub fn named_keys(&self, term: Term) -> BTreeSet<Rc<str>> {
        let key = |constraint: &Rc<Constraint>| match &**constraint {
            Constraint::Property(key, _) => Some(key.clone()),
            _ => None,
        };
        self.mentions(term).iter().filter_map(key).collect()
    }

    /// Whether `x-only-with` lets the key with this schema go, from an object that is now `holder`.
    pub fn is_excused(&self, schema: Term, holder: Term) -> bool {
        self.demands(schema).iter().any(|constraint| {
            matches!(&**constraint, Constraint::Note(Remark::OnlyWith(sibling))
                if !self.named_keys(holder).contains(sibling))
        })
    }

    /// The options of an `anyOf` or a `oneOf`. A condition has none, which is told by an option
    /// that is a negation, and nor has the rule for a key that may be unevaluated.
    pub fn variants(&self, term: Term) -> Option<Vec<Term>> {
        let is_variant = |&option: &Term| {
            !option.is_negated() && !matches!(**self.constraint(option), Constraint::Values { .. })
        };
        match self.open(term) {
            Opened::Either(options) if !term.is_negated() => {
                options.iter().all(is_variant).then_some(options)
            }
            _ => None,
        }
    }

    /// The term with its variants multiplied out, as far as they are few, and without negations.
    pub fn alternatives(&mut self, term: Term) -> Vec<Term> {
        let (mut done, mut pending) = (Vec::new(), vec![term]);
        let mut room = MAX_ALTERNATIVES;
        while let Some(term) = pending.pop() {
            let mut parts = self.conjuncts(term);
            parts.retain(|&part| !part.is_negated() || part == NOTHING);
            let mut choices = parts.iter().map(|&part| self.variants(part)).enumerate();
            let choice = choices.find_map(|(index, variants)| Some((index, variants?)));
            match choice.filter(|(_, variants)| variants.len() <= room) {
                None => done.push(self.all(parts)),
                Some((index, variants)) => {
                    room -= variants.len();
                    for variant in variants {
                        parts[index] = variant;
                        pending.push(self.all(parts.clone()));
                    }
                }
            }
        }
        done
    }

    /// What `term` asks of the value at `inner`, or less.
    pub fn within(&mut self, term: Term, inner: Inner) -> Term {
        self.project(term, inner, &mut HashMap::new())
    }

    fn project(&mut self, term: Term, inner: Inner, known: &mut HashMap<Term, Term>) -> Term {
        if let Some(&projected) = known.get(&term) {
            return projected;
        }
        let mut each = |parts: Vec<Term>, formulas: &mut Self| {
            Vec::from_iter(parts.iter().map(|&it| formulas.project(it, inner, known)))
        };
        let projected = match self.open(term) {
            Opened::Each(parts) => {
                let parts = each(parts, self);
                self.all(parts)
            }
            Opened::Either(options) => {
                let options = each(options, self);
                self.any(options)
            }
            Opened::Fails(_) => return ANYTHING,
            Opened::Holds(constraint) => return self.asked_at(&constraint, inner),
        };
        known.insert(term, projected);
        projected
    }

    fn asked_at(&mut self, constraint: &Constraint, inner: Inner) -> Term {
        use Constraint::*;
        match (constraint, inner) {
            (Among(_), _) => NOTHING,
            (Kinds(kinds), Inner::Key(_)) if !kinds.meets(ValueKinds::OBJECT) => NOTHING,
            (Kinds(kinds), Inner::Index(_)) if !kinds.meets(ValueKinds::ARRAY) => NOTHING,
            (Property(name, value), Inner::Key(key)) if **name == *key => *value,
            (&Values { names, value }, Inner::Key(key)) if self.selects(names, key) => value,
            (&Item(at, item), Inner::Index(index)) if at == index => item,
            (&ItemsFrom(first, item), Inner::Index(index)) if first <= index => item,
            _ => ANYTHING,
        }
    }

    /// Whether a list of keys and patterns, or of their negations, takes in `key`.
    fn selects(&mut self, names: Term, key: &str) -> bool {
        self.conjuncts(names).into_iter().all(|part| {
            let holds = match &*self.constraint(part).clone() {
                Constraint::Among(keys) => Some(keys.contains(&Scalar::String(key.into()))),
                Constraint::Text(rule) => self.text_test(rule).accepts(key),
                _ => None,
            };
            holds == Some(!part.is_negated())
        })
    }
}
