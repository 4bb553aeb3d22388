//! Five-field cron expressions, in UTC (feature `cron`).

use std::time::{Duration, SystemTime};

/// A tick is dropped if the clock has gone this far past it: the clock was wrong, not late.
const MAX_LATENESS: Duration = Duration::from_secs(60 * 60);
/// A clock that goes back by less than this does not repeat a tick.
const MAX_SLIP: Duration = Duration::from_secs(60);

#[derive(Clone, Debug)]
pub struct Cron(#[cfg(feature = "cron")] Box<croner::Cron>);

/// An expression's next tick, as a state machine. It goes by the wall clock, however that is set.
pub struct Ticker {
    cron: Cron,
    /// The latest time that has been seen.
    seen: SystemTime,
    next: Option<SystemTime>,
}

impl Ticker {
    pub fn new(cron: Cron, wall: SystemTime) -> Self {
        Self {
            next: cron.next_after(wall),
            seen: wall,
            cron,
        }
    }

    /// Whether a tick has come. If so, the next one is set. Missed ones are not made up.
    pub fn is_due(&mut self, wall: SystemTime) -> bool {
        let has_passed = self.next.is_some_and(|tick| tick <= wall);
        if !has_passed && wall + MAX_SLIP >= self.seen {
            self.seen = self.seen.max(wall);
            return false;
        }
        *self = Self::new(self.cron.clone(), wall);
        let recent = self.cron.next_after(wall - MAX_LATENESS);
        has_passed && recent.is_some_and(|tick| tick <= wall)
    }

    pub fn next_tick(&self) -> Option<SystemTime> {
        self.next
    }
}

#[cfg(not(feature = "cron"))]
impl Cron {
    pub fn parse(_expression: &str) -> Result<Self, &'static str> {
        Err("this build has no cron support")
    }

    pub fn next_after(&self, _time: SystemTime) -> Option<SystemTime> {
        None
    }
}

#[cfg(feature = "cron")]
impl Cron {
    /// The parser's own message is not passed on, because it quotes the input.
    pub fn parse(expression: &str) -> Result<Self, &'static str> {
        use croner::parser::{CronParser, Seconds, Year};

        let parser = CronParser::builder()
            .seconds(Seconds::Disallowed)
            .year(Year::Disallowed)
            .sloppy_ranges(true)
            .build();
        let parsed =
            parser
                .parse(expression)
                .map_err(|_| match expression.split_whitespace().count() {
                    5 => "a cron field is malformed, or out of its range",
                    _ => "expected five cron fields: minute, hour, day, month and weekday",
                })?;
        let cron = Self(Box::new(parsed));
        cron.next_after(SystemTime::now())
            .map(|_| cron)
            .ok_or("the cron expression never matches")
    }

    pub fn next_after(&self, time: SystemTime) -> Option<SystemTime> {
        self.0
            .find_next_occurrence(&chrono::DateTime::<chrono::Utc>::from(time), false)
            .ok()
            .map(SystemTime::from)
    }
}

#[cfg(all(test, feature = "cron"))]
mod tests {
    use super::*;

    #[test]
    fn the_next_occurrence_is_strictly_later_and_on_the_minute() {
        let at = |millis| SystemTime::UNIX_EPOCH + Duration::from_millis(millis);
        let cron = Cron::parse("*/15 * * * *").unwrap();
        assert_eq!(cron.next_after(at(900_000)), Some(at(1_800_000)));
        assert_eq!(cron.next_after(at(900_500)), Some(at(1_800_000)));
    }

    #[test]
    fn six_fields_and_impossible_dates_are_refused() {
        assert!(Cron::parse("* * * * * *").is_err());
        assert!(Cron::parse("0 0 30 2 *").is_err());
    }

    #[test]
    fn a_step_may_start_at_a_number_and_a_bad_field_is_not_called_a_missing_one() {
        let next = Cron::parse("5/15 * * * *").unwrap().next_after(at(0.1));
        assert_eq!(
            next,
            Some(SystemTime::UNIX_EPOCH + Duration::from_secs(20 * 60))
        );
        assert!(Cron::parse("61 * * * *").unwrap_err().contains("range"));
    }

    fn at(hours: f64) -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::from_secs_f64(hours * 3600.0)
    }

    #[test]
    fn a_tick_comes_at_its_wall_time_however_the_clock_is_stepped() {
        for (times, ticks) in [
            // Back, then on to the hour.
            (&[6.9, 3.0, 6.99, 7.0][..], &[7.0][..]),
            // From a clock that was days behind.
            (&[0.0, 99.0, 103.0], &[103.0]),
            // A little past the hour, and a little back after it.
            (&[6.9, 7.1], &[7.1]),
            (&[6.9, 7.0, 6.999, 7.0], &[7.0]),
            // From a clock that was days ahead.
            (&[99.0, 6.0, 7.0], &[7.0]),
        ] {
            let mut ticker = Ticker::new(Cron::parse("0 7 * * *").unwrap(), at(times[0]));
            let due = times
                .iter()
                .copied()
                .filter(|&time| ticker.is_due(at(time)));
            assert_eq!(due.collect::<Vec<_>>(), ticks, "{times:?}");
        }
    }
}
