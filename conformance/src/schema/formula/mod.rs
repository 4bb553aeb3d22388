//! Schemas of any draft as formulas over a few constraints. Equal formulas are stored once, so
//! what two schemas have in common is the same [`Term`] in both.

mod kinds;
mod number;
mod outline;
mod text;

use std::collections::{BTreeSet, HashMap};
use std::ops::Not;
use std::rc::Rc;

use serde_json::Value;

pub use kinds::ValueKinds;
pub use number::{Exact, Measure, NumberLimit, Ratio, Span};
pub use outline::Inner;
pub use text::{TextRule, TextTest};

/// A stored constraint, or its negation.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Term(usize);

pub const ANYTHING: Term = Term(0);
pub const NOTHING: Term = Term(1);

impl Term {
    pub fn is_negated(self) -> bool {
        self.0 & 1 == 1
    }
}

impl Not for Term {
    type Output = Term;

    fn not(self) -> Term {
        Term(self.0 ^ 1)
    }
}

/// As in JSON Schema, a constraint on one kind of value holds for every other kind.
#[derive(Debug, PartialEq, Eq, Hash)]
pub enum Constraint {
    All(Vec<Term>),
    Any(Vec<Term>),
    /// Stands for a term that contains it.
    Link(Term),
    Kinds(ValueKinds),
    Among(BTreeSet<Scalar>),
    Bound(NumberLimit),
    MultipleOf(Exact),
    Text(TextRule),
    Required(Rc<str>),
    Property(Rc<str>, Term),
    /// Each key that satisfies `names` has a value that satisfies `value`.
    Values {
        names: Term,
        value: Term,
    },
    Item(usize, Term),
    ItemsFrom(usize, Term),
    /// At least so many items satisfy the term.
    Contains(usize, Term),
    Unique,
    /// Always holds.
    Note(Remark),
    /// A use of this keyword that is not understood. The number tells it from every other.
    Unread(&'static str, usize),
}

/// What a schema says beyond which values it accepts.
#[derive(Debug, PartialEq, Eq, Hash)]
pub enum Remark {
    Closed,
    FreeRange,
    FreeRequired,
    OnlyWith(Rc<str>),
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Scalar {
    Null,
    Boolean(bool),
    Number(Exact),
    String(Rc<str>),
}

impl Scalar {
    pub fn of(value: &Value) -> Option<Self> {
        match value {
            Value::Null => Some(Scalar::Null),
            Value::Bool(flag) => Some(Scalar::Boolean(*flag)),
            Value::Number(_) => Exact::of(value).map(Scalar::Number),
            Value::String(text) => Some(Scalar::String(text.as_str().into())),
            Value::Array(_) | Value::Object(_) => None,
        }
    }

    /// This value, if it can be written as one of `kind`.
    pub fn written_as(&self, kind: ValueKinds) -> Option<Value> {
        let value = match self {
            Scalar::Null => Value::Null,
            Scalar::Boolean(flag) => Value::Bool(*flag),
            Scalar::Number(number) => number.written_as(kind),
            Scalar::String(text) => Value::from(&**text),
        };
        (ValueKinds::of(&value) == kind).then_some(value)
    }
}

impl Constraint {
    /// The kinds of value that can fail it.
    pub fn concerns(&self) -> ValueKinds {
        use Constraint::*;
        match self {
            All(_) | Any(_) | Link(_) | Kinds(_) | Among(_) | Unread(..) => ValueKinds::ALL,
            Bound(limit) => limit.measure.kinds(),
            MultipleOf(_) => ValueKinds::NUMBER,
            Text(_) => ValueKinds::STRING,
            Required(_) | Property(..) | Values { .. } => ValueKinds::OBJECT,
            Item(..) | ItemsFrom(..) | Contains(..) | Unique => ValueKinds::ARRAY,
            Note(_) => ValueKinds::NONE,
        }
    }
}

/// A term, with its negation moved inward.
pub enum Opened {
    Each(Vec<Term>),
    Either(Vec<Term>),
    Holds(Rc<Constraint>),
    Fails(Rc<Constraint>),
}

pub struct Formulas {
    stored: Vec<Rc<Constraint>>,
    terms: HashMap<Rc<Constraint>, Term>,
    text_tests: HashMap<TextRule, Rc<TextTest>>,
}

impl Formulas {
    pub fn new() -> Self {
        Formulas {
            stored: vec![Rc::new(Constraint::All(Vec::new()))],
            terms: HashMap::new(),
            text_tests: HashMap::new(),
        }
    }

