//! Finds the changes that refuse no document, and yet take away what RFC 0017 §4.2 promises: a key
//! that is dropped from an open object, and an object that stops refusing unknown keys.

use std::collections::{BTreeSet, HashMap};

use super::formula::{ANYTHING, Constraint, Inner, NOTHING, Remark, Term, ValueKinds};
use super::solve::{MAX_NESTING, Solution, Solver};

/// A definition that is used all over is reported under so many paths.
const MAX_VISITS: usize = 20;

/// Each with its path, as in `.limits.max_depth`.
pub fn loosenings(solver: &mut Solver, old: Term, new: Term) -> BTreeSet<(String, &'static str)> {
    let mut walk = LooseningWalk {
        solver,
        entered: Vec::new(),
        visits: HashMap::new(),
        found: BTreeSet::new(),
    };
    walk.compare(old, new, "");
    walk.found
}

struct LooseningWalk<'s> {
    solver: &'s mut Solver,
    entered: Vec<(Term, Term)>,
    visits: HashMap<(Term, Term), usize>,
    found: BTreeSet<(String, &'static str)>,
}

impl LooseningWalk<'_> {
    fn compare(&mut self, old: Term, new: Term, path: &str) {
        let [old, new] = [old, new].map(|term| self.solver.formulas.follow(term));
        let visits = self.visits.entry((old, new)).or_default();
        *visits += 1;
        let is_done = *visits > MAX_VISITS || self.entered.contains(&(old, new));
        if old == new || old == ANYTHING || is_done || self.entered.len() >= MAX_NESTING {
            return;
        }
        self.entered.push((old, new));
        for (old, new) in self.counterparts(old, new, ValueKinds::OBJECT) {
            self.object(old, new, path);
        }
        for (old, new) in self.counterparts(old, new, ValueKinds::ARRAY) {
            self.array(old, new, path);
        }
        self.entered.pop();
    }

    /// Each changed variant of this kind in `old`, with those in `new` that take its values.
    fn counterparts(&mut self, old: Term, new: Term, kind: ValueKinds) -> Vec<(Term, Term)> {
        let kind = self.solver.formulas.kinds(kind);
        let [olds, news] = [old, new].map(|term| {
            let mut variants = self.solver.formulas.alternatives(term);
            variants.retain(|&variant| self.is_possible(&[variant, kind]));
            variants
        });
        let mut pairs = Vec::new();
        for &old in olds.iter().filter(|old| !news.contains(old)) {
            let mut takers = self.takers(old, &news, kind);
            // Its one variant may only have gained a required key.
            if takers.is_empty() && olds.len() == 1 {
                takers.clone_from(&news);
            }
            if !takers.is_empty() {
                pairs.push((old, self.solver.formulas.any(takers)));
            }
        }
        pairs
    }

    /// Those that take one example of `old`, which is quick to tell, or else any of its values.
    fn takers(&mut self, old: Term, news: &[Term], kind: Term) -> Vec<Term> {
        let mut takers = Vec::new();
        if let Solution::Example(value) = self.solver.ask(&[old, kind]) {
            takers.extend(
                news.iter()
                    .filter(|&&new| self.solver.judge(new, &value) == Some(true)),
            );
        }
        if takers.is_empty() {
            takers.extend(
                news.iter()
                    .filter(|&&new| self.is_possible(&[old, new, kind])),
            );
        }
        takers
    }

    fn is_possible(&mut self, terms: &[Term]) -> bool {
        !self.solver.is_exhausted() && !self.solver.ask(terms).is_impossible()
    }

    fn object(&mut self, old: Term, new: Term, path: &str) {
        let formulas = &mut self.solver.formulas;
        let closed = Constraint::Note(Remark::Closed).into();
        if formulas.remarks(old, Remark::Closed) && !formulas.mentions(new).contains(&closed) {
            let what = "the object is now open to unknown keys";
            self.found.insert((path.into(), what));
        }
        let [olds, news] = [old, new].map(|term| formulas.named_keys(term));
        for key in &olds {
            let formulas = &mut self.solver.formulas;
            let [was, is] = [old, new].map(|term| formulas.within(term, Inner::Key(key)));
            let path = format!("{path}.{key}");
            if was == NOTHING || formulas.is_excused(was, new) {
                continue;
            }
            if is == ANYTHING && !news.contains(key) {
                self.found.insert((path, "the key is removed"));
            } else {
                self.compare(was, is, &path);
            }
        }
        let named = olds.union(&news).map(|key| &**key);
        let named = self.solver.formulas.among_keys(named);
        let string = self.solver.formulas.kinds(ValueKinds::STRING);
        for constraint in self.solver.formulas.demands(old) {
            if let Constraint::Values { names, value } = *constraint
                && value != NOTHING
                && let Solution::Example(key) = self.solver.ask(&[string, names, !named])
                && let Some(key) = key.as_str()
            {
                self.descend(old, new, Inner::Key(key), &format!("{path}.*"));
            }
        }
    }

    fn array(&mut self, old: Term, new: Term, path: &str) {
        for constraint in self.solver.formulas.demands(old) {
            let (index, path) = match *constraint {
                Constraint::Item(index, _) => (index, format!("{path}[{index}]")),
                Constraint::ItemsFrom(first, _) => (first, format!("{path}[]")),
                _ => continue,
            };
            self.descend(old, new, Inner::Index(index), &path);
        }
    }

    fn descend(&mut self, old: Term, new: Term, inner: Inner, path: &str) {
        let [was, is] = [old, new].map(|term| self.solver.formulas.within(term, inner));
        self.compare(was, is, path);
    }
}
