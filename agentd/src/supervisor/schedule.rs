//! The clock of `schedule` mode, as a state machine. Ticks that were missed are not made up.

use std::time::{Duration, Instant, SystemTime};

use crate::config::Pod;
use crate::util::clock;
use crate::util::cron::Ticker;

pub struct Schedule {
    rule: Rule,
    next: Option<Instant>,
}

enum Rule {
    Every(Duration),
    Cron(Ticker),
}

impl Schedule {
    pub fn new(pod: &Pod, now: Instant, wall: SystemTime) -> Option<Self> {
        let rule = pod
            .interval
            .map(Rule::Every)
            .or_else(|| Some(Rule::Cron(Ticker::new(pod.cron.clone()?, wall))))?;
        let mut schedule = Self {
            rule,
            next: Some(now),
        };
        schedule.is_due(now, wall);
        Some(schedule)
    }

    /// Whether a tick has come. If so, the next one is set.
    pub fn is_due(&mut self, now: Instant, wall: SystemTime) -> bool {
        match &mut self.rule {
            Rule::Every(period) => {
                let Some(due) = self.next.filter(|&due| due <= now) else {
                    return false;
                };
                let into_period =
                    Duration::from_nanos_u128((now - due).as_nanos() % period.as_nanos());
                self.next = Some(clock::after(now, *period - into_period));
                true
            }
            Rule::Cron(ticker) => {
                let is_due = ticker.is_due(wall);
                self.next = (ticker.next_tick()).map(|tick| clock::toward(tick, now, wall));
                is_due
            }
        }
    }

    pub fn next_wake(&self) -> Option<Instant> {
        self.next
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ticks_keep_to_the_period_however_late_they_are_seen() {
        let (start, wall, secs) = (Instant::now(), SystemTime::UNIX_EPOCH, Duration::from_secs);
        let mut schedule = Schedule::new(
            &Pod {
                interval: Some(secs(10)),
                ..Pod::default()
            },
            start,
            wall,
        )
        .unwrap();
        assert!(!schedule.is_due(start + secs(9), wall));
        assert!(schedule.is_due(start + secs(35), wall));
        assert_eq!(schedule.next_wake(), Some(start + secs(40)));
    }

    #[cfg(feature = "cron")]
    #[test]
    fn a_timer_that_is_early_by_the_wall_clock_is_set_again() {
        let (start, wall, secs) = (Instant::now(), SystemTime::UNIX_EPOCH, Duration::from_secs);
        let pod = Pod {
            cron: crate::util::cron::Cron::parse("* * * * *").ok(),
            ..Pod::default()
        };
        let mut schedule = Schedule::new(&pod, start, wall).unwrap();
        assert!(!schedule.is_due(start + secs(60), wall + secs(50)));
        assert_eq!(schedule.next_wake(), Some(start + secs(70)));
        assert!(schedule.is_due(start + secs(70), wall + secs(60)));
    }

    #[cfg(feature = "cron")]
    #[test]
    fn a_clock_that_is_stepped_is_noticed_long_before_the_old_tick() {
        let (start, wall, secs) = (Instant::now(), SystemTime::UNIX_EPOCH, Duration::from_secs);
        let pod = Pod {
            cron: crate::util::cron::Cron::parse("0 7 * * *").ok(),
            ..Pod::default()
        };
        let mut schedule = Schedule::new(&pod, start, wall).unwrap();
        assert_eq!(schedule.next_wake(), Some(start + secs(10)));
        assert!(!schedule.is_due(start + secs(10), wall + secs(7 * 3600 - 3)));
        assert_eq!(schedule.next_wake(), Some(start + secs(13)));
        assert!(schedule.is_due(start + secs(13), wall + secs(7 * 3600)));
    }
}
