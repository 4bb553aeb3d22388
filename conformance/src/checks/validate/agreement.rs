//! The three entry points give one verdict, whether or not it is the right one.

use std::collections::HashMap;

use super::support::validate_each;
use crate::check::Check;
use crate::corpus::{Case, Corpus, with_secret};
use crate::process::Exit;
use crate::types::{Capability, EventKind, Outcome, Setting, Stop, ensure_none, mismatch};
use crate::world::{World, config};

pub fn checks(corpus: &Corpus) -> Vec<Check> {
    vec![
        startup_agrees_on_every_fixture(corpus),
        reload_agrees_on_every_fixture(corpus),
    ]
}

fn startup_agrees_on_every_fixture(corpus: &Corpus) -> Check {
    Check::with_id("validate/startup-agrees-on-every-fixture")
        .requirement("ONE-PIPELINE")
        .description(
            "Validate each fixture, then start it. Start-up exits 2 exactly when the validator \
             did.",
        )
        .after("startup/once-calls-the-model")
        .after("validate/accepts-the-smallest-config")
        .needs(Capability::ConfigValidate)
        .slow()
        .body_with(corpus, |world, corpus| {
            let cases = || {
                corpus
                    .configs()
                    .filter(|case| !case.expect.validate_only && case.suits(world))
            };
            // Start-ups come first: by their end, the fixtures' own checks have done the
            // validating.
            let refusals = cases().map(|case| Ok((&case.id, is_refused_at_startup(world, case)?)));
            let refused: HashMap<&String, bool> = refusals
                .filter(|refusal| !is_inexpressible(refusal))
                .collect::<Outcome<_>>()?;
            let validated = validate_each(world, cases())?;
            let offenders = validated
                .iter()
                .filter_map(|(case, said)| disagreement(case, said.exit, refused[&case.id]));
            ensure_none("start-up to agree with the validator", offenders)
        })
}

fn reload_agrees_on_every_fixture(corpus: &Corpus) -> Check {
    Check::with_id("validate/reload-agrees-on-every-fixture")
        .requirement("ONE-PIPELINE")
        .description(
            "Start one daemon. Validate each fixture with that daemon's flags, then reload it. The \
             reload is rejected as invalid exactly when the validator exited 2.",
        )
        .after("reload/invalid-file-changes-nothing")
        .after("startup/subscribe-flag-adds-to-the-file")
        .after("validate/accepts-the-smallest-config")
        .needs(Capability::ConfigValidate)
        .slow()
        .body_with(corpus, |world, corpus| {
            let inbox = world.inbox();
            // By flag, so that the file is free to be any fixture.
            let launch = with_secret(world, world.reactive(&config()));
            // A fixture's own level could hide the verdict.
            let launch = if world.dialect().has(Setting::LogLevel) {
                launch.flag(Setting::LogLevel, "info")
            } else {
                launch
            };
            let launch = launch
                .flag(Setting::Servers, inbox.flag())
                .flag(Setting::Subscriptions, inbox.subscription())
                .prepare()?;
            let daemon = launch.clone().start()?;
            let mut offenders = Vec::new();
            for case in corpus
                .configs()
                .filter(|case| case.is_self_contained() && case.suits(world))
            {
                let written = case.write_config(world, "config");
                if is_inexpressible(&written) {
                    continue;
                }
                written?;
                let validated = launch.clone().validate()?;
                let verdict = daemon.await_reload_outcome(daemon.request_reload()?)?;
                let refused = verdict.is_rejection() && !verdict.is(EventKind::RestartRequired);
                offenders.extend(disagreement(case, validated.exit, refused));
            }
            ensure_none("a reload to agree with the validator", offenders)
        })
}

fn is_refused_at_startup(world: &World, case: &Case) -> Outcome<bool> {
    // The fixture before was killed, and a call of its own may still be on its way to the model.
    let instruction = format!("Start {}.", case.id);
    let process = case
        .stage(
            world,
            "config",
            world.base_launch().set(Setting::Instruction, &instruction),
        )?
        .spawn()?;
    let expected = format!("{} to start or be refused", case.id);
    let exit = process.expect(process.started, expected, |fact| {
        let has_called = fact
            .call()
            .is_some_and(|call| call.text().contains(&instruction));
        let is_up = has_called
            || process
                .event_in(fact)
                .is_some_and(|event| event.is(EventKind::Ready));
        process.exit_in(fact).map(Some).or(is_up.then_some(None))
    })?;
    match exit {
        None | Some(Exit::Code(0 | 3 | 4 | 6 | 7 | 124)) => Ok(false),
        Some(Exit::Code(2)) => Ok(true),
        Some(crash) => Err(mismatch(
            format!("{} to start or be refused", case.id),
            crash,
        )),
    }
}

/// Such a case is reported by its own check.
fn is_inexpressible<T>(outcome: &Outcome<T>) -> bool {
    matches!(outcome, Err(Stop::Inexpressible(_)))
}

fn disagreement(case: &Case, validated: Exit, refused: bool) -> Option<String> {
    let verdict = if refused { "refused" } else { "accepted" };
    ((validated == Exit::Code(2)) != refused).then(|| {
        format!(
            "{}: {verdict}, after {validated} from the validator",
            case.id
        )
    })
}
