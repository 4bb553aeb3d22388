//! Picks the value of one setting: default < file < env < flag (RFC 0017 §3.2).

use crate::config::choices::Origin;
use crate::config::document::describe::FromText;
use crate::config::document::{Place, Report};
use crate::config::inputs::Inputs;
use crate::config::problem::{Code, Problem};
use crate::config::settings::Setting;

/// How much a validation checks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// Everything that the daemon needs in order to run.
    Pod,
    /// Only what does not depend on the deployment, such as its secrets and programs.
    FileOnly,
}

/// The file, variables and flags of one evaluation, and the report on them.
pub struct Resolver<'a> {
    pub inputs: &'a Inputs,
    /// The root of the config file.
    pub file: &'a Place<'a>,
    pub scope: Scope,
    pub report: &'a mut Report,
    /// False if a file or flag could not be read at all. Rules that span settings are then left
    /// out, since they would only report its consequences.
    pub complete: bool,
    pub provenance: Vec<(&'static str, Origin)>,
}

impl<'a> Resolver<'a> {
    /// The value from the highest origin that has one.
    pub fn pick<T: FromText>(&mut self, setting: &Setting, from_file: Option<T>) -> Option<T> {
        self.given(setting)
            .or_else(|| from_file.inspect(|_| self.record_origin(setting, Origin::File)))
    }

    /// The value from a flag or variable.
    pub fn given<T: FromText>(&mut self, setting: &Setting) -> Option<T> {
        let given = self.inputs.winner(setting)?;
        self.record_origin(setting, given.origin);
        self.report
            .accept(&given.place(), T::from_text(&given.text))
    }

    /// Whether any origin gives the setting a value, valid or not.
    pub fn is_set(&self, setting: &Setting) -> bool {
        self.inputs.winner(setting).is_some() || self.place(setting).is_set()
    }

    /// Where the winning value of a setting comes from.
    pub fn place(&self, setting: &Setting) -> Place<'a> {
        match (self.inputs.winner(setting), &setting.file) {
            (Some(given), _) => given.place(),
            (None, Some(file)) if self.file.key(file.key).is_set() => self.file.key(file.key),
            (None, Some(file)) => Place::NOWHERE.named(file.key),
            (None, None) => Place::NOWHERE,
        }
    }

    /// Records that an origin had a say in a setting.
    pub fn record_origin(&mut self, setting: &Setting, origin: Origin) {
        self.provenance
            .extend(setting.file.as_ref().map(|file| (file.key, origin)));
    }

    /// The file's value of a list or map, which flags then add to.
    pub fn file_value<T: Default>(&mut self, setting: &Setting, from_file: Option<T>) -> T {
        from_file
            .inspect(|_| self.record_origin(setting, Origin::File))
            .unwrap_or_default()
    }

    pub fn report_at(&mut self, setting: &Setting, problem: Problem) {
        let place = self.place(setting);
        self.report.add(&place, problem);
    }

    /// Reports `msg` unless one of `any_of` is set. A bad value has its own diagnostic.
    pub fn require(&mut self, any_of: &[&Setting], msg: &str) {
        if !any_of.iter().any(|setting| self.is_set(setting)) {
            let flags: Vec<_> = any_of.iter().map(|setting| setting.flag).collect();
            self.report_at(
                any_of[0],
                Problem::new(Code::Missing, format!("{msg}: give {}", flags.join(" or "))),
            );
        }
    }
}
