//! Finds the breaking changes from an old schema to a new one (RFC 0017 §4.2).
//!
//! The old schema may leave things open with two annotations, which the baseline uses:
//! `x-free` lists `range` or `required`, and `x-only-with` names the sibling key without which a
//! key need not exist.

use std::collections::BTreeSet;
use std::fmt;

use anyhow::ensure;
use serde_json::Value;

use super::pattern;
use super::shape::Shape;

const MAX_COMPARISONS: usize = 100_000;
const MAX_DEPTH: usize = 64;

/// Keywords that constrain in ways we do not compare. Only adding or changing one is reported.
const OPAQUE: [&str; 11] = [
    "not",
    "if",
    "then",
    "else",
    "dependentRequired",
    "dependentSchemas",
    "propertyNames",
    "patternProperties",
    "prefixItems",
    "contains",
    "multipleOf",
];

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Break {
    /// Where in a config, as in `mcp_servers[].tags.*`.
    pub path: String,
    pub what: String,
    /// False if the change might be harmless, but cannot be shown to be.
    pub certain: bool,
}

impl fmt::Display for Break {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}: {}",
            if self.path.is_empty() {
                "$"
            } else {
                &self.path
            },
            self.what
        )
    }
}

pub fn breaks(old: &Value, new: &Value) -> anyhow::Result<Vec<Break>> {
    let mut walk = Walk {
        old,
        new,
        entered: Vec::new(),
        comparisons: 0,
    };
    let found: BTreeSet<Break> = walk.compare(&[old], &[new], "")?.into_iter().collect();
    Ok(found.into_iter().collect())
}

struct Walk<'s> {
    old: &'s Value,
    new: &'s Value,
    /// The pairs being compared further up, so that a recursive schema ends.
    entered: Vec<[Vec<*const Value>; 2]>,
    comparisons: usize,
}

type Found = anyhow::Result<Vec<Break>>;

impl<'s> Walk<'s> {
    fn compare(&mut self, old: &[&'s Value], new: &[&'s Value], path: &str) -> Found {
        let pair = [old, new].map(|nodes| nodes.iter().map(|&node| node as *const Value).collect());
        if (old.is_empty() && new.is_empty()) || self.entered.contains(&pair) {
            return Ok(Vec::new());
        }
        self.comparisons += 1;
        ensure!(
            self.comparisons <= MAX_COMPARISONS,
            "the schemas take more than {MAX_COMPARISONS} comparisons"
        );
        ensure!(
            self.entered.len() < MAX_DEPTH,
            "the schemas nest more than {MAX_DEPTH} deep"
        );
        self.entered.push(pair);
        let new = Shape::alternatives(self.new, new)?;
        let mut found = Vec::new();
        for old in Shape::alternatives(self.old, old)? {
            if let Some(values) = old.values() {
                let lost = values
                    .into_iter()
                    .filter(|v| old.admits(v) && !new.iter().any(|new| new.admits(v)));
                found.extend(lost.map(|value| certain(path, format!("no longer accepts {value}"))));
                continue;
            }
            for of_type in old.types() {
                found.extend(self.closest(&old, &new, of_type, path)?);
            }
        }
        self.entered.pop();
        Ok(found)
    }

