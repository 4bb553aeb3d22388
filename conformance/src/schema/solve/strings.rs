//! Proposes a string, by walking the automata of all its patterns in step.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::rc::Rc;

use itertools::Itertools;
use regex_automata::Anchored;
use regex_automata::dfa::Automaton;
use regex_automata::dfa::dense::DFA;
use regex_automata::util::primitives::StateID;
use regex_automata::util::start;

use super::branch::Gathered;
use super::{Solution, Solver};
use crate::schema::formula::{Constraint, Scalar, TextRule, TextTest};

const MAX_LENGTH: usize = 1 << 20;
const LONG: usize = 1000;
const STEPS_OF_AN_AUTOMATON: usize = 20_000;

/// Tried where an automaton cannot help: one of each format, and some that most rules refuse.
const SAMPLES: [&str; 17] = [
    "a@example.com",
    "https://example.com/a",
    "2000-01-01T00:00:00Z",
    "2000-01-01",
    "00:00:00Z",
    "192.0.2.1",
    "2001:db8::1",
    "123e4567-e89b-42d3-a456-426614174000",
    "/a",
    "0",
    "YQ==",
    "Aa1-Aa1_Aa1!",
    "A",
    "",
    " ",
    "-",
    "{(\\",
];

impl Solver {
    pub(super) fn propose_string(&mut self, gathered: &Gathered) -> Solution {
        let Some((least, greatest)) = gathered.span.sizes() else {
            return Solution::Impossible;
        };
        for letter in ["a", "b", "x"] {
            if least <= MAX_LENGTH && self.spend(least) {
                let plain = letter.repeat(least.max(1)).into();
                if self.fits(gathered, &plain) == Some(true) {
                    return Solution::example(plain);
                }
            }
        }
        // The empty pattern keeps the walk to valid UTF-8.
        let mut tests = vec![(self.formulas.text_test(&TextRule::pattern("")), true)];
        let mut barred = BTreeSet::new();
        for (constraints, holds) in [(&gathered.holding, true), (&gathered.failing, false)] {
            for constraint in constraints {
                match &**constraint {
                    Constraint::Text(rule) => tests.push((self.formulas.text_test(rule), holds)),
                    Constraint::Among(scalars) => barred.extend(scalars.iter().filter_map(bytes)),
                    _ => {}
                }
            }
        }
        let uncompiled = tests.iter().filter(|(test, _)| !test.is_compiled());
        if !self.spend(uncompiled.count() * STEPS_OF_AN_AUTOMATON + barred.len()) {
            return Solution::out_of_steps();
        }
        let automata = tests
            .iter()
            .filter_map(|it| Some((it.0.automaton()?, it.1)));
        // Past the limit, all that is of use is to find that no long string will do.
        let is_too_long = least > MAX_LENGTH;
        let least = if is_too_long { LONG } else { least };
        let walk = StringWalk {
            automata: automata.collect(),
            barred,
            least,
            greatest,
        };
        let shortest = walk.shortest(self);
        if is_too_long && !shortest.is_impossible() {
            return Solution::too_large(MAX_LENGTH, "characters");
        }
        match tests.iter().rfind(|(test, _)| test.automaton().is_none()) {
            Some((test, _)) if !shortest.is_impossible() => self
                .guess_string(gathered, &tests, shortest)
                .unwrap_or_else(|| {
                    Solution::Undecided(format!("{} cannot be compared", test.rule).into())
                }),
            _ => shortest,
        }
    }

    fn guess_string(
        &mut self,
        gathered: &Gathered,
        tests: &[(Rc<TextTest>, bool)],
        shortest: Solution,
    ) -> Option<Solution> {
        let mut guesses = Vec::new();
        if let Solution::Example(text) = &shortest {
            guesses.extend(text.as_str().map(String::from));
        }
        for pattern in tests.iter().filter_map(|(test, _)| test.rule.as_pattern()) {
            guesses.extend(jsonschema_regex::pattern_witness(pattern));
            guesses.extend(jsonschema_regex::pattern_witness_through_optional_parts(
                pattern,
            ));
        }
        guesses.extend(SAMPLES.map(String::from));
        let least = gathered.span.sizes()?.0.min(MAX_LENGTH);
        let padded = guesses.into_iter().map(|guess| {
            let padding = "a".repeat(least.saturating_sub(guess.chars().count()));
            (guess + &padding).into()
        });
        let mut fitting =
            padded.filter(|it| self.spend(least) && self.fits(gathered, it) == Some(true));
        fitting.next().map(Solution::example)
    }
}

