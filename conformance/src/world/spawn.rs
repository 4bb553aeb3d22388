//! Starts the target in a sandbox, and records all that it does on the timeline.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::daemon::{Daemon, Finished};
use super::deed::Deed;
use super::event::Event;
use super::fact::{Fact, Output};
use super::sandbox::World;
use super::timeline::{Mark, Timeline};
use crate::dialect::Dialect;
use crate::process::{Exit, Observer, ProcessTree, SpawnRequest};
use crate::types::{Command, Outcome};

/// The suite's own variables that a target gets. Anything else could be a real credential, a proxy
/// or an `AGENT_` setting; `--env` adds more.
const INHERITED: [&str; 7] = [
    "PATH",
    "HOME",
    "LANG",
    "USER",
    "LD_LIBRARY_PATH",
    "VIRTUAL_ENV",
    "JAVA_HOME",
];

impl World<'_> {
    /// Runs a command that prints something and needs no settings.
    pub fn ask(&self, command: Command) -> Outcome<Finished> {
        self.start_command(command)?.finish()
    }

    pub(super) fn start_command(&self, command: Command) -> Outcome<Daemon<'_>> {
        self.start_with_args(self.dialect().invocation(command, None, Vec::new())?)
    }

    /// Runs the target to its end, with these arguments as they are.
    pub fn run_with_args(&self, args: Vec<String>) -> Outcome<Finished> {
        self.start_with_args(args)?.finish()
    }

    fn start_with_args(&self, args: Vec<String>) -> Outcome<Daemon<'_>> {
        let request = SpawnRequest {
            args,
            ..SpawnRequest::default()
        };
        self.run(request, None)
    }

    /// `launch` is given if the target is to do work.
    pub(super) fn run(&self, request: SpawnRequest, launch: Option<Deed>) -> Outcome<Daemon<'_>> {
        let words = format!("runs {}", describe(&self.target.binary.args, &request));
        let is_agent = launch.is_some();
        let started = match launch {
            Some(deed) => self.log_deed(deed, words),
            None => self.log_action(words),
        };
        let request = match self.tell_the_user {
            Some(tell) => self.hand_to_the_user(self.for_the_target(request), tell)?,
            None => self.for_the_target(request),
        };
        self.watch(&request, started, is_agent)
    }

    /// Starts a program that is not the target, such as the suite in another role.
    pub fn start_program(&self, request: &SpawnRequest) -> Outcome<Daemon<'_>> {
        self.watch(request, self.mark(), false)
    }

    /// Adds the target's program, and what each of its starts is given.
    pub(super) fn for_the_target(&self, request: SpawnRequest) -> SpawnRequest {
        let binary = &self.target.binary;
        let env = self.usual_variables().into_iter().chain(request.env);
        SpawnRequest {
            program: binary.path.clone(),
            dir: self.dir().into(),
            args: [binary.args.clone(), request.args].concat(),
            env: env.collect(),
            grace: self.short_timeout(),
            ..request
        }
    }

    fn watch(&self, request: &SpawnRequest, started: Mark, is_agent: bool) -> Outcome<Daemon<'_>> {
        let binary = &self.target.binary;
        let writer = TimelineWriter {
            timeline: self.timeline.clone(),
            dialect: self.dialect(),
        };
        (self.timeline).allow_a_start(binary.scaled(self.target.pace().start_allowance()));
        let tree = ProcessTree::start(request, writer).inspect_err(|trouble| {
            if self.is_a_probe {
                self.target.note_probe_trouble(trouble);
            }
        })?;
        if is_agent {
            self.agents.lock().push(tree.pid);
            self.timeline.order_behind(tree.catching_up());
        }
        Ok(Daemon {
            world: self,
            tree,
            started,
        })
    }

    /// The processes of the target that were started to do work, in order.
    pub fn agents(&self) -> Vec<i32> {
        self.agents.lock().clone()
    }

    /// How the last of them ended, if it refused its config or crashed.
    pub fn abrupt_end(&self) -> Option<Finished> {
        let (pid, entries) = (self.agents().pop()?, self.timeline.entries(Mark::default()));
        let last = entries.iter().rev().find_map(|entry| match entry.fact {
            Fact::Process { pid, .. } => Some(pid),
            _ => None,
        });
        // The check has gone on to a command, such as a validation, so that end was no obstacle.
        last.filter(|last| self.agents().contains(last))?;
        let mut output = entries.iter().filter_map(|entry| entry.fact.output_of(pid));
        match output.find(|own| matches!(own, Output::Exit(_) | Output::KilledBySuite))? {
            &Output::Exit(exit @ (Exit::Code(1 | 2 | 101) | Exit::Signal(_))) => {
                Some(Finished::of(pid, exit, &entries))
            }
            _ => None,
        }
    }

    fn usual_variables(&self) -> BTreeMap<String, String> {
        let inherited = INHERITED
            .iter()
            .filter_map(|&name| Some((name.into(), std::env::var(name).ok()?)));
        inherited
            .chain([("TMPDIR".into(), self.path("tmp"))])
            .chain(self.target.binary.env.clone())
            .collect()
    }
}

/// The command as a shell would take it, without the user's own variables.
fn describe(usual_args: &[String], request: &SpawnRequest) -> String {
    let mut words: Vec<_> = request
        .env
        .iter()
        .map(|(name, value)| format!("{name}={}", quote(value)))
        .collect();
    words.push("TARGET".into());
    words.extend(usual_args.iter().chain(&request.args).map(|arg| quote(arg)));
    words.join(" ")
}

pub(super) fn quote(text: &str) -> String {
    shlex::try_quote(text).map_or(text.into(), String::from)
}

struct TimelineWriter {
    timeline: Arc<Timeline>,
    dialect: &'static Dialect,
}

impl TimelineWriter {
    fn record(&self, pid: i32, output: impl IntoIterator<Item = Output>) {
        let facts = output.into_iter().map(|what| Fact::Process { pid, what });
        self.timeline.record_output(facts.collect());
    }
}

impl Observer for TimelineWriter {
    fn stdout(&self, pid: i32, lines: Vec<String>) {
        self.record(pid, lines.into_iter().map(Output::Stdout));
    }

    fn stderr(&self, pid: i32, lines: Vec<String>) {
        let parse = |line: String| {
            Event::parse(&line, self.dialect).map_or(Output::Stderr(line), Output::Event)
        };
        self.record(pid, lines.into_iter().map(parse));
    }

    fn exited(&self, pid: i32, exit: Exit) {
        self.record(pid, [Output::Exit(exit)]);
    }

    fn left_behind(&self, pid: i32, names: Vec<String>) {
        self.record(pid, [Output::LeftBehind(names)]);
    }

    fn is_flooded(&self) -> bool {
        self.timeline.is_flooded()
    }
}
