//! Settings as a target's arguments and variables.

use std::collections::BTreeMap;

use serde_json::Value;

use super::config_file::ConfigExtras;
use super::format::Additions;
use super::lookup::Dialect;
use super::subscription::Subscription;
use super::template::{Bindings, placeholders, plain};
use crate::types::{Command, Gap, Mode, Setting};

type Variables = Vec<(String, String)>;

/// How a setting reaches the target.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Route {
    Flag,
    Variable,
    /// By flag if the dialect has one, else by variable, else in the file.
    Any,
}

/// A setting for one start, with its value as the RFC's flag would take it.
#[derive(Debug, Clone)]
pub struct GivenSetting {
    pub setting: Setting,
    pub value: String,
    pub route: Route,
}

#[derive(Default)]
pub struct CommandLine {
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    /// What the dialect can say only in the config file.
    pub extras: ConfigExtras,
    /// Other files that the arguments name, by path.
    pub files: Vec<(String, String)>,
}

impl Dialect {
    /// `mode` is the one that the start is in, if known. `scratch` is a folder that the target may
    /// use.
    pub fn command_line(
        &self,
        givens: &[GivenSetting],
        mode: Option<Mode>,
        scratch: &str,
    ) -> Result<CommandLine, Gap> {
        let mut line = CommandLine::default();
        let mut bindings = Bindings::default().with("scratch", scratch);
        line.add(&self.tables.always, &bindings)?;
        let additions = mode
            .map(|mode| self.look_up(&self.tables.modes, mode))
            .transpose()?;
        for given in givens {
            match given.setting {
                Setting::Instruction => {
                    bindings = bindings.with("instruction", given.value.as_str())
                }
                Setting::Interval => {
                    bindings = bindings
                        .with("interval", given.value.as_str())
                        .with_duration(&given.value)
                }
                _ => {}
            }
            let is_left_to_the_mode = given.route == Route::Any
                && !self.has(given.setting)
                && mode.is_some_and(|mode| self.mode_says(mode, given.setting));
            if !is_left_to_the_mode {
                self.give(given, scratch, &mut line)?;
            }
        }
        additions
            .into_iter()
            .try_for_each(|additions| line.add(additions, &bindings))?;
        Ok(line)
    }

    /// The words of a command around its other arguments. A subcommand comes first, and a flag
    /// last.
    pub fn invocation(
        &self,
        command: Command,
        mode: Option<Mode>,
        args: Vec<String>,
    ) -> Result<Vec<String>, Gap> {
        let mode = mode.unwrap_or(Mode::Once);
        let subcommand = self
            .tables
            .modes
            .get(&mode)
            .and_then(|additions| additions.command.as_deref());
        let words = if command == Command::Run {
            subcommand
                .or(self.command(command).ok())
                .unwrap_or_default()
        } else if subcommand.is_some() && mode != Mode::Once && !self.has(Setting::Mode) {
            return Err(Gap(format!(
                "the dialect cannot tell commands.{command} that the mode is {mode}"
            )));
        } else {
            self.command(command)?
        };
        let is_flag = words.first().is_some_and(|word| word.starts_with('-'));
        Ok(if is_flag {
            [&args, words].concat()
        } else {
            [words, &args].concat()
        })
    }

    /// Reads a fixture's arguments and variables, and returns the variables that are no settings
    /// too.
    pub fn read_rfc_command_line(
        args: &[String],
        env: Variables,
    ) -> Result<(Vec<GivenSetting>, Variables), Gap> {
        let (mut givens, mut others) = (Vec::new(), Vec::new());
        let no_counterpart = |name: &str| Gap(format!("{name} has no counterpart in the dialect"));
        let mut args = args.iter().map(String::as_str);
        while let Some(arg) = args.next() {
            let (flag, attached) = arg
                .split_once('=')
                .map_or((arg, None), |(flag, value)| (flag, Some(value)));
            let setting = Dialect::rfc_flag(flag).ok_or_else(|| no_counterpart(flag))?;
            let value = attached.or_else(|| {
                if setting.is_switch() {
                    Some("true")
                } else {
                    args.next()
                }
            });
            let value = value
                .ok_or_else(|| no_counterpart(&format!("{flag} without a value")))?
                .into();
            // A case that gives by flag what belongs in the file is about the flag.
            givens.push(GivenSetting {
                setting,
                value,
                route: if setting.reloads() {
                    Route::Flag
                } else {
                    Route::Any
                },
            });
        }
        for (name, value) in env {
            match Dialect::rfc()
                .tables
                .settings
                .iter()
                .find(|(_, entry)| entry.variable.contains(&name))
            {
                Some((&setting, _)) => givens.push(GivenSetting {
                    setting,
                    value,
                    route: Route::Variable,
                }),
                None if name.starts_with("AGENT_") => return Err(no_counterpart(&name)),
                None => others.push((name, value)),
            }
        }
        Ok((givens, others))
    }

    pub fn rfc_flag(flag: &str) -> Option<Setting> {
        Dialect::rfc()
            .tables
            .settings
            .keys()
            .copied()
            .find(|&setting| Dialect::rfc().flag(setting) == Some(flag))
    }

