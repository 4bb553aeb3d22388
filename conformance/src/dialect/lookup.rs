//! A dialect, and how to look up the target's name for a setting, an event or a field.

use super::format::{EventEntry, Names, SettingEntry, Tables};
use super::template::Bindings;
use crate::types::{Capability, Command, EventKind, Field, Gap, Name, Part, Reference, Setting};

#[derive(Debug, Clone)]
pub struct Dialect {
    /// A built-in dialect's name, or the path of the user's file.
    pub name: String,
    /// The file as plain TOML, in which any part can be looked up.
    pub(super) entries: toml::Table,
    pub(super) tables: Tables,
    pub(super) is_rfc: bool,
}

impl Dialect {
    pub fn is_rfc(&self) -> bool {
        self.is_rfc
    }

    pub fn about(&self) -> &str {
        &self.tables.about
    }

    /// Where releases differ in a flag, keeps the one that this target has.
    pub fn narrowed_to(mut self, has_flag: impl Fn(&str) -> bool) -> Self {
        for entry in self.tables.settings.values_mut() {
            if let Some(flag) = entry.flag.iter().find(|flag| has_flag(flag)) {
                entry.flag = Names::One(flag.clone());
            }
        }
        self
    }

    pub fn has(&self, part: impl Into<Part>) -> bool {
        let part = part.into();
        self.entry(&[part.table, part.name]).is_some()
    }

    pub fn require(&self, part: impl Into<Part> + Copy) -> Result<(), Gap> {
        if self.has(part) {
            Ok(())
        } else {
            Err(self.gap(part))
        }
    }

    /// For a check of the RFC's own names or file format.
    pub fn require_rfc(&self) -> Result<(), Gap> {
        if self.is_rfc {
            Ok(())
        } else {
            Err(Gap(
                "the check tests RFC 0017's own names or file format".into()
            ))
        }
    }

    pub fn require_comments(&self) -> Result<(), Gap> {
        if self.tables.comments == Some(false) {
            Err(Gap("the dialect's config file takes no comments".into()))
        } else {
            Ok(())
        }
    }

    pub fn command(&self, command: Command) -> Result<&[String], Gap> {
        self.look_up(&self.tables.commands, command)
            .map(Vec::as_slice)
    }

    pub fn flag(&self, setting: Setting) -> Option<&str> {
        self.setting_entry(setting)
            .ok()?
            .flag
            .first()
            .map(String::as_str)
    }

    /// The flag by which a target's help shows that it has this capability.
    pub fn flag_for(&self, capability: Capability) -> Option<&str> {
        let of_command = capability
            .command()
            .and_then(|command| self.command(command).ok()?.first());
        of_command
            .map(String::as_str)
            .or_else(|| self.flag(capability.setting()?))
    }

    pub fn variable(&self, setting: Setting) -> Option<&str> {
        self.setting_entry(setting)
            .ok()?
            .variable
            .first()
            .map(String::as_str)
    }

    /// Each spelling of its variable.
    pub fn variables(&self, setting: Setting) -> &[String] {
        self.setting_entry(setting)
            .map_or(&[], |entry| &entry.variable)
    }

    pub fn event(&self, kind: EventKind) -> Result<&EventEntry, Gap> {
        self.look_up(&self.tables.events, kind)
    }

    pub fn field(&self, field: Field) -> Result<&[String], Gap> {
        self.look_up(&self.tables.fields, field)
            .map(|names| &**names)
    }

    pub fn name_of(&self, name: Name) -> Result<&str, Gap> {
        self.look_up(&self.tables.names, name).map(String::as_str)
    }

    pub fn is_the_spawn_tool(&self, tool: &str) -> bool {
        self.name_of(Name::SpawnTool).is_ok_and(|pattern| {
            regex::Regex::new(pattern).is_ok_and(|pattern| pattern.is_match(tool))
        })
    }

    /// The RFC does not spell the tool's name for the model, so unless the dialect has a name of
    /// its own, any will do that says to spawn a subagent.
    pub fn spawn_tool_among<'t>(&self, tools: &[&'t str]) -> Option<&'t str> {
        let is_open = self.name_of(Name::SpawnTool) == Dialect::rfc().name_of(Name::SpawnTool);
        let named = tools.iter().find(|tool| self.is_the_spawn_tool(tool));
        let alike = || tools.iter().find(|tool| is_open && says_to_spawn(tool));
        named.or_else(alike).copied()
    }

    /// The target's word for one of the RFC's, such as a level or a tag.
    pub fn word<'w>(&'w self, word: &'w str) -> &'w str {
        self.tables
            .words
            .get(word)
            .and_then(|own| own.first())
            .map_or(word, String::as_str)
    }

    /// Whether the target may say `said` for one of the RFC's words.
    pub fn means(&self, said: &str, word: &str) -> bool {
        self.tables
            .words
            .get(word)
            .map_or(said == word, |own| own.iter().any(|own| own == said))
    }

    /// A reference to the secret in a variable or a file.
    pub fn reference(&self, kind: Reference, name: &str) -> String {
        let template = self.tables.references.get(&kind).map_or("", String::as_str);
        Bindings::default()
            .with("name", name)
            .text(template)
            .unwrap_or_default()
    }

    /// What a reload lists as changed when nothing did.
    pub fn nothing_changed(&self) -> &[String] {
        &self.tables.nothing_changed
    }

    /// The target's own restart-only keys, each with two values.
    pub fn own_restart_keys(&self) -> impl Iterator<Item = (&String, &[serde_json::Value; 2])> {
        self.tables.restart_only.keys.iter()
    }

    pub(super) fn setting_entry(&self, setting: Setting) -> Result<&SettingEntry, Gap> {
        self.look_up(&self.tables.settings, setting)
    }

    pub(super) fn look_up<'t, K: Into<Part> + Ord + Copy, V>(
        &self,
        table: &'t std::collections::BTreeMap<K, V>,
        key: K,
    ) -> Result<&'t V, Gap> {
        table.get(&key).ok_or_else(|| self.gap(key))
    }

    fn gap(&self, part: impl Into<Part>) -> Gap {
        let part = part.into();
        let why = self
            .entry(&["lacks", part.table, part.name])
            .and_then(toml::Value::as_str);
        Gap(format!(
            "the dialect lacks {part}{}",
            why.map(|why| format!(": {why}")).unwrap_or_default()
        ))
    }

    pub(super) fn entry(&self, path: &[&str]) -> Option<&toml::Value> {
        let (first, rest) = path.split_first()?;
        rest.iter()
            .try_fold(self.entries.get(*first)?, |entry, key| entry.get(key))
    }
}

fn says_to_spawn(tool: &str) -> bool {
    let letters = tool
        .to_lowercase()
        .replace(|c: char| !c.is_alphabetic(), "");
    let says = |verb: &str, noun: &str| {
        letters.ends_with(&format!("{verb}{noun}")) || letters.ends_with(&format!("{noun}{verb}"))
    };
    let verbs = ["spawn", "start", "create", "launch", "run", "delegate"];
    letters == "spawn"
        || verbs.iter().any(|verb| says(verb, "subagent"))
        || ["agent", "child"].iter().any(|noun| says("spawn", noun))
}
