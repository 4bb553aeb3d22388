//! Proposes an object.

use std::collections::BTreeMap;
use std::rc::Rc;

use serde_json::{Map, Value};

use super::branch::Gathered;
use super::{Solution, Solver};
use crate::schema::formula::{ANYTHING, Constraint, NOTHING, Term, ValueKinds};

const MAX_INVENTED_KEYS: usize = 1000;

/// The keys of an object so far, each with the terms that its value satisfies.
type Chosen = BTreeMap<Rc<str>, Vec<Term>>;

/// A key that is wanted: the terms for its name, and for its value.
#[derive(Clone)]
struct WantedKey {
    name: Vec<Term>,
    value: Vec<Term>,
}

impl WantedKey {
    fn new(name: Term, value: Term) -> Self {
        WantedKey {
            name: vec![name],
            value: vec![value],
        }
    }
}

/// A key with the terms for its value, or why none was found.
type Placement = Result<(Rc<str>, Vec<Term>), Solution>;

impl Solver {
    pub(super) fn propose_object(&mut self, gathered: &Gathered) -> Solution {
        self.build_object(gathered)
            .map_or_else(|why| why, Solution::example)
    }

    fn build_object(&mut self, gathered: &Gathered) -> Result<Map<String, Value>, Solution> {
        let (least, greatest) = gathered.span.sizes().ok_or(Solution::Impossible)?;
        let mut chosen = Chosen::new();
        for (key, _) in gathered.keys.iter().filter(|(_, it)| it.is_required) {
            chosen.insert(key.clone(), self.terms_of(gathered, key));
        }
        let mut values = chosen.values();
        if chosen.len() > greatest || values.any(|it| self.solve(it.clone()).is_impossible()) {
            return Err(Solution::Impossible);
        }
        // A `Values` that fails needs a key to show it.
        let wanted = Vec::from_iter(gathered.failing.iter().filter_map(|it| match **it {
            Constraint::Values { names, value } => Some(WantedKey::new(names, !value)),
            _ => None,
        }));
        let has_room = chosen.len() < greatest;
        for wanted in &wanted {
            if let Err(Solution::Impossible) = self.place(gathered, &chosen, wanted, has_room) {
                return Err(Solution::Impossible);
            }
        }
        for wanted in &wanted {
            // Each has a place by itself, so a failure here may come of an earlier one's place.
            let (key, terms) = match self.place(gathered, &chosen, wanted, has_room) {
                Err(Solution::Impossible) => Err(Solution::not_found()),
                placement => placement,
            }?;
            chosen.insert(key, terms);
        }
        while chosen.len() < least {
            let taken = self.formulas.among_keys(chosen.keys().map(|key| &**key));
            let another = WantedKey::new(!taken, ANYTHING);
            let (key, terms) = self.place(gathered, &chosen, &another, true)?;
            if least > MAX_INVENTED_KEYS && !gathered.keys.contains_key(&key) {
                return Err(Solution::too_large(MAX_INVENTED_KEYS, "keys"));
            }
            if chosen.insert(key, terms).is_some() {
                return Err(Solution::not_found());
            }
        }
        let members = chosen
            .into_iter()
            .map(|(key, terms)| match self.solve(terms) {
                Solution::Example(value) => Ok((key.to_string(), self.copy(&value)?)),
                Solution::Impossible => Err(Solution::not_found()),
                undecided => Err(undecided),
            });
        members.collect()
    }

    /// What the value of `key` must satisfy, if the object has that key.
    fn terms_of(&mut self, gathered: &Gathered, key: &str) -> Vec<Term> {
        let mut terms = match gathered.keys.get(key) {
            Some(rules) if rules.is_forbidden => return vec![NOTHING],
            Some(rules) => rules.value.clone(),
            None => Vec::new(),
        };
        for (names, value) in rules_by_name(gathered) {
            if self.holds(names, &key.into()) == Some(true) {
                terms.push(value);
            }
        }
        terms
    }