    /// Whether the mode's additions take the place of a setting.
    fn mode_says(&self, mode: Mode, setting: Setting) -> bool {
        let additions = self
            .entry(&["modes", mode.into()])
            .map(toml::Value::to_string)
            .unwrap_or_default();
        match setting {
            Setting::Mode => true,
            Setting::Interval => placeholders(&additions)
                .any(|name| ["interval", "seconds", "millis"].contains(&name)),
            _ => false,
        }
    }

    fn give(&self, given: &GivenSetting, scratch: &str, line: &mut CommandLine) -> Result<(), Gap> {
        let GivenSetting { setting, route, .. } = *given;
        let entry = self.setting_entry(setting)?;
        let flag = entry.flag.first().filter(|_| route != Route::Variable);
        let variable = entry.variable.first().filter(|_| route != Route::Flag);
        match (flag, variable) {
            (Some(flag), _) if setting.is_switch() && given.value == "true" => {
                line.args.push(flag.clone())
            }
            (Some(flag), _) => {
                let bindings = self.bind(setting, &given.value, scratch, line)?;
                let text = bindings.text(entry.text.as_deref().unwrap_or("${value}"))?;
                let is_one_word = placeholders(flag).any(|name| name == "value");
                line.args
                    .push(bindings.with("value", text.as_str()).text(flag)?);
                line.args.extend((!is_one_word).then_some(text));
            }
            (None, Some(variable)) => {
                let is_list = setting == Setting::Subscriptions;
                let mut texts = Vec::new();
                for item in given.value.split(|c| is_list && c == ',') {
                    texts.push(
                        self.bind(setting, item, scratch, line)?
                            .text(entry.text.as_deref().unwrap_or("${value}"))?,
                    );
                }
                line.env.insert(variable.clone(), texts.join(","));
            }
            (None, None) if route == Route::Any => {
                line.extras.settings.push((setting, as_in_a_file(given)?))
            }
            (None, None) => {
                let route = if route == Route::Flag {
                    "flag"
                } else {
                    "variable"
                };
                return Err(Gap(format!(
                    "the dialect has no {route} for settings.{setting}"
                )));
            }
        }
        Ok(())
    }

    fn bind(
        &self,
        setting: Setting,
        value: &str,
        scratch: &str,
        line: &mut CommandLine,
    ) -> Result<Bindings, Gap> {
        let value = match setting {
            Setting::ServerTags => value
                .split_inclusive(['=', ','])
                .map(|part| self.tag_in(part))
                .collect(),
            _ => self.with_references(self.value_for(setting, value)?)?,
        };
        let mut bindings = Bindings::default()
            .with("value", value.as_str())
            .with_duration(&value);
        if let Some((name, rest)) = value.split_once('=') {
            bindings = bindings.with("name", name).with("rest", rest);
        }
        if setting == Setting::Subscriptions {
            let subscription = Subscription::read(&value, &[]);
            let item = subscription.item(self)?;
            let path = format!("{scratch}/{}.json", subscription.id);
            if self
                .setting_entry(setting)?
                .text
                .iter()
                .any(|text| placeholders(text).any(|name| name == "item-file"))
            {
                line.files.push((path.clone(), item.to_string()));
            }
            bindings = subscription.bindings(bindings).with("item-file", path);
        }
        Ok(bindings)
    }

    /// One piece of `NAME=TAG,TAG`, with its separator.
    fn tag_in(&self, piece: &str) -> String {
        let tag = piece.trim_end_matches(',');
        format!("{}{}", self.word(tag), &piece[tag.len()..])
    }

    /// The target's word for a value, where the RFC fixes the words. Any other value stays, so that
    /// a wrong one is still wrong.
    pub(super) fn value_for<'v>(
        &'v self,
        setting: Setting,
        value: &'v str,
    ) -> Result<&'v str, Gap> {
        Ok(match (setting, value.parse::<Mode>()) {
            (Setting::Mode, Ok(mode)) => self
                .look_up(&self.tables.modes, mode)?
                .value
                .as_deref()
                .unwrap_or(value),
            (Setting::LogLevel | Setting::ModelApi, _) => self.word(value),
            _ => value,
        })
    }
}

impl CommandLine {
    fn add(&mut self, additions: &Additions, bindings: &Bindings) -> Result<(), Gap> {
        for arg in &additions.args {
            self.args.push(plain(&bindings.value(arg)?));
        }
        for (name, value) in &additions.env {
            self.env.insert(name.clone(), bindings.text(value)?);
        }
        self.extras
            .add(&bindings.value(&additions.file.clone().into())?);
        Ok(())
    }
}

/// A flag's value as the RFC's file would hold it.
fn as_in_a_file(GivenSetting { setting, value, .. }: &GivenSetting) -> Result<Value, Gap> {
    match setting {
        _ if setting.is_switch() => Ok((value == "true").into()),
        _ if setting.is_duration() => Bindings::default()
            .with_duration(value)
            .get("seconds")
            .cloned(),
        Setting::Exec => Ok(vec![value.as_str()].into()),
        Setting::Servers | Setting::Subscriptions | Setting::Headers | Setting::ServerTags => Err(
            Gap(format!("the dialect has no flag for settings.{setting}")),
        ),
        _ => Ok(value.as_str().into()),
    }
}
