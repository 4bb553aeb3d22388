//! Five-field cron expressions, in UTC (feature `cron`).

use std::time::SystemTime;

#[derive(Clone, Debug)]
pub struct Cron(#[cfg(feature = "cron")] Box<croner::Cron>);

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
            .build();
        let parsed = parser
            .parse(expression)
            .map_err(|_| "expected five cron fields: minute, hour, day, month and weekday")?;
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
    use std::time::Duration;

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
}
