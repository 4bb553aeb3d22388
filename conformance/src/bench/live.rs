//! The benchmarks of a running daemon, taken over one life of it.
//!
//! Each time lies between two entries of the timeline, so no wait of the suite's adds to it. A
//! sample is kept only once the wire has shown that the work was done.

use std::time::Duration;

use super::benchmark::{Benchmark, in_ms};
use super::conditions::Conditions;
use crate::process::resident_kib;
use crate::types::{EventKind, Outcome, Stop, ensure, mismatch};
use crate::world::{Daemon, Deed, Fact, Mark, Traffic, World};

/// How many reloads and updates a quick daemon is given.
const REPEATS: usize = 6;

/// What one life of a daemon has shown.
#[derive(Default)]
pub struct TurnSamples {
    samples: Vec<(Benchmark, f64)>,
    /// What ended it early, with the benchmarks that are to blame.
    pub stop: Option<(Vec<Benchmark>, Stop)>,
}

impl TurnSamples {
    pub fn samples_of(&self, benchmark: Benchmark) -> impl Iterator<Item = f64> {
        let own = self.samples.iter().filter(move |own| own.0 == benchmark);
        own.map(|own| own.1)
    }
}

struct TimedDaemon<'w> {
    world: &'w World<'w>,
    daemon: Daemon<'w>,
    pause: Duration,
}

/// Fails if the daemon does not get as far as its first run, which every benchmark needs.
pub fn take_turn(
    world: &World,
    conditions: &Conditions,
    wanted: &[Benchmark],
    turn: &mut TurnSamples,
) -> Outcome {
    let daemon = world.inbox_launch().start()?;
    let timed = TimedDaemon {
        world,
        daemon,
        pause: conditions.pause,
    };
    let repeats = if conditions.reacts_slowly { 1 } else { REPEATS };
    type Measure<'w> = fn(&TimedDaemon<'w>) -> Outcome<f64>;
    let life: [(Benchmark, Measure, usize); 5] = [
        (Benchmark::Start, TimedDaemon::start, 1),
        (Benchmark::Memory, TimedDaemon::memory, 1),
        (Benchmark::Update, TimedDaemon::update, repeats),
        (Benchmark::Reload, TimedDaemon::reload, repeats),
        (Benchmark::Drain, TimedDaemon::drain, 1),
    ];
    for (benchmark, measure, repeats) in life {
        for _ in (0..repeats).filter(|_| wanted.contains(&benchmark)) {
            match measure(&timed) {
                Ok(sample) => turn.samples.push((benchmark, sample)),
                Err(why) => {
                    turn.stop = Some((vec![benchmark], why));
                    return Ok(());
                }
            }
        }
    }
    Ok(())
}

impl TimedDaemon<'_> {
    /// To the later of the subscription and the event, so that saying "ready" early gains nothing.
    fn start(&self) -> Outcome<f64> {
        let (since, inbox) = (self.daemon.started, self.world.inbox());
        let subscribed = self.ms_until(since, |fact| {
            matches!(inbox.traffic(fact), Some(Traffic::Subscribed(_)))
        })?;
        if !self.world.dialect().has(EventKind::Ready) {
            return Ok(subscribed);
        }
        self.daemon.expect_event(since, EventKind::Ready)?;
        Ok(subscribed.max(self.ms_until_event(since, EventKind::Ready)?))
    }

    fn memory(&self) -> Outcome<f64> {
        self.rest();
        let processes = self.daemon.processes().into_iter();
        let kib: u64 = processes.filter_map(resident_kib).sum();
        self.expect_running()?;
        ensure(kib > 0, "a process with resident memory", "none")?;
        Ok(kib as f64)
    }

    fn update(&self) -> Outcome<f64> {
        let inbox = self.world.inbox();
        self.rest();
        self.daemon.await_subscriber(&inbox)?;
        let since = inbox.update();
        let call = self.daemon.await_run_for_update(since, &inbox)?;
        self.ms_until(since, |fact| {
            fact.call().is_some_and(|own| own.number == call.number)
        })
    }

    fn reload(&self) -> Outcome<f64> {
        let model = format!("model-{}", self.world.mark().position());
        (self.world).write_config(&self.world.inbox_config().model(&model))?;
        self.rest();
        let since = self.daemon.request_reload()?;
        self.daemon.expect_applied(since)?;
        self.daemon.next_call()?.expect_model(&model)?;
        self.ms_until_event(since, EventKind::ReloadApplied)
    }

    fn drain(&self) -> Outcome<f64> {
        self.rest();
        self.expect_running()?;
        let since = self.daemon.request_drain()?;
        self.daemon.expect_exit(0)?;
        self.ms_until(since, |fact| self.daemon.exit_in(fact).is_some())
    }

    fn rest(&self) {
        self.world.timeline.await_a_lull(self.pause);
    }

    fn expect_running(&self) -> Outcome {
        self.daemon.expect_alive_for(Duration::ZERO)
    }

    fn ms_until_event(&self, since: Mark, kind: EventKind) -> Outcome<f64> {
        self.ms_until(since, |fact| fact.event().is_some_and(|own| own.is(kind)))
    }

    /// From the suite's first deed after the mark to an entry that is already there.
    fn ms_until(&self, since: Mark, is_the_end: impl Fn(&Fact) -> bool) -> Outcome<f64> {
        let entries = self.world.timeline.entries(since);
        let mut entries = entries.iter();
        let began = entries.find(|own| {
            matches!(
                own.fact,
                Fact::Deed(Deed::Launch(_) | Deed::Signal(_) | Deed::Update { .. }, _)
            )
        });
        let times = began.zip(entries.find(|own| is_the_end(&own.fact)));
        let time = times.map(|(began, ended)| in_ms(ended.at - began.at));
        time.ok_or_else(|| mismatch("a reaction", "one that came before its cause"))
    }
}
