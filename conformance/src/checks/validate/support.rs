//! What the checks that go through many fixtures know of each.
//!
//! Each fixture's own check starts the target, and leaves the result with the fixture.

use std::sync::Arc;

use crate::check::CheckBuilder;
use crate::corpus::{Case, Corpus};
use crate::types::{Outcome, Stop};
use crate::world::{Finished, World};

impl CheckBuilder {
    /// Runs once `validated_fixtures` has all that it can get of these fixtures.
    pub(in crate::checks) fn following_fixtures(
        self,
        corpus: &Corpus,
        is_wanted: impl Fn(&Case) -> bool,
    ) -> Self {
        let cases = corpus.configs().filter(|case| is_wanted(case));
        self.following_each(cases.filter(|case| judge_of_its_diagnostics(case).is_none()))
    }

    pub(super) fn following_each<'c>(self, cases: impl Iterator<Item = &'c Arc<Case>>) -> Self {
        cases.fold(self, |check, case| check.following(&case.id))
    }
}

/// Exit 2 does not show a requirement on diagnostics. The check of a fixture that cites one
/// therefore waits for the check that reads them.
pub fn judge_of_its_diagnostics(case: &Case) -> Option<&'static str> {
    Some(match case.expect.requirement.as_str() {
        "DIAGNOSTIC-SHAPE" => "validate/diagnostics-are-json-events",
        "DIAGNOSTIC-PATH" => "validate/diagnostics-name-the-key",
        "DIAGNOSTIC-CODES" => "validate/diagnostics-use-the-fixed-codes",
        "DIAGNOSTIC-ALL" => "validate/every-error-is-reported-in-one-pass",
        "DIAGNOSTIC-DISCREET" => "validate/misplaced-values-are-not-echoed",
        _ => return None,
    })
}

/// What the validator said of each wanted fixture. One that hung, or whose check did not run, is
/// left to that check.
pub fn validated_fixtures<'c>(
    world: &World,
    corpus: &'c Corpus,
    is_wanted: impl Fn(&Case) -> bool,
) -> Outcome<Vec<(&'c Case, Finished)>> {
    let (mut results, mut gap) = (Vec::new(), None);
    let wanted = |case: &&Arc<Case>| is_wanted(case) && case.suits(world);
    for case in corpus.configs().filter(wanted) {
        let said = match judge_of_its_diagnostics(case) {
            // Its own check is still to come.
            Some(_) => Some(validate_once(world, case)),
            None => case.validated.get().cloned(),
        };
        match said {
            Some(Ok(finished)) => results.push((&**case, finished)),
            Some(Err(stop @ Stop::Inexpressible(_))) => gap = Some(stop),
            _ => {}
        }
    }
    gap.filter(|_| results.is_empty()).map_or(Ok(results), Err)
}

pub fn validate(world: &World, case: &Case) -> Outcome<Finished> {
    case.stage(world, "config", world.base_launch())?.validate()
}

/// Takes over what another sandbox has found, unless that has gone wrong.
pub fn validate_once(world: &World, case: &Case) -> Outcome<Finished> {
    let mut is_fresh = false;
    let said = case.validated.get_or_init(|| {
        is_fresh = true;
        validate(world, case)
    });
    match said {
        Err(_) if !is_fresh => validate(world, case),
        _ => said.clone(),
    }
}
