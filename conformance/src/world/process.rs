//! One running copy of the target: signals in, facts out.

use std::fmt::Display;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::World;
use super::custody::Custody;
use super::event::Event;
use super::fact::{Fact, Output};
use super::timeline::Mark;
use crate::check::{Outcome, ensure, ensure_none, mismatch};
use crate::dialect::EventKind;
use crate::helper::family::descendants;
use crate::helper::warden::Exit;

/// The pause between looks at something that announces no change, such as `/proc`.
const POLL: Duration = Duration::from_millis(20);

pub struct Process<'w> {
    pub(super) world: &'w World<'w>,
    pub(super) custody: Custody,
    /// Where this process begins on the timeline.
    pub born: Mark,
}

/// All that a process left after it ended.
#[derive(Clone)]
pub struct Finished {
    pub exit: Exit,
    pub stdout: String,
    pub events: Vec<Event>,
    /// Every line of stderr, events included.
    pub stderr: Vec<String>,
}

/// What a process and its descendants hold.
#[derive(Debug, Clone, Copy)]
pub struct Footprint {
    pub descriptors: usize,
    pub threads: usize,
    pub children: usize,
    /// In bytes, of the process alone.
    pub resident: u64,
}

impl Process<'_> {
    pub fn request_reload(&self) -> Outcome<Mark> {
        self.signal(Signal::SIGHUP)
    }

    pub fn request_drain(&self) -> Outcome<Mark> {
        self.signal(Signal::SIGTERM)
    }

    /// Asks for a drain as Ctrl-C does.
    pub fn interrupt(&self) -> Outcome<Mark> {
        self.signal(Signal::SIGINT)
    }

    fn signal(&self, signal: Signal) -> Outcome<Mark> {
        let mark = self.world.act(format!("sends {signal}"));
        kill(Pid::from_raw(self.custody.pid), signal)?;
        Ok(mark)
    }

    /// Waits for what `pick` finds. The process may not end first.
    pub fn expect<T>(
        &self,
        since: Mark,
        what: impl Display,
        pick: impl FnMut(&Fact) -> Option<T>,
    ) -> Outcome<T> {
        self.expect_within(self.world.patience(), since, what, pick)
    }

    pub fn expect_within<T>(
        &self,
        within: Duration,
        since: Mark,
        what: impl Display,
        pick: impl FnMut(&Fact) -> Option<T>,
    ) -> Outcome<T> {
        let found = self.look_for(within, since, &what, pick)?;
        found.ok_or_else(|| mismatch(what, format!("nothing of the kind within {within:.1?}")))
    }

    /// Like `expect_within`, but silence is no failure.
    pub fn look_for<T>(
        &self,
        within: Duration,
        since: Mark,
        what: impl Display,
        mut pick: impl FnMut(&Fact) -> Option<T>,
    ) -> Outcome<Option<T>> {
        let within = if self.exit().is_some() {
            Duration::ZERO
        } else {
            within
        };
        let found = self
            .world
            .timeline
            .find(since, within, |fact| match self.exit_in(fact) {
                Some(_) => Some(pick(fact)),
                None => pick(fact).map(Some),
            })?;
        match (found.flatten(), self.exit()) {
            (None, Some(exit)) => Err(mismatch(what, format!("{exit} instead"))),
            (found, _) => Ok(found),
        }
    }

    /// Repeats `attempt` until it succeeds, and fails as its last try did.
    pub fn eventually<T>(&self, mut attempt: impl FnMut() -> Outcome<T>) -> Outcome<T> {
        let deadline = Instant::now() + self.world.patience();
        loop {
            let outcome = attempt();
            if outcome.is_ok() || Instant::now() >= deadline || self.exit().is_some() {
                return outcome;
            }
            self.world
                .timeline
                .find(self.world.mark(), POLL, |fact| self.exit_in(fact))?;
        }
    }

    pub fn expect_event(&self, since: Mark, kind: EventKind) -> Outcome<Event> {
        self.expect_event_within(self.world.patience(), since, kind)
    }

    pub fn expect_event_within(
        &self,
        within: Duration,
        since: Mark,
        kind: EventKind,
    ) -> Outcome<Event> {
        self.expect_within(
            within,
            since,
            format!("a {} event", self.world.dialect().event(kind)?),
            |fact| self.event_in(fact).filter(|event| event.is(kind)).cloned(),
        )
    }

    /// Judges the events so far: wait for a later thing first.
    pub fn expect_no_event(&self, since: Mark, kind: EventKind) -> Outcome {
        let expected = format!("no {} event", self.world.dialect().event(kind)?);
        ensure_none(&expected, self.events(since, |event| event.is(kind)))
    }

    pub fn events(&self, since: Mark, is_wanted: impl Fn(&Event) -> bool) -> Vec<Event> {
        self.world.timeline.collect(since, |fact| {
            self.event_in(fact)
                .filter(|event| is_wanted(event))
                .cloned()
        })
    }

    /// Waits until a child that has ended is no zombie.
    pub fn expect_reaped(&self, child: u32) -> Outcome {
        let child = child.try_into()?;
        self.eventually(|| {
            ensure(
                procfs::process::Process::new(child).is_err(),
                "the server to be reaped",
                "a zombie",
            )
        })
    }

    pub fn exit(&self) -> Option<Exit> {
        self.world
            .timeline
            .collect(self.born, |fact| self.exit_in(fact))
            .pop()
    }

    pub fn finish(&self) -> Outcome<Finished> {
        self.finish_within(self.world.patience())
    }

    pub fn finish_within(&self, within: Duration) -> Outcome<Finished> {
        let exit = self.expect_within(within, self.born, "an exit", |fact| self.exit_in(fact))?;
        let mut finished = Finished {
            exit,
            stdout: String::new(),
            events: Vec::new(),
            stderr: Vec::new(),
        };
        for entry in self.world.timeline.entries(self.born) {
            match entry.fact.output_of(self.custody.pid) {
                Some(Output::Stdout(line)) => finished.stdout.extend([line, "\n"]),
                Some(Output::Stderr(line)) => finished.stderr.push(line.clone()),
                Some(Output::Event(event)) => {
                    finished.stderr.push(event.line().into());
                    finished.events.push(event.clone());
                }
                _ => {}
            }
        }
        Ok(finished)
    }

    pub fn expect_exit(&self, code: i32) -> Outcome {
        self.finish()?.expect_exit(code)
    }

    pub fn footprint(&self) -> Footprint {
        let children = descendants(self.custody.pid);
        let pids = children
            .iter()
            .map(|stat| stat.pid)
            .chain([self.custody.pid]);
        let stat =
            procfs::process::Process::new(self.custody.pid).and_then(|process| process.stat());
        let resident = stat.map_or(0, |stat| stat.rss * procfs::page_size());
        let mut footprint = Footprint {
            descriptors: 0,
            threads: 0,
            children: children.len(),
            resident,
        };
        for process in pids.filter_map(|pid| procfs::process::Process::new(pid).ok()) {
            footprint.descriptors += process.fd_count().unwrap_or(0);
            footprint.threads += process.tasks().map_or(0, Iterator::count);
        }
        footprint
    }

    /// Waits for descriptors, threads and children to come back down.
    pub fn expect_no_growth_from(&self, before: Footprint) -> Outcome<Footprint> {
        // Room for a runtime's pools to grow, and less than the fewest reloads that a check makes.
        const SLACK: usize = 10;
        self.eventually(|| {
            let now = self.footprint();
            let is_flat = now.descriptors <= before.descriptors + SLACK
                && now.threads <= before.threads + SLACK
                && now.children <= before.children;
            ensure(is_flat, format!("about {before:?}"), format!("{now:?}")).map(|()| now)
        })
    }

    pub fn exit_in(&self, fact: &Fact) -> Option<Exit> {
        match fact.output_of(self.custody.pid)? {
            Output::Exit(exit) => Some(*exit),
            _ => None,
        }
    }

    pub fn event_in<'f>(&self, fact: &'f Fact) -> Option<&'f Event> {
        fact.output_of(self.custody.pid).and(fact.event())
    }
}

