//! The flags and variables of a process, which never change while it lives.

use std::ffi::OsString;
use std::sync::OnceLock;

use super::choices::Origin;
use super::diagnostic::Diagnostic;
use super::document::Place;
use super::document::describe::FromText;
use super::problem::Problem;
use super::settings::{self, Setting};
use crate::log::LogFormat;
use crate::secret::conceal;
use crate::util::hints;
use crate::util::text::{self, FileError, Pipes};

const MAX_INSTRUCTION_BYTES: usize = 1 << 20;

/// Flags and variables, matched to their settings but not yet parsed.
#[derive(Default)]
pub struct Inputs {
    /// Variables first and then flags in order, so the last entry for a setting wins.
    given: Vec<Given>,
    usage_errors: Vec<Diagnostic>,
    instruction_file: OnceLock<Result<String, FileError>>,
}

/// One flag or variable.
pub(crate) struct Given {
    setting: &'static Setting,
    name: &'static str,
    pub origin: Origin,
    pub text: String,
}

impl Given {
    pub fn place(&self) -> Place<'static> {
        let place = Place::given(self.name);
        self.setting
            .file
            .as_ref()
            .map_or(place, |file| place.named(file.key))
    }

    /// The items of a list.
    /// A flag is repeated for each, and a variable joins them with `separator`.
    pub fn items(&self, separator: char) -> impl Iterator<Item = &str> {
        let is_joined = self.origin == Origin::Env;
        let items = self
            .text
            .split(move |c| is_joined && c == separator)
            .map(str::trim);
        items.filter(move |item| !(is_joined && item.is_empty()))
    }
}

impl Inputs {
    /// `args` does not include the program's name.
    pub fn new(
        args: impl IntoIterator<Item = OsString>,
        variable: impl Fn(&str) -> Option<OsString>,
    ) -> Self {
        let mut inputs = Self::default();
        for &setting in settings::ALL {
            let lookup = |&name: &&'static str| {
                Some((name, variable(name).filter(|value| !value.is_empty())?))
            };
            if let Some((name, value)) = setting.variables.iter().find_map(lookup) {
                inputs.give(setting, name, Origin::Env, value);
            }
        }
        inputs.read_flags(args.into_iter());
        for modifier in [&settings::FILE_ONLY, &settings::AGAINST] {
            if inputs.text(modifier).is_some() && !inputs.is_on(&settings::VALIDATE_CONFIG) {
                inputs.refuse(Problem::usage(format!(
                    "{} goes with --validate-config",
                    modifier.flag
                )));
            }
        }
        inputs
    }

    /// The winning value of a setting, unparsed.
    pub fn text(&self, setting: &Setting) -> Option<&str> {
        self.winner(setting).map(|given| given.text.as_str())
    }

    pub fn is_on(&self, switch: &Setting) -> bool {
        self.text(switch)
            .is_some_and(|text| bool::from_text(text) == Ok(true))
    }

    /// Needed before the config is, in order to report on it.
    pub fn log_format(&self) -> Option<LogFormat> {
        LogFormat::from_text(self.text(&settings::LOG_FORMAT)?).ok()
    }

    pub fn usage_errors(&self) -> &[Diagnostic] {
        &self.usage_errors
    }

    pub(super) fn all<'a>(&'a self, setting: &Setting) -> impl Iterator<Item = &'a Given> {
        self.given
            .iter()
            .filter(move |given| std::ptr::eq(given.setting, setting))
    }

    /// The last flag for the setting, or else its variable: they are kept in rising precedence.
    pub(crate) fn winner(&self, setting: &Setting) -> Option<&Given> {
        self.all(setting).last()
    }

    /// The instruction file's text. It may be a pipe, so a reload must not read it again.
    pub(super) fn instruction_file(&self, path: &str) -> &Result<String, FileError> {
        self.instruction_file
            .get_or_init(|| text::read_file(path, MAX_INSTRUCTION_BYTES, Pipes::Wait))
    }

    fn read_flags(&mut self, args: impl Iterator<Item = OsString>) {
        let mut args = args.zip(1..).peekable();
        while let Some((arg, number)) = args.next() {
            // An argument that is not a flag is never quoted: it may be a token that lost its flag.
            let Some(arg) = arg.to_str().filter(|arg| arg.starts_with('-')) else {
                self.refuse(
                    Problem::usage(format!("argument {number} is not a flag")).hint("see --help"),
                );
                continue;
            };
            let (flag, attached) = arg
                .split_once('=')
                .map_or((arg, None), |(flag, value)| (flag, Some(value)));
            let Some(setting) = setting_of(flag) else {
                self.refuse(unknown_flag(flag));
                args.next_if(|(next, _)| {
                    attached.is_none() && !next.as_encoded_bytes().starts_with(b"-")
                });
                continue;
            };
            let is_switch = setting.operand.is_empty();
            let value = match attached {
                Some(text) if is_switch && bool::from_text(text).is_err() => {
                    let msg = format!("{flag} takes no value but true or false");
                    self.refuse(Problem::usage(msg));
                    continue;
                }
                Some(text) => Some(text.into()),
                None if is_switch => Some("true".into()),
                None => args
                    .next_if(|(next, _)| next.to_str().and_then(setting_of).is_none())
                    .map(|(next, _)| next),
            };
            match value {
                Some(value) => self.give(setting, setting.flag, Origin::Flag, value),
                None => self.refuse(Problem::usage(format!(
                    "{flag} needs a value: {}",
                    setting.operand
                ))),
            }
        }
    }

    fn give(
        &mut self,
        setting: &'static Setting,
        name: &'static str,
        origin: Origin,
        value: OsString,
    ) {
        match value.into_string() {
            Ok(text) => self.given.push(Given {
                setting,
                name,
                origin,
                text,
            }),
            Err(_) => self.refuse(Problem::usage(format!("the value of {name} is not UTF-8"))),
        }
    }

    fn refuse(&mut self, problem: Problem) {
        self.usage_errors.push(Place::NOWHERE.diagnose(problem));
    }
}

