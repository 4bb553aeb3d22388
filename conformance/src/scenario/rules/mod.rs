//! Finds the mistakes in a scenario that its types let through, before anything starts.
//!
//! Most would otherwise pass in silence, or fail a target that has done nothing wrong.

mod names;
mod order;
mod values;

pub use names::check_server_name;

use super::file::Scenario;
use super::format::Step;

/// What is wrong with a step. The first word in backticks tells its line.
type Finding = Result<(), String>;

const MAX_STEPS: usize = 20_000;

pub(super) fn check(scenario: &Scenario) -> anyhow::Result<()> {
    let (source, steps) = (&scenario.source, &scenario.file.steps);
    let whole = |finding: Finding| finding.map_err(|what| source.mistake(&steps.span(), what));
    whole(require(
        steps.get_ref().len() <= MAX_STEPS,
        format!("a scenario has at most {MAX_STEPS} steps"),
    ))?;
    let mut names = names::KnownNames::of(scenario);
    let mut order = order::Situation::default();
    let mut following = scenario.steps().skip(1);
    for spanned in steps.get_ref() {
        let (step, next) = (spanned.get_ref(), following.next());
        values::check(step)
            .and_then(|()| values::check_transport(step, scenario.file.over.as_ref()))
            .and_then(|()| names.check(step))
            .and_then(|()| order.check(step, next))
            .map_err(|what| source.mistake(&spanned.span(), what))?;
    }
    whole(require(
        scenario.steps().any(Step::judges),
        "no step expects anything, so the scenario would pass whatever happens",
    ))
}

/// For a step that is typed to the mocks, with no target of the suite's. `servers` are the mocks.
pub(super) fn check_for_mocks_alone(step: &Step, servers: &[String]) -> Finding {
    let is_for_mocks = matches!(
        step,
        Step::Update(_) | Step::Hold(_) | Step::Release(_) | Step::Script(_) | Step::Server(_)
    );
    require(
        is_for_mocks,
        "the mocks take only update, hold, release, script and server",
    )?;
    values::check(step)?;
    names::KnownNames::of_servers(servers).check(step)
}

fn require(holds: bool, otherwise: impl Into<String>) -> Finding {
    if holds { Ok(()) } else { Err(otherwise.into()) }
}
