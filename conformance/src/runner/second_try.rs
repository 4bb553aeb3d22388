//! Which failures may be the machine's doing, and so are tried once more.

use std::collections::HashSet;

use super::execution::Execution;
use super::known::KnownFailures;
use crate::check::Check;

#[derive(Default)]
pub struct SecondTries {
    /// What a generated case has waited for in vain twice, without its numbers.
    confirmed: HashSet<String>,
}

impl SecondTries {
    pub fn is_due(&self, check: &Check, first_try: &Execution, known: &KnownFailures) -> bool {
        let is_excused = known.excuses(&check.id) || first_try.is_owed_to(|law| known.excuses(law));
        first_try.has_erred()
            || (first_try.was_short_of_cpu
                && first_try.only_missed().is_some()
                && !is_excused
                && !self.is_confirmed(check, first_try))
    }

    /// Hundreds of cases can wait for the same missing thing, and are then one finding anyway.
    pub fn is_confirmed(&self, check: &Check, first_try: &Execution) -> bool {
        wording(check, first_try).is_some_and(|own| self.confirmed.contains(&own))
    }

    pub fn note(&mut self, check: &Check, second_try: &Execution) {
        self.confirmed.extend(wording(check, second_try));
    }
}

fn wording(check: &Check, execution: &Execution) -> Option<String> {
    let missed = execution
        .only_missed()
        .filter(|_| check.simpler.is_some())?;
    Some(missed.replace(|letter: char| letter.is_ascii_digit(), ""))
}
