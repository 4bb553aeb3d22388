//! Time arithmetic that cannot overflow, timestamps, and time-ordered ids.

use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, Instant, SystemTime};

/// Longer than any process lives, and short enough to add to any `Instant`.
pub const FOREVER: Duration = Duration::from_secs(100 * 365 * 86_400);

/// A timer sees neither the wall clock being set nor the machine sleeping.
const WALL_CHECK: Duration = Duration::from_secs(10);

/// `now + wait`, for any `wait`.
pub fn after(now: Instant, wait: Duration) -> Instant {
    now + wait.min(FOREVER)
}

/// When to look at the wall clock again, while waiting for it to go from `wall` to `time`.
pub fn toward(time: SystemTime, now: Instant, wall: SystemTime) -> Instant {
    now + time
        .duration_since(wall)
        .unwrap_or_default()
        .min(WALL_CHECK)
}

/// The wait before the next attempt: 250 ms after one failure, doubling up to 30 s.
pub fn backoff(failures: u32) -> Duration {
    let doublings = failures.saturating_sub(1).min(7);
    (Duration::from_millis(250) * (1 << doublings)).min(Duration::from_secs(30))
}

/// A duration as whole milliseconds, for events and the manifest.
pub fn millis(duration: Duration) -> u64 {
    duration.min(FOREVER).as_millis() as u64
}

/// The current time in RFC 3339 form, in UTC.
pub fn timestamp() -> String {
    rfc3339(since_epoch())
}

/// A fresh ULID. It is unique, not unguessable.
pub fn ulid() -> String {
    const CROCKFORD: &[u8; 32] = b"0123456789ABCDEFGHJKMNPQRSTVWXYZ";
    let random = || u128::from(RandomState::new().hash_one(()));
    let bits = since_epoch().as_millis() << 80 | (random() & 0xffff) << 64 | random();
    (0..26)
        .rev()
        .map(|digit| char::from(CROCKFORD[(bits >> (5 * digit)) as usize & 31]))
        .collect()
}

fn since_epoch() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

fn rfc3339(since_epoch: Duration) -> String {
    let (days, secs) = (
        since_epoch.as_secs() / 86_400,
        since_epoch.as_secs() % 86_400,
    );
    // Years are counted from 1 March, so that a leap day is the last day of its year.
    let days = days + 719_468;
    let (era, day_of_era) = (days / 146_097, days % 146_097);
    let year_of_era =
        (day_of_era - day_of_era / 1460 + day_of_era / 36_524 - day_of_era / 146_096) / 365;
    let day_of_year = day_of_era - (365 * year_of_era + year_of_era / 4 - year_of_era / 100);
    let months_since_march = (5 * day_of_year + 2) / 153;
    let day = day_of_year - (153 * months_since_march + 2) / 5 + 1;
    let month = (months_since_march + 2) % 12 + 1;
    let year = era * 400 + year_of_era + u64::from(month <= 2);
    let (hour, minute, second) = (secs / 3600, secs / 60 % 60, secs % 60);
    let milli = since_epoch.subsec_millis();
    format!("{year:04}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}.{milli:03}Z")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn timestamps_are_right_around_leap_days_and_new_year() {
        for (millis, expected) in [
            (0, "1970-01-01T00:00:00.000Z"),
            (951_868_799_999, "2000-02-29T23:59:59.999Z"),
            (1_798_761_599_000, "2026-12-31T23:59:59.000Z"),
            (4_107_542_400_000, "2100-03-01T00:00:00.000Z"),
        ] {
            assert_eq!(rfc3339(Duration::from_millis(millis)), expected);
        }
    }

    #[test]
    fn backoff_doubles_up_to_its_cap() {
        let waits = [1, 2, 3, 8, u32::MAX].map(|failures| backoff(failures).as_millis());
        assert_eq!(waits, [250, 500, 1000, 30_000, 30_000]);
    }

    #[test]
    fn the_longest_duration_does_not_overflow() {
        let now = Instant::now();
        assert_eq!(after(now, Duration::MAX), now + FOREVER);
    }

    #[test]
    fn ulids_differ_within_one_millisecond() {
        assert_ne!(ulid(), ulid());
        assert_eq!(ulid().len(), 26);
    }
}
