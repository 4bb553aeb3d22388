//! The twin of an invalid case: the same case without its fault. A refusal shows something only if
//! the target accepts the twin, since it may otherwise just not know a key or a flag.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use serde::Deserialize;
use serde_json::Value;

use super::case::{CASE_FILE, Case, Expectation, Kind};
use crate::world::check_placeholders;

/// What takes the fault out of a case; `fixtures/README.md` describes each key.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Repair {
    #[serde(default)]
    replace: BTreeMap<String, String>,
    args: Option<Vec<String>>,
    env: Option<BTreeMap<String, String>>,
    omit: Option<Vec<String>>,
}

/// Every valid case and twin so far. Many cases have the same twin, which is then validated once.
#[derive(Default)]
pub(super) struct Twins(Vec<Arc<Case>>);

impl Twins {
    pub fn add(&mut self, valid: &Arc<Case>) {
        self.0.push(valid.clone());
    }

    /// `None` if its base does not exist, which is reported with the other prerequisites.
    pub fn of(&mut self, case: &Case) -> anyhow::Result<Option<Arc<Case>>> {
        let Some(repair) = &case.expect.twin else {
            return Ok(self.0.iter().find(|own| own.id == case.base()).cloned());
        };
        let twin = repaired(case, repair)?;
        if let Some(known) = self.0.iter().find(|known| are_alike(known, &twin)) {
            return Ok(Some(known.clone()));
        }
        self.0.push(twin.into());
        Ok(self.0.last().cloned())
    }
}

fn repaired(case: &Case, repair: &Repair) -> anyhow::Result<Case> {
    let mistake = |what: String| case.source.mistake(&case.source.span_of("twin"), what);
    let own = case.expect.clone();
    let mut expect = Expectation {
        args: repair.args.clone().unwrap_or(own.args),
        env: repair.env.clone().unwrap_or(own.env),
        omit: repair.omit.clone().unwrap_or(own.omit),
        twin: None,
        ..own
    };
    let mut files = case.files.clone();
    files.remove(CASE_FILE);
    for (from, to) in &repair.replace {
        let pattern = regex::bytes::Regex::new(&regex::escape(from))?;
        let mut is_found = false;
        for bytes in files.values_mut() {
            is_found |= pattern.is_match(bytes);
            *bytes = (pattern.replace_all(bytes, regex::bytes::NoExpand(to.as_bytes()))).into();
        }
        for text in expect.args.iter_mut().chain(expect.env.values_mut()) {
            is_found |= text.contains(from);
            *text = text.replace(from, to);
        }
        if !is_found {
            let what = format!("the twin replaces {from:?}, which is not in the case");
            return Err(mistake(what));
        }
        check_placeholders(to.as_bytes()).map_err(mistake)?;
    }
    Ok(Case {
        id: format!("the twin of {}", case.id),
        kind: Kind::Valid,
        level: case.level,
        expect,
        files,
        twin: None,
        validated: OnceLock::new(),
        refused_at_startup: OnceLock::new(),
        source: case.source.clone(),
    })
}

fn are_alike(one: &Case, other: &Case) -> bool {
    let (ours, theirs) = (&one.expect, &other.expect);
    let contents = |case: &Case| -> Vec<_> {
        let files = case.files.iter().filter(|(name, _)| *name != CASE_FILE);
        let read = |bytes: &Vec<u8>| {
            let value = serde_json::from_slice::<Value>(bytes).ok();
            // An escape is a difference that the value does not show.
            value
                .filter(|_| !bytes.contains(&b'\\'))
                .ok_or(bytes.clone())
        };
        files
            .map(|(name, bytes)| (name.clone(), read(bytes)))
            .collect()
    };
    (&ours.args, &ours.env, &ours.omit) == (&theirs.args, &theirs.env, &theirs.omit)
        && ours.rewrite == theirs.rewrite
        && contents(one) == contents(other)
}
