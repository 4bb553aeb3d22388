//! Turns a schema into a formula, as its draft defines each keyword.

mod keywords;
mod subschema;
mod unevaluated;

use std::collections::HashMap;

use anyhow::{Context, bail, ensure};
use referencing::Registry;
use serde_json::Value;

use super::draft;
use super::formula::{ANYTHING, Formulas, NOTHING, Term};
use subschema::Subschema;

/// Subschemas within subschemas, through references.
const MAX_DEPTH: usize = 2000;
/// The same, where they all speak of one value.
const MAX_LAYERS: usize = 64;

/// How much of a schema counts.
#[derive(Clone, Copy, PartialEq)]
pub enum Reading {
    Whole,
    /// Without the rules that tie the keys of an object together, or that go by a key's spelling
    /// or an item's position.
    WithoutCrossRules,
}

pub fn translate(
    schema: &Value,
    reading: Reading,
    formulas: &mut Formulas,
) -> anyhow::Result<Term> {
    const BASE: &str = "json-schema:///";
    let draft = draft::of_file(schema)?;
    // The registry's own retriever refuses every address, so no file or host is ever asked.
    let registry = Registry::new()
        .draft(draft)
        .add(BASE, draft.create_resource_ref(schema))?
        .prepare()
        .context("cannot follow a $ref: it must point into the same file")?;
    let resolver = registry.resolver(referencing::uri::from_str(BASE)?);
    let mut translator = SchemaTranslator {
        formulas,
        reading,
        root: schema,
        terms: HashMap::new(),
        entered: HashMap::new(),
    };
    let term = translator.term(&Subschema::new(schema, &resolver, draft)?)?;
    ensure!(!formulas.nests_deeper_than(MAX_LAYERS), too_many_layers());
    Ok(term)
}

fn too_many_layers() -> String {
    format!("references form a circle, or nest more than {MAX_LAYERS} deep")
}

struct SchemaTranslator<'t> {
    formulas: &'t mut Formulas,
    reading: Reading,
    root: &'t Value,
    terms: HashMap<*const Value, Term>,
    /// The subschemas under way, each with the term that stands in for it if it refers to itself.
    entered: HashMap<*const Value, Option<Term>>,
}

impl SchemaTranslator<'_> {
    fn term(&mut self, schema: &Subschema) -> anyhow::Result<Term> {
        match schema.value {
            Value::Bool(true) => return Ok(ANYTHING),
            Value::Bool(false) => return Ok(NOTHING),
            Value::Object(_) => {}
            other => bail!("{other} stands where a schema should"),
        }
        let address = std::ptr::from_ref(schema.value);
        if let Some(&term) = self.terms.get(&address) {
            return Ok(term);
        }
        if let Some(stand_in) = self.entered.get_mut(&address) {
            return Ok(*stand_in.get_or_insert_with(|| self.formulas.declare()));
        }
        ensure!(
            self.entered.len() < MAX_DEPTH,
            "subschemas and references nest more than {MAX_DEPTH} deep"
        );
        self.entered.insert(address, None);
        let term = self.keywords(schema)?;
        if let Some(stand_in) = self.entered.remove(&address).flatten() {
            self.formulas.define(stand_in, term);
        }
        self.terms.insert(address, term);
        Ok(term)
    }

    fn term_under(&mut self, schema: &Subschema, keyword: &str) -> anyhow::Result<Option<Term>> {
        let subschema = schema.under(keyword)?;
        subschema.map(|it| self.term(&it)).transpose()
    }

    fn terms_under(&mut self, schema: &Subschema, keyword: &str) -> anyhow::Result<Vec<Term>> {
        let subschemas = schema.list(keyword)?;
        subschemas.iter().map(|it| self.term(it)).collect()
    }
}
