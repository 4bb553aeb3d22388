//! Looks for the plainest edition of a generated case that still fails in the same way.

use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use super::execute;
use super::execution::Execution;
use crate::check::Check;
use crate::target::Target;

/// No new round of tries begins after this long.
const PATIENCE: Duration = Duration::from_secs(10);

/// `evidence` gives the failure in an execution, if it is the one that is sought.
pub fn shrink(
    check: &Check,
    target: &Target,
    scratch: &Path,
    evidence: impl Fn(&Check, Execution) -> Option<Execution> + Sync,
) -> Option<(Check, Execution)> {
    let deadline = Instant::now() + target.binary.scaled(PATIENCE);
    let attempt = |simpler: Check| {
        let folder = tempfile::tempdir_in(scratch).ok()?;
        let execution = execute::run(&simpler, target, folder.path(), None);
        evidence(&simpler, execution).map(|found| (simpler, found))
    };
    let mut plainest: Option<(Check, Execution)> = None;
    while Instant::now() < deadline {
        let current = plainest.as_ref().map_or(check, |(check, _)| check);
        let candidates = current.simpler.as_ref()?();
        let found = thread::scope(|scope| {
            let tries = candidates
                .into_iter()
                .map(|own| scope.spawn(|| attempt(own)));
            let tries: Vec<_> = tries.collect();
            tries.into_iter().find_map(|own| own.join().ok()?)
        });
        match found {
            Some(found) => plainest = Some(found),
            None => break,
        }
    }
    plainest
}