    /// The breaking changes of the new alternative that is closest to the old one.
    fn closest(&mut self, old: &Shape<'s>, new: &[Shape<'s>], of_type: &str, path: &str) -> Found {
        let offered: BTreeSet<&str> = new.iter().flat_map(Shape::keys).collect();
        let mut options = Vec::new();
        for new in new.iter().filter(|new| new.types().contains(&of_type)) {
            let mut found = scalar_breaks(old, new, of_type, path);
            if of_type == "object" {
                found.extend(self.object_breaks(old, new, &offered, path)?);
            } else if of_type == "array" {
                let [old, new] = [old, new].map(|shape| shape.keyword("items").collect::<Vec<_>>());
                found.extend(self.compare(&old, &new, &format!("{path}[]"))?);
            }
            options.push(found);
        }
        let none = || vec![certain(path, format!("no longer accepts type {of_type}"))];
        Ok(options
            .into_iter()
            .min_by_key(Vec::len)
            .unwrap_or_else(none))
    }

    fn object_breaks(
        &mut self,
        old: &Shape<'s>,
        new: &Shape<'s>,
        offered: &BTreeSet<&str>,
        path: &str,
    ) -> Found {
        let below = |key: &str| {
            if path.is_empty() {
                key.into()
            } else {
                format!("{path}.{key}")
            }
        };
        let mut found = Vec::new();
        for key in old.keys() {
            let (was, is) = (old.property(key), new.property(key));
            let mut conditions = was.iter().filter_map(|node| node["x-only-with"].as_str());
            if conditions.any(|sibling| !offered.contains(sibling)) {
                continue;
            }
            if is.is_empty() {
                found.push(certain(&below(key), "the key is removed".into()));
            } else {
                found.extend(self.compare(&was, &is, &below(key))?);
            }
        }
        if !old.strings("x-free").contains("required") {
            let added = &new.strings("required") - &old.strings("required");
            found.extend(
                added
                    .into_iter()
                    .map(|key| certain(&below(key), "the key is now required".into())),
            );
        }
        match (old.is_closed(), new.is_closed()) {
            (true, true) => {}
            (true, false) => found.push(certain(
                path,
                "the object is now open to unknown keys".into(),
            )),
            (false, true) => found.push(certain(
                path,
                "the object is now closed to other keys".into(),
            )),
            (false, false) => {
                found.extend(self.compare(&old.other_keys(), &new.other_keys(), &below("*"))?)
            }
        }
        // A key that a typed map already allowed is no addition.
        if !old.is_closed() && old.other_keys().iter().any(|node| node.is_object()) {
            for key in &new.keys() - &old.keys() {
                found.extend(self.compare(&old.other_keys(), &new.property(key), &below(key))?);
            }
        }
        Ok(found)
    }
}

fn scalar_breaks(old: &Shape, new: &Shape, of_type: &str, path: &str) -> Vec<Break> {
    let mut found = Vec::new();
    if new.values().is_some() {
        found.push(certain(path, "now accepts only listed values".into()));
    }
    if !old.strings("x-free").contains("range") {
        let ((was_least, was_greatest), (least, greatest)) =
            (old.range(of_type), new.range(of_type));
        let measure = if matches!(of_type, "integer" | "number") {
            "value"
        } else {
            "length"
        };
        if least > was_least {
            found.push(certain(
                path,
                format!("the least {measure} rises from {was_least} to {least}"),
            ));
        }
        if greatest < was_greatest {
            found.push(certain(
                path,
                format!("the greatest {measure} falls from {was_greatest} to {greatest}"),
            ));
        }
    }
    let is_unique = |shape: &Shape| shape.keyword("uniqueItems").any(|flag| flag == true);
    if of_type == "array" && is_unique(new) && !is_unique(old) {
        found.push(certain(path, "items must now be unique".into()));
    }
    let old_patterns: Vec<&str> = old.strings("pattern").into_iter().collect();
    for added in new
        .strings("pattern")
        .into_iter()
        .filter(|p| of_type == "string" && !old_patterns.contains(p))
    {
        match pattern::covers(added, &old_patterns) {
            Some(true) => {}
            Some(false) => found.push(certain(
                path,
                format!("the pattern {added} refuses strings that were valid"),
            )),
            None => found.push(uncertain(path, &format!("the pattern {added}"))),
        }
    }
    let is_new = |name: &&str| {
        new.keyword(name)
            .any(|rule| !old.keyword(name).any(|was| was == rule))
    };
    found.extend(
        OPAQUE
            .into_iter()
            .filter(is_new)
            .map(|name| uncertain(path, &format!("the keyword {name}"))),
    );
    found
}

fn certain(path: &str, what: String) -> Break {
    Break {
        path: path.into(),
        what,
        certain: true,
    }
}

fn uncertain(path: &str, subject: &str) -> Break {
    let what = format!("{subject} is new or changed, and cannot be shown to be harmless");
    Break {
        path: path.into(),
        what,
        certain: false,
    }
}
