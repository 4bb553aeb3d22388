//! Waiting that a deadline or a cancellation always cuts short, with no polling.

use std::collections::BTreeMap;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{fmt, io, thread};

use crate::util::clock;

/// Why a wait ended early.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interrupt {
    TimedOut,
    Cancelled,
}

/// A switch that ends every wait made under it. Clones share the switch.
#[derive(Clone, Default)]
pub struct Cancel(Arc<Mutex<Wakers>>);

#[derive(Default)]
struct Wakers {
    cancelled: bool,
    next_id: u64,
    waiting: BTreeMap<u64, Box<dyn FnOnce() + Send>>,
}

/// Keeps a waker registered with a [`Cancel`] until it is dropped.
pub struct Registration {
    cancel: Cancel,
    id: u64,
}

impl Cancel {
    pub fn cancel(&self) {
        let mut wakers = lock(&self.0);
        wakers.cancelled = true;
        let waiting = std::mem::take(&mut wakers.waiting);
        drop(wakers);
        waiting.into_values().for_each(|wake| wake());
    }

    pub fn is_cancelled(&self) -> bool {
        lock(&self.0).cancelled
    }

    /// Calls `wake` on cancellation. Check the deadline *after* this, and then block.
    pub fn on_cancel(&self, wake: impl FnOnce() + Send + 'static) -> Registration {
        let mut wakers = lock(&self.0);
        let id = wakers.next_id;
        wakers.next_id += 1;
        wakers.waiting.insert(id, Box::new(wake));
        Registration {
            cancel: self.clone(),
            id,
        }
    }

    /// A deadline `wait` from now, which this switch also ends.
    pub fn deadline(&self, wait: Duration) -> Deadline {
        Deadline {
            at: clock::after(Instant::now(), wait),
            cancel: self.clone(),
        }
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        lock(&self.cancel.0).waiting.remove(&self.id);
    }
}

/// The bound on a piece of work: a time, and a switch.
#[derive(Clone)]
pub struct Deadline {
    at: Instant,
    pub cancel: Cancel,
}

impl Deadline {
    /// A deadline with a switch of its own.
    pub fn after(wait: Duration) -> Self {
        Cancel::default().deadline(wait)
    }

    /// This deadline, or `wait` from now if that is sooner.
    pub fn within(&self, wait: Duration) -> Self {
        let other = self.cancel.deadline(wait);
        Self {
            at: self.at.min(other.at),
            ..other
        }
    }

    /// Waits out `pause`, unless this deadline ends first.
    pub fn sleep(&self, pause: Duration) -> Result<(), Interrupt> {
        let (_never_sent, awaited) = oneshot::<()>();
        let _ = awaited.wait(&self.within(pause));
        self.remaining().map(drop)
    }

    /// The time left, which is never zero.
    pub fn remaining(&self) -> Result<Duration, Interrupt> {
        if self.cancel.is_cancelled() {
            return Err(Interrupt::Cancelled);
        }
        let left = self.at.saturating_duration_since(Instant::now());
        if left.is_zero() {
            Err(Interrupt::TimedOut)
        } else {
            Ok(left)
        }
    }
}

/// Makes a channel for one value.
pub fn oneshot<T>() -> (Reply<T>, Awaited<T>) {
    let slot = Arc::new(OneshotSlot {
        state: Mutex::new((None, false)),
        settled: Condvar::new(),
    });
    (Reply(Arc::clone(&slot)), Awaited(slot))
}

/// The sending half of a [`oneshot`]. Dropping it unsent wakes the receiver with `None`.
pub struct Reply<T>(Arc<OneshotSlot<T>>);

/// The receiving half of a [`oneshot`].
pub struct Awaited<T>(Arc<OneshotSlot<T>>);

struct OneshotSlot<T> {
    /// The value, and whether the wait for it is over.
    state: Mutex<(Option<T>, bool)>,
    settled: Condvar,
}

impl<T> Reply<T> {
    /// Never blocks. A value that nobody waits for any more is dropped.
    pub fn send(self, value: T) {
        lock(&self.0.state).0 = Some(value);
    }
}

impl<T> Drop for Reply<T> {
    fn drop(&mut self) {
        lock(&self.0.state).1 = true;
        self.0.settled.notify_all();
    }
}

impl<T: Send + 'static> Awaited<T> {
    pub fn wait(self, deadline: &Deadline) -> Result<Option<T>, Interrupt> {
        let waker = Reply(Arc::clone(&self.0));
        let _registration = deadline.cancel.on_cancel(move || drop(waker));
        let left = deadline.remaining()?;
        let waited =
            self.0
                .settled
                .wait_timeout_while(lock(&self.0.state), left, |(_, is_over)| !*is_over);
        let value = waited.unwrap_or_else(PoisonError::into_inner).0.0.take();
        if value.is_none() {
            deadline.remaining()?;
        }
        Ok(value)
    }
}

/// Starts a named, detached thread.
pub fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    thread::Builder::new()
        .name(name.into())
        .spawn(work)
        .map(drop)
}

/// The same, for work that does not recurse. There may be thousands of these.
pub fn spawn_small(name: &str, work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    let thread = thread::Builder::new().name(name.into());
    thread.stack_size(128 << 10).spawn(work).map(drop)
}

/// Locks a mutex. Poisoning needs no handling, because a panic ends the daemon.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl fmt::Display for Interrupt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::TimedOut => "timed out",
            Self::Cancelled => "cancelled",
        })
    }
}

impl From<Interrupt> for io::Error {
    fn from(interrupt: Interrupt) -> Self {
        Self::new(io::ErrorKind::TimedOut, interrupt.to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::util::clock::FOREVER;

    #[test]
    fn cancelling_ends_a_wait_on_another_thread() {
        let (_reply, awaited) = oneshot::<()>();
        let deadline = Deadline::after(FOREVER);
        let cancel = deadline.cancel.clone();
        let waiter = thread::spawn(move || awaited.wait(&deadline));
        cancel.cancel();
        assert_eq!(waiter.join().unwrap(), Err(Interrupt::Cancelled));
    }

    #[test]
    fn a_dropped_reply_wakes_its_waiter() {
        let (reply, awaited) = oneshot::<()>();
        drop(reply);
        assert_eq!(awaited.wait(&Deadline::after(FOREVER)), Ok(None));
    }

    #[test]
    fn a_nested_deadline_never_outlasts_its_parent() {
        let nested = Deadline::after(Duration::ZERO).within(FOREVER);
        assert_eq!(nested.remaining(), Err(Interrupt::TimedOut));
    }
}