    /// Tries the keys that are chosen, and if there is room, those that are named and all others.
    fn place(
        &mut self,
        gathered: &Gathered,
        chosen: &Chosen,
        wanted: &WantedKey,
        has_room: bool,
    ) -> Placement {
        let named = gathered.keys.keys();
        let named = named.filter(|key| has_room && !chosen.contains_key(*key));
        let known = Vec::from_iter(chosen.keys().chain(named));
        let mut failures = Vec::new();
        for &key in &known {
            if self.all_hold(&wanted.name, &Value::from(&**key)) == Some(false) {
                continue;
            }
            let terms = chosen.get(key).cloned();
            let mut terms = terms.unwrap_or_else(|| self.terms_of(gathered, key));
            terms.extend(&wanted.value);
            match self.solve(terms.clone()) {
                Solution::Example(_) => return Ok((key.clone(), terms)),
                failure => failures.push(failure),
            }
        }
        if has_room {
            let mut wanted = wanted.clone();
            let known = self.formulas.among_keys(known.iter().map(|key| &***key));
            wanted
                .name
                .extend([!known, self.formulas.kinds(ValueKinds::STRING)]);
            match self.invent_key(wanted, &Vec::from_iter(rules_by_name(gathered))) {
                Err(failure) => failures.push(failure),
                placement => return placement,
            }
        }
        Err(Solution::first_of(failures))
    }

    /// Tries a name within and without each of `rules`.
    fn invent_key(&mut self, wanted: WantedKey, rules: &[(Term, Term)]) -> Placement {
        let value = self.solve(wanted.value.clone());
        if value.is_impossible() {
            return Err(value);
        }
        // A name is the dearer to find, and the first rule often leaves no need for one.
        let Some((&(names, term), rest)) = rules.split_first() else {
            return match (self.solve(wanted.name), value) {
                (Solution::Example(name), Solution::Example(_)) => {
                    Ok((name.as_str().unwrap_or_default().into(), wanted.value))
                }
                (Solution::Example(_), failure) | (failure, _) => Err(failure),
            };
        };
        let (mut within, mut without) = (wanted.clone(), wanted);
        within.name.push(names);
        within.value.push(term);
        without.name.push(!names);
        let mut failures = Vec::new();
        for wanted in [within, without] {
            if !self.spend(wanted.name.len()) {
                return Err(Solution::out_of_steps());
            }
            if !rest.is_empty() && self.solve(wanted.name.clone()).is_impossible() {
                continue;
            }
            match self.invent_key(wanted, rest) {
                Err(failure) => failures.push(failure),
                placement => return placement,
            }
        }
        Err(Solution::first_of(failures))
    }

    /// A quick test of whether a constraint on keys cannot hold, or else cannot fail.
    pub(super) fn contradicts_keys(
        &mut self,
        gathered: &Gathered,
        constraint: &Constraint,
        holds: bool,
    ) -> bool {
        let is_required = |key: &str| gathered.keys.get(key).is_some_and(|it| it.is_required);
        match (constraint, holds) {
            (Constraint::Required(key), true) => self.cannot_have(gathered, key, ANYTHING),
            (Constraint::Required(key), false) => is_required(key),
            (Constraint::Property(key, value), true) => {
                is_required(key) && self.cannot_have(gathered, key, *value)
            }
            (Constraint::Property(key, value), false) => self.cannot_have(gathered, key, !*value),
            (&Constraint::Values { names, value }, true) => gathered.keys.keys().any(|key| {
                is_required(key)
                    && self.holds(names, &Value::from(&**key)) == Some(true)
                    && self.cannot_have(gathered, key, value)
            }),
            _ => false,
        }
    }

    fn cannot_have(&mut self, gathered: &Gathered, key: &str, value: Term) -> bool {
        let terms = self.terms_of(gathered, key);
        self.solve_with(&terms, value).is_impossible()
    }
}

fn rules_by_name(gathered: &Gathered) -> impl Iterator<Item = (Term, Term)> {
    gathered.holding.iter().filter_map(|it| match **it {
        Constraint::Values { names, value } => Some((names, value)),
        _ => None,
    })
}
