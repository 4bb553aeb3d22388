//! `--validate-config`: a check for each fixture, and what holds across them all.

mod agreement;
mod diagnostics;
mod input;

use std::sync::Arc;

use crate::check::{Check, Outcome, Stop};
use crate::corpus::{Case, Corpus, Kind};
use crate::target::Capability::ConfigValidate;
use crate::world::{Finished, World, config};

pub const BASE: &str = "validate/accepts-the-smallest-config";

pub fn checks(corpus: &Corpus) -> Vec<Check> {
    let sections = Check::new(
        "validate/each-of-the-dialects-sections-refuses-an-unknown-key",
        "FILE-UNKNOWN-KEY",
        "Put an unknown key into each object of the dialect's own layout, in turn. Each exit code is 2.",
        sections_refuse_an_unknown_key,
    );
    let across = [
        vec![sections],
        diagnostics::checks(corpus),
        input::checks(),
        agreement::checks(corpus),
    ]
    .concat();
    let checks = corpus
        .configs()
        .map(for_case)
        .chain(super::after(BASE, across));
    checks.map(|check| check.needs(ConfigValidate)).collect()
}

/// What the validator says of each case that the target can take. One that hangs has its own check
/// to fail, but many would make this endless.
pub fn validate_each<'c>(
    world: &World,
    cases: impl Iterator<Item = &'c Arc<Case>>,
) -> Outcome<Vec<(&'c Case, Finished)>> {
    const MAX_HANGS: usize = 2;
    let (mut results, mut hangs, mut gap) = (Vec::new(), 0, None);
    for case in cases.filter(|case| case.suits(world)) {
        match case.validated.get_or_init(|| validate(world, case)).clone() {
            Ok(finished) => results.push((&**case, finished)),
            Err(Stop::Mismatch { .. }) if hangs < MAX_HANGS => hangs += 1,
            // The case's own check reports it.
            Err(stop @ Stop::Unspelt(_)) => gap = Some(stop),
            Err(stop) => return Err(stop),
        }
    }
    gap.filter(|_| results.is_empty()).map_or(Ok(results), Err)
}

fn validate(world: &World, case: &Case) -> Outcome<Finished> {
    case.stage(world, "config", world.plain())?.validate()
}

/// The fixtures reach only the objects that the RFC's file has.
fn sections_refuse_an_unknown_key(world: &World) -> Outcome {
    let sections = world.dialect().sections();
    if world.dialect().is_rfc() || sections.is_empty() {
        return Err(Stop::Inapplicable(
            "the dialect's file has no sections of its own".into(),
        ));
    }
    sections.iter().try_for_each(|section| {
        world
            .once(&config().set_own(&format!("{section}.no_such_key"), &5.into()))
            .validate()?
            .expect_exit(2)
    })
}

fn for_case(case: &Arc<Case>) -> Check {
    let code = if case.kind == Kind::Valid { 0 } else { 2 };
    let shared = Arc::clone(case);
    let mut check = case.check(
        &format!("Run --validate-config. The exit code is {code}."),
        move |world| {
            // Always run afresh, so that a failure has its own timeline.
            let validated = validate(world, &shared);
            let _ = shared.validated.set(validated.clone());
            validated?.expect_exit(code)
        },
    );
    // Refusing a file proves nothing unless the target accepts one much like it.
    let base = case
        .expect
        .base
        .as_ref()
        .map_or(BASE.into(), |name| format!("validate/accepts-{name}"));
    check.after.extend((case.id != BASE).then_some(base));
    check
}
