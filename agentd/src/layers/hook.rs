//! One hook: what it is, and what it does when it fires.

use std::time::Duration;

use serde_json::json;

use super::files::HookFile;
use super::scalars::Point;
use super::template::{Condition, JinjaTemplate};
use crate::config::document::{Place, Report};
use crate::config::problem::{Code, Problem};
use crate::log::{Field, event};
use crate::tool::exec;
use crate::util::wait::Deadline;

const MAX_EXEC_TIME: Duration = Duration::from_secs(5);

/// Its defaults are filled in, so two spellings of one hook are equal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hook {
    pub on: Point,
    pub name: String,
    push_when: Option<Condition>,
    action: HookAction,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum HookAction {
    Push { message: JinjaTemplate, wake: bool },
    Exec { program: String, args: Vec<String> },
}

/// Text on its way to the model.
#[derive(Clone, Debug)]
pub struct Push {
    pub text: String,
    pub wake: bool,
}

impl Hook {
    /// Checks that the keys of a file's hook fit together.
    pub fn from_file(
        file: HookFile,
        place: &Place<'_>,
        may_run: impl Fn(&str) -> bool,
        report: &mut Report,
    ) -> Option<Self> {
        let is_set = |key| place.entry(key).is_set();
        let action = if is_set("exec") {
            if is_set("message") {
                let problem =
                    Problem::new(Code::Conflict, "a hook has either a message or an exec");
                report.add(&place.key("message").on_key(), problem);
            }
            report.accept(&place.key("exec"), HookAction::exec(file.exec?, may_run))?
        } else if is_set("message") {
            HookAction::Push {
                message: file.message?,
                wake: file.wake.unwrap_or(true),
            }
        } else {
            report.add(
                place,
                Problem::new(Code::Missing, "a hook needs a 'message' or an 'exec'"),
            );
            return None;
        };
        let on = file.on?;
        Some(Self {
            on,
            name: file.name.map_or(on.to_string(), |name| name.0),
            push_when: file.push_when,
            action,
        })
    }

    /// Its keys as a file has them, without the defaults.
    pub fn members(&self) -> Vec<Field> {
        let mut members = vec![("on", json!(self.on))];
        members.extend((self.name != self.on.as_str()).then(|| ("name", json!(self.name))));
        match &self.action {
            HookAction::Push { message, wake } => {
                members.push(("message", json!(message.source())));
                members.extend((!wake).then_some(("wake", json!(false))));
            }
            HookAction::Exec { program, args } => members.push((
                "exec",
                [program]
                    .into_iter()
                    .chain(args)
                    .map(String::as_str)
                    .collect(),
            )),
        }
        members.extend(
            self.push_when
                .as_ref()
                .map(|condition| ("push_when", json!(condition.0.source()))),
        );
        members
    }

    /// A failure is logged and goes no further, so that it stops no other hook.
    pub fn fire(&self, facts: &[Field], deadline: &Deadline) -> Option<Push> {
        self.attempt(facts, deadline).unwrap_or_else(|error| {
            event!(
                Warn,
                "hook.fail",
                hook = self.name,
                point = self.on,
                error = error
            );
            None
        })
    }

    fn attempt(&self, facts: &[Field], deadline: &Deadline) -> Result<Option<Push>, String> {
        if !self
            .push_when
            .as_ref()
            .map_or(Ok(true), |condition| condition.holds(facts))?
        {
            return Ok(None);
        }
        event!(Info, "hook.fired", hook = self.name, point = self.on);
        match &self.action {
            HookAction::Push { message, wake } => {
                let text = message.render(facts)?;
                Ok((!text.trim().is_empty()).then(|| Push {
                    text: format!("[hook:{}] {text}", self.name),
                    wake: *wake,
                }))
            }
            HookAction::Exec { program, args } => {
                match exec::execute(program, args, &deadline.within(MAX_EXEC_TIME)) {
                    // The last line says how the program ended. Its own output is not for the log.
                    Ok(result) if result.is_error => {
                        Err(result.text.lines().last().unwrap_or_default().into())
                    }
                    Ok(_) => Ok(None),
                    Err(error) => Err(format!("the program could not be run: {error}")),
                }
            }
        }
    }
}

impl HookAction {
    fn exec(argv: Vec<String>, may_run: impl Fn(&str) -> bool) -> Result<Self, Problem> {
        let (program, args) = argv
            .split_first()
            .ok_or_else(|| Problem::invalid("expected a program to run"))?;
        if !may_run(program) {
            let problem = Problem::invalid("the program is not one that --enable-exec allows");
            return Err(problem.hint("spell its path as --enable-exec does"));
        }
        Ok(Self::Exec {
            program: program.clone(),
            args: args.to_vec(),
        })
    }
}