    pub fn term(&mut self, constraint: Constraint) -> Term {
        if let Some(&term) = self.terms.get(&constraint) {
            return term;
        }
        let constraint = Rc::new(constraint);
        let term = self.store(constraint.clone());
        self.terms.insert(constraint, term);
        term
    }

    fn store(&mut self, constraint: Rc<Constraint>) -> Term {
        self.stored.push(constraint);
        Term((self.stored.len() - 1) << 1)
    }

    pub fn unread(&mut self, keyword: &'static str) -> Term {
        self.term(Constraint::Unread(keyword, self.stored.len()))
    }

    /// A term to use now, and to [`define`](Self::define) later.
    pub fn declare(&mut self) -> Term {
        self.store(Rc::new(Constraint::Link(NOTHING)))
    }

    pub fn define(&mut self, declared: Term, meaning: Term) {
        self.stored[declared.0 >> 1] = Rc::new(Constraint::Link(meaning));
    }

    pub fn all(&mut self, terms: impl IntoIterator<Item = Term>) -> Term {
        self.join(terms, ANYTHING, Constraint::All)
    }

    pub fn any(&mut self, terms: impl IntoIterator<Item = Term>) -> Term {
        self.join(terms, NOTHING, Constraint::Any)
    }

    fn join(
        &mut self,
        terms: impl IntoIterator<Item = Term>,
        neutral: Term,
        junction: fn(Vec<Term>) -> Constraint,
    ) -> Term {
        /// A longer list stays whole, or a chain of lists would take quadratic room.
        const MAX_MERGED: usize = 1000;
        let mut parts = BTreeSet::new();
        for term in terms.into_iter().filter(|&term| term != neutral) {
            match (&**self.constraint(term), neutral) {
                _ if term == !neutral => return term,
                (Constraint::All(inner), ANYTHING) | (Constraint::Any(inner), NOTHING)
                    if !term.is_negated() && inner.len() <= MAX_MERGED =>
                {
                    parts.extend(inner)
                }
                _ => parts.extend([term]),
            }
        }
        match Vec::from_iter(parts) {
            parts if parts.len() > 1 => self.term(junction(parts)),
            parts => parts.first().copied().unwrap_or(neutral),
        }
    }

    /// No two of `terms` hold. Halving keeps this near linear, where listing the pairs is not.
    pub fn at_most_one(&mut self, terms: &[Term]) -> Term {
        if terms.len() < 2 {
            return ANYTHING;
        }
        let halves = <[_; 2]>::from(terms.split_at(terms.len() / 2));
        let [left, right] = halves.map(|half| self.at_most_one(half));
        let one_in_each = halves.map(|half| self.any(half.iter().copied()));
        let both = self.all(one_in_each);
        self.all([left, right, !both])
    }

    pub fn kinds(&mut self, kinds: ValueKinds) -> Term {
        self.term(Constraint::Kinds(kinds))
    }

    pub fn values(&mut self, names: Term, value: Term) -> Term {
        if names == NOTHING || value == ANYTHING {
            return ANYTHING;
        }
        self.term(Constraint::Values { names, value })
    }

    pub fn items_from(&mut self, first: usize, item: Term) -> Term {
        if item == ANYTHING {
            return ANYTHING;
        }
        self.term(Constraint::ItemsFrom(first, item))
    }

