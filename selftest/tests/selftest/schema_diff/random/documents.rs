//! Random documents that loosely follow a schema. This shares nothing with the suite's own search.

use std::collections::BTreeSet;

use fastrand::Rng;
use serde_json::{Map, Value, json};

pub const KEYS: [&str; 7] = ["a", "b", "c", "ab", "x-1", "", "é"];
const TEXTS: [&str; 17] = [
    "",
    "a",
    "b",
    "c",
    "ab",
    "ba",
    "aaa",
    "bbbb",
    "1",
    "é",
    "éé",
    "\n",
    "c a",
    "x-1",
    "2024-02-29",
    "10.0.0.1",
    "b@example.org",
];

pub fn pick<T: Clone>(rng: &mut Rng, options: &[T]) -> T {
    options[rng.usize(..options.len())].clone()
}

fn any_number(rng: &mut Rng) -> Value {
    match rng.u8(..12) {
        0 => pick(
            rng,
            json!([u64::MAX, 1e20, 0.3, 0.25, 100]).as_array().unwrap(),
        ),
        1..5 => (f64::from(rng.i8(-3..10)) / 2.0).into(),
        _ => rng.i8(-2..8).into(),
    }
}

pub fn any_value(rng: &mut Rng, depth: usize) -> Value {
    let size = 0..rng.u8(..3);
    match rng.u8(..if depth == 0 { 8 } else { 10 }) {
        0 => Value::Null,
        1 => rng.bool().into(),
        2..5 => any_number(rng),
        5..8 => pick(rng, &TEXTS).into(),
        8 => size.map(|_| any_value(rng, depth - 1)).collect(),
        _ => size
            .map(|_| (pick(rng, &KEYS), any_value(rng, depth - 1)))
            .collect(),
    }
}

pub struct Sampler<'s> {
    pub rng: &'s mut Rng,
    pub root: &'s Value,
    /// The keys on the way to a change, which a large schema's documents would otherwise miss.
    pub favoured: &'s BTreeSet<String>,
}

impl<'s> Sampler<'s> {
    pub fn value(&mut self, schema: &'s Value, depth: usize) -> Value {
        let mut parts = Vec::new();
        self.gather(schema, &mut parts);
        if depth == 0 || self.rng.u8(..20) == 0 {
            return any_value(self.rng, 1);
        }
        if let Some(value) = self.one_under(&parts, &["const", "enum"]) {
            return value.clone();
        }
        let has = |part: &str| {
            let mut keywords = parts
                .iter()
                .filter_map(|it| it.as_object())
                .flat_map(Map::keys);
            keywords.any(|keyword| keyword.to_lowercase().contains(part))
        };
        let stated = self.one_under(&parts, &["type"]).and_then(Value::as_str);
        match stated {
            Some("null") => Value::Null,
            Some("boolean") => self.rng.bool().into(),
            Some("string") => pick(self.rng, &TEXTS).into(),
            Some("integer" | "number") => {
                let bound = self.one_under(&parts, &["minimum", "maximum"]);
                let bound = bound.and_then(Value::as_i64).filter(|_| self.rng.bool());
                match bound {
                    Some(bound) => bound.saturating_add(self.rng.i64(-1..=1)).into(),
                    None => any_number(self.rng),
                }
            }
            Some("array") => self.array(&parts, depth - 1),
            Some(_) => self.object(&parts, depth - 1),
            None if has("propert") || has("required") || has("depend") => {
                self.object(&parts, depth - 1)
            }
            None if has("items") || has("contains") => self.array(&parts, depth - 1),
            None => any_value(self.rng, 1),
        }
    }

    /// The schema, and some of those that speak of the same value.
    fn gather(&mut self, schema: &'s Value, parts: &mut Vec<&'s Value>) {
        parts.push(schema);
        let referenced = schema["$ref"].as_str().and_then(|it| match it {
            "#b" => self.root["$defs"]
                .get("B")
                .or(self.root["definitions"].get("B")),
            _ => self.root.pointer(it.strip_prefix('#')?),
        });
        let mut next = Vec::from_iter(referenced);
        next.extend(schema["allOf"].as_array().into_iter().flatten());
        next.extend(self.one_under(&[schema], &["anyOf", "oneOf"]));
        next.extend(self.one_under(&[schema], &["if", "then", "else", "not"]));
        for part in next {
            if parts.len() < 12 {
                self.gather(part, parts);
            }
        }
    }

    /// The value of one of these keywords, or an entry of it if it is a list.
    fn one_under(&mut self, parts: &[&'s Value], keywords: &[&str]) -> Option<&'s Value> {
        let values = keywords.iter().flat_map(|&keyword| {
            let values = parts.iter().filter_map(move |part| part.get(keyword));
            values.flat_map(move |value| match value {
                Value::Array(list) if keyword != "const" => list,
                _ => std::slice::from_ref(value),
            })
        });
        self.rng.choice(Vec::from_iter(values))
    }

    fn array(&mut self, parts: &[&'s Value], depth: usize) -> Value {
        let keywords = [
            "items",
            "prefixItems",
            "additionalItems",
            "contains",
            "unevaluatedItems",
        ];
        let mut items: Vec<Value> = Vec::new();
        for _ in 0..pick(self.rng, &[0, 1, 1, 1, 2, 2, 3, 4]) {
            let schema = self.one_under(parts, &keywords).unwrap_or(&Value::Null);
            let repeated = items.last().filter(|_| self.rng.u8(..5) == 0).cloned();
            items.push(repeated.unwrap_or_else(|| self.value(schema, depth)));
        }
        items.into()
    }

    fn object(&mut self, parts: &[&'s Value], depth: usize) -> Value {
        let maps = |keyword| parts.iter().filter_map(move |it| it[keyword].as_object());
        let named = Vec::from_iter(maps("properties").flat_map(Map::keys));
        let required = parts.iter().filter_map(|it| it["required"].as_array());
        let mut keys = BTreeSet::from_iter(required.flatten().filter_map(Value::as_str));
        for key in &named {
            let odds = if self.favoured.contains(*key) {
                2
            } else {
                named.len() + 1
            };
            keys.extend((self.rng.usize(..odds) == 0).then_some(key.as_str()));
        }
        while self.rng.usize(..2 + named.len()) == 0 {
            keys.insert(pick(self.rng, &KEYS));
        }
        let mut others = Vec::from_iter(maps("patternProperties").flat_map(Map::values));
        others.extend(self.one_under(parts, &["additionalProperties", "unevaluatedProperties"]));
        let member = |key: &str| {
            let own = Vec::from_iter(maps("properties").filter_map(|map| map.get(key)));
            let schema = self.rng.choice(if own.is_empty() { &others } else { &own });
            (
                key.to_owned(),
                self.value(schema.unwrap_or(&&Value::Null), depth),
            )
        };
        keys.into_iter().map(member).collect()
    }
}
