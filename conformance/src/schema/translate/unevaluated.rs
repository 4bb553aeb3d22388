//! `unevaluatedProperties` and `unevaluatedItems`, which depend on the subschemas that passed.

use std::collections::{BTreeMap, HashSet};

use anyhow::ensure;
use itertools::Itertools;
use referencing::Draft;

use super::subschema::{Destination, Subschema};
use super::{MAX_LAYERS, SchemaTranslator, too_many_layers};
use crate::schema::formula::{ANYTHING, NOTHING, Term, TextRule};

const MAX_APPLIED: usize = 1000;
/// Each subset of these is spelt out.
const MAX_CONDITIONAL_SETS: usize = 6;

/// The subschemas that speak of one value, each with the condition on which it counts.
type Applied<'r> = Vec<(Term, Subschema<'r>)>;

/// Sets of keys or items, each with the conditions of which one makes it count as evaluated.
type Covers<T> = BTreeMap<T, Vec<Term>>;

impl SchemaTranslator<'_> {
    pub fn unevaluated(&mut self, schema: &Subschema) -> anyhow::Result<Vec<Term>> {
        let mut parts = Vec::new();
        for keyword in ["unevaluatedProperties", "unevaluatedItems"] {
            let rest = self.term_under(schema, keyword)?;
            let Some(rest) = rest.filter(|&rest| rest != ANYTHING) else {
                continue;
            };
            let term = match self.applied(schema)? {
                None => None,
                Some(applied) if keyword == "unevaluatedItems" => {
                    self.other_items(&applied, rest)?
                }
                Some(applied) => self.other_keys(&applied, rest)?,
            };
            parts.push(term.unwrap_or_else(|| self.formulas.unread(keyword)));
        }
        Ok(parts)
    }

    /// `schema` itself comes first. `None` if there are too many, or one is not known.
    fn applied<'r>(&mut self, schema: &Subschema<'r>) -> anyhow::Result<Option<Applied<'r>>> {
        let (mut applied, mut seen) = (Vec::new(), HashSet::new());
        let mut pending = vec![(ANYTHING, schema.clone(), 0)];
        while let Some((condition, schema, depth)) = pending.pop() {
            ensure!(depth <= MAX_LAYERS, too_many_layers());
            if !seen.insert((condition, std::ptr::from_ref(schema.value))) {
                continue;
            }
            let Some(next) = self.applied_by(&schema)? else {
                return Ok(None);
            };
            for (further, part) in next {
                pending.push((self.formulas.all([condition, further]), part, depth + 1));
            }
            applied.push((condition, schema));
            if applied.len() > MAX_APPLIED {
                return Ok(None);
            }
        }
        Ok(Some(applied))
    }

    fn applied_by<'r>(&mut self, schema: &Subschema<'r>) -> anyhow::Result<Option<Applied<'r>>> {
        let mut next = Vec::from_iter(schema.list("allOf")?.into_iter().map(|it| (ANYTHING, it)));
        for destination in schema.references(self.root)? {
            match destination {
                Destination::Fixed(target) => next.push((ANYTHING, target)),
                Destination::Dynamic(_) => return Ok(None),
            }
        }
        for option in schema
            .list("anyOf")?
            .into_iter()
            .chain(schema.list("oneOf")?)
        {
            next.push((self.term(&option)?, option));
        }
        if let Some(condition) = self.term_under(schema, "if")? {
            for (keyword, when) in [("if", condition), ("then", condition), ("else", !condition)] {
                next.extend(schema.under(keyword)?.map(|part| (when, part)));
            }
        }
        for (key, rules) in schema.map("dependentSchemas")? {
            next.push((self.has_key(key), rules));
        }
        // Validators differ on whether these keywords of older drafts evaluate anything.
        let has_old_rules = schema
            .map("dependencies")?
            .iter()
            .any(|it| it.1.value.is_object());
        let has_old_reference =
            schema.draft > Draft::Draft201909 && schema.value.get("$recursiveRef").is_some();
        Ok((!has_old_rules && !has_old_reference).then_some(next))
    }

    fn other_keys(&mut self, applied: &Applied, rest: Term) -> anyhow::Result<Option<Term>> {
        let (mut keys, mut patterns) = (Covers::new(), Covers::new());
        let mut all_evaluated = Vec::new();
        for (index, (condition, schema)) in applied.iter().enumerate() {
            for (covers, keyword) in [
                (&mut keys, "properties"),
                (&mut patterns, "patternProperties"),
            ] {
                for (name, _) in schema.map(keyword)? {
                    covers.entry(name).or_default().push(*condition);
                }
            }
            let has = |keyword| schema.get(keyword).is_some();
            if has("additionalProperties") || (index > 0 && has("unevaluatedProperties")) {
                all_evaluated.push(*condition);
            }
        }
        let unnamed = !self.formulas.among_keys(keys.keys().copied());
        let mut parts = Vec::new();
        for (key, mut excuses) in keys {
            for (pattern, conditions) in &patterns {
                match self
                    .formulas
                    .text_test(&TextRule::pattern(pattern))
                    .accepts(key)
                {
                    Some(true) => excuses.extend(conditions),
                    Some(false) => {}
                    None => return Ok(None),
                }
            }
            let name = self.formulas.among_keys([key]);
            excuses.push(self.formulas.values(name, rest));
            parts.push(self.formulas.any(excuses));
        }
        let patterns = patterns
            .into_iter()
            .map(|(it, when)| (self.pattern(it), when));
        let patterns = patterns.collect();
        let Some(cases) = self.cases(patterns) else {
            return Ok(None);
        };
        let cases = Vec::from_iter(cases.into_iter().map(|(condition, matched)| {
            let names = self.formulas.all([unnamed, !matched]);
            let values = self.formulas.values(names, rest);
            self.formulas.all([condition, values])
        }));
        parts.extend([self.formulas.any(cases), self.closed_by(rest)]);
        all_evaluated.push(self.formulas.all(parts));
        Ok(Some(self.formulas.any(all_evaluated)))
    }

    fn other_items(&mut self, applied: &Applied, rest: Term) -> anyhow::Result<Option<Term>> {
        let (mut prefixes, mut contained) = (Covers::new(), Covers::new());
        let mut options = Vec::new();
        for (index, (condition, schema)) in applied.iter().enumerate() {
            let (first, others) = schema.items()?;
            prefixes.entry(first.len()).or_default().push(*condition);
            if others.is_some() || (index > 0 && schema.get("unevaluatedItems").is_some()) {
                options.push(*condition);
            }
            if let Some(item) = self.term_under(schema, "contains")? {
                // Validators differ on whether it evaluates anything before 2020-12.
                if schema.draft < Draft::Draft202012 {
                    return Ok(None);
                }
                contained.entry(item).or_default().push(*condition);
            }
        }
        let Some(cases) = self.cases(contained) else {
            return Ok(None);
        };
        for ((length, conditions), (condition, matched)) in prefixes.iter().cartesian_product(cases)
        {
            let item = self.formulas.any([matched, rest]);
            let has_prefix = self.formulas.any(conditions.iter().copied());
            let items = self.formulas.items_from(*length, item);
            options.push(self.formulas.all([has_prefix, condition, items]));
        }
        Ok(Some(self.formulas.any(options)))
    }

    /// For each choice of sets: the condition on which they all count, and their union.
    fn cases(&mut self, covers: Covers<Term>) -> Option<Vec<(Term, Term)>> {
        let mut cases = vec![(ANYTHING, NOTHING)];
        for (set, conditions) in covers {
            let condition = self.formulas.any(conditions);
            let with_it = Vec::from_iter(cases.iter().map(|&(so_far, union)| {
                let so_far = self.formulas.all([so_far, condition]);
                (so_far, self.formulas.any([union, set]))
            }));
            if condition == ANYTHING {
                cases.clear();
            }
            cases.extend(with_it);
            if cases.len() > 1 << MAX_CONDITIONAL_SETS {
                return None;
            }
        }
        Some(cases)
    }
}