    pub fn among_keys<'k>(&mut self, keys: impl IntoIterator<Item = &'k str>) -> Term {
        self.among(keys.into_iter().map(|key| Scalar::String(key.into())))
    }

    pub fn among(&mut self, scalars: impl IntoIterator<Item = Scalar>) -> Term {
        match BTreeSet::from_iter(scalars) {
            scalars if scalars.is_empty() => NOTHING,
            scalars => self.term(Constraint::Among(scalars)),
        }
    }

    pub fn equal_to(&mut self, value: &Value) -> Term {
        let mut parts = vec![self.kinds(ValueKinds::of(value))];
        match value {
            Value::Array(items) => {
                for (index, item) in items.iter().enumerate() {
                    let item = self.equal_to(item);
                    parts.push(self.term(Constraint::Item(index, item)));
                }
                let least = NumberLimit::at_least(Measure::Items, Exact::from(items.len()));
                parts.push(self.term(Constraint::Bound(least)));
                parts.push(self.items_from(items.len(), NOTHING));
            }
            Value::Object(members) => {
                for (key, member) in members {
                    let member = self.equal_to(member);
                    parts.push(self.term(Constraint::Required(key.as_str().into())));
                    parts.push(self.term(Constraint::Property(key.as_str().into(), member)));
                }
                let named = self.among_keys(members.keys().map(String::as_str));
                parts.push(self.values(!named, NOTHING));
            }
            scalar => return self.among(Scalar::of(scalar)),
        }
        self.all(parts)
    }

    /// The constraint that `term` states or negates.
    pub fn constraint(&self, term: Term) -> &Rc<Constraint> {
        &self.stored[term.0 >> 1]
    }

    /// What `term` stands for, if it is a link.
    pub fn follow(&self, term: Term) -> Term {
        match **self.constraint(term) {
            Constraint::Link(meaning) if term.is_negated() => !self.follow(meaning),
            Constraint::Link(meaning) => self.follow(meaning),
            _ => term,
        }
    }

    pub fn open(&self, term: Term) -> Opened {
        let constraint = self.constraint(term);
        let negated = |terms: &[Term]| terms.iter().map(|&term| !term).collect();
        match (&**constraint, term.is_negated()) {
            (Constraint::All(parts), false) => Opened::Each(parts.clone()),
            (Constraint::All(parts), true) => Opened::Either(negated(parts)),
            (Constraint::Any(parts), false) => Opened::Either(parts.clone()),
            (Constraint::Any(parts), true) => Opened::Each(negated(parts)),
            (&Constraint::Link(meaning), false) => Opened::Each(vec![meaning]),
            (&Constraint::Link(meaning), true) => Opened::Each(vec![!meaning]),
            (_, false) => Opened::Holds(constraint.clone()),
            (_, true) => Opened::Fails(constraint.clone()),
        }
    }

    pub fn text_test(&mut self, rule: &TextRule) -> Rc<TextTest> {
        let test = self.text_tests.entry(rule.clone());
        test.or_insert_with(|| Rc::new(TextTest::new(rule.clone())))
            .clone()
    }

    /// Whether some term is made of more than `most` layers that all speak of the same value. One
    /// that is made of itself is.
    pub fn nests_deeper_than(&self, most: usize) -> bool {
        let mut heights = vec![None; self.stored.len()];
        (0..self.stored.len()).any(|index| self.height(index, most, &mut heights).is_none())
    }

    fn height(&self, index: usize, most: usize, known: &mut [Option<usize>]) -> Option<usize> {
        if known[index].is_none() {
            let parts = match &*self.stored[index] {
                Constraint::All(parts) | Constraint::Any(parts) => parts.as_slice(),
                Constraint::Link(meaning) => std::slice::from_ref(meaning),
                _ => &[],
            };
            let mut height = 0;
            for part in parts {
                height = height.max(1 + self.height(part.0 >> 1, most.checked_sub(1)?, known)?);
            }
            known[index] = Some(height);
        }
        known[index].filter(|&height| height <= most)
    }
}
