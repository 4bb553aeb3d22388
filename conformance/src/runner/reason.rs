//! The reason that a written known-failure list gives for an entry. Users commit the list, so a
//! reason reads as a sentence and holds nothing that differs from one suite run to the next.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use crate::check::Check;
use crate::report::Row;
use crate::types::NOTHING;

/// A longer observation is a quotation, not a summary.
const LONGEST: usize = 90;

/// Where a summary goes on to quote the target's output.
static QUOTATION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(,? (instead, )?after .*| \w+=.*)$").expect("it is fixed"));

/// The numbers of calls and connections, which count whatever else has happened.
static ORDINAL: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r" (of|on) call \d+|#\d+").expect("it is fixed"));

/// Quoted JSON, a sandbox's files, a port, a measured time, an id, a canary or a count of cases.
static UNSTEADY: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"[{…]|\$SANDBOX|/tmp/|\d{4}|\d(ms|µs|\.\d+s)|[0-9a-f]{10}|call \d|\d+ other";
    Regex::new(pattern).expect("it is fixed")
});

/// What the target did, if that can be said briefly, and otherwise the rule that it breaks.
pub fn of_failure(row: &Row, check: &Check) -> String {
    let observation = row.expected_and_seen().and_then(|(expected, seen)| {
        let seen = match seen.contains(NOTHING) {
            true => NOTHING.into(),
            false => steady(&QUOTATION.replace(seen.lines().next()?, ""))?,
        };
        Some(format!("expected {}, saw {seen}.", steady(expected)?))
    });
    let words = observation.unwrap_or_else(|| rule_of(check));
    format!("Breaks {} ({}): {words}", check.requirement, check.level())
}

pub fn of_case_that_breaks(law: &Check) -> String {
    let Check {
        id, requirement, ..
    } = law;
    format!(
        "Breaks {id}, of {requirement} ({}): {}",
        law.level(),
        rule_of(law)
    )
}

pub fn of_case_like(other: &str) -> String {
    format!("Fails in the same way as {other}.")
}

/// On one line, which the text of a user's own requirement need not be.
fn rule_of(check: &Check) -> String {
    let text = check.cited().map_or("", |own| own.text);
    text.split_whitespace().join(" ")
}

fn steady(text: &str) -> Option<String> {
    let text = ORDINAL.replace_all(text.trim(), "");
    let is_a_summary = (1..=LONGEST).contains(&text.len()) && !text.contains('\n');
    (is_a_summary && !UNSTEADY.is_match(&text)).then(|| text.into())
}
