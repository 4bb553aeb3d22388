//! A schema with its references and combinators multiplied out.

use std::collections::BTreeSet;
use std::error::Error;

use anyhow::ensure;
use referencing::{Draft, Registry, Resolver, Retrieve, Uri};
use serde_json::Value;

const MAX_DEPTH: usize = 64;
const MAX_ALTERNATIVES: usize = 1000;

/// One way to satisfy a schema: the plain subschemas that all hold together.
#[derive(Clone, Default)]
pub struct Shape<'s>(Vec<&'s Value>);

impl<'s> Shape<'s> {
    /// Every way to satisfy all of `nodes`. There is none if they accept nothing.
    pub fn alternatives(root: &Resolver<'s>, nodes: &[&'s Value]) -> anyhow::Result<Vec<Self>> {
        all_of(root, nodes.iter().copied(), 0)
    }

    pub fn keyword(&self, name: &str) -> impl Iterator<Item = &'s Value> {
        self.0.iter().filter_map(move |facet| facet.get(name))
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
}

/// Stands in for every other file, so that a reference to one hides no key of this one.
struct EmptySchemas;

impl Retrieve for EmptySchemas {
    fn retrieve(&self, _: &Uri<String>) -> Result<Value, Box<dyn Error + Send + Sync>> {
        Ok(Value::Bool(true))
    }
}

/// Answers a question about a schema, given the means to follow its references.
pub fn ask(
    schema: &Value,
    question: impl for<'s> FnOnce(&Resolver<'s>, Vec<Shape<'s>>) -> bool,
) -> bool {
    const BASE: &str = "json-schema:///";
    let answer = || {
        let resource = Draft::default().detect(schema).create_resource_ref(schema);
        let registry = Registry::new()
            .retriever(EmptySchemas)
            .add(BASE, resource)?
            .prepare()?;
        let root = registry
            .resolver(referencing::uri::from_str(BASE)?)
            .in_subresource(resource)?;
        anyhow::Ok(question(&root, Shape::alternatives(&root, &[schema])?))
    };
    answer().unwrap_or(false)
}

fn all_of<'s>(
    root: &Resolver<'s>,
    nodes: impl Iterator<Item = &'s Value>,
    depth: usize,
) -> anyhow::Result<Vec<Shape<'s>>> {
    nodes
        .into_iter()
        .try_fold(vec![Shape::default()], |so_far, node| {
            product(&so_far, &expand(root, node, depth)?)
        })
}

fn expand<'s>(
    root: &Resolver<'s>,
    node: &'s Value,
    depth: usize,
) -> anyhow::Result<Vec<Shape<'s>>> {
    ensure!(
        depth < MAX_DEPTH,
        "references nest more than {MAX_DEPTH} deep"
    );
    if node == false {
        return Ok(Vec::new());
    }
    let list = |name: &str| node[name].as_array().into_iter().flatten();
    let referenced = node["$ref"].as_str().map(|own| root.lookup(own));
    let referenced = referenced.transpose()?.map(|own| own.contents());
    let parts = all_of(root, referenced.into_iter().chain(list("allOf")), depth + 1)?;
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
