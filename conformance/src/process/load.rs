//! Whether the machine has processor time to spare.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use procfs::{Current, LoadAverage};

pub fn cores() -> usize {
    static CORES: LazyLock<usize> =
        LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    *CORES
}

/// Apart from the one that the caller is using to ask.
pub fn has_an_idle_core() -> bool {
    LoadAverage::current().is_ok_and(|load| load.cur as usize <= cores())
}

/// Counts the moments at which a core was idle, so that time in which nobody could look counts as
/// busy too.
#[derive(Default)]
pub struct LoadMeter {
    idle_moments: AtomicU32,
}

impl LoadMeter {
    /// How often to call `sample`.
    pub const PERIOD: Duration = Duration::from_millis(50);

    pub fn sample(&self) {
        (self.idle_moments).fetch_add(has_an_idle_core().into(), Ordering::Relaxed);
    }

    /// The result of `work`, and whether every core was taken for most of its time.
    pub fn during<T>(&self, work: impl FnOnce() -> T) -> (T, bool) {
        let (began, before) = (Instant::now(), self.idle_moments.load(Ordering::Relaxed));
        let result = work();
        let idle = Self::PERIOD * (self.idle_moments.load(Ordering::Relaxed) - before);
        (result, idle < began.elapsed() / 2)
    }
}