impl Drop for Process<'_> {
    fn drop(&mut self) {
        if self.exit().is_none() {
            self.world.timeline.record(Fact::Process {
                pid: self.custody.pid,
                what: Output::Dismissed,
            });
        }
    }
}

impl Finished {
    /// A crash is never taken for an exit code.
    pub fn expect_exit(&self, code: i32) -> Outcome {
        ensure(self.exit == Exit::Code(code), Exit::Code(code), self)
    }

    pub fn expect_death_by_the_reload_signal(&self) -> Outcome {
        // A wrapper script reports its child's death as a code.
        let died_of_it = [
            Exit::Signal(Signal::SIGHUP as i32),
            Exit::Code(128 + Signal::SIGHUP as i32),
        ];
        ensure(died_of_it.contains(&self.exit), died_of_it[0], self.exit)
    }

    pub fn logged(&self, kind: EventKind) -> impl Iterator<Item = &Event> {
        self.events.iter().filter(move |event| event.is(kind))
    }

    pub fn json(&self) -> Outcome<serde_json::Value> {
        self.expect_exit(0)?;
        ensure(
            !self.stdout.trim().is_empty(),
            "JSON on stdout",
            "exit 0 and no output",
        )?;
        serde_json::from_str(&self.stdout)
            .map_err(|error| mismatch("JSON on stdout", format!("{error}: {}", self.stdout)))
    }
}

impl Display for Finished {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let complaint = self
            .events
            .iter()
            .rfind(|event| event.is_complaint())
            .map(Event::to_string);
        match complaint.as_ref().or(self.stderr.last()) {
            Some(line) => write!(f, "{}, after {line}", self.exit),
            None => write!(f, "{}, with nothing on stderr", self.exit),
        }
    }
}