fn bytes(scalar: &Scalar) -> Option<&[u8]> {
    match scalar {
        Scalar::String(text) => Some(text.as_bytes()),
        _ => None,
    }
}

struct StringWalk<'a> {
    /// Each with whether it is to match.
    automata: Vec<(&'a DFA<Vec<u32>>, bool)>,
    barred: BTreeSet<&'a [u8]>,
    least: usize,
    greatest: usize,
}

/// All that matters about the beginning of a string.
#[derive(Clone, PartialEq, Eq, Hash)]
struct WalkState {
    states: Vec<StateID>,
    /// The bytes so far, as long as a barred string begins with them.
    prefix: Option<Vec<u8>>,
    /// The characters so far, up to the least that are needed.
    counted: usize,
}

impl StringWalk<'_> {
    fn shortest(&self, solver: &mut Solver) -> Solution {
        let anchored = start::Config::new().anchored(Anchored::Yes);
        let states = self.automata.iter().map(|it| it.0.start_state(&anchored));
        let Ok(states) = states.collect() else {
            return Solution::not_found();
        };
        let first = WalkState {
            states,
            prefix: Some(Vec::new()),
            counted: 0,
        };
        let alphabet = self.alphabet();
        // Each byte that was taken, with the index of the one before it.
        let mut trail: Vec<(Option<usize>, u8)> = Vec::new();
        let mut lengths = HashMap::new();
        let mut queue = VecDeque::from([(first, 0, None)]);
        while let Some((state, length, end)) = queue.pop_front() {
            if self.accepts(&state) {
                let back = std::iter::successors(end, |&index: &usize| trail[index].0);
                let mut text = Vec::from_iter(back.map(|index| trail[index].1));
                text.reverse();
                return Solution::example(String::from_utf8_lossy(&text));
            }
            if !solver.spend(alphabet.len()) {
                return Solution::out_of_steps();
            }
            for &byte in &alphabet {
                let length = length + usize::from(!continues_a_character(byte));
                let Some(next) = self.after(&state, byte, length) else {
                    continue;
                };
                if lengths.get(&next).is_none_or(|&known| length < known) {
                    lengths.insert(next.clone(), length);
                    trail.push((end, byte));
                    queue.push_back((next, length, Some(trail.len() - 1)));
                }
            }
        }
        Solution::Impossible
    }

    /// One of each set of bytes that nothing tells apart, and the most readable first.
    fn alphabet(&self) -> Vec<u8> {
        let in_barred: BTreeSet<u8> = self.barred.iter().copied().flatten().copied().collect();
        let readable = (b'a'..=b'z').chain(b'0'..=b'9').chain(b' '..=b'~');
        let class = |&byte: &u8| {
            let classes = self.automata.iter().map(|it| it.0.byte_classes().get(byte));
            (Vec::from_iter(classes), in_barred.get(&byte))
        };
        readable.chain(0..=u8::MAX).unique_by(class).collect()
    }

    /// `None` if no string that goes on this way will do.
    fn after(&self, state: &WalkState, byte: u8, length: usize) -> Option<WalkState> {
        let step = |(&(dfa, must_match), &id): (&(&DFA<_>, bool), _)| {
            Some(dfa.next_state(id, byte)).filter(|&id| !(must_match && dfa.is_dead_state(id)))
        };
        let states = self.automata.iter().zip(&state.states).map(step);
        let states = states.collect::<Option<_>>()?;
        let prefix = state.prefix.as_ref().map(|it| [it, &[byte][..]].concat());
        let begins_a_barred = |prefix: &Vec<u8>| {
            let next = self.barred.range::<&[u8], _>(&prefix[..]..).next();
            next.is_some_and(|barred| barred.starts_with(prefix))
        };
        (length <= self.greatest).then(|| WalkState {
            states,
            prefix: prefix.filter(begins_a_barred),
            counted: length.min(self.least),
        })
    }

    fn accepts(&self, state: &WalkState) -> bool {
        let mut automata = self.automata.iter().zip(&state.states);
        state.counted == self.least
            && !state
                .prefix
                .as_ref()
                .is_some_and(|it| self.barred.contains(&it[..]))
            && automata.all(|(&(dfa, must_match), &id)| {
                dfa.is_match_state(dfa.next_eoi_state(id)) == must_match
            })
    }
}

fn continues_a_character(byte: u8) -> bool {
    byte & 0b1100_0000 == 0b1000_0000
}
