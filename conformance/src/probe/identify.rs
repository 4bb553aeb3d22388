//! The first questions to a binary: its dialect, what it offers and its version.

use std::path::Path;

use super::capabilities;
use super::recognise::recognise;
use super::self_description::{SelfDescription, ask};
use crate::dialect::Dialect;
use crate::target::{Binary, Target};
use crate::types::{Capability, Command};
use crate::world::measure_the_start;

/// Asks the binary what it offers, in sandboxes under `scratch`. Its dialect is recognised unless
/// one is `chosen`.
pub fn identify(
    binary: Binary,
    chosen: Option<&'static Dialect>,
    assumed: &[Capability],
    scratch: &Path,
) -> anyhow::Result<Target> {
    let mut target = Target::new(binary, chosen.unwrap_or(Dialect::rfc()), scratch);
    let mut printed = SelfDescription::read(&target)?;
    let dialect = chosen.map_or_else(|| recognise(&target, &printed), Ok)?;
    if dialect.has(Command::Manifest) {
        printed.refuse_other_contract()?;
    } else {
        (printed.manifest, printed.manifest_hang) = Default::default();
    }
    // There is one for each run of the suite, and every event refers to it.
    target.dialect = Box::leak(Box::new(
        dialect.clone().narrowed_to(|flag| printed.lists(flag)),
    ));
    if printed.describes_itself() {
        // Whatever goes wrong in it, a check reports.
        let _ = measure_the_start(&target);
    }
    capabilities::learn(&mut target, printed, assumed);
    Ok(target)
}

/// The target's version as its manifest gives it, or else as it prints it.
pub fn version(target: &Target) -> String {
    if target.dialect.has(Command::Manifest) {
        let names = ["agent_version", "agentd_version"].into_iter();
        let mut versions = names.filter_map(|name| target.offers.manifest[name].as_str());
        return versions.next().unwrap_or_default().into();
    }
    let printed = ask(target, Command::Version)
        .map(|finished| finished.stdout)
        .unwrap_or_default();
    let is_a_version = |word: &&str| {
        word.trim_start_matches('v')
            .starts_with(|c: char| c.is_ascii_digit())
    };
    printed
        .split_whitespace()
        .find(is_a_version)
        .unwrap_or_default()
        .into()
}
