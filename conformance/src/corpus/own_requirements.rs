//! The user's own requirements, from the `requirements.toml` of a folder of fixtures.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use serde::Deserialize;
use toml::Spanned;

use crate::escape::printable;
use crate::mistake::{TomlFile, did_you_mean_or};
use crate::requirements::{self, Level, Requirement};
use crate::user_file::read_bounded;

const REQUIREMENTS_FILE: &str = "requirements.toml";

#[derive(Default)]
pub struct RequirementList(Vec<&'static Requirement>);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Declaration {
    level: Level,
    text: String,
}

impl RequirementList {
    /// Adds those that this folder declares, if any.
    pub fn read(&mut self, folder: &Path) -> anyhow::Result<()> {
        let path = folder.join(REQUIREMENTS_FILE);
        if !path.exists() {
            return Ok(());
        }
        let file = TomlFile::new(path.display(), &read_bounded(&path)?)?;
        let declared: BTreeMap<Spanned<String>, Declaration> = file.parse()?;
        for (id, Declaration { level, text }) in declared {
            let words: Vec<&str> = text.split_whitespace().collect();
            let own = Requirement::own(id.get_ref(), level, &printable(&words.join(" ")));
            self.add(own)
                .map_err(|why| file.mistake(&id.span(), format!("`{}` {why}", own.id)))?;
        }
        Ok(())
    }

    pub fn own(&self, id: &str) -> Option<&'static Requirement> {
        self.0.iter().copied().find(|own| own.id == id)
    }

    /// The requirement that a case names, in this span of its file.
    pub fn cited(
        &self,
        id: &str,
        file: &TomlFile,
        span: impl FnOnce() -> Range<usize>,
    ) -> anyhow::Result<&'static Requirement> {
        requirements::find(id).or(self.own(id)).ok_or_else(|| {
            let known = requirements::ALL.iter().chain(self.0.iter().copied());
            let advice = format!("; declare your own in {REQUIREMENTS_FILE}");
            let hint = did_you_mean_or(id, known.map(|known| known.id), &advice);
            file.mistake(&span(), format!("no requirement has the id `{id}`{hint}"))
        })
    }

    fn add(&mut self, new: &'static Requirement) -> Result<(), &'static str> {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
        let mut contract = requirements::ALL.iter();
        if new.id.is_empty() || !new.id.chars().all(is_plain) {
            return Err("is no id: use ASCII letters, digits, - _ and .");
        }
        if contract.any(|known| known.id.eq_ignore_ascii_case(new.id)) {
            return Err("is a requirement of the contract; give yours another id");
        }
        if new.text.is_empty() {
            return Err("needs a text");
        }
        match self.own(new.id) {
            None => self.0.push(new),
            Some(known) if (known.level, known.text) == (new.level, new.text) => {}
            Some(_) => return Err("has another level or text in another folder"),
        }
        Ok(())
    }
}
