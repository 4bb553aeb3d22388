//! Follows a refusal into the keys of an object or the items of an array.

use std::rc::Rc;

use serde_json::Value;

use super::{Explainer, Lead, Sides, Support, wording};
use crate::schema::formula::{ANYTHING, Constraint, Inner, NOTHING, Remark, Term, ValueKinds};
use crate::schema::solve::{Solution, size_of_value};

impl Explainer<'_> {
    pub(super) fn key(
        &mut self,
        sides: Sides,
        key: &str,
        new: Term,
        whole: &Solution,
    ) -> Vec<Lead> {
        let formulas = &mut self.solver.formulas;
        let (old, path) = (
            formulas.within(sides.old, Inner::Key(key)),
            format!(".{key}"),
        );
        if formulas.is_excused(old, sides.new) {
            return Lead::silent(Support::Waived);
        }
        let what = match (old, new) {
            (_, NOTHING) => "the key is removed",
            (ANYTHING, _) if !formulas.named_keys(sides.old).contains(key) => {
                "the key took any value before, as the object was open"
            }
            _ => return self.descend(sides, Inner::Key(key), &path, new, whole),
        };
        Vec::from_iter(Lead::of(whole, |_| what.into()).map(|lead| Lead { path, ..lead }))
    }

    /// Each key that the old schema names is taken by itself, and all others together.
    pub(super) fn keys(&mut self, sides: Sides, names: Term, new: Term) -> Vec<Lead> {
        let named = self.solver.formulas.named_keys(sides.old);
        let mut leads = Vec::new();
        for key in &named {
            if self.solver.judge(names, &Value::from(&**key)) != Some(false) {
                let property = Constraint::Property(key.clone(), new);
                let property = self.solver.formulas.term(property);
                leads.extend(self.piece(sides, property));
            }
        }
        let formulas = &mut self.solver.formulas;
        let named = formulas.among_keys(named.iter().map(|key| &**key));
        let string = formulas.kinds(ValueKinds::STRING);
        let others = formulas.all([string, names, !named]);
        let rule = formulas.values(others, new);
        let whole = self.solver.ask(&[sides.old, !rule]);
        let found = match (&whole, self.refused_key(others, new, &whole)) {
            (Solution::Impossible, _) | (_, None) => Vec::new(),
            (_, Some(key)) if new == NOTHING => {
                let what = self.lost_key(sides, &key);
                Vec::from_iter(Lead::of(&whole, |_| what))
            }
            (_, Some(key)) => self.descend(sides, Inner::Key(&key), ".*", new, &whole),
        };
        if found.is_empty() {
            leads.extend(Lead::of(&whole, wording::lost_value));
        }
        leads.extend(found);
        leads
    }

    /// The key of the example that is refused. Without an example, any of `names`.
    fn refused_key(&mut self, names: Term, new: Term, whole: &Solution) -> Option<String> {
        match whole {
            Solution::Impossible => None,
            Solution::Example(object) => object.as_object()?.iter().find_map(|(key, value)| {
                let is_named = self.solver.judge(names, &key.as_str().into())?;
                (is_named && !self.solver.judge(new, value)?).then(|| key.clone())
            }),
            Solution::Undecided(_) => match self.solver.ask(&[names]) {
                Solution::Example(key) => key.as_str().map(String::from),
                _ => None,
            },
        }
    }

    fn lost_key(&mut self, sides: Sides, key: &str) -> String {
        let is_closed = |term| {
            let closed = Constraint::Note(Remark::Closed).into();
            self.solver.formulas.mentions(term).contains(&closed)
        };
        if is_closed(sides.new) && !is_closed(sides.old) {
            "the object is now closed to other keys".into()
        } else {
            format!("no longer accepts keys such as {}", Value::from(key))
        }
    }

    pub(super) fn items(
        &mut self,
        sides: Sides,
        first: usize,
        new: Term,
        whole: &Solution,
    ) -> Vec<Lead> {
        let mut index = first;
        if let Solution::Example(array) = whole {
            let mut items = array.as_array().into_iter().flatten().skip(first);
            let refused = items.position(|item| self.solver.judge(new, item) == Some(false));
            index += refused.unwrap_or(0);
        }
        self.item(sides, index, "[]", new, whole)
    }

    pub(super) fn item(
        &mut self,
        sides: Sides,
        index: usize,
        path: &str,
        new: Term,
        whole: &Solution,
    ) -> Vec<Lead> {
        if new == NOTHING {
            let what = |_: &Value| format!("no longer accepts an item at index {index}");
            return Vec::from_iter(Lead::of(whole, what));
        }
        self.descend(sides, Inner::Index(index), path, new, whole)
    }

    /// The leads of the value at `inner`, each with its example put in its place within `whole`.
    fn descend(
        &mut self,
        sides: Sides,
        inner: Inner,
        path: &str,
        new: Term,
        whole: &Solution,
    ) -> Vec<Lead> {
        let old = self.solver.formulas.within(sides.old, inner);
        let mut leads = Vec::new();
        for mut lead in self.compare(old, new) {
            lead.path.insert_str(0, path);
            match (&lead.support, whole) {
                (Support::Example(part), Solution::Example(whole)) => {
                    let Some(whole) = self.with_part(sides, whole, inner, part) else {
                        continue;
                    };
                    lead.support = Support::Example(Rc::new(whole));
                }
                (Support::Example(_), Solution::Undecided(why)) => {
                    lead.what = format!("{}, but no whole document shows it: {why}", lead.what);
                    lead.support = Support::Undecided;
                }
                _ => {}
            }
            let is_last = lead.is_reported() && self.solver.is_exhausted();
            leads.push(lead);
            if is_last {
                break;
            }
        }
        leads
    }

    /// `None` if the old schema does not allow `part` there after all.
    fn with_part(
        &mut self,
        sides: Sides,
        whole: &Value,
        inner: Inner,
        part: &Value,
    ) -> Option<Value> {
        let mut whole = whole.clone();
        *match inner {
            Inner::Key(key) => whole.get_mut(key)?,
            Inner::Index(index) => whole.get_mut(index)?,
        } = part.clone();
        self.solver.spend(size_of_value(&whole));
        (self.solver.judge(sides.old, &whole) != Some(false)).then_some(whole)
    }
}
