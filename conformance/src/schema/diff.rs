//! Finds the breaking changes from an old schema to a new one (RFC 0017 §4.2).
//!
//! The old schema may leave things open with two annotations, which the baseline uses:
//! `x-free` lists `range` or `required`, and `x-only-with` names the sibling key without which a
//! key need not exist.

use std::fmt;

use anyhow::anyhow;
use jsonschema::Validator;
use serde_json::Value;

use super::contract::baseline;
use super::draft;
use super::explain::{Lead, Support, refusals};
use super::formula::Formulas;
use super::loosened::loosenings;
use super::solve::Solver;
use super::translate::{Reading, translate};
use crate::escape::printable;

/// Room for the deepest nesting that the limits allow, even in a build that is not optimized.
const STACK_BYTES: usize = 128 << 20;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Break {
    /// Where in a config, as in `mcp_servers[].tags.*`.
    pub path: String,
    pub what: String,
    /// False if the change might be harmless, but cannot be shown to be.
    pub certain: bool,
    /// The JSON of a whole config that a validator accepted by the old schema, and refused by the
    /// new. A change can be certain without one: a key is gone, but an open object still takes it.
    pub document: Option<String>,
}

impl Break {
    fn new(path: &str, what: String, certain: bool) -> Self {
        Break {
            path: path.strip_prefix('.').unwrap_or(path).into(),
            what,
            certain,
            document: None,
        }
    }

    /// The lines that tell a user of it, safe to print.
    pub fn report(&self) -> String {
        let line = printable(&self.to_string());
        match &self.document {
            Some(document) => format!("breaks {line}\n  was valid: {document}"),
            None if self.certain => format!(
                "cannot tell {line}\n  no config is refused for it, but a key may now be ignored"
            ),
            None => format!("cannot tell {line}"),
        }
    }
}

impl fmt::Display for Break {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = if self.path.is_empty() {
            "$"
        } else {
            &self.path
        };
        write!(f, "{path}: {}", self.what)
    }
}

/// Empty only if it is shown that `new` accepts every document that `old` does.
pub fn breaks(old: &Value, new: &Value) -> anyhow::Result<Vec<Break>> {
    on_a_large_stack(|| compare(old, new, Reading::Whole))
}

/// What `schema` is certain to take away from the baseline. That says nothing of how keys depend on
/// each other, which a target may spell out.
pub fn broken_promises(schema: &Value) -> anyhow::Result<Vec<Break>> {
    let mut found = on_a_large_stack(|| compare(&baseline(), schema, Reading::WithoutCrossRules))?;
    found.retain(|found| found.certain);
    Ok(found)
}

fn on_a_large_stack<T: Send>(work: impl FnOnce() -> anyhow::Result<T> + Send) -> anyhow::Result<T> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
        let outcome = thread.spawn_scoped(scope, work)?.join();
        outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

fn compare(old: &Value, new: &Value, reading: Reading) -> anyhow::Result<Vec<Break>> {
    let mut formulas = Formulas::new();
    let was = translate(old, Reading::Whole, &mut formulas).map_err(in_the("old"))?;
    let is = translate(new, reading, &mut formulas).map_err(in_the("new"))?;
    // Only a validator finds a pattern that is no regular expression.
    let before = validator(old).map_err(in_the("old"))?;
    if old == new {
        return Ok(Vec::new());
    }
    let mut solver = Solver::new(formulas);
    let leads = refusals(&mut solver, was, is);
    let mut found = Vec::new();
    if !leads.is_empty() {
        let after = validator(new).map_err(in_the("new"))?;
        found.extend(leads.into_iter().map(|lead| confirm(lead, &before, &after)));
    }
    for (path, what) in loosenings(&mut solver, was, is) {
        found.push(Break::new(&path, what.into(), true));
    }
    if found.is_empty() && solver.is_exhausted() {
        let what = "the schemas are too large to be searched for keys that are gone";
        found.push(Break::new("", what.into(), false));
    }
    found.sort_by_key(|it| (it.path.clone(), it.what.clone(), it.document.is_none()));
    found.dedup_by(|a, b| (&a.path, &a.what) == (&b.path, &b.what));
    Ok(found)
}

fn in_the(which: &str) -> impl Fn(anyhow::Error) -> anyhow::Error {
    move |error| anyhow!("in the {which} schema, {error:#}")
}

fn validator(schema: &Value) -> anyhow::Result<Validator> {
    let options = jsonschema::options().with_draft(draft::of_file(schema)?);
    let built = options.offline().build(schema);
    built.map_err(|error| anyhow!("{error}"))
}

/// Only the validator's word makes a lead a break.
fn confirm(lead: Lead, old: &Validator, new: &Validator) -> Break {
    match lead.support {
        Support::Example(document) if old.is_valid(&document) && !new.is_valid(&document) => {
            Break {
                document: Some(ascii_json(&document)),
                ..Break::new(&lead.path, lead.what, true)
            }
        }
        Support::Example(_) => {
            let what = format!("{}, which the validator does not confirm", lead.what);
            Break::new(&lead.path, what, false)
        }
        _ => Break::new(&lead.path, lead.what, false),
    }
}

/// Unlike `printable`, this keeps the text whole and valid. `##[` is a command to a CI log viewer.
fn ascii_json(document: &Value) -> String {
    let escape = |unit: u16| match u8::try_from(unit) {
        Ok(byte @ b' '..=b'~') => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    let text: String = document.to_string().encode_utf16().map(escape).collect();
    text.replace("##[", "##\\u005b")
}
