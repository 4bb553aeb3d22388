//! A check for each fixture under `valid/` and `invalid/`.

use std::sync::Arc;

use super::support::validate;
use crate::check::Check;
use crate::corpus::{Case, Corpus, Kind};
use crate::types::Capability;

const SMALLEST_CONFIG: &str = "validate/accepts-the-smallest-config";

pub fn checks(corpus: &Corpus) -> Vec<Check> {
    let cases = corpus
        .each_of(Kind::Valid)
        .chain(corpus.each_of(Kind::Invalid));
    cases.map(validates_as_expected).collect()
}

fn validates_as_expected(case: &Arc<Case>) -> Check {
    let code = if case.kind == Kind::Valid { 0 } else { 2 };
    // Refusing a file proves nothing unless the target accepts one much like it.
    let base = match &case.expect.base {
        Some(name) => format!("validate/accepts-{name}"),
        None => SMALLEST_CONFIG.into(),
    };
    Check::with_id(&case.id)
        .requirement(&case.expect.requirement)
        .description(case.describe(&format!("Run --validate-config. The exit code is {code}.")))
        .after_if(case.id != SMALLEST_CONFIG, base)
        .needs_all(&case.expect.needs)
        .needs(Capability::ConfigValidate)
        .body_with(case, move |world, case| {
            // Always run afresh, so that a failure has its own timeline.
            let validated = validate(world, case);
            let _ = case.validated.set(validated.clone());
            validated?.expect_exit(code)
        })
}
