//! A check for each scenario, or for each of the transports that it lists.

use std::collections::HashSet;
use std::sync::Arc;

use crate::check::Check;
use crate::corpus::Corpus;
use crate::scenario::Scenario;
use crate::scenario::format::Wires;
use crate::types::Wire;

/// `others` are the checks that are no scenarios.
pub fn checks(corpus: &Corpus, others: &[Check]) -> Vec<Check> {
    let mut editions = Vec::new();
    for (id, scenario) in corpus.scenarios() {
        match &scenario.file.over {
            None => editions.push((id.clone(), scenario, None)),
            Some(Wires::One(wire)) => editions.push((id.clone(), scenario, Some(*wire))),
            Some(Wires::Each(wires)) => {
                let edition = |wire: &Wire| (format!("{id}-{wire}"), scenario, Some(*wire));
                editions.extend(wires.iter().map(edition));
            }
        }
    }
    let own_ids = editions.iter().map(|(id, ..)| id);
    let ids: HashSet<&String> = own_ids.chain(others.iter().map(|own| &own.id)).collect();
    let checks = editions.iter();
    checks
        .map(|(id, scenario, wire)| check(id, scenario, *wire, &ids))
        .collect()
}

fn check(id: &str, scenario: &Arc<Scenario>, wire: Option<Wire>, ids: &HashSet<&String>) -> Check {
    let file = &scenario.file;
    let mut check = Check::with_id(id)
        .requirement(file.requirement.get_ref())
        .description(scenario.describe());
    for prerequisite in file.after.iter().map(|id| id.get_ref()) {
        // One that exists for each transport is taken over this check's own.
        let alike = wire.map(|wire| format!("{prerequisite}-{wire}"));
        let alike = alike.filter(|alike| ids.contains(alike));
        check = check.after(alike.unwrap_or(prerequisite.clone()));
    }
    check = wire.into_iter().fold(check, |check, wire| check.over(wire));
    check = (scenario.uses().into_iter()).fold(check, |check, part| check.uses(part));
    if scenario.asks_the_laws() {
        check = check.asks_the_laws();
    }
    if file.slow {
        check = check.slow();
    }
    check
        .needs_all(&scenario.needs())
        .body_with(scenario, |world, scenario| scenario.play(world))
}
