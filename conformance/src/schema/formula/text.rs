//! The keywords that test the characters of a string.

use std::cell::OnceCell;
use std::fmt;
use std::rc::Rc;

use jsonschema::Validator;
use regex_automata::MatchKind;
use regex_automata::dfa::StartKind;
use regex_automata::dfa::dense::{self, DFA};
use serde_json::json;

const MAX_AUTOMATON_BYTES: usize = 2 << 20;

/// A `pattern`, a `format` or the like.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct TextRule {
    pub keyword: &'static str,
    pub argument: Rc<str>,
}

impl TextRule {
    pub fn pattern(pattern: &str) -> Self {
        TextRule {
            keyword: "pattern",
            argument: pattern.into(),
        }
    }

    pub fn as_pattern(&self) -> Option<&str> {
        (self.keyword == "pattern").then_some(&self.argument)
    }
}

impl fmt::Display for TextRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the {} {}", self.keyword, self.argument)
    }
}

/// A rule, compiled when it is first needed. Most are the same in both schemas, and never are.
pub struct TextTest {
    pub rule: TextRule,
    validator: OnceCell<Option<Validator>>,
    automaton: OnceCell<Option<DFA<Vec<u32>>>>,
}

impl TextTest {
    pub fn new(rule: TextRule) -> Self {
        TextTest {
            rule,
            validator: OnceCell::new(),
            automaton: OnceCell::new(),
        }
    }

    /// `None` if the validator does not know the rule.
    pub fn accepts(&self, text: &str) -> Option<bool> {
        let compile = || {
            let options = jsonschema::draft7::options().should_ignore_unknown_formats(false);
            let schema = json!({self.rule.keyword: *self.rule.argument});
            options.build(&schema).ok()
        };
        let validator = self.validator.get_or_init(compile).as_ref()?;
        Some(validator.is_valid(&text.into()))
    }

    pub fn is_compiled(&self) -> bool {
        self.automaton.get().is_some()
    }

    /// Reads a whole string. `None` for a format, and for a pattern that is too large or beyond
    /// what an automaton can express, such as a look-ahead.
    pub fn automaton(&self) -> Option<&DFA<Vec<u32>>> {
        let compile = || {
            let pattern = jsonschema_regex::to_rust_regex(self.rule.as_pattern()?).ok()?;
            let config = dense::Config::new()
                .match_kind(MatchKind::All)
                .start_kind(StartKind::Anchored)
                .dfa_size_limit(Some(MAX_AUTOMATON_BYTES))
                .determinize_size_limit(Some(MAX_AUTOMATON_BYTES));
            let states = regex_automata::nfa::thompson::Config::new()
                .nfa_size_limit(Some(MAX_AUTOMATON_BYTES));
            dense::Builder::new()
                .configure(config)
                .thompson(states)
                .build(&format!("(?s:.*)(?:{pattern})(?s:.*)$"))
                .ok()
        };
        self.automaton.get_or_init(compile).as_ref()
    }
}
