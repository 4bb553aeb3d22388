//! What a scenario's steps need of the target and of its dialect, so that its author need not say.

use std::collections::BTreeSet;

use super::file::Scenario;
use super::format::{EventName, ExpectedEvent, SignalName, Step, Surface};
use crate::types::{Capability, Field, Part, Setting};

impl Scenario {
    pub fn needs(&self) -> Vec<Capability> {
        let implied = self.steps().flat_map(capabilities);
        let all: BTreeSet<Capability> = implied.chain(self.file.needs.clone()).collect();
        all.into_iter().collect()
    }

    pub fn asks_the_laws(&self) -> bool {
        (self.steps()).any(|step| matches!(step, Step::ExpectLawful(_)))
    }

    /// The events and fields that the dialect must have. Settings show only when they are given.
    pub fn uses(&self) -> Vec<Part> {
        let mut uses = Vec::new();
        for step in self.steps() {
            if let Step::ExpectEvent(event) | Step::ExpectNoEvent(event) = step {
                for part in parts(event) {
                    if !uses.contains(&part) && !self.file.optional.contains(&part) {
                        uses.push(part);
                    }
                }
            }
        }
        uses
    }
}

fn capabilities(step: &Step) -> Vec<Capability> {
    match step {
        Step::Start(start) => {
            let settings = start.settings().map(|(setting, _)| *setting);
            let implied = settings.filter_map(|setting| match setting {
                Setting::Watch if start.watches() => Some(Capability::ConfigWatch),
                Setting::ModelApi => Some(Capability::Anthropic),
                Setting::Policy => Some(Capability::RuntimeLayers),
                _ => None,
            });
            let surfaces = start.serves.iter().flatten().map(|surface| match surface {
                Surface::Control => Capability::ConfigEffective,
                Surface::Metrics => Capability::Metrics,
            });
            implied.chain(surfaces).collect()
        }
        Step::Reload(_) => vec![Capability::HotReload],
        Step::Signal(signal) if signal.name == SignalName::Hup => vec![Capability::HotReload],
        Step::Operator(call) => vec![call.method.capability()],
        Step::ExpectMetrics(_) => vec![Capability::Metrics],
        _ => Vec::new(),
    }
}

fn parts(event: &ExpectedEvent) -> Vec<Part> {
    let kind = match event.kind {
        Some(EventName::Kind(kind)) => Some(kind.into()),
        _ => None,
    };
    let lists_changes = event.changed.is_some() || event.unchanged.is_some();
    let fields = [
        (event.level.is_some(), Field::Level),
        (event.trigger.is_some(), Field::Trigger),
        (lists_changes, Field::Changed),
        (event.refuses.is_some(), Field::RefusedKeys),
    ];
    let judged = fields.into_iter().filter(|(is_judged, _)| *is_judged);
    kind.into_iter()
        .chain(judged.map(|(_, field)| field.into()))
        .collect()
}
