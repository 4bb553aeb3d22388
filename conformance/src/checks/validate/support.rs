//! Runs the validator on fixtures, once each.

use std::sync::Arc;

use crate::corpus::Case;
use crate::types::{Outcome, Stop};
use crate::world::{Finished, World};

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
            Err(stop @ Stop::Inexpressible(_)) => gap = Some(stop),
            Err(stop) => return Err(stop),
        }
    }
    gap.filter(|_| results.is_empty()).map_or(Ok(results), Err)
}

pub fn validate(world: &World, case: &Case) -> Outcome<Finished> {
    case.stage(world, "config", world.base_launch())?.validate()
}
