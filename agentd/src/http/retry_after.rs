//! How long a response asks its client to wait (RFC 9110 §10.2.3).

use std::time::{Duration, SystemTime};

use super::Fields;

const MONTHS: [&str; 12] = [
    "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec", "Jan", "Feb",
];

/// A date counts from the response's own `Date`, since the two clocks may differ.
pub fn asked_wait(fields: &Fields) -> Option<Duration> {
    let number = |name, per_second: f64| {
        Duration::try_from_secs_f64(fields.get(name)?.parse::<f64>().ok()? / per_second).ok()
    };
    let date = |name| parse_date(fields.get(name)?);
    number("retry-after-ms", 1000.0)
        .or_else(|| number("x-ms-retry-after-ms", 1000.0))
        .or_else(|| number("retry-after", 1.0))
        .or_else(|| {
            let now = date("date").unwrap_or_else(SystemTime::now);
            Some(date("retry-after")?.duration_since(now).unwrap_or_default())
        })
}

/// Any of the three forms of RFC 9110 §5.6.7.
fn parse_date(text: &str) -> Option<SystemTime> {
    let parts = text.split([' ', ',', '-', ':']);
    let parts: Vec<_> = parts.filter(|part| !part.is_empty()).collect();
    let ([_, day, month, year, hour, minute, second, "GMT"]
    | [_, month, day, hour, minute, second, year]) = parts[..]
    else {
        return None;
    };
    let number = |part: &str| part.parse::<u16>().ok().map(u64::from);
    // Years are counted from 1 March, so that a leap day is the last day of its year.
    let month = MONTHS.iter().position(|&name| name == month)? as u64;
    let year = number(year).map(|year| if year < 100 { year + 2000 } else { year })? - month / 10;
    let days = year * 365 + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5;
    let days = (days + number(day)?).saturating_sub(719_469);
    let seconds = ((days * 24 + number(hour)?) * 60 + number(minute)?) * 60 + number(second)?;
    Some(SystemTime::UNIX_EPOCH + Duration::from_secs(seconds))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::http::ResponseHead;

    #[test]
    fn each_form_of_a_date_is_read() {
        for text in [
            "Tue, 29 Feb 2028 08:49:37 GMT",
            "Tuesday, 29-Feb-28 08:49:37 GMT",
            "Tue Feb 29 08:49:37 2028",
        ] {
            let expected = SystemTime::UNIX_EPOCH + Duration::from_secs(1_835_426_977);
            assert_eq!(parse_date(text), Some(expected), "{text}");
        }
    }

    #[test]
    fn a_wait_is_a_number_or_a_date() {
        let sent = "date: Mon, 31 Dec 2001 23:59:58 GMT";
        for (field, millis) in [
            ("retry-after: 1.5", Some(1500)),
            ("retry-after: 1\r\nretry-after-ms: 250", Some(250)),
            ("retry-after: Tue, 01 Jan 2002 00:00:01 GMT", Some(3000)),
            ("retry-after: Mon, 01 Jan 2001 00:00:01 GMT", Some(0)),
            ("retry-after: 1e999", None),
            ("retry-after: soon", None),
        ] {
            let wire = format!("HTTP/1.1 429 \r\n{sent}\r\n{field}\r\n\r\n");
            let head = ResponseHead::read(&mut wire.as_bytes()).unwrap();
            let expected = millis.map(Duration::from_millis);
            assert_eq!(asked_wait(&head.fields), expected, "{field}");
        }
    }
}
