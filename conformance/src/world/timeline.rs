//! Everything that was sent and seen in one sandbox, in order. Checks wait on it.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use super::fact::{Fact, Lane, Output};
use crate::process::interrupt;
use crate::types::{EventKind, Outcome, Stop, mismatch};

/// Past either limit the target counts as flooding, and nothing more is kept.
const MAX_FACTS: usize = 100_000;

const MAX_BYTES: usize = 32 << 20;

/// How often a wait looks for Ctrl-C.
const INTERRUPT_POLL: Duration = Duration::from_millis(100);

/// A position on the timeline. Waiting from a mark ignores all that came before it.
#[derive(Debug, Clone, Copy, Default, PartialEq, PartialOrd)]
pub struct Mark(usize);

impl Mark {
    /// How many entries come before it.
    pub fn position(self) -> usize {
        self.0
    }
}

pub struct Entry {
    pub at: Duration,
    pub fact: Fact,
}

pub struct Timeline {
    began: Instant,
    log: Mutex<Log>,
    grown: Condvar,
    follower: OnceLock<Follower>,
    catch_up: Mutex<Option<Arc<dyn Fn() + Send + Sync>>>,
}

type Follower = Box<dyn Fn(&Entry) + Send + Sync>;

#[derive(Default)]
struct Log {
    entries: Vec<Arc<Entry>>,
    /// How many entries have been dropped from the front.
    forgotten: usize,
    bytes: usize,
    flooded: bool,
    /// When the target's last process was up, or must be by at the latest.
    up_by: Duration,
}

impl Timeline {
    pub fn new() -> Arc<Self> {
        Arc::new(Timeline {
            began: Instant::now(),
            log: Mutex::default(),
            grown: Condvar::new(),
            follower: OnceLock::new(),
            catch_up: Mutex::default(),
        })
    }

    /// Hands each entry from now on to `follower`, as it is recorded.
    pub fn follow(&self, follower: impl Fn(&Entry) + Send + Sync + 'static) {
        self.follower.get_or_init(|| Box::new(follower));
    }

    /// `catch_up` records what the target has logged. It runs before any other entry or mark, so
    /// that no event seems to come after something that it came before.
    pub fn order_behind(&self, catch_up: impl Fn() + Send + Sync + 'static) {
        *self.catch_up.lock() = Some(Arc::new(catch_up));
    }

    fn catch_up(&self) {
        let catch_up = self.catch_up.lock().clone();
        catch_up.iter().for_each(|own| own());
    }

    pub fn record(&self, fact: Fact) {
        self.record_with(fact, || ());
    }

    /// Has `effect` happen at the very place of its entry: nothing is recorded meanwhile.
    pub fn record_with<T>(&self, fact: Fact, effect: impl FnOnce() -> T) -> T {
        self.catch_up();
        let mut log = self.log.lock();
        let result = effect();
        self.append(&mut log, fact);
        self.grown.notify_all();
        result
    }

    /// Records all of it at once. On a busy machine, waking a check for each line of a long output
    /// takes longer than the target is given to exit.
    pub fn record_output(&self, facts: Vec<Fact>) {
        let mut log = self.log.lock();
        facts
            .into_iter()
            .for_each(|fact| self.append(&mut log, fact));
        self.grown.notify_all();
    }

    fn append(&self, log: &mut Log, fact: Fact) {
        log.bytes += fact.size_in_bytes();
        log.flooded |= log.bytes > MAX_BYTES || log.entries.len() >= MAX_FACTS;
        if !log.flooded {
            let at = self.began.elapsed();
            if at < log.up_by && shows_that_it_is_up(&fact) {
                log.up_by = at;
            }
            let entry = Entry { at, fact };
            if let Some(follower) = self.follower.get() {
                follower(&entry);
            }
            log.entries.push(Arc::new(entry));
        }
    }

    /// For a process that is about to start: no wait begins to run out until it is up, or else
    /// until `allowance` has passed.
    pub fn allow_a_start(&self, allowance: Duration) {
        self.log.lock().up_by = self.now() + allowance;
    }

    /// How much of the time since then counts against a wait.
    pub fn waited_since(&self, then: Duration) -> Duration {
        self.now().saturating_sub(then.max(self.log.lock().up_by))
    }

