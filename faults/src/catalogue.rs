//! The format of the patches, and whether they are in step with the suite.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use walkdir::WalkDir;
use wildmatch::WildMatchPattern;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Catalogue {
    #[serde(rename = "fault")]
    pub faults: Vec<Patch>,
    #[serde(rename = "variant")]
    pub variants: Vec<Patch>,
}

/// A fault if it names checks, and a lawful variant if not.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Patch {
    pub name: String,
    pub about: String,
    /// The requirement that the author of an unseen fault aimed at.
    pub breaks: Option<String>,
    /// Ids, in which `*` is any text. Every check that matches must fail.
    #[serde(default)]
    caught_by: Vec<String>,
    #[serde(default)]
    except: Vec<String>,
    /// Parts of the messages with which those checks may fail, in which `*` is any text.
    #[serde(default)]
    pub fails_with: Vec<String>,
    /// What those checks may wait for in vain. No other timeout counts.
    #[serde(default)]
    pub times_out_on: Vec<String>,
    /// Extra arguments for the suite.
    #[serde(default)]
    pub args: Vec<String>,
    /// The cargo features to build with, if not all.
    pub features: Option<Vec<String>>,
    /// A script to test in place of the binary, which lies beside it as `agentd`.
    pub wrapper: Option<String>,
    /// The binary is tested through the shim, in its dialect.
    #[serde(default)]
    pub shim: bool,
    /// Faults, by name, that must be caught through this variant's shim too.
    #[serde(default)]
    still_catches: Vec<String>,
    /// So that a variant cannot pass by being skipped.
    #[serde(default)]
    pub passes_at_least: usize,
    /// Another fault, by name, whose edits and items this one has too.
    like: Option<String>,
    /// A Rust condition. While it is false, the edited functions are as they were.
    pub only_if: Option<String>,
    /// Items that the edited functions may use.
    pub adds: Option<String>,
    #[serde(default, rename = "edit")]
    pub edits: Vec<Edit>,
    #[serde(skip)]
    file: String,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Edit {
    /// The name of a definition, in whichever file.
    #[serde(rename = "in")]
    pub place: String,
    /// If absent, `replace` is the whole new body, and `$body` in it is the old one.
    pub find: Option<String>,
    pub replace: String,
}

impl Catalogue {
    pub fn read(folder: &Path) -> Result<Self> {
        let mut all = Catalogue::default();
        for entry in WalkDir::new(folder).min_depth(2).sort_by_file_name() {
            let path = entry?.into_path();
            if path.extension().is_none_or(|extension| extension != "toml") {
                continue;
            }
            let mut part: Catalogue = toml::from_str(&fs::read_to_string(&path)?)
                .with_context(|| path.display().to_string())?;
            for patch in part.faults.iter_mut().chain(&mut part.variants) {
                patch.file = path
                    .strip_prefix(folder)?
                    .with_extension("")
                    .display()
                    .to_string();
            }
            all.faults.append(&mut part.faults);
            all.variants.append(&mut part.variants);
        }
        let originals = all.faults.clone();
        let find = |name: &str, user: &Patch| {
            let found = originals.iter().find(|fault| fault.name == name);
            found.with_context(|| format!("{}: there is no fault {name}", user.id()))
        };
        for fault in &mut all.faults {
            ensure!(fault.is_fault(), "{} names no check", fault.id());
            if let Some(name) = &fault.like {
                let original = find(name, fault)?;
                fault.edits.extend(original.edits.clone());
                fault.adds = fault.adds.take().or(original.adds.clone());
            }
        }
        for variant in &all.variants {
            ensure!(
                !variant.is_fault(),
                "{} is lawful, so no check may catch it",
                variant.id()
            );
            for name in &variant.still_catches {
                let fault = find(name, variant)?.clone();
                let (name, file) = (format!("{}-{name}", variant.name), variant.file.clone());
                all.faults.push(Patch {
                    name,
                    file,
                    shim: variant.shim,
                    ..fault
                });
            }
        }
        Ok(all)
    }

    pub fn patches(&self) -> impl Iterator<Item = &Patch> {
        self.faults.iter().chain(&self.variants)
    }

    /// The ids that name a case with its riders.
    pub fn spelled_out_cases(&self) -> Vec<&str> {
        let named = self.faults.iter().flat_map(|fault| &fault.caught_by);
        named
            .map(String::as_str)
            .filter(|id| id.contains('+'))
            .collect()
    }

