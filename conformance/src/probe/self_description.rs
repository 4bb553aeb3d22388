//! What a target prints about itself: its manifest, its schema and its help.

use anyhow::{anyhow, bail};
use serde_json::Value;

use crate::process::Exit;
use crate::schema;
use crate::target::Target;
use crate::types::{Command, Outcome, Stop};
use crate::world::{Finished, World};

#[derive(Default)]
pub struct SelfDescription {
    pub manifest: Value,
    pub schema: Value,
    /// Set if the manifest's command never ended, which is not worth waiting for twice.
    pub manifest_hang: Option<Stop>,
    /// It has a help, and refuses the schema's command, as a program with other arguments would.
    pub parses_arguments: bool,
    help: String,
}

/// Runs a command that only prints something.
pub fn ask(target: &Target, command: Command) -> Outcome<Finished> {
    World::for_probe(target, command.into(), None)?.ask(command)
}

impl SelfDescription {
    pub fn read(target: &Target) -> anyhow::Result<Self> {
        let ask =
            |command: Command| World::for_probe(target, command.into(), None)?.ask_first(command);
        let [manifest, schema, help] = std::thread::scope(|scope| {
            [Command::Manifest, Command::Schema, Command::Help]
                .map(|command| scope.spawn(move || ask(command)))
                .map(|probe| {
                    probe
                        .join()
                        .unwrap_or(Err(Stop::Broken("a probe panicked".into())))
                })
        });
        let exit = |probe: &Outcome<Finished>| probe.as_ref().map(|finished| finished.exit).ok();
        let helps = exit(&help) == Some(Exit::Code(0));
        let refuses = matches!(exit(&schema), Some(Exit::Code(1..)));
        let help = help
            .map(|help| help.stdout + &help.stderr.join("\n"))
            .unwrap_or_default();
        let schema = schema
            .and_then(|printed| printed.json())
            .unwrap_or_default();
        let mut printed = SelfDescription {
            schema,
            parses_arguments: helps && refuses && !help.trim().is_empty(),
            help,
            ..SelfDescription::default()
        };
        match manifest {
            Ok(finished) => printed.manifest = finished.json().unwrap_or_default(),
            Err(Stop::Inexpressible(_)) => {}
            Err(Stop::Broken(why)) => return Err(anyhow!(why)),
            Err(hang) => printed.manifest_hang = Some(hang),
        }
        Ok(printed)
    }

    pub fn lists(&self, flag: &str) -> bool {
        self.words_of_help()
            .any(|word| Some(word) == flag.split('=').next())
    }

    /// Whether its help is that of a program with settings.
    pub fn has_flags(&self) -> bool {
        let is_a_setting =
            |word: &&str| word.starts_with("--") && !["--", "--help", "--version"].contains(word);
        self.words_of_help()
            .filter(is_a_setting)
            .collect::<std::collections::BTreeSet<_>>()
            .len()
            >= 3
    }

    pub fn describes_itself(&self) -> bool {
        self.has_keys() || self.has_flags() || self.manifest.is_object() || self.parses_arguments
    }

    pub fn has_keys(&self) -> bool {
        schema::has_any_key(&self.schema)
    }

    pub fn refuse_other_contract(&self) -> anyhow::Result<()> {
        let version = self.manifest["contract_version"]
            .as_str()
            .unwrap_or_default();
        if schema::major(version).is_some_and(|major| major != 1) {
            bail!(
                "this binary declares contract version {}; the suite tests only version 1 (RFC \
                 0017)",
                version.escape_debug()
            );
        }
        Ok(())
    }

    fn words_of_help(&self) -> impl Iterator<Item = &str> {
        let words = self
            .help
            .split(|c: char| !c.is_ascii_alphanumeric() && !"-._".contains(c));
        words.map(|word| word.trim_end_matches('.'))
    }
}