    pub fn mark(&self) -> Mark {
        self.catch_up();
        let log = self.log.lock();
        Mark(log.forgotten + log.entries.len())
    }

    /// Drops all that has been recorded, so that a long run is not taken for a flood.
    pub fn forget(&self) {
        let mut log = self.log.lock();
        *log = Log {
            forgotten: log.forgotten + log.entries.len(),
            flooded: log.flooded,
            ..Log::default()
        };
    }

    /// Whether every entry is still there.
    pub fn is_whole(&self) -> bool {
        let log = self.log.lock();
        log.forgotten == 0 && !log.flooded
    }

    pub fn now(&self) -> Duration {
        self.began.elapsed()
    }

    pub fn is_flooded(&self) -> bool {
        self.log.lock().flooded
    }

    pub fn entries(&self, since: Mark) -> Vec<Arc<Entry>> {
        let log = self.log.lock();
        log.entries[since.0.saturating_sub(log.forgotten)..].to_vec()
    }

    /// What `pick` makes of the facts so far.
    pub fn collect<T>(&self, since: Mark, mut pick: impl FnMut(&Fact) -> Option<T>) -> Vec<T> {
        self.entries(since)
            .iter()
            .filter_map(|entry| pick(&entry.fact))
            .collect()
    }

    /// The first thing that `pick` finds, or `None` once `within` has passed.
    pub fn find<T>(
        &self,
        since: Mark,
        within: Duration,
        mut pick: impl FnMut(&Fact) -> Option<T>,
    ) -> Outcome<Option<T>> {
        let began = self.now();
        let mut next = since.0.max(self.log.lock().forgotten);
        while let Some(entry) = self.await_entry(next, began, within)? {
            if let Some(found) = pick(&entry.fact) {
                return Ok(Some(found));
            }
            next += 1;
        }
        Ok(None)
    }

    /// Lets this much time pass, whether or not the target is up.
    pub fn pause(&self, time: Duration) -> Outcome {
        std::thread::sleep(time);
        match interrupt::requested() {
            true => Err(Stop::Broken("interrupted".into())),
            false => Ok(()),
        }
    }

    /// Waits until nothing has happened for this long, or for ten times as long at most.
    pub fn await_a_lull(&self, lull: Duration) {
        let (began, mut due) = (self.now(), self.now() + lull);
        while let Some(left) = due.min(began + lull * 10).checked_sub(self.now()) {
            // Not on the condition variable, which would wake it for each entry.
            std::thread::sleep(left.min(INTERRUPT_POLL));
            if interrupt::requested() {
                return;
            }
            let last = self.log.lock().entries.last().map(|own| own.at);
            due = due.max(last.unwrap_or_default() + lull);
        }
    }

    fn await_entry(
        &self,
        index: usize,
        began: Duration,
        within: Duration,
    ) -> Outcome<Option<Arc<Entry>>> {
        let mut log = self.log.lock();
        loop {
            if interrupt::requested() {
                return Err(Stop::Broken("interrupted".into()));
            }
            if log.flooded {
                let seen = format!("more than {MAX_FACTS} lines or {} MiB", MAX_BYTES >> 20);
                return Err(mismatch("a target that does not flood its output", seen));
            }
            let now = Instant::now();
            let deadline = self.began + began.max(log.up_by) + within;
            match log.entries.get(index - log.forgotten) {
                Some(entry) if self.began + entry.at <= deadline => return Ok(Some(entry.clone())),
                None if now < deadline => {
                    self.grown
                        .wait_until(&mut log, deadline.min(now + INTERRUPT_POLL));
                }
                _ => return Ok(None),
            }
        }
    }
}

/// A log line alone does not: a program may print one before it loads the rest of itself.
fn shows_that_it_is_up(fact: &Fact) -> bool {
    let has_ended = matches!(
        fact,
        Fact::Process {
            what: Output::Exit(_),
            ..
        }
    );
    has_ended
        || matches!(fact.lane(), Lane::Model | Lane::Servers)
        || fact.event().is_some_and(|event| event.is(EventKind::Ready))
}
