//! Puts a fixture into a sandbox, with its placeholders filled in for the target at hand.

use regex::bytes::Regex;

use super::case::{Case, Kind, Verdict};
use crate::dialect::{Dialect, RfcFile};
use crate::types::Outcome;
use crate::world::{Launch, World};

/// A variable that every fixture can refer to as a secret.
const SECRET_VARIABLE: &str = "FIXTURE_KEY";

impl Case {
    /// Writes the case's files, with `stem` as the config, and returns its command line.
    pub fn stage<'w>(&self, world: &'w World, stem: &str, base: Launch<'w>) -> Outcome<Launch<'w>> {
        let is_extra = |name: &&String| {
            !["case.", "config.", "before.", "after."]
                .iter()
                .any(|s| name.starts_with(s))
        };
        for name in self.files.keys().filter(is_extra) {
            world.write(name, world.fill(&self.files[name])?)?;
        }
        let (name, original) = self.original(world, stem)?;
        let omitted = self
            .expect
            .omit
            .iter()
            .filter_map(|flag| Dialect::rfc_flag(flag));
        let launch = omitted.fold(
            with_secret(world, base).with_file(&name, original),
            Launch::without,
        );
        let args = self
            .expect
            .args
            .iter()
            .map(|arg| self.fill_text(world, arg));
        let env = self
            .expect
            .env
            .iter()
            .map(|(name, value)| Ok((name.clone(), self.fill_text(world, value)?)));
        launch.with_rfc_command_line(args.collect::<Outcome<_>>()?, env.collect::<Outcome<_>>()?)
    }

    /// Makes the file with this stem the config, and returns its path.
    pub fn write_config(&self, world: &World, stem: &str) -> Outcome<String> {
        let (name, original) = self.original(world, stem)?;
        world.write(&name, world.translate(&original)?)
    }

    /// The file with this stem, and its name as the config.
    pub fn original(&self, world: &World, stem: &str) -> Outcome<(String, RfcFile)> {
        let name = self.file(stem).unwrap_or_default();
        let is_yaml = [".yaml", ".yml"]
            .iter()
            .any(|ending| name.to_lowercase().ends_with(ending));
        let may_be_invalid = self.kind == Kind::Invalid
            || (stem == "after" && self.expect.outcome == Some(Verdict::Invalid));
        let original = RfcFile {
            bytes: self.contents(world, name)?,
            is_yaml,
            may_be_invalid,
        };
        Ok((name.replacen(stem, "config/config", 1), original))
    }

    pub fn contents(&self, world: &World, name: &str) -> Outcome<Vec<u8>> {
        let mut bytes = self.files.get(name).cloned().unwrap_or_default();
        for (from, to) in &self.expect.rewrite {
            let to = regex::bytes::NoExpand(to.as_bytes());
            bytes = Regex::new(&regex::escape(from))?
                .replace_all(&bytes, to)
                .into();
        }
        world.fill(&bytes)
    }

    pub fn fill_text(&self, world: &World, text: &str) -> Outcome<String> {
        world.fill_text(text)
    }
}

/// Sets the variable that fixtures refer to as `{{secret:FIXTURE_KEY}}`.
pub fn with_secret<'w>(world: &World, launch: Launch<'w>) -> Launch<'w> {
    launch.env(SECRET_VARIABLE, world.secret("variable"))
}