fn setting_of(flag: &str) -> Option<&'static Setting> {
    match flag {
        "-h" => Some(&settings::HELP),
        "-V" => Some(&settings::VERSION),
        _ => settings::ALL
            .iter()
            .copied()
            .find(|setting| setting.flag == flag),
    }
}

fn unknown_flag(flag: &str) -> Problem {
    // A value may have been joined to its flag, by a space inside quotes or by nothing at all.
    let word = flag.split_whitespace().next().unwrap_or_default();
    let name = word.trim_start_matches('-');
    let mut flags = settings::ALL.iter().map(|setting| setting.flag);
    let nearest = hints::nearest(word, flags.clone());
    let shown = match flags.rfind(|known| nearest.is_none() && word.starts_with(known)) {
        Some(known) => format!("{known}…"),
        None => format!("{}{}", &word[..word.len() - name.len()], conceal(name)),
    };
    let problem = Problem::usage(format!("unknown flag {shown}"));
    if nearest.is_some() {
        problem.suggest(nearest)
    } else {
        problem.hint("see --help")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn inputs(args: &[&str], env: &[(&str, &str)]) -> Inputs {
        let variable = |name: &str| {
            env.iter()
                .find(|(known, _)| *known == name)
                .map(|(_, value)| value.into())
        };
        Inputs::new(args.iter().map(OsString::from), variable)
    }

    #[test]
    fn a_flag_beats_a_variable_which_beats_its_bare_alias() {
        let env = [("INSTRUCTION", "bare"), ("AGENT_INSTRUCTION", "prefixed")];
        assert_eq!(
            inputs(&["--instruction=flag"], &env).text(&settings::INSTRUCTION),
            Some("flag")
        );
        assert_eq!(
            inputs(&[], &env).text(&settings::INSTRUCTION),
            Some("prefixed")
        );
        assert_eq!(
            inputs(&[], &[env[0], ("AGENT_INSTRUCTION", "")]).text(&settings::INSTRUCTION),
            Some("bare")
        );
    }

    #[test]
    fn a_value_may_start_with_a_dash_unless_it_is_a_flag() {
        assert_eq!(
            inputs(&["--instruction", "- a list"], &[]).text(&settings::INSTRUCTION),
            Some("- a list")
        );
        let forgotten = inputs(&["--config", "--validate-config"], &[]);
        assert!(forgotten.is_on(&settings::VALIDATE_CONFIG));
        assert_eq!(forgotten.usage_errors().len(), 1);
    }

    #[test]
    fn usage_errors_never_quote_a_value() {
        for args in [
            &["hunter2"][..],
            &["--tokn=hunter2"],
            &["--tokn", "hunter2"],
            &["--intelligence-token hunter2"],
            &["--intelligence-tokenhunter2"],
        ] {
            let errors = format!("{:?}", inputs(args, &[]).usage_errors());
            assert!(
                errors.contains("Usage") && !errors.contains("hunter2"),
                "{errors}"
            );
        }
    }
}
