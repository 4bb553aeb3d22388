//! A check for each fixture under `valid/` and `invalid/`.

use std::sync::Arc;

use super::agreement::{STARTS, note_a_startup};
use super::support::{judge_of_its_diagnostics, validate, validate_once};
use crate::check::Check;
use crate::corpus::{Case, Corpus, Kind};
use crate::process::Exit;
use crate::requirements::Level;
use crate::types::{Capability, Outcome, Stop, mismatch};
use crate::world::World;

const SMALLEST_CONFIG: &str = "validate/accepts-the-smallest-config";

pub fn checks(corpus: &Corpus) -> Vec<Check> {
    let cases = corpus
        .each_of(Kind::Valid)
        .chain(corpus.each_of(Kind::Invalid));
    cases
        .map(|case| validates_as_expected(corpus, case))
        .collect()
}

fn validates_as_expected(corpus: &Corpus, case: &Arc<Case>) -> Check {
    let (code, procedure) = match case.kind {
        Kind::Valid => (0, "Run --validate-config. The exit code is 0."),
        _ => (
            2,
            "Run --validate-config. The exit code is 2, and 0 for a twin without the fault.",
        ),
    };
    let base_id = case.base();
    let base = corpus.each_of(Kind::Valid).find(|own| own.id == base_id);
    // A base that only warns would hide the failure of a must. The twin still guards its verdict.
    let may_wait = case.level == Level::Should || base.is_none_or(|own| own.level == Level::Must);
    let judge = judge_of_its_diagnostics(case);
    let is_compared = corpus.configs().any(|own| own.id == case.id);
    Check::with_id(&case.id)
        .requirement(&case.expect.requirement)
        .description(case.describe(procedure))
        .after_if(case.id != SMALLEST_CONFIG && may_wait, base_id)
        .after_if(!may_wait, SMALLEST_CONFIG)
        .after_if(judge.is_some(), judge.unwrap_or_default())
        .following(STARTS)
        .needs_all(&case.expect.needs)
        .needs_all(base.map_or(&[], |own| &own.expect.needs))
        .needs(Capability::ConfigValidate)
        .body_with(case, move |world, case| {
            if is_compared {
                note_a_startup(world, case);
            }
            // Always run afresh, so that a failure has its own timeline.
            let validated = validate(world, case);
            // A hang may be the machine's doing, and not happen at a second try.
            if !matches!(validated, Err(Stop::Mismatch { .. })) {
                let _ = case.validated.set(validated.clone());
            }
            validated?.expect_exit(code)?;
            let mut twin = case.twin.iter();
            twin.try_for_each(|twin| world.judge_if_expressible(require_accepted(world, twin)))
        })
}

/// Whether the target should accept the twin is the business of the valid fixtures.
fn require_accepted(world: &World, twin: &Case) -> Outcome {
    let said = validate_once(world, twin)?;
    match said.exit {
        Exit::Code(0) => Ok(()),
        Exit::Code(2) => Err(Stop::Inapplicable(format!(
            "the target refuses the case even without its fault: {said}"
        ))),
        _ => Err(mismatch("exit 0 or 2 for the case without its fault", said)),
    }
}
