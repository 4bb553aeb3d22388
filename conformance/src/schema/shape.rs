//! A schema with its references and combinators multiplied out.

use std::collections::BTreeSet;

use anyhow::{Context, ensure};
use serde_json::Value;

const MAX_DEPTH: usize = 64;
const MAX_ALTERNATIVES: usize = 1000;

/// `number` here is one with a fraction, so that the types do not overlap.
const TYPES: [&str; 7] = [
    "null", "boolean", "integer", "number", "string", "array", "object",
];

/// One way to satisfy a schema: the plain subschemas that all hold together.
#[derive(Clone, Default)]
pub struct Shape<'s>(Vec<&'s Value>);

impl<'s> Shape<'s> {
    /// Every way to satisfy all of `nodes`. There is none if they accept nothing.
    pub fn alternatives(root: &'s Value, nodes: &[&'s Value]) -> anyhow::Result<Vec<Self>> {
        all_of(root, nodes.iter().copied(), 0)
    }

    pub fn keyword(&self, name: &str) -> impl Iterator<Item = &'s Value> {
        self.0.iter().filter_map(move |facet| facet.get(name))
    }

    pub fn types(&self) -> Vec<&'static str> {
        let allows = |stated: &Value, name: &str| {
            let names = stated
                .as_array()
                .map_or(std::slice::from_ref(stated), Vec::as_slice);
            names
                .iter()
                .any(|stated| stated == name || (stated == "number" && name == "integer"))
        };
        TYPES
            .into_iter()
            .filter(|name| self.keyword("type").all(|stated| allows(stated, name)))
            .collect()
    }

    /// The only values allowed, if they are listed.
    pub fn values(&self) -> Option<Vec<&'s Value>> {
        let enums = self
            .keyword("enum")
            .filter_map(Value::as_array)
            .map(|list| list.iter().collect());
        let lists = enums.chain(self.keyword("const").map(|value| vec![value]));
        lists.reduce(|kept: Vec<_>, list| {
            kept.into_iter()
                .filter(|value| list.contains(value))
                .collect()
        })
    }

    pub fn keys(&self) -> BTreeSet<&'s str> {
        let objects = self.keyword("properties").filter_map(Value::as_object);
        objects
            .flat_map(|properties| properties.keys().map(String::as_str))
            .collect()
    }

    pub fn property(&self, key: &str) -> Vec<&'s Value> {
        self.keyword("properties")
            .filter_map(|properties| properties.get(key))
            .collect()
    }

    /// What keys that it does not name must satisfy.
    pub fn other_keys(&self) -> Vec<&'s Value> {
        self.keyword("additionalProperties")
            .chain(self.keyword("unevaluatedProperties"))
            .collect()
    }

    pub fn is_closed(&self) -> bool {
        self.other_keys().contains(&&Value::Bool(false))
    }

    /// The strings under a keyword that holds one string or a list of them.
    pub fn strings(&self, keyword: &str) -> BTreeSet<&'s str> {
        let each = |value: &'s Value| {
            value
                .as_array()
                .map_or(std::slice::from_ref(value), Vec::as_slice)
        };
        self.keyword(keyword)
            .flat_map(each)
            .filter_map(Value::as_str)
            .collect()
    }

    /// The least and the greatest value, length or size that a value of this type may have.
    pub fn range(&self, of_type: &str) -> (f64, f64) {
        let numbers = |name| self.keyword(name).filter_map(Value::as_f64);
        let (low, high, floor) = match of_type {
            "string" => ("minLength", "maxLength", 0.0),
            "array" => ("minItems", "maxItems", 0.0),
            "object" => ("minProperties", "maxProperties", 0.0),
            "integer" | "number" => ("minimum", "maximum", f64::NEG_INFINITY),
            _ => return (0.0, 0.0),
        };
        let mut least = numbers(low).fold(floor, f64::max);
        let mut greatest = numbers(high).fold(f64::INFINITY, f64::min);
        if low == "minimum" {
            least = numbers("exclusiveMinimum")
                .map(f64::next_up)
                .fold(least, f64::max);
            greatest = numbers("exclusiveMaximum")
                .map(f64::next_down)
                .fold(greatest, f64::min);
        }
        if of_type == "number" {
            (least, greatest)
        } else {
            (least.ceil(), greatest.floor())
        }
    }

    /// Judges a listed value by the keywords that need no subschema.
    pub fn admits(&self, value: &Value) -> bool {
        const PLAIN: [&str; 10] = [
            "type",
            "enum",
            "const",
            "minimum",
            "maximum",
            "exclusiveMinimum",
            "exclusiveMaximum",
            "minLength",
            "maxLength",
            "pattern",
        ];
        PLAIN.into_iter().all(|name| {
            self.keyword(name).all(|rule| {
                jsonschema::validator_for(&serde_json::json!({name: rule}))
                    .is_ok_and(|rule| rule.is_valid(value))
            })
        })
    }
}

fn all_of<'s>(
    root: &'s Value,
    nodes: impl Iterator<Item = &'s Value>,
    depth: usize,
) -> anyhow::Result<Vec<Shape<'s>>> {
    nodes
        .into_iter()
        .try_fold(vec![Shape::default()], |so_far, node| {
            product(&so_far, &expand(root, node, depth)?)
        })
}

fn expand<'s>(root: &'s Value, node: &'s Value, depth: usize) -> anyhow::Result<Vec<Shape<'s>>> {
    ensure!(
        depth < MAX_DEPTH,
        "references nest more than {MAX_DEPTH} deep"
    );
    if node == false {
        return Ok(Vec::new());
    }
    let list = |name: &str| node[name].as_array().into_iter().flatten();
    let referenced = node["$ref"].as_str().map(|reference| {
        let found = reference
            .strip_prefix('#')
            .and_then(|pointer| root.pointer(pointer));
        found.with_context(|| {
            format!("cannot follow $ref {reference:?}: it must point into the same file")
        })
    });
    let parts = all_of(
        root,
        referenced.transpose()?.into_iter().chain(list("allOf")),
        depth + 1,
    )?;
    let mut shapes = product(&[Shape(vec![node])], &parts)?;
    for combinator in ["anyOf", "oneOf"]
        .into_iter()
        .filter(|name| node[name].is_array())
    {
        let choices = list(combinator).map(|choice| expand(root, choice, depth + 1));
        shapes = product(
            &shapes,
            &choices.collect::<anyhow::Result<Vec<_>>>()?.concat(),
        )?;
    }
    Ok(shapes)
}

fn product<'s>(left: &[Shape<'s>], right: &[Shape<'s>]) -> anyhow::Result<Vec<Shape<'s>>> {
    let facets = |shapes: &[Shape]| shapes.iter().map(|shape| shape.0.len()).max().unwrap_or(0);
    let size = (left.len() * right.len()).max(facets(left) + facets(right));
    ensure!(
        size <= MAX_ALTERNATIVES,
        "a subschema combines more than {MAX_ALTERNATIVES} others"
    );
    let join = |a: &Shape<'s>, b: &Shape<'s>| Shape([&a.0[..], &b.0[..]].concat());
    Ok(left
        .iter()
        .flat_map(|a| right.iter().map(move |b| join(a, b)))
        .collect())
}