    /// What is wrong with the catalogue, given the ids of the suite's checks.
    pub fn problems(&self, ids: &[String]) -> Vec<String> {
        let mut problems = Vec::new();
        let (mut names, mut named) = (HashSet::new(), HashSet::new());
        for patch in self.patches() {
            if !names.insert(&patch.name) {
                problems.push(format!("{}: the name is taken", patch.id()));
            }
            if patch.is_fault() && !patch.states_a_reason() {
                problems.push(format!(
                    "{}: it needs words in `fails_with` or `times_out_on`",
                    patch.id()
                ));
            }
            match patch.checks(ids) {
                Ok(checks) => named.extend(checks.into_iter().map(unit_of)),
                Err(problem) => problems.push(format!("{}: {problem}", patch.id())),
            }
        }
        let units: BTreeSet<&str> = ids.iter().map(|id| unit_of(id)).collect();
        let unnamed = units.into_iter().filter(|own| !named.contains(own));
        problems.extend(unnamed.map(|id| format!("{id}: no fault names this check")));
        problems
    }
}

impl Patch {
    pub fn id(&self) -> String {
        format!("{}/{}", self.file, self.name)
    }

    pub fn is_fault(&self) -> bool {
        !self.caught_by.is_empty()
    }

    /// The code that it puts into the reference.
    pub fn new_code(&self) -> impl Iterator<Item = &str> {
        self.edits
            .iter()
            .map(|edit| edit.replace.as_str())
            .chain(self.adds.as_deref())
            .chain(self.only_if.as_deref())
    }

    /// The checks that must each catch this fault.
    pub fn checks<'i>(&self, ids: &'i [String]) -> Result<Vec<&'i str>> {
        for pattern in self.caught_by.iter().chain(&self.except) {
            ensure!(
                ids.iter().any(|id| matches(pattern, id)),
                "no check matches {pattern}"
            );
        }
        let any_of =
            |patterns: &[String], id: &str| patterns.iter().any(|pattern| matches(pattern, id));
        let is_named = |id: &&str| any_of(&self.caught_by, id) && !any_of(&self.except, id);
        let checks: Vec<&str> = ids.iter().map(String::as_str).filter(is_named).collect();
        ensure!(
            checks.is_empty() != self.is_fault(),
            "`except` leaves no check"
        );
        Ok(checks)
    }

    fn states_a_reason(&self) -> bool {
        let reasons: Vec<_> = self.fails_with.iter().chain(&self.times_out_on).collect();
        let fits_any_failure =
            |reason: &&String| matches(&format!("*{reason}*"), "expected: ; seen: ");
        !reasons.is_empty() && !reasons.iter().any(fits_any_failure)
    }
}

/// The table of a generated case, whose id ends in two of that table's values.
pub fn table_of(id: &str) -> Option<&str> {
    id.rsplitn(3, '/').nth(2)
}

/// What a fault must name: a check, or any case of a table.
fn unit_of(id: &str) -> &str {
    table_of(id).unwrap_or(id)
}

/// Only `*` is special, since messages hold `?` and brackets.
pub fn matches(pattern: &str, text: &str) -> bool {
    WildMatchPattern::<'*', '\0'>::new(pattern).matches(text)
}

#[cfg(test)]
pub fn example(keys: &str) -> Patch {
    toml::from_str(&format!("name = 'example'\nabout = ''\n{keys}")).unwrap()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn problems(keys: &str) -> Vec<String> {
        let catalogue = Catalogue {
            faults: vec![example(keys)],
            variants: Vec::new(),
        };
        catalogue.problems(&["a/x".into(), "a/y".into()])
    }

    #[test]
    fn a_prefix_names_every_check_under_it() {
        assert_eq!(
            problems("caught_by = ['a/*']\nfails_with = ['old']"),
            [""; 0]
        );
    }

    #[test]
    fn a_check_that_no_fault_names_is_a_problem() {
        let problems = problems("caught_by = ['a/*']\nexcept = ['a/y']\nfails_with = ['old']");
        assert_eq!(problems, ["a/y: no fault names this check"]);
    }

    #[test]
    fn a_table_needs_a_fault_for_one_of_its_cases() {
        let catalogue = Catalogue {
            faults: vec![example("caught_by = ['t/u/a/x']\nfails_with = ['old']")],
            variants: Vec::new(),
        };
        let ids = ["t/u/a/x", "t/u/b/x", "t/v/a/x", "t/v/b/x"].map(String::from);
        assert_eq!(catalogue.problems(&ids), ["t/v: no fault names this check"]);
    }

    #[test]
    fn a_check_that_is_gone_is_a_problem() {
        let problems = problems("caught_by = ['a/*', 'a/z']\nfails_with = ['old']");
        assert_eq!(problems[0], "/example: no check matches a/z");
    }

    #[test]
    fn a_fault_needs_a_reason_that_some_failure_lacks() {
        for reasons in ["[]", "['']", "['*']", "['old', 'expected:*seen']"] {
            let problems = problems(&format!("caught_by = ['a/*']\nfails_with = {reasons}"));
            assert!(problems[0].contains("it needs words"), "{reasons}");
        }
    }
}
