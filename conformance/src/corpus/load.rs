//! Loads the built-in fixtures, and any folders of the user's.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{anyhow, bail, ensure};

use super::case::{CASE_FILE, Case, Kind};
use super::folders::{self, CaseFolder};
use super::own_requirements::RequirementList;
use super::seal::is_an_unedited_copy;
use super::twin::Twins;
use crate::escape::printable;
use crate::requirements::Requirement;
use crate::scenario::Scenario;
use crate::world::OWN_FILES;

#[derive(Clone)]
pub struct Corpus {
    cases: Arc<Vec<Arc<Case>>>,
    /// By id, without the ending that a list of transports adds.
    scenarios: Arc<BTreeMap<String, Arc<Scenario>>>,
    requirements: Arc<RequirementList>,
}

impl Corpus {
    pub fn load(user_folders: &[PathBuf]) -> anyhow::Result<Self> {
        let mut requirements = RequirementList::default();
        let mut by_id = BTreeMap::new();
        for folder in folders::built_in() {
            by_id.insert(id_of(&folder)?, folder);
        }
        let mut found = Vec::new();
        for folder in user_folders {
            found.extend(folders::read(folder)?);
            requirements.read(folder)?;
        }
        for folder in found {
            let id = id_of(&folder)?;
            // An exported corpus with cases added is the usual way to make a folder of one's own.
            // A scenario's seal does not cover its name, so under a new one it is the user's.
            if (folder.kind.is_some() || by_id.contains_key(&id)) && is_an_unedited_copy(&folder) {
                continue;
            }
            ensure!(
                by_id
                    .get(&id)
                    .is_none_or(|known| known.tests_the_same_as(&folder)),
                "{} is another case for {id}; rename it",
                folder.path.display()
            );
            by_id.insert(id, folder);
        }
        let (mut cases, mut scenarios) = (Vec::new(), BTreeMap::new());
        let mut twins = Twins::default();
        // By their ids, the valid cases come before the invalid ones.
        for (id, folder) in by_id {
            let Some(kind) = folder.kind else {
                scenarios.insert(id, read_scenario(folder, &requirements)?);
                continue;
            };
            let mut case = Case::new(id, kind, folder, &requirements)?;
            if kind == Kind::Invalid {
                case.twin = twins.of(&case)?;
            }
            let case = Arc::new(case);
            if kind == Kind::Valid {
                twins.add(&case);
            }
            cases.push(case);
        }
        Ok(Corpus {
            cases: cases.into(),
            scenarios: scenarios.into(),
            requirements: requirements.into(),
        })
    }

    /// The cases that the contract's checks may draw on. The user's own requirements stand apart.
    pub fn of(&self, kind: Kind) -> impl Iterator<Item = &Arc<Case>> {
        self.each_of(kind)
            .filter(|case| self.own_requirement(&case.expect.requirement).is_none())
    }

    pub fn each_of(&self, kind: Kind) -> impl Iterator<Item = &Arc<Case>> {
        self.cases.iter().filter(move |case| case.kind == kind)
    }

    /// The valid and the invalid cases of `of`.
    pub fn configs(&self) -> impl Iterator<Item = &Arc<Case>> {
        self.of(Kind::Valid).chain(self.of(Kind::Invalid))
    }

    pub fn scenarios(&self) -> impl Iterator<Item = (&String, &Arc<Scenario>)> {
        self.scenarios.iter()
    }

    pub fn own_requirement(&self, id: &str) -> Option<&'static Requirement> {
        self.requirements.own(id)
    }

    pub fn is_a_scenario(&self, id: &str) -> bool {
        self.scenario_of(id).is_some()
    }

    /// A mistake in a check's prerequisites, at its place in the file that defines the check.
    pub fn mistake_in(&self, id: &str, what: String) -> anyhow::Error {
        if let Some(scenario) = self.scenario_of(id) {
            let after = &scenario.file.after;
            let start = after.first().map_or(0, |first| first.span().start);
            let end = after.last().map_or(0, |last| last.span().end);
            return scenario.source.mistake(&(start..end), what);
        }
        match self.cases.iter().find(|case| case.id == id) {
            Some(case) => case.source.mistake(&case.source.span_of("base"), what),
            None => anyhow!("{id}: {what}"),
        }
    }

    fn scenario_of(&self, id: &str) -> Option<&Arc<Scenario>> {
        let stem = id.rsplit_once("-over-").map_or(id, |(stem, _)| stem);
        self.scenarios.get(id).or(self.scenarios.get(stem))
    }
}

fn id_of(folder: &CaseFolder) -> anyhow::Result<String> {
    let (family, name) = (&folder.family, &folder.name);
    let is_plain = |c: char| c.is_alphanumeric() || "-_.".contains(c);
    ensure!(
        family.chars().chain(name.chars()).all(is_plain),
        "{}: a case's folders make its id, so they take only letters, digits, - _ and .",
        printable(&folder.path.to_string_lossy())
    );
    Ok(match folder.kind {
        Some(Kind::Valid) => format!("validate/accepts-{name}"),
        Some(Kind::Invalid) => format!("validate/rejects-{name}"),
        _ => format!("{family}/{name}"),
    })
}

fn read_scenario(
    mut folder: CaseFolder,
    requirements: &RequirementList,
) -> anyhow::Result<Arc<Scenario>> {
    let (path, bytes) = (folder.place_of(CASE_FILE), folder.case_file()?.clone());
    folder.files.remove(CASE_FILE);
    if let Some(name) = OWN_FILES
        .iter()
        .find(|own| folder.files.contains_key(**own))
    {
        bail!(
            "{}: the sandbox uses this name itself",
            folder.place_of(name)
        );
    }
    folder.check_placeholders()?;
    let scenario = Scenario::read(&path, &bytes, folder.files)?;
    let cited = &scenario.file.requirement;
    requirements.cited(cited.get_ref(), &scenario.source, || cited.span())?;
    Ok(scenario.into())
}
