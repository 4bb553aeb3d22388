//! Whether one `pattern` accepts all that others do.

use std::collections::HashSet;

use regex_automata::dfa::dense::{self, DFA};
use regex_automata::dfa::{Automaton, StartKind};
use regex_automata::util::start;
use regex_automata::{Anchored, MatchKind};

const MAX_AUTOMATON_BYTES: usize = 1 << 20;
const MAX_STATES: usize = 20_000;

/// `None` if a pattern is beyond what an automaton can express, such as a look-ahead.
pub fn covers(new: &str, old: &[&str]) -> Option<bool> {
    // The empty pattern keeps the search to valid UTF-8.
    let patterns = [new, ""].into_iter().chain(old.iter().copied());
    let automata: Vec<_> = patterns.map(whole_string).collect::<Option<_>>()?;
    let begin = start::Config::new().anchored(Anchored::Yes);
    let first: Vec<_> = automata
        .iter()
        .map(|dfa| dfa.start_state(&begin).ok())
        .collect::<Option<_>>()?;

    // Walks all automata in step, looking for a string that only the new one refuses.
    let (mut seen, mut queue) = (HashSet::from([first.clone()]), vec![first]);
    while let Some(states) = queue.pop() {
        let pairs = || automata.iter().zip(&states);
        let mut accepts =
            pairs().map(|(dfa, &state)| dfa.is_match_state(dfa.next_eoi_state(state)));
        if accepts.next() == Some(false) && accepts.all(|old_accepts| old_accepts) {
            return Some(false);
        }
        for byte in 0..=u8::MAX {
            let next: Vec<_> = pairs()
                .map(|(dfa, &state)| dfa.next_state(state, byte))
                .collect();
            if seen.insert(next.clone()) {
                queue.push(next);
            }
        }
        if seen.len() > MAX_STATES {
            return None;
        }
    }
    Some(true)
}

/// JSON Schema patterns match anywhere in the string, and their `\w` and `\d` are ASCII.
fn whole_string(pattern: &str) -> Option<DFA<Vec<u32>>> {
    let pattern = pattern
        .replace(r"\w", "[[:word:]]")
        .replace(r"\d", "[[:digit:]]");
    let config = dense::Config::new()
        .match_kind(MatchKind::All)
        .start_kind(StartKind::Anchored)
        .determinize_size_limit(Some(MAX_AUTOMATON_BYTES));
    dense::Builder::new()
        .configure(config)
        .build(&format!("(?s:.*)(?:{pattern})(?s:.*)$"))
        .ok()
}
