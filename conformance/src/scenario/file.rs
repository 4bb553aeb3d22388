//! One scenario, read from its `case.toml` or written as one.

use std::collections::BTreeMap;

use anyhow::ensure;
use serde::Deserialize;
use toml::Spanned;
use toml::de::ValueDeserializer;

use super::format::{ScenarioFile, Step};
use super::play::Player;
use super::rules;
use crate::escape::printable;
use crate::mistake::{TomlFile, reworded};
use crate::types::{Outcome, Wire};
use crate::world::{StepPlace, World};

const MAX_BYTES: usize = 4 << 20;

#[derive(Debug)]
pub struct Scenario {
    pub source: TomlFile,
    pub file: ScenarioFile,
    /// The other files of its folder, which are copied into the sandbox.
    pub(super) extra_files: BTreeMap<String, Vec<u8>>,
}

impl Scenario {
    /// `path` is what messages call the file.
    pub fn read(
        path: &str,
        bytes: &[u8],
        extra_files: BTreeMap<String, Vec<u8>>,
    ) -> anyhow::Result<Self> {
        ensure!(
            bytes.len() <= MAX_BYTES,
            "{} is over {} MiB",
            printable(path),
            MAX_BYTES >> 20
        );
        let source = TomlFile::new(path, bytes)?;
        let scenario = Scenario {
            file: source.parse()?,
            source,
            extra_files,
        };
        rules::check(&scenario)?;
        Ok(scenario)
    }

    pub fn steps(&self) -> impl Iterator<Item = &Step> + Clone {
        self.file.steps.get_ref().iter().map(Spanned::get_ref)
    }

    pub fn play(&self, world: &World) -> Outcome {
        for (name, bytes) in &self.extra_files {
            world.write(name, world.fill(bytes)?)?;
        }
        Player::for_scenario(world, self)?.play_all(self)
    }

    /// What it is about, and its steps with their lines.
    pub fn describe(&self) -> String {
        let mut lines = vec![
            printable(
                &self
                    .file
                    .about
                    .split_whitespace()
                    .collect::<Vec<_>>()
                    .join(" "),
            ),
            format!("{}:", self.source.path),
        ];
        let steps = self
            .places()
            .map(|at| format!("{:>4}  {}", at.line, at.text));
        lines.extend(steps);
        lines.join("\n")
    }

    pub(super) fn places(&self) -> impl Iterator<Item = StepPlace> {
        self.file.steps.get_ref().iter().map(|step| StepPlace {
            file: self.source.path.clone(),
            line: self.source.line_of(step.span().start),
            text: printable(&step.get_ref().to_string()),
        })
    }
}

/// One step that is typed to the mocks, when they run without a target. `servers` are their names.
pub fn read_step_for_mocks(line: &[u8], servers: &[String]) -> Result<Step, String> {
    let line = String::from_utf8_lossy(line);
    if !line.trim_start().starts_with('{') {
        return Err("type one step in braces, such as { hold = \"model-call\" }".into());
    }
    let step = ValueDeserializer::parse(line.trim().trim_end_matches(','))
        .and_then(Step::deserialize)
        .map_err(|error| reworded(error.message()))?;
    rules::check_for_mocks_alone(&step, servers).map(|()| step)
}

/// The text of a `case.toml`.
pub fn render(
    requirement: &str,
    about: &str,
    after: &[&str],
    over: Option<Wire>,
    steps: &[Step],
) -> String {
    let over = over.map(|wire| {
        format!(
            "over = \"{}\"\n",
            wire.to_string().trim_start_matches("over-")
        )
    });
    let quoted = |text: &str| toml::Value::from(text).to_string();
    let list = |items: Vec<String>| -> String {
        let lines: String = items.iter().map(|item| format!("  {item},\n")).collect();
        format!("[\n{lines}]")
    };
    format!(
        "requirement = {}\nabout = {}\nafter = {}\n{}steps = {}\n",
        quoted(requirement),
        quoted(about),
        list(after.iter().map(|id| quoted(id)).collect()),
        over.unwrap_or_default(),
        list(steps.iter().map(Step::to_string).collect())
    )
}
