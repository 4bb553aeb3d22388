//! The patches, and whether they are in step with the reference and the suite.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use anyhow::{Context, ensure};
use serde::Deserialize;
use walkdir::WalkDir;

use crate::sources::Sources;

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
    name: String,
    pub about: String,
    /// Ids, or prefixes that end in `*`. Every match must fail.
    #[serde(default)]
    caught_by: Vec<String>,
    #[serde(default)]
    except: Vec<String>,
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
    #[serde(default, rename = "edit")]
    pub edits: Vec<Edit>,
    #[serde(skip)]
    file: String,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Edit {
    /// Relative to `agentd/src`.
    pub file: String,
    pub find: String,
    pub replace: String,
}

impl Catalogue {
    pub fn read(folder: &Path) -> anyhow::Result<Self> {
        let mut all = Catalogue::default();
        for entry in WalkDir::new(folder).min_depth(2).sort_by_file_name() {
            let path = entry?.into_path();
            if path.extension().is_none_or(|extension| extension != "toml") {
                continue;
            }
            let mut part: Catalogue =
                toml::from_str(&fs::read_to_string(&path)?).with_context(|| path.display().to_string())?;
            for patch in part.faults.iter_mut().chain(&mut part.variants) {
                patch.file = path.strip_prefix(folder)?.with_extension("").display().to_string();
            }
            all.faults.append(&mut part.faults);
            all.variants.append(&mut part.variants);
        }
        for fault in &all.faults {
            ensure!(fault.is_fault(), "{} names no check", fault.id());
        }
        for variant in &all.variants {
            ensure!(!variant.is_fault(), "{} is lawful, so no check may catch it", variant.id());
            for name in &variant.still_catches {
                let fault = all.faults.iter().find(|fault| fault.name == *name);
                let fault = fault.with_context(|| format!("{}: there is no fault {name}", variant.id()))?.clone();
                let (name, file) = (format!("{}-{name}", variant.name), variant.file.clone());
                all.faults.push(Patch { name, file, shim: variant.shim, ..fault });
            }
        }
        Ok(all)
    }

    pub fn patches(&self) -> impl Iterator<Item = &Patch> {
        self.faults.iter().chain(&self.variants)
    }

    /// Everything that can be found wrong without a build.
    pub fn problems(&self, sources: &Sources, ids: &[String]) -> Vec<String> {
        let mut problems = Vec::new();
        let (mut names, mut named) = (HashSet::new(), HashSet::new());
        for patch in self.patches() {
            if !names.insert(&patch.name) {
                problems.push(format!("{}: the name is taken", patch.id()));
            }
            match sources.patched(patch).and_then(|_| patch.checks(ids)) {
                Ok(checks) => named.extend(checks),
                Err(problem) => problems.push(format!("{}: {problem}", patch.id())),
            }
        }
        let unnamed = ids.iter().filter(|id| !named.contains(id.as_str()));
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

    /// The checks that must each catch this fault.
    pub fn checks<'i>(&self, ids: &'i [String]) -> anyhow::Result<Vec<&'i str>> {
        for pattern in self.caught_by.iter().chain(&self.except) {
            ensure!(ids.iter().any(|id| matches(pattern, id)), "no check matches {pattern}");
        }
        let any_of = |patterns: &[String], id: &str| patterns.iter().any(|pattern| matches(pattern, id));
        let is_named = |id: &&str| any_of(&self.caught_by, id) && !any_of(&self.except, id);
        let checks: Vec<&str> = ids.iter().map(String::as_str).filter(is_named).collect();
        ensure!(checks.is_empty() != self.is_fault(), "`except` leaves no check");
        Ok(checks)
    }
}

fn matches(pattern: &str, id: &str) -> bool {
    pattern.strip_suffix('*').map_or(pattern == id, |prefix| id.starts_with(prefix))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn problems(fault: &str) -> Vec<String> {
        let catalogue: Catalogue = toml::from_str(&format!("[[fault]]\nname = 'f'\nabout = ''\n{fault}")).unwrap();
        let sources = Sources::from([("agentd/src/a.rs", "one two two")]);
        catalogue.problems(&sources, &["a/x".into(), "a/y".into()])
    }

    #[test]
    fn a_prefix_names_every_check_under_it() {
        assert_eq!(problems("caught_by = ['a/*']"), [""; 0]);
    }

    #[test]
    fn a_check_that_no_fault_names_is_a_problem() {
        assert_eq!(problems("caught_by = ['a/*']\nexcept = ['a/y']"), ["a/y: no fault names this check"]);
    }

    #[test]
    fn a_check_that_is_gone_is_a_problem() {
        assert_eq!(problems("caught_by = ['a/*', 'a/z']")[0], "/f: no check matches a/z");
    }

    #[test]
    fn an_edit_must_find_exactly_one_place() {
        let with = |find| {
            problems(&format!("caught_by = ['a/*']\nedit = [{{ file = 'a.rs', find = '{find}', replace = '' }}]"))
        };
        assert_eq!(with("one"), [""; 0]);
        assert!(with("two")[0].contains("occurs 2 times"));
        assert!(with("three")[0].contains("occurs 0 times"));
    }
}
